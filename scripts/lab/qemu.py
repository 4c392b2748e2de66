"""QEMU: the installed one, or version 10 from Debian's backports."""

import re
from pathlib import Path

from .debian import unpack_backport
from .host import cache_directory, find_program, note, provide, run, tethered

PROGRAM = "qemu-system-x86_64"
VERSIONS = ("installed", "10")


def _major_version(command: list[str]) -> int:
    version = re.search(r"version (\d+)", run(command[0], *command[1:], "--version"))
    return int(version[1]) if version else 0


def segments_tcp(command: list[str]) -> bool:
    """Before 8.0, QEMU's NIC answers TSO with IPv4 fragments, and with garbage for IPv6."""
    return _major_version(command) >= 8


def qemu_command(version: str) -> list[str]:
    """Return the start of a command line that runs this QEMU."""
    installed = tethered(PROGRAM)
    if version == "installed" or _major_version(installed) == int(version):
        return installed

    def fill(directory: Path) -> None:
        note(f"unpacking QEMU from bookworm-backports into {cache_directory()} (once)")
        unpack_backport("qemu-system-x86", directory)

    root = provide(cache_directory() / f"qemu-{version}", fill)
    libraries = root / "usr/lib/x86_64-linux-gnu"
    return tethered(
        "env",
        f"LD_LIBRARY_PATH={libraries}",
        f"QEMU_MODULE_DIR={libraries}/qemu",
        find_program(str(root / "usr/bin" / PROGRAM)),
        *("-L", root / "usr/share/qemu", "-L", root / "usr/share/seabios"),
        *("-L", "/usr/share/seabios"),
    )
