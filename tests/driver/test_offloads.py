"""Checksums, segmentation, VLAN tags and RSS."""

import socket
import struct
from contextlib import closing
from ipaddress import ip_address

import pytest

from .frames import MACS, Request, frame, turned_around
from .native import BpfObject
from .nic import KERNEL, TSO_WORKS, Nic
from .traffic import assert_ping, assert_tcp

ETH_P_ALL, SOL_PACKET, PACKET_AUXDATA = 3, 263, 8
CSUM_VALID = 0x80
KEY = bytes(range(1, 41))


def checksum(data: bytes) -> int:
    return 0xFFFF - int.from_bytes(data, "big") % 0xFFFF


def udp_frame(a: Nic, b: Nic, port: int, payload: bytes, damage: int = 0) -> bytes:
    addresses = ip_address(a.host.address).packed + ip_address(b.host.address).packed
    length = 8 + len(payload)
    udp = struct.pack("!HHH", 9, port, length)
    pseudo = addresses + struct.pack("!HH", socket.IPPROTO_UDP, length)
    udp += struct.pack("!H", checksum(pseudo + udp + payload) ^ damage) + payload
    ip = struct.pack("!BxHxxxxBB", 0x45, 20 + length, 64, socket.IPPROTO_UDP)
    ip += struct.pack("!H", checksum(ip + addresses)) + addresses
    return MACS["b"] + MACS["a"] + b"\x08\x00" + ip + udp


def open_tap(nic: Nic) -> socket.socket:
    tap = nic.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
    tap.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    tap.bind(("eth0", ETH_P_ALL))
    return tap


def status_of(tap: socket.socket, ending: bytes) -> int:
    """Return the kernel's flags for the next frame that ends so."""
    while True:
        data, [(_, _, auxiliary)], _, _ = tap.recvmsg(2048, 64)
        if data.endswith(ending):
            return struct.unpack_from("I", auxiliary)[0]


def toeplitz(data: bytes) -> int:
    key, bits, result = int.from_bytes(KEY, "big"), int.from_bytes(data, "big"), 0
    for n in range(8 * len(data)):
        if bits >> (8 * len(data) - 1 - n) & 1:
            result ^= key >> (8 * len(KEY) - 32 - n) & 0xFFFFFFFF
    return result


def test_rx_checksum_is_trusted_only_when_good(a: Nic, b: Nic) -> None:
    # GRO would check in software what the NIC has not.
    b.tune("-K eth0 gro off", undo="-K eth0 gro on")
    tap, sink = open_tap(b), b.open_socket(socket.AF_INET, socket.SOCK_DGRAM)
    sink.bind((b.host.address, 0))
    port, before = sink.getsockname()[1], b.counters()["rx_csum_bad"]
    bad, good = b"bad!" * 8, b"good" * 8
    a.send(udp_frame(a, b, port, bad, damage=0x10), udp_frame(a, b, port, good))
    assert not status_of(tap, bad) & CSUM_VALID
    assert status_of(tap, good) & CSUM_VALID
    assert sink.recv(100) == good
    assert b.counters()["rx_csum_bad"] == before + 1

    b.tune("-K eth0 rx off", undo="-K eth0 rx on")
    a.send(udp_frame(a, b, port, good))
    assert not status_of(tap, good) & CSUM_VALID


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_tx_checksums_satisfy_a_software_check(a: Nic, b: Nic, family: int) -> None:
    assert "tx-checksumming: on" in a.ethtool("-k eth0")
    b.tune("-K eth0 rx off", undo="-K eth0 rx on")
    address = b.host.address if family == socket.AF_INET else b.host.address6
    source, sink = (nic.open_socket(family, socket.SOCK_DGRAM) for nic in (a, b))
    sink.bind((address, 0))
    for size in (0, 1, 18, 1001, 1452):
        source.sendto(b"\xab" * size, sink.getsockname())
        assert sink.recv(2048) == b"\xab" * size
    assert_tcp(a, b, family=family)


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6])
def test_tso(a: Nic, b: Nic, family: int) -> None:
    if family == socket.AF_INET6 and not TSO_WORKS:
        pytest.skip("this QEMU garbles TSO over IPv6")
    a.host.cleanup.callback(a.avoid_broken_tso)
    a.ethtool("-K eth0 tso on")
    before = a.counters()["tx_tso"]
    assert_tcp(a, b, family=family)
    assert a.counters()["tx_tso"] > before + 10

    a.tune("-s eth0 speed 100 duplex full autoneg off", undo="-s eth0 autoneg on advertise 0x2f")
    a.await_link()
    before = a.counters()["tx_tso"]
    assert_tcp(a, b, family=family, size=256 << 10)
    assert a.counters()["tx_tso"] == before


@pytest.mark.parametrize(("inserts", "strips"), [("on", "off"), ("off", "on"), ("on", "on")])
def test_vlan_at_full_mtu(a: Nic, b: Nic, inserts: str, strips: str) -> None:
    a.tune(f"-K eth0 txvlan {inserts}", undo="-K eth0 txvlan on")
    b.tune(f"-K eth0 rxvlan {strips}", undo="-K eth0 rxvlan on")
    for number, nic in enumerate((a, b), start=1):
        nic.ip("link add link eth0 name tagged up type vlan id 7")
        nic.host.cleanup.callback(nic.ip, "link del tagged")
        nic.ip(f"address add 198.18.7.{number}/24 dev tagged")
    assert_ping(a, "198.18.7.2", size=1472)


def test_xdp_and_sockets_see_vlan_tags_in_place(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk()
    plain = frame(Request.SOCKET, 1514)
    tagged = plain[:12] + bytes.fromhex("8100a007") + plain[12:]
    a.send(tagged)
    assert xsk.receive() == [tagged]


def test_rss_spreads_tcp_over_both_queues(a: Nic, b: Nic) -> None:
    before = b.counters()
    for _ in range(24):
        assert_tcp(a, b, size=100)
    after = b.counters()
    assert all(after[name] >= before[name] + 3 for name in ("rx0_packets", "rx1_packets"))


def test_zero_copy_on_one_queue_while_the_other_serves_the_stack(a: Nic, b: Nic) -> None:
    # Frames that are not IP have no hash, and go to queue 0.
    b.tune("-X eth0 weight 0 1", undo="-X eth0 default")
    xsk = b.open_xsk()
    assert_ping(a, b.host.address)
    before = b.counters()
    assert_tcp(a, b)
    data = frame(Request.SOCKET)
    a.send(data)
    assert xsk.receive() == [data]
    after = b.counters()
    assert after["rx0_packets"] - before["rx0_packets"] < 5
    assert after["rx1_packets"] - before["rx1_packets"] > 500


def test_zero_copy_on_the_second_queue(a: Nic, b: Nic) -> None:
    b.tune("-X eth0 weight 0 1", undo="-X eth0 default")
    xsk = b.open_xsk(queue=1)
    b.set_xdp("take_all")
    data = udp_frame(a, b, 9, b"queue one, and long enough")
    a.send(data)
    while data not in (arrived := xsk.receive()):
        assert arrived
    before, reply = b.counters()["tx1_xsk"], turned_around(frame(Request.PASS))
    xsk.send(reply)
    assert a.receive() == [reply]
    assert b.counters()["tx1_xsk"] == before + 1


@pytest.mark.skipif(KERNEL < (6, 3), reason="XDP has no metadata here")
def test_xdp_metadata_has_the_toeplitz_hash_of_our_key(a: Nic, b: Nic) -> None:
    b.ethtool(f"-X eth0 hkey {KEY.hex(':')}")
    assert KEY.hex(":") in b.ethtool("-x eth0")
    data, marker = udp_frame(a, b, 9, b"x" * 18), frame(Request.PASS)
    with b.host.inside(), closing(BpfObject("driver_hash", bound_to=b.ifindex)) as program:
        program.set_native_xdp(b.ifindex, "log_hash")
        a.send(data, marker)
        b.receive()
        program.set_native_xdp(b.ifindex, None)
        answers = [struct.unpack("II", raw) for raw in program.drain("answers", 8)]
    l3_ipv4 = 1
    assert (toeplitz(data[26:34]), l3_ipv4) in answers
