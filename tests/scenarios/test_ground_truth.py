"""A known delay goes in at one place, and must come out in that stage and in no other."""

import socket
import statistics
import struct
import time

import pytest

import jobs
from jobs import EVERY_MESSAGE, recording, start_recorder, stopping
from testbed import PYTHON, open_testbed

from .tracing import (
    connect,
    exchange,
    query,
    socket_pair,
    stage_medians,
    start_echo,
    steady_tcp,
    trace_echo,
)

pytestmark = pytest.mark.timed

DELAY_US = 10_000
SIZE = 1000
FRAME = {"udp": SIZE + 42, "tcp": SIZE + 66}

# Holds its CPU against every ordinary task, each time that it is asked.
HOG = f"""
import os, socket, sys, time
line = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
line.bind(sys.argv[1])
os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
print("ready", flush=True)
line.settimeout(30)
while True:
    line.sendto(*line.recvfrom(1))
    until = time.monotonic() + {DELAY_US / 1e6}
    while time.monotonic() < until:
        pass
"""


def slow_down(host, interface, protocol):
    """Let one request through in each DELAY_US."""
    bits = FRAME[protocol] * 8 * 1_000_000 // DELAY_US
    shape = ("tbf", "rate", f"{bits}bit", "burst", FRAME[protocol] + 20, "limit", 100_000)
    host.run("tc", "qdisc", "add", "dev", interface, "root", *shape)


def start_hog(lab, folder):
    lab.b.start("taskset", "-c", jobs.SERVER_CPU, PYTHON, "-c", HOG, folder / "hog").wait_for(
        "ready"
    )
    line = lab.a.open_socket(socket.AF_UNIX)
    line.bind(str(folder / "caller"))

    def set_off():
        time.sleep(0.003)  # so that real-time throttling never starts
        line.sendto(b"!", str(folder / "hog"))
        line.recv(1)

    return set_off


@pytest.mark.parametrize("protocol", ["udp", "tcp"])
@pytest.mark.parametrize(
    ("fault", "stage"),
    [
        ("think", "server_app"),
        ("slow reader", "server_socket_queue"),
        ("qdisc", "client_qdisc"),
        ("hog", "server_wake_up"),
        ("hop", "fabric"),
    ],
)
def test_a_delay_shows_in_its_own_stage(tmp_path, protocol, fault, stage):
    with open_testbed(with_hop=True) as lab:
        usual = {"count": 40, "size": SIZE, "wait": "epoll"}
        before = stage_medians(trace_echo(lab, tmp_path, protocol, **usual))

        if fault == "qdisc":
            slow_down(lab.a, "eth0", protocol)
        if fault == "hop":
            slow_down(lab.hop, "to_b", protocol)
        usual["think_us"] = DELAY_US if fault == "think" else 0
        usual["busy_us"] = DELAY_US if fault == "slow reader" else 0
        usual["before_each"] = start_hog(lab, tmp_path) if fault == "hog" else None
        result = trace_echo(lab, tmp_path, protocol, **usual)

    assert result["exchanges"] >= 35
    growth = {
        name: (p50 - before[name]) / (1000 * DELAY_US)
        for name, p50 in stage_medians(result).items()
    }
    right = growth.pop(stage)
    print(
        f"{protocol}, {fault}: {stage} grew by {right:.1%}, any other by {max(growth.values()):.1%}"
    )
    assert 0.95 <= right <= 1.05
    assert max(map(abs, growth.values())) <= 0.05


SO_TIMESTAMPING = 37
TX_SOFTWARE, RX_SOFTWARE, SOFTWARE, TX_SCHED, TSONLY = 1 << 1, 1 << 3, 1 << 4, 1 << 8, 1 << 11


def kernel_stamp(connection, flags=0):
    _, controls, _, _ = connection.recvmsg(2000, 512, flags)
    data = next(
        data
        for level, kind, data in controls
        if (level, kind) == (socket.SOL_SOCKET, SO_TIMESTAMPING)
    )
    seconds, nanoseconds = struct.unpack_from("qq", data)
    return seconds * 10**9 + nanoseconds


@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_stamps_agree_with_so_timestamping(lab, tmp_path, protocol):
    steady_tcp(lab)
    client, server = socket_pair(lab, protocol)
    client.setsockopt(
        socket.SOL_SOCKET, SO_TIMESTAMPING, TX_SCHED | TX_SOFTWARE | SOFTWARE | TSONLY
    )
    server.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, RX_SOFTWARE | SOFTWARE)
    theirs = []
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for number in range(200):
            client.send(b"%-100d" % number)
            received = kernel_stamp(server)
            theirs.append([*(kernel_stamp(client, socket.MSG_ERRQUEUE) for _ in "qd"), received])

    ((wall,),) = query(files[0], "SELECT wall_clock_offset_ns FROM session")
    queued = f"call_ns + stack_ns + buffer_ns + {wall}"
    sends = query(files[0], f"SELECT {queued}, doorbell_ns + {wall}, nic_late_ns FROM sends")
    receives = query(files[1], f"SELECT interrupt_ns + {wall} FROM receives")
    rows = list(zip(theirs, sends, receives, strict=True))

    # The clocks' offset is read once, to within a microsecond.
    assert all(
        left - 1000 <= kernel[1] <= left + late + 1000 for kernel, (_, left, late), _ in rows
    )
    queued = statistics.median(abs(kernel[0] - send[0]) for kernel, send, _ in rows)
    arrived = statistics.median(abs(kernel[2] - receive[0]) for kernel, _, receive in rows)
    print(f"{protocol}: queued within {queued:.0f} ns, arrived within {arrived:.0f} ns, at p50")
    assert max(queued, arrived) < 5000


@pytest.mark.vm
@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_bounded_stamps_enclose_exact_ones(lab, tmp_path, protocol):
    steady_tcp(lab)
    start_echo(lab, protocol)
    client = connect(lab.a, protocol, lab.b.address)
    with (
        stopping(start_recorder(lab.a, tmp_path / "exact", *EVERY_MESSAGE)),
        stopping(start_recorder(lab.a, tmp_path / "generic", *EVERY_MESSAGE, "--generic")),
    ):
        exchange(client, 200)

    for view, stamp in (("sends", "doorbell_ns"), ("receives", "interrupt_ns")):
        sql = f"SELECT nic_quality, {stamp} - nic_early_ns, {stamp} + nic_late_ns FROM {view}"
        pairs = zip(query(tmp_path / "exact", sql), query(tmp_path / "generic", sql), strict=True)
        both = [
            (exact[1], bounds)
            for exact, (quality, *bounds) in pairs
            if (exact[0], quality) == (0, 1)
        ]
        assert len(both) >= 170
        assert all(earliest <= exact <= latest for exact, (earliest, latest) in both)
