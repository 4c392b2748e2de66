"""Debian's kernels, unpacked into the user's cache and never installed."""

import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .host import LabError, cache_directory, note, provide, run

# The metapackages are linux-image-FLAVOUR and linux-headers-FLAVOUR.
FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64"}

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

APT_REMEDY = "The lab needs Debian 12's package lists, security included; run apt-get update."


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


def fetch_kernel(series: str) -> Kernel:
    root = provide(cache_directory() / f"linux-{series}", lambda to: _unpack_kernel(series, to))
    return _kernel_at(root)


def fetch_checkpatch() -> Path:
    return provide(cache_directory() / "checkpatch-6.12", _unpack_checkpatch) / "checkpatch.pl"


def _kernel_at(root: Path) -> Kernel:
    for image in root.glob("boot/vmlinuz-*"):
        return Kernel(root, image.name.removeprefix("vmlinuz-"))
    raise LabError(f"{root} holds no kernel; remove it to have it fetched again")


def _dependencies(package: str, pattern: str) -> list[str]:
    listing = run("apt-cache", "depends", package, remedy=APT_REMEDY)
    names = re.findall(rf"Depends: ({pattern}\S*)", listing)
    if not names:
        raise LabError(f"apt knows no package {package}. {APT_REMEDY}")
    return names


def _unpack_packages(packages: list[str], root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=root) as downloads:
        run("apt-get", "download", *packages, cwd=Path(downloads), remedy=APT_REMEDY)
        for archive in Path(downloads).iterdir():
            run("dpkg", "-x", archive, root)


def _unpack_kernel(series: str, root: Path) -> None:
    image = _dependencies(f"linux-image-{FLAVOURS[series]}", "linux-image-")[0]
    if not image.startswith(f"linux-image-{series}."):
        raise LabError(f"apt offers {image}, not Linux {series}. {APT_REMEDY}")
    headers = image.replace("image", "headers")
    note(f"unpacking {image} into {cache_directory()} (once)")
    _unpack_packages([image, headers, *_dependencies(headers, "linux-(?:headers|kbuild)-")], root)

    kernel = _kernel_at(root)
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
        target = f"../../..{link.readlink()}"
        link.unlink()
        link.symlink_to(target)


def _unpack_checkpatch(directory: Path) -> None:
    # Debian ships checkpatch only inside the source tarball.
    source = "linux-source-6.12"
    note(f"unpacking checkpatch from {source} into {cache_directory()} (once)")
    wanted = ("checkpatch.pl", "const_structs.checkpatch", "spelling.txt")
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        _unpack_packages([source], Path(scratch))
        run(
            "tar",
            "--extract",
            "--occurrence",
            "--strip-components=2",
            f"--file={scratch}/usr/src/{source}.tar.xz",
            *(f"{source}/scripts/{name}" for name in wanted),
            cwd=directory,
        )
