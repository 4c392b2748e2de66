"""Ordinary traffic, checked byte for byte."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor

from .nic import Nic


def assert_ping(source: Nic, address: str, size: int = 56) -> None:
    done = source.host.run("ping", "-c3", "-A", "-w5", "-Mdo", f"-s{size}", address, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "wrong data" not in done.stdout


def assert_tcp(source: Nic, sink: Nic, size: int = 1 << 20, family: int = socket.AF_INET) -> None:
    listener = sink.open_socket(family, socket.SOCK_STREAM)
    listener.bind((sink.host.address if family == socket.AF_INET else sink.host.address6, 0))
    listener.listen()
    client = source.open_socket(family, socket.SOCK_STREAM)
    client.settimeout(30)
    client.connect(listener.getsockname())
    data = random.randbytes(size)
    with listener.accept()[0] as server, server.makefile("rb") as stream:
        server.settimeout(30)
        with ThreadPoolExecutor() as pool:
            pool.submit(client.sendall, data)
            intact = stream.read(size) == data
    assert intact
