"""The initramfs of one run: busybox, the modules that reach the host's files, and the job."""

import lzma
import os
import shlex
import stat
from pathlib import Path

from .host import CHECKOUT, find_program
from .kernel import Kernel

BOOT_MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")
GUEST_SCRIPTS = Path(__file__).parent / "guest"


def build_initramfs(
    kernel: Kernel, driver: str | Path, hosts: str, tso: bool, command: list[str]
) -> bytes:
    """Pack a guest that runs command. The driver is one of the kernel's modules, or a file."""
    settings = {"checkout": str(CHECKOUT), "driver": Path(driver).stem, "hosts": " ".join(hosts)}
    settings["tso"] = "works" if tso else "broken"
    job = "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items())
    job += f"set -- {shlex.join(command)}\n"
    files = {
        "init": (GUEST_SCRIPTS / "mount-root.sh").read_bytes(),
        "lab/busybox": Path(find_program("busybox")).read_bytes(),
        "lab/run-job.sh": (GUEST_SCRIPTS / "run-job.sh").read_bytes(),
        "lab/job": os.fsencode(job),
    }
    if isinstance(driver, Path):
        files[f"lab/{driver.name}"] = driver.read_bytes()
    for order, file in enumerate(kernel.module_files(*BOOT_MODULES)):
        data = file.read_bytes()
        files[f"modules/{order:02}.ko"] = lzma.decompress(data) if file.suffix == ".xz" else data

    entries = [_cpio_entry(name, stat.S_IFDIR) for name in ("lab", "modules")]
    entries += [_cpio_entry(name, stat.S_IFREG, data) for name, data in files.items()]
    return b"".join([*entries, _cpio_entry("TRAILER!!!", 0)])


def _cpio_entry(name: str, kind: int, data: bytes = b"") -> bytes:
    """Encode one member in the "newc" format, the only one that the kernel reads."""
    # inode, mode, uid, gid, links, mtime, size, four device numbers, name size, checksum
    fields = (0, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
    header = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
    return header + bytes(-len(header) % 4) + data + bytes(-len(data) % 4)
