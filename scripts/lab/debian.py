"""Debian's packages, unpacked into the user's cache and never installed."""

import re
import tempfile
from pathlib import Path

from .host import LabError, cache_directory, note, provide, run

APT_REMEDY = "The lab needs Debian 12's package lists, security included; run apt-get update."
LINUX_SOURCE = "linux-source-6.12"


def dependencies(package: str, pattern: str) -> list[str]:
    listing = run("apt-cache", "depends", package, remedy=APT_REMEDY)
    names = re.findall(rf"Depends: ({pattern}\S*)", listing)
    if not names:
        raise LabError(f"apt knows no package {package}. {APT_REMEDY}")
    return names


def unpack(packages: list[str], root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        run("apt-get", "download", *packages, cwd=Path(downloads), remedy=APT_REMEDY)
        for archive in Path(downloads).iterdir():
            run("dpkg", "-x", archive, root)


def unpack_backport(package: str, root: Path) -> None:
    """Unpack a package of bookworm-backports, and what it needs beyond what is installed."""
    mirrors = run(
        "apt-get", "indextargets", "--format", "$(REPO_URI)", "Codename: bookworm"
    ).split()
    if not mirrors:
        raise LabError(f"apt names no mirror of Debian 12. {APT_REMEDY}")
    # apt gets lists of its own, so that the host's never learn of the backports.
    with tempfile.TemporaryDirectory(dir=root) as name:
        state = Path(name)
        suites = ("bookworm", "bookworm-backports")
        (state / "sources.list").write_text("".join(f"deb {mirrors[0]} {s} main\n" for s in suites))
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::State::Lists": state / "lists",
            "Dir::Cache": state,
            "Dir::Cache::Archives": state,
            "Debug::NoLocking": "true",
        }
        for folder in ("partial", "lists/partial"):
            (state / folder).mkdir(parents=True)
        options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
        run("apt-get", *options, "update")
        download = ("install", "--yes", "--download-only", "--no-install-recommends")
        run("apt-get", *options, *download, "--target-release", suites[1], package)
        for archive in state.glob("*.deb"):
            run("dpkg", "-x", archive, root)


def unpack_linux_source(directory: Path, *members: str, strip: int = 1) -> None:
    """Unpack these paths of the kernel's source, or all of it."""
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        unpack([LINUX_SOURCE], Path(scratch))
        run(
            "tar",
            "--extract",
            f"--strip-components={strip}",
            f"--file={scratch}/usr/src/{LINUX_SOURCE}.tar.xz",
            *(["--occurrence"] if members else []),
            *(f"{LINUX_SOURCE}/{member}" for member in members),
            cwd=directory,
        )


def fetch_linux_source() -> Path:
    def fill(directory: Path) -> None:
        note(f"unpacking {LINUX_SOURCE} into {cache_directory()} (once, 1.6 GB)")
        unpack_linux_source(directory)

    return provide(cache_directory() / LINUX_SOURCE, fill)
