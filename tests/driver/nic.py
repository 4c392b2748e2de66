"""One end of the lab's cable, as the scenarios drive it."""

import os
import re
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from testbed import Host, run, wait_until

from .frames import ETHERTYPE
from .native import BpfObject
from .xsk import RING_SIZE, RX_CHUNKS, XDP_COPY, XDP_USE_NEED_WAKEUP, XDP_USE_SG, XDP_ZEROCOPY, Xsk

SO_RCVBUFFORCE = 33
KERNEL = tuple(map(int, os.uname().release.split(".")[:2]))
TSO_WORKS = os.environ.get("WIRELAT_LAB_TSO") == "works"


def slot_of(host: Host) -> str:
    return {"a": "0000:01:00.0", "b": "0000:02:00.0"}[host.netns]


class Nic:
    """What a scenario opens through this is closed, and the NIC restored, when it ends."""

    def __init__(self, host: Host, cleanup: ExitStack) -> None:
        self.host = host
        self.slot = slot_of(host)
        self.device = Path("/sys/bus/pci/devices", self.slot)
        self.cleanup = cleanup
        with host.inside():
            self.ifindex = socket.if_nametoindex("eth0")
        self.wire = self.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.wire.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        self.wire.bind(("eth0", ETHERTYPE))

    def open_socket(self, family: int, kind: int) -> socket.socket:
        return self.cleanup.enter_context(self.host.open_socket(family, kind))

    def send(self, *frames: bytes) -> None:
        """Send through the stack."""
        for data in frames:
            self.wire.send(data)

    def receive(self, count: int = 1) -> list[bytes]:
        """Return the next test frames that reach the stack."""
        return [self.wire.recv(16384) for _ in range(count)]

    def ip(self, arguments: str) -> str:
        return self.host.run("ip", *arguments.split()).stdout

    def set(self, setting: str, undo: str) -> None:
        self.cleanup.callback(self.ip, f"link set eth0 {undo}")
        self.ip(f"link set eth0 {setting}")

    def ethtool(self, arguments: str) -> str:
        # Unless told, an ethtool that knows of RSS transforms sets a field that Linux 6.1 refuses.
        if arguments.startswith("-X") and "xfrm" in self.ethtool("--help"):
            arguments += " xfrm none"
        return self.host.run("ethtool", *arguments.split()).stdout

    def tune(self, arguments: str, undo: str) -> None:
        self.cleanup.callback(self.await_link)
        self.cleanup.callback(self.ethtool, undo)
        self.ethtool(arguments)

    def refusal(self, command: str) -> str:
        """Return the complaint of a command that must fail."""
        done = self.host.run(*command.split(), check=False)
        assert done.returncode != 0
        return done.stderr

    def avoid_broken_tso(self) -> None:
        if not TSO_WORKS:
            self.ethtool("-K eth0 tso off")

    @contextmanager
    def cable_pulled(self) -> Iterator[None]:
        cable = Path("/run/lab/cable")
        cable.write_text(f"out {self.host.netns}\n")
        try:
            wait_until(lambda: "LOWER_UP" not in self.ip("link show eth0"), "the link to fall", 10)
            yield
        finally:
            cable.write_text(f"in {self.host.netns}\n")
        self.await_link()

    def await_link(self) -> None:
        ready = re.compile(r"LOWER_UP.*state UP")
        wait_until(lambda: ready.search(self.ip("link show eth0")), "the link", 10)

    def bring_up(self) -> None:
        self.ip("link set eth0 up")
        self.ip(f"address replace {self.host.address6}/64 dev eth0 nodad")
        self.await_link()
        # A packet socket reports once that its interface has been down.
        self.wire.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def attribute(self, name: str, value: int | None = None) -> int:
        """Read a number in /sys/class/net/eth0, after writing value to it."""
        path = f"/sys/class/net/eth0/{name}"
        script = f"cat {path}" if value is None else f"echo {value} | tee {path}"
        return int(run("ip", "netns", "exec", self.host.netns, "sh", "-c", script).stdout)

    def defer_interrupts(self, polls: int, seconds: float) -> None:
        settings = {"napi_defer_hard_irqs": polls, "gro_flush_timeout": int(seconds * 1e9)}
        for name, value in settings.items():
            self.cleanup.callback(self.attribute, name, 0)
            self.attribute(name, value)

    def counters(self) -> dict[str, int]:
        """Return ethtool's counters, and under such names as rx_packets the queues' totals."""
        counters: Counter[str] = Counter()
        for name, value in re.findall(r"(\w+): (\d+)", self.ethtool("-S eth0")):
            for key in {name, re.sub(r"^([rt]x)\d", r"\1", name)}:
                counters[key] += int(value)
        return dict(counters)

    def interrupts(self, named: str = "") -> int:
        """Count the interrupts of the vectors that have this in their name."""
        vectors = [
            Path("/sys/kernel/irq", irq.name) for irq in (self.device / "msi_irqs").iterdir()
        ]
        chosen = [irq for irq in vectors if named in (irq / "actions").read_text()]
        counts = ",".join((irq / "per_cpu_count").read_text() for irq in chosen)
        return sum(map(int, counts.split(",")))

    @cached_property
    def _verdict(self) -> BpfObject:
        verdict = self.cleanup.enter_context(closing(BpfObject("driver_verdict")))
        self.cleanup.callback(self._remove_xdp)
        return verdict

    def _remove_xdp(self) -> None:
        # The interface may be gone.
        with suppress(OSError):
            self.set_xdp(None)

    def set_xdp(self, program: str | None = "obey") -> None:
        with self.host.inside():
            self._verdict.set_native_xdp(self.ifindex, program)

    def open_xsk(
        self,
        chunk: int = 2048,
        headroom: int = 0,
        fill: int = RX_CHUNKS,
        tx_size: int = RING_SIZE,
        queue: int = 0,
        **flags: bool,
    ) -> Xsk:
        """Bind a zero-copy socket, which gets the frames that ask for Request.SOCKET."""
        self.set_xdp()
        self.cleanup.callback(self.await_release, queue)
        with self.host.inside():
            xsk = self.cleanup.enter_context(closing(Xsk(chunk, headroom, tx_size)))
        xsk.give(fill)
        self.bind_xsk(xsk, queue, **flags)
        return xsk

    def bind_xsk(self, xsk: Xsk, queue: int, need_wakeup: bool = True, frags: bool = False) -> None:
        flags = XDP_ZEROCOPY | XDP_USE_NEED_WAKEUP * need_wakeup | XDP_USE_SG * frags
        xsk.bind(self.ifindex, flags, queue)
        self._verdict.store("sockets", queue, xsk.socket.fileno())

    def await_release(self, queue: int = 0) -> None:
        """Wait until the driver has given a closed socket's pool back."""
        with self.host.inside(), closing(Xsk()) as probe:
            probe.bind(self.ifindex, XDP_COPY, queue)
