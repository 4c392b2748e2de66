"""A cable between two guests: a unix socket, connected here and handed to QEMU."""

import socket
import time
from pathlib import Path

from .host import GuestTimeoutError, LabError

# Guest b starts so much later, or the two monotonic clocks would nearly agree.
HEAD_START_SECONDS = 1
LONGEST_PATH = 107


def plug_in(side: str, path: Path, timeout: float) -> socket.socket:
    """Wait for the other side. Side a makes the socket file, and removes it once b has come."""
    if len(bytes(path)) > LONGEST_PATH:
        raise LabError(f"a socket's path has at most {LONGEST_PATH} bytes; shorten --cable")
    try:
        return _accept(path, timeout) if side == "a" else _connect(path, timeout)
    except TimeoutError:
        raise GuestTimeoutError(
            f"no other guest came to {path} in {timeout:g} s; start one with the other --side"
        ) from None


def _accept(path: Path, timeout: float) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(bytes(path))
        except OSError as error:
            raise LabError(
                f"cannot create {path}: {error.strerror}; give --cable an unused path"
            ) from None
        try:
            listener.listen()
            listener.settimeout(timeout)
            return listener.accept()[0]
        finally:
            path.unlink()


def _connect(path: Path, timeout: float) -> socket.socket:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        end = socket.socket(socket.AF_UNIX)
        if end.connect_ex(bytes(path)) == 0:
            time.sleep(HEAD_START_SECONDS)
            return end
        end.close()
        time.sleep(0.05)
    raise TimeoutError
