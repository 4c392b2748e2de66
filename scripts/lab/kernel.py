"""Debian's kernels, unpacked into the user's cache and never installed."""

import re
import shutil
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from .debian import (
    APT_REMEDY,
    BACKPORTS,
    LINUX_SOURCE,
    ON_BOOKWORM,
    Apt,
    dependencies,
    preferring,
    unpack,
    unpack_linux_source,
)
from .host import LabError, cache_directory, note, provide, run

BACKPORT = "6.12-backports"
# The metapackages are linux-image-FLAVOUR and linux-headers-FLAVOUR.
FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64" if ON_BOOKWORM else "amd64", BACKPORT: "amd64"}

# No guest has this hardware, and depmod would spend most of its time on it.
UNUSED_MODULES = (
    "sound",
    "drivers/gpu",
    "drivers/iio",
    "drivers/infiniband",
    "drivers/media",
    "drivers/net/wireless",
    "drivers/scsi",
    "drivers/staging",
    "drivers/usb",
)


@dataclass(frozen=True)
class Kernel:
    root: Path
    release: str

    @property
    def image(self) -> Path:
        return self.root / "boot" / f"vmlinuz-{self.release}"

    @property
    def headers(self) -> Path:
        return self.root / "usr/src" / f"linux-headers-{self.release}"

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release

    def module_files(self, *names: str) -> list[Path]:
        """Return the files that provide the named modules, in loading order."""
        plan = run(
            "modprobe",
            "--config=/dev/null",
            f"--dirname={self.root}",
            f"--set-version={self.release}",
            "--show-depends",
            "--all",
            *names,
        )
        files = re.findall(r"^insmod (.*?) *$", plan, re.MULTILINE)
        return [Path(file) for file in dict.fromkeys(files)]


def archive_of(series: str) -> AbstractContextManager[Apt]:
    if series == BACKPORT:
        return preferring(BACKPORTS)
    return preferring("bookworm") if series == "6.1" and not ON_BOOKWORM else nullcontext(())


def fetch_kernel(series: str) -> Kernel:
    def fill(root: Path) -> None:
        with archive_of(series) as apt:
            _unpack_kernel(series, apt, root)

    return kernel_at(provide(cache_directory() / f"linux-{series}", fill))


def fetch_checkpatch() -> Path:
    return provide(cache_directory() / "checkpatch-6.12", _unpack_checkpatch) / "checkpatch.pl"


def kernel_at(root: Path) -> Kernel:
    for image in root.glob("boot/vmlinuz-*"):
        return Kernel(root, image.name.removeprefix("vmlinuz-"))
    raise LabError(f"{root} holds no kernel; remove it to have it fetched again")


def _unpack_kernel(series: str, apt: Apt, root: Path) -> None:
    image = dependencies(f"linux-image-{FLAVOURS[series]}", "linux-image-", apt)[0]
    if not image.startswith(f"linux-image-{series.partition('-')[0]}."):
        raise LabError(f"apt offers {image}, not Linux {series}. {APT_REMEDY}")
    headers = image.replace("image", "headers")
    note(f"unpacking {image} into {cache_directory()} (once)")
    unpack([image, headers, *dependencies(headers, "linux-(?:headers|kbuild)-", apt)], root, apt)

    kernel = kernel_at(root)
    if not kernel.modules.exists():
        # Debian 13's packages count on a merged /usr.
        (root / "lib").symlink_to("usr/lib")
    _relocate_headers(kernel)
    for unused in UNUSED_MODULES:
        shutil.rmtree(kernel.modules / "kernel" / unused, ignore_errors=True)
    run("depmod", "--basedir", root, kernel.release)


def _relocate_headers(kernel: Kernel) -> None:
    """Make the packages' references to /usr/src relative."""
    makefile = kernel.headers / "Makefile"
    beside = "$(dir $(lastword $(MAKEFILE_LIST)))../"
    makefile.write_text(makefile.read_text().replace("/usr/src/", beside))
    for link in (kernel.modules / "build", kernel.modules / "source"):
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(f"../../..{target}")


def _unpack_checkpatch(directory: Path) -> None:
    # Debian ships checkpatch only inside the source tarball.
    note(f"unpacking checkpatch from {LINUX_SOURCE} into {cache_directory()} (once)")
    wanted = ("checkpatch.pl", "const_structs.checkpatch", "spelling.txt")
    unpack_linux_source(directory, *(f"scripts/{name}" for name in wanted), strip=2)
