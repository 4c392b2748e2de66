"""What the lab asks of the host: its programs, and directories that appear whole or not at all."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


class LabError(Exception):
    """The lab itself failed. The message gives the cause and the remedy."""


class GuestTimeoutError(LabError):
    """The guest had not finished at the deadline."""


def note(message: str) -> None:
    print(f"vm: {message}", file=sys.stderr, flush=True)


def find_program(name: str) -> str:
    # An ordinary user's PATH lacks sbin, where depmod and modprobe live.
    path = shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if path is None:
        raise LabError(f"{name} is missing; install the packages in scripts/lab/packages.txt")
    return path


def tethered(program: str, *args: str | Path) -> list[str]:
    """Return a command line whose process dies with this one, even after SIGKILL."""
    return [find_program("setpriv"), "--pdeathsig", "KILL", find_program(program), *map(str, args)]


def run(program: str, *args: str | Path, cwd: Path | None = None, remedy: str = "") -> str:
    """Run a program and return all that it printed."""
    result = subprocess.run(
        tethered(program, *args),
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C", "MAKEFLAGS": ""},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise LabError(f"{program} failed:\n{result.stdout}{remedy}".rstrip())
    return result.stdout


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "wirelat"


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    fd = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


def provide(directory: Path, fill: Callable[[Path], None]) -> Path:
    """Return directory, after having fill() make its contents if it does not exist.

    Concurrent callers wait for the first. An interrupted fill leaves only a staging directory,
    which the next caller removes.
    """
    if directory.exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{directory.name}.partial-"
    with _locked(directory.parent):
        if not directory.exists():
            for abandoned in directory.parent.glob(f"{prefix}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=prefix, dir=directory.parent) as staging:
                contents = Path(staging, directory.name)
                contents.mkdir()
                fill(contents)
                contents.rename(directory)
    return directory
