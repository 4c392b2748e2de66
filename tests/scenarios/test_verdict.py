"""The verdict on real traffic. test_slow_messages.py holds it to each staged incident."""

import os
import time
from contextlib import suppress

import pytest

from jobs import PORT, recording, report
from testbed import open_testbed, run

from .tracing import socket_pair, trace_echo

pytestmark = pytest.mark.timed


@pytest.mark.parametrize("dropped_by", ["the hop", "the server"])
def test_lost_datagrams(tmp_path, dropped_by):
    with open_testbed(with_hop=True) as lab:
        client, server = socket_pair(lab, "udp")
        host, family, hook = (
            (lab.hop, "bridge", "forward") if dropped_by == "the hop" else (lab.b, "ip", "input")
        )
        rule = f"udp dport {PORT} numgen inc mod 10 == 5 drop"
        chain = f"chain c {{ type filter hook {hook} priority 0; {rule}; }}"
        host.run("nft", f"table {family} t {{ {chain}; }}")
        server.settimeout(0.02)
        with recording(lab, tmp_path) as files:
            for _ in range(100):
                client.send(os.urandom(100))
                with suppress(TimeoutError):
                    server.sendto(*server.recvfrom(100))
                    client.recv(100)

    (loss,) = (each for each in report(*files)["verdict"]["causes"] if each["harms"] == "loss")
    assert loss["cause"] == "packet_loss"
    assert loss["culprit"] == (None if host is lab.hop else "NETFILTER_DROP")
    assert loss["share"] == pytest.approx(10 / 190, rel=0.15)


def test_two_peaks_are_told_apart_by_size(lab, tmp_path):
    client, server = socket_pair(lab, "udp")
    with recording(lab, tmp_path) as files:
        for size in (100, 1200, 100) * 100:
            client.send(os.urandom(size))
            request, peer = server.recvfrom(size)
            time.sleep(0.005 if size > 100 else 0.001)
            server.sendto(request[:50], peer)
            client.recv(50)

    peaks = report(*files)["verdict"]["peaks"]
    assert (peaks["stage"], peaks["separated_by"]) == ("server_app", ["size"])
    assert peaks["slower"]["share"] == pytest.approx(1 / 3, abs=0.04)


def test_a_baseline_shows_where_a_delay_went_in(lab, tmp_path):
    for name, think_us in (("old", 0), ("new", 3000)):
        (tmp_path / name).mkdir()
        trace_echo(lab, tmp_path / name, "udp", think_us=think_us)
    files = (*tmp_path.glob("new/*.db"), "--baseline", *tmp_path.glob("old/*.db"))

    change = report(*files)["baseline"]["change_ns"]["p50"]
    total = change.pop("total")
    assert total == sum(change.values())
    assert change["server_app"] == max(change.values()) > 2_900_000
    text = " ".join(run("latency-breakdown", "report", *files).stdout.split())
    assert "the median rose from" in text
    assert "most of all in the server's app" in text
