"""afxdp-pingpong beside sockperf and a bare ring loop."""

from __future__ import annotations

import json

import jobs
from benchmarks.rounds import HEADERS, SECONDS, SIZES, Percentiles, interleave, mtu_for
from testbed import BUILD, Testbed, Word

PING = "afxdp-pingpong"
FLOOR = "bare ring loop"
SPINNING = "sockperf, spinning"
BLOCKING = "sockperf, default"
UDP = f"{PING} --engine udp"
TCP = f"{PING} --engine tcp"
SPINNING_TCP = "sockperf --tcp, spinning"


def time_ping(lab: Testbed, size: int, engine: str, server: str = "") -> Percentiles:
    with jobs.stopping(jobs.start_server(lab, "--engine", server or engine)):
        return dict(jobs.ping(lab, "--engine", engine, "-s", size, "-t", SECONDS)["rtt_ns"])


def time_floor(lab: Testbed, size: int) -> Percentiles:
    floor = (BUILD / "benchmarks" / "ring-floor", "eth0")
    with jobs.stopping(lab.b.start("taskset", "-c", jobs.SERVER_CPU, *floor).wait_for("listening")):
        done = lab.a.run("taskset", "-c", jobs.CLIENT_CPU, *floor, size + HEADERS, SECONDS)
    return dict(json.loads(done.stdout)["rtt_ns"])


def time_sockperf(lab: Testbed, size: int, *options: Word) -> Percentiles:
    with jobs.stopping(jobs.start_sockperf_server(lab, *options)):
        return dict(jobs.sockperf_ping(lab, "-m", size, "-t", SECONDS, *options)["rtt_ns"])


def compare(lab: Testbed, size: int, rounds: int) -> None:
    contenders = {
        PING: lambda: time_ping(lab, size, "xsk"),
        FLOOR: lambda: time_floor(lab, size),
        f"{PING}, XDP_TX server": lambda: time_ping(lab, size, "xsk", "xdp"),
        UDP: lambda: time_ping(lab, size, "udp"),
        SPINNING: lambda: time_sockperf(lab, size, *jobs.SOCKPERF_SPIN),
        BLOCKING: lambda: time_sockperf(lab, size),
        TCP: lambda: time_ping(lab, size, "tcp"),
        SPINNING_TCP: lambda: time_sockperf(lab, size, "--tcp", *jobs.SOCKPERF_SPIN),
    }
    if size == SIZES[-1]:
        del contenders[FLOOR]  # It has one buffer a frame.
    measured = interleave(contenders, rounds)
    print(f"Round trips of {size + HEADERS}-byte frames on veth, {rounds} rounds")
    measured.show()
    for above, below, percentile in (
        (SPINNING, PING, "p50"),
        (BLOCKING, PING, "p50"),
        (SPINNING, FLOOR, "p50"),
        (PING, FLOOR, "p50"),
        (PING, FLOOR, "p99"),
        (SPINNING, UDP, "p50"),
        (SPINNING_TCP, TCP, "p50"),
    ):
        if below in contenders:
            print(f"  {percentile}, {above} / {below}: {measured.ratio(above, below, percentile)}")


def run(lab: Testbed, rounds: int) -> None:
    for size in SIZES:
        with mtu_for(lab, size):
            compare(lab, size, rounds)
