"""Debian's packages, unpacked into the user's cache and never installed."""

import platform
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .host import LabError, cache_directory, note, provide, run

APT_REMEDY = "The lab needs Debian 12's or 13's package lists, with security; run apt-get update."
ON_BOOKWORM = platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm"
BACKPORTS = "bookworm-backports"
LINUX_SOURCE = "linux-source-6.12"


Apt = Sequence[str]
"""The options that make apt's programs see another suite than the host's."""


@contextmanager
def preferring(suite: str) -> Iterator[Apt]:
    """Prefer this suite to bookworm, in lists of their own, which leave the host's alone."""
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise LabError(f"apt names no mirror of Debian. {APT_REMEDY}")
    with tempfile.TemporaryDirectory() as name:
        state = Path(name)
        suites = {"bookworm", suite}
        (state / "sources.list").write_text("".join(f"deb {mirrors[0]} {s} main\n" for s in suites))
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::State::Lists": state / "lists",
            "Dir::Cache": state,
            "Debug::NoLocking": "true",
        }
        for folder in ("archives/partial", "lists/partial"):
            (state / folder).mkdir(parents=True)
        options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
        run("apt-get", *options, "update")
        yield [*options, "-o", f"APT::Default-Release={suite}"]


def dependencies(package: str, pattern: str, apt: Apt = ()) -> list[str]:
    listing = run("apt-cache", *apt, "depends", package, remedy=APT_REMEDY)
    names = re.findall(rf"Depends: ({pattern}\S*)", listing)
    if not names:
        raise LabError(f"apt knows no package {package}. {APT_REMEDY}")
    return names


def _extract(downloads: Path, root: Path) -> None:
    for archive in downloads.glob("*.deb"):
        run("dpkg", "-x", archive, root)


def unpack(packages: list[str], root: Path, apt: Apt = ()) -> None:
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        run("apt-get", *apt, "download", *packages, cwd=Path(downloads), remedy=APT_REMEDY)
        _extract(Path(downloads), root)


def unpack_backport(package: str, root: Path) -> None:
    """Unpack a package of bookworm-backports, and what it needs beyond what is installed."""
    with preferring(BACKPORTS) as apt, tempfile.TemporaryDirectory(dir=root) as downloads:
        Path(downloads, "partial").mkdir()
        download = ("install", "--yes", "--download-only", "--no-install-recommends")
        run("apt-get", *apt, "-o", f"Dir::Cache::Archives={downloads}", *download, package)
        _extract(Path(downloads), root)


def unpack_linux_source(directory: Path, *members: str, strip: int = 1, apt: Apt = ()) -> None:
    """Unpack these paths of the kernel's source, or all of it."""
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        unpack([LINUX_SOURCE], Path(scratch), apt)
        run(
            "tar",
            "--extract",
            f"--strip-components={strip}",
            f"--file={scratch}/usr/src/{LINUX_SOURCE}.tar.xz",
            *(f"{LINUX_SOURCE}/{member}" for member in members),
            cwd=directory,
        )


def fetch_linux_source() -> Path:
    def fill(directory: Path) -> None:
        note(f"unpacking {LINUX_SOURCE} into {cache_directory()} (once, 1.6 GB)")
        unpack_linux_source(directory)

    return provide(cache_directory() / LINUX_SOURCE, fill)
