"""One end of the lab's cable, as the scenarios drive it."""

import re
import socket
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from testbed import Host, run, wait_until

from .frames import ETHERTYPE
from .native import BpfObject
from .xsk import RING_SIZE, RX_CHUNKS, XDP_COPY, XDP_USE_NEED_WAKEUP, XDP_ZEROCOPY, Xsk

SO_RCVBUFFORCE = 33


def slot_of(host: Host) -> str:
    return {"a": "0000:01:00.0", "b": "0000:02:00.0"}[host.netns]


class Nic:
    """What a scenario opens through this is closed, and the NIC restored, when it ends."""

    def __init__(self, host: Host, cleanup: ExitStack) -> None:
        self.host = host
        self.slot = slot_of(host)
        self.device = Path("/sys/bus/pci/devices", self.slot)
        self._cleanup = cleanup
        with host.inside():
            self.ifindex = socket.if_nametoindex("eth0")
        self.wire = self.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.wire.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        self.wire.bind(("eth0", ETHERTYPE))

    def open_socket(self, family: int, kind: int) -> socket.socket:
        return self._cleanup.enter_context(self.host.open_socket(family, kind))

    def send(self, *frames: bytes) -> None:
        """Send through the stack."""
        for data in frames:
            self.wire.send(data)

    def receive(self, count: int = 1) -> list[bytes]:
        """Return the next test frames that reach the stack."""
        return [self.wire.recv(8192) for _ in range(count)]

    def ip(self, arguments: str) -> str:
        return self.host.run("ip", *arguments.split()).stdout

    def set(self, setting: str, undo: str) -> None:
        self._cleanup.callback(self.ip, f"link set eth0 {undo}")
        self.ip(f"link set eth0 {setting}")

    def await_link(self, state: str = "UP") -> None:
        wait_until(lambda: f"state {state}" in self.ip("link show eth0"), f"link {state}", 10)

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
            self._cleanup.callback(self.attribute, name, 0)
            self.attribute(name, value)

    def counters(self) -> dict[str, int]:
        listing = self.host.run("ethtool", "-S", "eth0").stdout
        return {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", listing)}

    def interrupts(self) -> int:
        """Count the interrupts of all the NIC's vectors."""
        vectors = (self.device / "msi_irqs").iterdir()
        counts = [Path(f"/sys/kernel/irq/{irq.name}/per_cpu_count").read_text() for irq in vectors]
        return sum(map(int, ",".join(counts).split(",")))

    @cached_property
    def _verdict(self) -> BpfObject:
        verdict = self._cleanup.enter_context(closing(BpfObject("driver_verdict")))
        self._cleanup.callback(self.set_xdp, None)
        return verdict

    def set_xdp(self, program: str | None = "obey") -> None:
        with self.host.inside():
            self._verdict.set_native_xdp(self.ifindex, program)

    def open_xsk(
        self,
        chunk: int = 2048,
        headroom: int = 0,
        fill: int = RX_CHUNKS,
        need_wakeup: bool = True,
        tx_size: int = RING_SIZE,
    ) -> Xsk:
        """Bind a zero-copy socket, which gets the frames that ask for Request.SOCKET."""
        self.set_xdp()
        self._cleanup.callback(self.await_release)
        with self.host.inside():
            xsk = self._cleanup.enter_context(closing(Xsk(chunk, headroom, tx_size)))
        xsk.give(fill)
        xsk.bind(self.ifindex, XDP_ZEROCOPY | (XDP_USE_NEED_WAKEUP if need_wakeup else 0))
        self._verdict.store("sockets", 0, xsk.socket.fileno())
        return xsk

    def await_release(self) -> None:
        """Wait until the driver has given a closed socket's pool back."""
        with self.host.inside(), closing(Xsk()) as probe:
            probe.bind(self.ifindex, XDP_COPY)
