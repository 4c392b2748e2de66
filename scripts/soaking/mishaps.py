"""What happens to a busy host now and then."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from soaking.traffic import Ledger, Service, pingpong
from testbed import Process, Testbed, add_host, add_veth

VISITORS_PORT = 12000
CLOSED_PORTS = range(20_000, 30_000)


class Mishaps:
    def __init__(
        self,
        lab: Testbed,
        ledger: Ledger,
        services: list[Service],
        folder: Path,
        dice: random.Random,
    ) -> None:
        self.lab, self.ledger, self.services, self.folder = lab, ledger, services, folder
        self.dice = dice
        self.stray = lab.a.open_socket()

    def odds(self) -> dict[Callable[[], None], int]:
        return {
            self.server_killed: 12,
            self.datagrams_to_closed_ports: 8,
            self.interface_removed_under_a_server: 5,
            self.client_killed_and_its_namespace_removed: 5,
            self.tracer_killed: 2,
        }

    def server_killed(self) -> None:
        service = self.dice.choice(self.services)
        if self.dice.random() < 0.5:
            service.leave_unread(self.dice)
        service.close()
        service.start()

    def datagrams_to_closed_ports(self) -> None:
        for port in self.dice.sample(CLOSED_PORTS, 10):
            self.stray.sendto(self.dice.randbytes(20), (self.lab.b.address, port))

    @contextmanager
    def _visitor(self, engine: str) -> Iterator[Service]:
        """A new namespace, with a cable to b and a server at b's end of it."""
        network = f"198.19.{self.dice.randrange(256)}"
        with ExitStack() as cleanup:
            visitor = add_host(cleanup, "visitor", f"{network}.1")
            door = replace(self.lab.b, interface="door", address=f"{network}.2")
            add_veth((visitor, visitor.interface), (door, door.interface))
            for end in (visitor, door):
                end.run("ip", "address", "add", f"{end.address}/24", "dev", end.interface)
            with closing(Service(self.ledger, visitor, door, engine, VISITORS_PORT)) as service:
                for _ in range(20):
                    service.exchange(self.dice)
                yield service
                door.run("ip", "link", "del", door.interface)

    def interface_removed_under_a_server(self) -> None:
        with self._visitor(self.dice.choice(("udp", "tcp", "xsk"))):
            pass

    def client_killed_and_its_namespace_removed(self) -> None:
        with self._visitor("udp") as service:
            target = (service.server.address, "--rate", 200, "-t", 60, "-w", 0)
            client = pingpong(service.client, "ping", "xsk", service.port, *target)
            self._kill_soon(client, "AF_XDP")

    def tracer_killed(self) -> None:
        """A second tracer, which shares the AF_XDP server's stamps with the first."""
        file = self.folder / "killed.db"
        command, ready = self.dice.choice(
            [(("serve",), "serving"), (("record", "--force", "-o", str(file)), "recording to")]
        )
        host = self.lab.b
        tracer = Process(*host.entered(), "latency-breakdown", *command, "--netns", host.netns)
        self._kill_soon(tracer, ready)

    def _kill_soon(self, process: Process, ready: str) -> None:
        with closing(process):
            process.wait_for(ready)
            for _ in range(self.dice.randrange(5, 30)):
                self.dice.choice(self.services).exchange(self.dice)
                time.sleep(0.01)
            self.ledger.kill(process)
