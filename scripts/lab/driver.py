"""Builds kmod/ against a cached kernel."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from .host import CHECKOUT, LabError, note, provide, run
from .kernel import Kernel

NAME = "wirelat_82574"


def build_driver(kernel: Kernel) -> Path:
    """Return the module for this kernel, built unless these very sources have been."""
    sources = _read_sources()
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:12]

    def build(directory: Path) -> None:
        note(f"building {NAME}.ko for {kernel.release}")
        module, warnings = _compile(kernel, sources)
        sys.stderr.write(warnings)
        (directory / f"{NAME}.ko").write_bytes(module)

    builds = CHECKOUT / "build/kmod" / kernel.release
    current = provide(builds / digest, build)
    for stale in set(builds.glob("[!.]*")) - {current}:
        shutil.rmtree(stale, ignore_errors=True)
    return current / f"{NAME}.ko"


def check_driver(kernel: Kernel) -> None:
    """Fail on any complaint of the compiler at W=1, or of sparse."""
    _, warnings = _compile(kernel, _read_sources(), "W=1", "C=1")
    if warnings:
        raise LabError(f"kmod/ has warnings on {kernel.release}:\n{warnings.rstrip()}")


def _read_sources() -> dict[str, bytes]:
    patterns = ("Kbuild", "*.[ch]")
    files = sorted(file for pattern in patterns for file in (CHECKOUT / "kmod").glob(pattern))
    return {file.name: file.read_bytes() for file in files}


def _compile(kernel: Kernel, sources: dict[str, bytes], *options: str) -> tuple[bytes, str]:
    if re.search(r"[\s:]", str(kernel.headers)):
        raise LabError(f"kbuild cannot use the path {kernel.headers}; set XDG_CACHE_HOME")
    # kbuild writes beside the sources and takes no space in their path, so it gets a copy.
    with tempfile.TemporaryDirectory(prefix="wirelat-kmod-") as scratch:
        for name, text in sources.items():
            Path(scratch, name).write_bytes(text)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        output = run("make", "-s", jobs, "-C", kernel.headers, f"M={scratch}", *options, "modules")
        # Debian's 6.1 headers come without the vmlinux that a module's BTF builds on.
        warnings = re.sub(r"Skipping BTF generation.*\n", "", output).replace(scratch, "kmod")
        return Path(scratch, f"{NAME}.ko").read_bytes(), warnings
