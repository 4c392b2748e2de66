"""The NIC as an ordinary network interface."""

import re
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


def test_vlan_at_full_mtu(a: Nic, b: Nic) -> None:
    for number, nic in enumerate((a, b), start=1):
        nic.ip("link add link eth0 name tagged up type vlan id 7")
        nic.host.cleanup.callback(nic.ip, "link del tagged")
        nic.ip(f"address add 198.18.7.{number}/24 dev tagged")
    assert_ping(a, "198.18.7.2", size=1472)


def test_short_frames_are_padded_with_zeros(a: Nic, b: Nic) -> None:
    frames = [frame(Request.PASS, size) for size in (15, 16, 17, 59)]
    a.send(*frames)
    assert b.receive(len(frames)) == [data.ljust(60, b"\0") for data in frames]


@pytest.mark.parametrize(
    ("destination", "membership"),
    [("01005e010203", 0), ("020000000099", 1), ("01005e040506", 2)],
    ids=["multicast", "promiscuous", "all-multicast"],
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
    for before, after, ring in ((sent, a.counters(), "tx0"), (received, b.counters(), "rx0")):
        # The margins are for neighbour and router discovery.
        assert 0 <= after[f"{ring}_packets"] - before[f"{ring}_packets"] - len(frames) < 10
        assert 0 <= after[f"{ring}_bytes"] - before[f"{ring}_bytes"] - sum(map(len, frames)) < 1000
    assert b.attribute("statistics/rx_packets") >= received["rx0_packets"] + len(frames)


def test_ethtool_describes_the_nic(a: Nic) -> None:
    def ethtool(*options: str) -> str:
        return a.host.run("ethtool", *options, "eth0").stdout

    assert "driver: wirelat_82574\n" in ethtool("-i")
    assert f"bus-info: {a.slot}\n" in ethtool("-i")
    assert "Link detected: yes" in ethtool()
    assert re.findall(r"Combined:\s+(\d+)", ethtool("-l")) == ["1", "1"]
    assert re.findall(r"^[RT]X:\s+(\d+)", ethtool("-g"), re.MULTILINE) == ["256", "512"] * 2


def test_jumbo_mtu_is_refused(a: Nic) -> None:
    done = a.host.run("ip", "link", "set", "eth0", "mtu", 1501, check=False)
    assert "mtu greater than device maximum" in done.stderr
