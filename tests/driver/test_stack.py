"""The NIC as an ordinary network interface."""

import struct

import pytest

from .frames import Request, frame, mixed_frames
from .nic import Nic
from .traffic import assert_ping, assert_tcp


def test_ping_at_full_mtu(a: Nic, b: Nic) -> None:
    assert_ping(a, b.host.address, size=1472)
    # Finding the neighbour takes a multicast.
    a.ip("neighbour flush dev eth0")
    assert_ping(a, b.host.address6, size=1452)


def test_tcp(a: Nic, b: Nic) -> None:
    assert_tcp(a, b, size=4 << 20)


def test_short_frames_are_padded_with_zeros(a: Nic, b: Nic) -> None:
    frames = [frame(Request.PASS, size) for size in (15, 16, 17, 59)]
    a.send(*frames)
    assert b.receive(len(frames)) == [data.ljust(60, b"\0") for data in frames]


@pytest.mark.parametrize(
    ("destination", "membership"),
    [("01005e010203", 0), ("020000000099", 1), ("01005e040506", 2), ("020000000098", 3)],
    ids=["multicast", "promiscuous", "all-multicast", "unicast"],
)
def test_filter_opens_on_request(a: Nic, b: Nic, destination: str, membership: int) -> None:
    address = bytes.fromhex(destination)
    stray, marker = address + frame(Request.PASS)[6:], frame(Request.PASS)
    a.send(stray, marker)
    assert b.receive() == [marker]

    sol_packet, add_membership = 263, 1
    request = struct.pack("iHH8s", b.ifindex, membership, len(address), address)
    b.wire.setsockopt(sol_packet, add_membership, request)
    a.send(stray)
    assert b.receive() == [stray]


def test_counters_follow_traffic(a: Nic, b: Nic) -> None:
    frames = mixed_frames(Request.PASS, 60)
    sent, received = a.counters(), b.counters()
    a.send(*frames)
    assert b.receive(len(frames)) == frames
    for before, after, ring in ((sent, a.counters(), "tx"), (received, b.counters(), "rx")):
        # The margins are for neighbour and router discovery.
        assert 0 <= after[f"{ring}_packets"] - before[f"{ring}_packets"] - len(frames) < 10
        assert 0 <= after[f"{ring}_bytes"] - before[f"{ring}_bytes"] - sum(map(len, frames)) < 1000
    assert b.attribute("statistics/rx_packets") >= received["rx_packets"] + len(frames)
