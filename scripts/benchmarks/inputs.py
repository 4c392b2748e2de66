"""Files for the commands to read, in shapes that the other benchmarks do not use."""

from __future__ import annotations

import random
import socket
import sqlite3
import struct
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import jobs
from testbed import Testbed

Traffic = Callable[[Testbed, int], None]


def ping_pong(lab: Testbed, count: int) -> None:
    with jobs.stopping(jobs.start_server(lab)):
        jobs.ping(lab, "-c", count, "-w", 0, "-s", "14-1200")


def stream_in_many_flows(lab: Testbed, count: int) -> None:
    with jobs.stopping(jobs.start_sink(lab)):
        shape = ("--flows", count // 100, "--rate", "300k", "-s", "20-300")
        jobs.send(lab, "-c", count, "--engine", "xsk", *shape)


def short_connections(lab: Testbed, count: int) -> None:
    """Each carries one exchange."""
    address = (lab.b.address, jobs.PORT)
    with lab.b.inside():
        listener = socket.create_server(address)
    with listener, lab.a.inside():
        for _ in range(count):
            with socket.create_connection(address, 5) as client, listener.accept()[0] as server:
                client.send(b"request")
                server.send(server.recv(10))
                client.recv(10)
                # A reset leaves no port waiting.
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def record(lab: Testbed, folder: Path, traffic: Traffic, count: int) -> tuple[Path, Path]:
    """The server's recording is marked as another host's, so that a report must compare clocks."""
    with jobs.recording(lab, folder, *jobs.EVERY_MESSAGE) as files:
        traffic(lab, count)
    with closing(sqlite3.connect(files[1])) as database, database:
        database.execute("UPDATE session SET boot_id = 'another'")
    return files


def write_capture(path: Path, count: int) -> None:
    """A pcap file of UDP datagrams of mixed sizes."""
    dice = random.Random(count)
    records = []
    for size in (dice.randrange(10, 300) for _ in range(1000)):
        ip = struct.pack("!BxHxxxxBB10x", 0x45, 28 + size, 64, socket.IPPROTO_UDP)
        frame = bytes(12) + b"\x08\x00" + ip + struct.pack("!HHHxx", 1, 2, 8 + size) + bytes(size)
        records.append(struct.pack("<8xII", len(frame), len(frame)) + frame)
    header = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1)
    path.write_bytes(header + b"".join(records) * (count // 1000))
