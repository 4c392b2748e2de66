"""What `serve` takes in user space, while 10,000 flows come and go."""

from __future__ import annotations

import itertools
import re
import resource
import socket
import time
from collections import deque
from pathlib import Path

import jobs
from testbed import Testbed

FLOWS = 10_000
SCRAPE_INTERVAL = 15
SCRAPES = 2


def open_flow(lab: Testbed, port: int) -> socket.socket:
    """One exchange with a new server port, the worst case for labels. Returns the server's end."""
    kind = socket.SOCK_STREAM if port % 2 else socket.SOCK_DGRAM
    with lab.b.inside():
        server = socket.socket(socket.AF_INET, kind)
    with lab.a.inside():
        client = socket.socket(socket.AF_INET, kind)
    with client:
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((lab.b.address, port))
        if kind == socket.SOCK_STREAM:
            with server:
                server.listen()
                client.connect((lab.b.address, port))
                server = server.accept()[0]
        else:
            client.connect((lab.b.address, port))
            server.connect(client.getsockname())
        client.send(b"%d" % port)
        server.send(server.recv(100))
        client.recv(100)
    return server


def total(metrics: str, name: str) -> float:
    return sum(map(float, re.findall(rf"^{name}\b.* (\S+)$", metrics, re.MULTILINE)))


def run(lab: Testbed, _rounds: int) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    lab.a.run("ping", "-c1", lab.b.address)
    ports = itertools.cycle(range(12_000, 12_000 + 2 * FLOWS))
    with jobs.stopping(jobs.start_exporter(lab.a, "--netns", lab.b.netns)) as exporter:
        flows = deque(open_flow(lab, next(ports)) for _ in range(FLOWS))
        first = last = jobs.scrape(lab.a)
        began, replaced = time.monotonic(), 0
        for scrape in range(1, SCRAPES + 1):
            while time.monotonic() < began + scrape * SCRAPE_INTERVAL:
                flows.popleft().close()
                flows.append(open_flow(lab, next(ports)))
                replaced += 1
            last = jobs.scrape(lab.a)
        cpu = total(jobs.scrape(lab.a), "process_cpu_seconds_total")
        seconds = time.monotonic() - began
        status = Path(f"/proc/{exporter.pid}/status").read_text()
        maps = "".join(fd.read_text() for fd in Path(f"/proc/{exporter.pid}/fdinfo").iterdir())
    for flow in flows:
        flow.close()

    count = "wirelat_message_duration_seconds_count"
    cpu -= total(first, "process_cpu_seconds_total")
    in_kernel = sum(map(int, re.findall(r"memlock:\s+(\d+)", maps)))
    print(f"serve, with {FLOWS:,} flows open and a scrape every {SCRAPE_INTERVAL} s")
    print(f"  flows replaced: {replaced / seconds:,.0f} a second")
    print(
        f"  messages counted: {total(last, count) - total(first, count):,.0f} of {4 * replaced:,}"
    )
    print(f"  CPU: {cpu / seconds:.2%} of a core")
    print(f"  peak memory: {total(status.replace(' kB', ''), 'VmHWM') * 1024 / 1e6:.1f} MB")
    print(f"  the probes and their tables: {in_kernel / 1e6:.1f} MB")
    print(f"  a scrape: {last.count(chr(10)):,} lines, {len(last) / 1e6:.1f} MB")
