"""Linux 6.12 with KASAN, lockdep, kmemleak and DMA debugging, built from Debian's source."""

import hashlib
import os
import shutil
from pathlib import Path

from .debian import fetch_linux_source
from .host import LabError, cache_directory, note, provide, run
from .kernel import Kernel, kernel_at

CONFIG = Path(__file__).parent / "debug.config"
REMEDY = "The build needs the packages in scripts/lab/debug-packages.txt."


def fetch_debug_kernel() -> Kernel:
    digest = hashlib.sha256(CONFIG.read_bytes()).hexdigest()[:12]
    return kernel_at(provide(cache_directory() / "linux-debug" / digest, _build))


def _build(root: Path) -> None:
    source = fetch_linux_source()
    # The objects lie outside the staging directory, so that an interrupted build resumes.
    objects = cache_directory() / "linux-debug/objects"
    objects.mkdir(exist_ok=True)

    def make(*words: str) -> str:
        return run("make", "-s", "-C", source, f"O={objects}", *words, remedy=REMEDY)

    note("building the debug kernel (once; if interrupted, it resumes)")
    make(f"KCONFIG_ALLCONFIG={CONFIG}", "allnoconfig")
    wanted = {line for line in CONFIG.read_text().splitlines() if line.startswith("CONFIG_")}
    if missing := wanted - set((objects / ".config").read_text().splitlines()):
        raise LabError(f"Kconfig drops {' '.join(sorted(missing))}; add what they depend on")
    make(f"-j{len(os.sched_getaffinity(0))}", "bzImage", "modules")
    make(f"INSTALL_MOD_PATH={root}", "modules_install")

    kernel = Kernel(root, make("kernelrelease").strip())
    for path in (kernel.image, kernel.headers):
        path.parent.mkdir(parents=True)
    shutil.copy(objects / "arch/x86/boot/bzImage", kernel.image)
    kernel.headers.symlink_to(objects)
