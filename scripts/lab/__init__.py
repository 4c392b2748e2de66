"""The lab behind scripts/vm: Debian's kernels and two cabled 82574L NICs under QEMU."""
