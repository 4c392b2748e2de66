"""What bcc needs of a host."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path

from . import DrillError
from .kernel_types import KERNEL_TYPES


def _has_headers(release: str) -> bool:
    modules = Path("/lib/modules", release)
    return (
        "BCC_KERNEL_SOURCE" in os.environ
        or (modules / "build").is_dir()
        or Path("/sys/kernel/kheaders.tar.xz").exists()
        or any(modules.glob("kernel/kernel/kheaders.ko*"))
    )


def require_host(has_user_points: bool) -> None:
    """Name all that is missing at once, before a compiler fails on the first."""
    release = os.uname().release
    sources = Path("/sys/bus/event_source/devices")
    needs = {
        "root: run it with sudo": os.geteuid() == 0,
        "bcc: install python3-bpfcc": find_spec("bcc") is not None,
        "kprobes: boot a kernel with CONFIG_KPROBE_EVENTS": (sources / "kprobe").exists(),
        "uprobes: boot a kernel with CONFIG_UPROBE_EVENTS": (
            not has_user_points or (sources / "uprobe").exists()
        ),
        "BTF: boot a kernel with CONFIG_DEBUG_INFO_BTF": (KERNEL_TYPES / "vmlinux").exists(),
        f"the kernel's headers: install linux-headers-{release}": _has_headers(release),
    }
    if missing := [need for need, is_met in needs.items() if not is_met]:
        raise DrillError(
            "this host cannot run it. It needs\n"
            + "".join(f"  {need}\n" for need in missing)
            + "latency-breakdown needs no bcc, kprobes or headers."
        )
