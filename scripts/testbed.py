"""Two hosts on one cable, for the demo, the benchmarks and the tests.

On a real kernel they are private namespaces on a veth pair. Inside scripts/vm they are the
guest's namespaces a and b, each with an 82574L.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("WIRELAT_BUILD", "build")
IN_VM = os.environ.get("WIRELAT_LAB") == "vm"
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}:/usr/sbin:/sbin"}

PYTHON = "/usr/bin/python3"
CLONE_NEWNET = 0x40000000
# Under emulation each look takes milliseconds from what is waited for.
POLL_SECONDS = 0.05 if IN_VM else 0.005
# On a busy host, a guest takes over a minute to verify the probes.
START_SECONDS = 300 if IN_VM else 60

Word = str | int | float | Path


def command_line(*words: Word) -> list[str]:
    return [str(word) for word in words]


def run(*words: Word, check: bool = True, timeout: float = 120) -> subprocess.CompletedProcess[str]:
    """Run a command to its end. With check, a failure raises and shows its output."""
    done = subprocess.run(
        command_line(*words),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        env=ENVIRONMENT,
        check=False,
    )
    if check and done.returncode != 0:
        raise RuntimeError(f"{done.args} exited {done.returncode}\n{done.stdout}{done.stderr}")
    return done


def wait_until(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(POLL_SECONDS)


class Process:
    """A background command whose output can be read while it runs."""

    def __init__(self, *words: Word) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="wirelat-")
        self._stdout = Path(self._folder.name, "stdout")
        self._stderr = Path(self._folder.name, "stderr")
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            # The death signal ends the command even when this script is killed outright.
            self._child = subprocess.Popen(
                command_line("setpriv", "--pdeathsig", "KILL", *words),
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=ENVIRONMENT,
            )
        self.pid = self._child.pid

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def wait_for(self, text: str, timeout: float = START_SECONDS) -> Process:
        """Wait until the command has printed text on either stream."""
        wait_until(lambda: not self.running or text in self.stdout + self.stderr, text, timeout)
        if text not in (output := self.stdout + self.stderr):
            raise RuntimeError(f"{self._child.args!r} ended without {text!r}:\n{output}")
        return self

    def wait(self, timeout: float = 120) -> int:
        # Popen.wait() with a timeout polls, and so adds up to 50 ms.
        if self.running:
            with open(os.pidfd_open(self.pid), "rb", buffering=0) as ending:
                waiter = select.poll()
                waiter.register(ending, select.POLLIN)
                if waiter.poll(1000 * timeout):
                    # One that is traced, as by LeakSanitizer, takes a moment more to be reaped.
                    return self._child.wait(timeout)
        return self._child.wait(0)

    def send(self, how: signal.Signals) -> None:
        self._child.send_signal(how)

    def stop(self, how: signal.Signals = signal.SIGINT) -> int:
        """Signal the command and return its exit status."""
        self.send(how)
        return self.wait()

    def close(self) -> None:
        self.stop(signal.SIGKILL)
        self._folder.cleanup()


def _set_netns(fd: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(fd, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "cannot change network namespace")


@dataclass
class Host:
    netns: str
    address: str
    address6: str
    cleanup: ExitStack
    interface: str = "eth0"

    def entered(self) -> list[str]:
        # Unlike `ip netns exec`, nsenter keeps /sys, and with it the bpffs that libxdp needs.
        return ["nsenter", f"--net=/run/netns/{self.netns}"]

    def run(
        self, *words: Word, check: bool = True, timeout: float = 120
    ) -> subprocess.CompletedProcess[str]:
        with self.inside():
            return run(*words, check=check, timeout=timeout)

    def start(self, *words: Word) -> Process:
        """Start a command here. It is killed when the testbed closes."""
        with self.inside():
            process = Process(*words)
        self.cleanup.callback(process.close)
        return process

    @contextmanager
    def inside(self) -> Iterator[None]:
        """Move the calling thread here for a while. Its new sockets and children stay here."""
        with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{self.netns}") as here:
            _set_netns(here.fileno())
            try:
                yield
            finally:
                _set_netns(home.fileno())

    def open_socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_DGRAM
    ) -> socket.socket:
        with self.inside():
            opened = self.cleanup.enter_context(socket.socket(family, kind))
        opened.settimeout(5)
        return opened


@dataclass
class Testbed:
    __test__ = False  # The name would otherwise make pytest collect it.

    a: Host
    b: Host
    hop: Host | None = None
    """A bridge between the two, with the ports to_a and to_b."""


def add_host(cleanup: ExitStack, name: str, address: str = "", address6: str = "") -> Host:
    """Make a private namespace."""
    host = Host(f"wirelat-{os.getpid()}-{os.urandom(2).hex()}-{name}", address, address6, cleanup)
    run("ip", "netns", "add", host.netns)
    cleanup.callback(run, "ip", "netns", "del", host.netns)
    host.run("ip", "link", "set", "lo", "up")
    return host


def add_veth(one: tuple[Host, str], other: tuple[Host, str], queues: int = 1) -> None:
    """Cable two hosts, each with its name for its end, and bring the link up."""
    shape = ["numrxqueues", str(queues), "numtxqueues", str(queues)]
    peer = ["peer", "name", other[1], "netns", other[0].netns, *shape]
    one[0].run("ip", "link", "add", one[1], *shape, "type", "veth", *peer)
    for host, name in (one, other):
        host.run("ip", "link", "set", name, "up")
    wait_until(
        lambda: all("state UP" in h.run("ip", "link", "show", n).stdout for h, n in (one, other)),
        "the veth pair to come up",
    )


def add_bridge(host: Host, *ports: str) -> None:
    host.run("ip", "link", "add", "bridge0", "up", "type", "bridge")
    for port in ports:
        host.run("ip", "link", "set", port, "master", "bridge0")


@contextmanager
def open_testbed(queues: int = 1, with_hop: bool = False) -> Iterator[Testbed]:
    """Yield the two hosts. On exit their processes end and private namespaces go."""
    addresses = {"a": ("198.18.0.1", "2001:2::1"), "b": ("198.18.0.2", "2001:2::2")}
    with ExitStack() as cleanup:
        if IN_VM:
            a, b = (Host(name, *both, cleanup) for name, both in addresses.items())
            yield Testbed(a, b)
            return

        a, b = (add_host(cleanup, name, *both) for name, both in addresses.items())
        hop = add_host(cleanup, "hop") if with_hop else None
        if hop:
            add_veth((a, a.interface), (hop, "to_a"))
            add_veth((b, b.interface), (hop, "to_b"))
            add_bridge(hop, "to_a", "to_b")
        else:
            add_veth((a, a.interface), (b, b.interface), queues)
        for host in (a, b):
            host.run("ip", "address", "add", f"{host.address}/24", "dev", host.interface)
            host.run("ip", "address", "add", f"{host.address6}/64", "dev", host.interface, "nodad")
        yield Testbed(a, b, hop)
