"""Random operations on both NICs, under traffic from the stack, from XDP and from sockets."""

import errno
import os
import random
import signal
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from testbed import Host, Testbed, run

from .binding import DRIVER, MODULE, plug_in
from .frames import Request, mixed_frames
from .nic import KERNEL, Nic
from .xsk import Xsk

LONGEST_LOAD_SECONDS = 3600
LOAD_REST = 8
RESUME_SECONDS = 20
LOAD = (Request.SOCKET, Request.BOUNCE, Request.BOUNCE_ONWARD, Request.DROP, Request.PASS)

# Why a setting may be refused: a socket, or a program without frags, is in its way.
REFUSALS = ("mtu greater than device maximum", "zerocopy AF_XDP")


def spawn(step: Callable[[], object], keep: socket.socket) -> int:
    """Fork a process that repeats step, and holds no other socket than keep."""
    if child := os.fork():
        return child
    try:
        os.closerange(3, keep.fileno())
        os.closerange(keep.fileno() + 1, 1024)
        signal.alarm(LONGEST_LOAD_SECONDS)
        while True:
            start = time.monotonic()
            with suppress(OSError):
                step()
            # On a slow kernel or a busy host, a fixed rate would leave the operations no CPU.
            time.sleep(min(max(0.03, LOAD_REST * (time.monotonic() - start)), 1))
    finally:
        os._exit(1)


def kill(child: int) -> None:
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL


class Side:
    """One NIC and its load. Each public method without arguments is an operation."""

    def __init__(self, host: Host, peer: Host, chance: random.Random) -> None:
        self.host, self.peer, self.chance = host, peer, chance
        self.application: int | None = None
        self._open()

    def _open(self) -> None:
        self._cleanup = ExitStack()
        self.nic = Nic(self.host, self._cleanup)
        self.nic.wire.close()
        self.mtu, self.queues = 1500, 2
        self.frames = [data for ask in LOAD for data in mixed_frames(ask, 3, to=self.peer.netns)]
        sender = self.nic.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
        sender.bind(("eth0", 0))
        sender.setblocking(False)
        load = spawn(lambda: [sender.send(data) for data in self.frames], sender)
        self._cleanup.callback(kill, load)

    def close(self) -> None:
        self._kill_application()
        self._cleanup.close()

    def _kill_application(self) -> None:
        if self.application:
            kill(self.application)
        self.application = None

    def _start_application(self) -> None:
        frags = KERNEL >= (6, 12) and self.chance.random() < 0.5
        chunk, queue = self.chance.choice([2048, 4096]), self.chance.randrange(self.queues)
        fill = self.chance.choice([32, 512])
        if not frags and self.mtu > chunk - 300:
            return
        self.nic.set_xdp()
        with self.host.inside():
            xsk = Xsk(chunk)
        xsk.give(fill)
        self.nic.bind_xsk(xsk, queue=queue, frags=frags)

        def echo() -> None:
            xsk.take()
            xsk.send(*(self.frames if xsk.tx.room > len(self.frames) else []))

        self.application = spawn(echo, xsk.socket)
        xsk.close()

    def _attempt(self, command: str) -> bool:
        done = self.host.run(*command.split(), check=False)
        assert done.returncode == 0 or any(why in done.stderr for why in REFUSALS), done.stderr
        return done.returncode == 0

    def restart_application(self) -> None:
        self._kill_application()
        self._start_application()

    def kill_application(self) -> None:
        self._kill_application()

    def starve_fill_ring(self) -> None:
        if not self.application:
            self._start_application()
        if self.application:
            os.kill(self.application, signal.SIGSTOP)
            with ExitStack() as cleanup, suppress(OSError):
                flood = mixed_frames(Request.SOCKET, 60, to=self.host.netns)
                Nic(self.peer, cleanup).send(*flood)
            time.sleep(0.03)
            os.kill(self.application, signal.SIGCONT)

    def swap_program(self) -> None:
        program = self.chance.choice(["obey", "obey", "pass_all", None])
        try:
            self.nic.set_xdp(program)
        except OSError as refusal:
            # It takes no fragments, which a large MTU or a socket's small chunks may call for.
            assert (program, refusal.errno) == ("pass_all", errno.EOPNOTSUPP)

    def down_and_up(self) -> None:
        self.nic.ip("link set eth0 down")
        self.nic.ip("link set eth0 up")

    def pull_cable(self) -> None:
        with self.nic.cable_pulled():
            time.sleep(0.03)

    def change_mtu(self) -> None:
        mtu = self.chance.choice([1500, 1500, 1700, 3000, 9000])
        if self._attempt(f"ip link set eth0 mtu {mtu}"):
            self.mtu = mtu

    def change_rings(self) -> None:
        rx, tx = self.chance.choice([64, 256, 1024]), self.chance.choice([256, 512, 4096])
        self.nic.ethtool(f"-G eth0 rx {rx} tx {tx}")

    def change_channels(self) -> None:
        if self._attempt(f"ethtool -L eth0 combined {3 - self.queues}"):
            self.queues = 3 - self.queues

    def change_vectors(self) -> None:
        shared = self.chance.choice(["on", "off"])
        self.nic.ethtool(f"--set-priv-flags eth0 shared-vectors {shared}")

    def replace(self, remove: Callable[[], object]) -> None:
        """Have the NIC taken away under its load, and plug it in again."""
        remove()
        self.close()
        plug_in(self.host)
        self._open()

    def unbind(self) -> None:
        self.replace(lambda: (DRIVER / "unbind").write_text(self.nic.slot))


WEIGHTS: dict[Callable[[Side], None], int] = {
    Side.restart_application: 18,
    Side.kill_application: 5,
    Side.starve_fill_ring: 10,
    Side.swap_program: 16,
    Side.down_and_up: 8,
    Side.pull_cable: 3,
    Side.change_mtu: 12,
    Side.change_rings: 10,
    Side.change_channels: 10,
    Side.change_vectors: 5,
    Side.unbind: 2,
}
UNLOAD_WEIGHT = 1


def unload(sides: list[Side]) -> None:
    run("rmmod", DRIVER.name)
    run("insmod", MODULE)
    for side in sides:
        side.replace(lambda: None)


def assert_traffic_resumes(lab: Testbed) -> None:
    """Wait for a TCP handshake. Each has new ports, so over a run they try both queues."""
    deadline = time.monotonic() + RESUME_SECONDS
    with lab.b.inside(), socket.create_server((lab.b.address, 0), backlog=256) as server:
        while time.monotonic() < deadline:
            with lab.a.inside(), suppress(OSError):
                socket.create_connection(server.getsockname(), timeout=0.2).close()
                return
            time.sleep(0.01)
    raise AssertionError(f"no traffic for {RESUME_SECONDS} s")


def stress(lab: Testbed, seed: int, count: int) -> list[str]:
    """Return the names of the operations done. The first dozen are one of each kind."""
    chance = random.Random(seed)
    sides = [Side(lab.a, lab.b, chance), Side(lab.b, lab.a, chance)]
    kinds, weights = [*WEIGHTS, None], [*WEIGHTS.values(), UNLOAD_WEIGHT]
    plan = chance.sample(kinds, len(kinds)) + chance.choices(kinds, weights, k=count)
    done: list[str] = []
    try:
        for operation in plan[:count]:
            side = chance.choice(sides)
            done.append(operation.__name__ if operation else "unload")
            print(len(done), done[-1], side.host.netns, flush=True)
            if operation:
                operation(side)
            else:
                unload(sides)
            assert_traffic_resumes(lab)
    finally:
        for side in sides:
            side.close()
    return done
