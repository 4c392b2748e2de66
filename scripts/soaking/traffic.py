"""Paced exchanges with the benchmark's servers, and a count that owes the tracer nothing."""

from __future__ import annotations

import random
import signal
import socket
import struct
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from soaking.resources import BpfObject, bpf_objects
from testbed import Host, Process, Word, wait_until

SOCKPERF_REQUEST = 3
SIZES = (18, 64, 200, 500)


@dataclass
class Ledger:
    """The kernel counts its own datagrams. This has what it does not."""

    traced: tuple[Host, ...]
    calls: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By path and direction."""
    bpf_objects: set[BpfObject] = field(default_factory=set)

    def note(self, host: Host, path: str) -> None:
        """One end of an exchange."""
        if path != "udp" and any(host.netns == traced.netns for traced in self.traced):
            self.calls.update([(path, "send"), (path, "receive")])

    def kill(self, process: Process) -> None:
        if process.running:
            self.bpf_objects |= bpf_objects(process)
        process.close()

    def kernel_udp(self, name: str) -> int:
        count = 0
        for host in self.traced:
            with host.inside(), open("/proc/thread-self/net/snmp") as statistics:
                names, values = (row.split() for row in statistics if row.startswith("Udp:"))
            count += int(values[names.index(name)])
        return count

    def total(self, path: str, direction: str) -> int:
        if path == "udp":
            return self.kernel_udp("OutDatagrams" if direction == "send" else "InDatagrams")
        return self.calls[path, direction]


def pingpong(host: Host, command: str, engine: str, port: int, *options: Word) -> Process:
    common = ("-i", host.interface, "--engine", engine, "--port", port, "--wait", "sleep")
    return Process(*host.entered(), "afxdp-pingpong", command, *common, *options)


class Service:
    """A server with one engine, and this script as its client."""

    def __init__(self, ledger: Ledger, client: Host, server: Host, engine: str, port: int) -> None:
        self.ledger, self.client, self.server = ledger, client, server
        self.engine, self.port = engine, port
        self.start()

    def start(self) -> None:
        self.process = pingpong(self.server, "server", self.engine, self.port)
        self.process.wait_for("listening")
        self.connect()

    def connect(self) -> None:
        with self.client.inside():
            kind = socket.SOCK_STREAM if self.engine == "tcp" else socket.SOCK_DGRAM
            self.socket = socket.socket(socket.AF_INET, kind)
        self.socket.settimeout(30)
        self.socket.connect((self.server.address, self.port))

    def reconnect(self) -> None:
        self.socket.close()
        self.connect()

    def _request(self, dice: random.Random) -> int:
        size = dice.choice(SIZES)
        header = struct.pack("!QHI", dice.getrandbits(63), SOCKPERF_REQUEST, size)
        return self.socket.send(header.ljust(size, b"."))

    def exchange(self, dice: random.Random) -> None:
        size = self._request(dice)
        if len(reply := self.socket.recv(size)) != size:
            raise RuntimeError(f"the {self.engine} server answered {size} bytes with {reply!r}")
        self.ledger.note(self.client, "tcp" if self.engine == "tcp" else "udp")
        self.ledger.note(self.server, self.engine)

    def leave_unread(self, dice: random.Random) -> None:
        """Stop the server with a request on its way."""
        self.process.send(signal.SIGSTOP)
        status = Path(f"/proc/{self.process.pid}/status")
        wait_until(lambda: "(stopped)" in status.read_text(), "the server to stop")
        self._request(dice)
        if self.engine == "tcp":
            self.ledger.calls["tcp", "send"] += 1

    def close(self) -> None:
        self.ledger.kill(self.process)
        self.socket.close()
