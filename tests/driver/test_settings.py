"""ethtool's settings, and the other knobs that a latency engineer compares."""

import os
import re
import time

import pytest

from testbed import run, wait_until

from .frames import Request, frame, mixed_frames
from .nic import Nic
from .registers import read_register
from .traffic import assert_ping, assert_tcp

PAUSE_BITS = 3 << 27


def assert_echo(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk()
    for _ in range(10):
        frames = mixed_frames(Request.SOCKET, 30)
        a.send(*frames)
        assert xsk.receive(len(frames)) == frames
        frames = mixed_frames(Request.PASS, 30, to="a")
        xsk.send(*frames)
        assert a.receive(len(frames)) == frames


def test_ethtool_describes_the_nic(a: Nic) -> None:
    assert "driver: wirelat_82574\n" in a.ethtool("-i eth0")
    assert f"bus-info: {a.slot}\n" in a.ethtool("-i eth0")
    link = a.ethtool("eth0")
    for fact in ("Link detected: yes", "Speed: 1000Mb/s", "Duplex: Full", "negotiation: on"):
        assert fact in link
    assert re.findall(r"Combined:\s+(\d+)", a.ethtool("-l eth0")) == ["2", "2"]


@pytest.mark.parametrize(
    ("asked", "given"), [("rx 1 tx 1", ["64", "256"]), ("rx 3000 tx 4096", ["4096", "4096"])]
)
def test_rings(a: Nic, b: Nic, asked: str, given: list[str]) -> None:
    b.tune(f"-G eth0 {asked}", undo="-G eth0 rx 256 tx 512")
    assert re.findall(r"^[RT]X:\s+(\d+)", b.ethtool("-g eth0"), re.MULTILINE)[2:] == given
    assert read_register(b.slot, "RDLEN0") == 16 * int(given[0])
    assert_tcp(b, a)
    assert_echo(a, b)


def test_channels(a: Nic, b: Nic) -> None:
    b.tune("-L eth0 combined 1", undo="-L eth0 combined 2")
    before = b.counters()
    for _ in range(8):
        assert_tcp(a, b, size=100)
    after = b.counters()
    assert all(after[name] == before[name] for name in ("rx1_packets", "tx1_packets"))

    b.ethtool("-L eth0 combined 2")
    b.open_xsk(queue=1)
    assert "zerocopy AF_XDP" in b.refusal("ethtool -L eth0 combined 1")
    assert_ping(a, b.host.address)


def test_coalescing(a: Nic, b: Nic) -> None:
    assert read_register(b.slot, "EITR0") == 0
    b.tune("-C eth0 rx-usecs 16000 tx-usecs 0", undo="-C eth0 rx-usecs 0 tx-usecs 50")
    assert "at most 16776" in b.refusal("ethtool -C eth0 rx-usecs 20000")
    assert "rx-usecs: 16000" in b.ethtool("-c eth0").replace("\t", " ")
    assert read_register(b.slot, "EITR1") == 0

    start = time.monotonic()
    for data in mixed_frames(Request.PASS, 20):
        a.send(data)
        assert b.receive() == [data]
    assert time.monotonic() - start > 10 * 0.016


def test_shared_vectors(a: Nic, b: Nic) -> None:
    flag = "--set-priv-flags eth0 shared-vectors"
    b.tune(f"{flag} on", undo=f"{flag} off")
    assert "shares the RX vector" in b.refusal("ethtool -C eth0 tx-usecs 10")
    before = b.interrupts("-tx-")
    assert_tcp(b, a)
    assert_echo(a, b)
    assert b.interrupts("-tx-") == before

    b.ethtool(f"{flag} off")
    assert_ping(b, a.host.address)
    assert b.interrupts("-tx-") > before


def test_threaded_napi_with_deferred_interrupts(a: Nic, b: Nic) -> None:
    b.host.cleanup.callback(b.attribute, "threaded", 0)
    assert b.attribute("threaded", 1) == 1
    b.defer_interrupts(polls=2, seconds=0.0005)
    assert_tcp(a, b)
    assert_echo(a, b)


def test_a_restart_fills_the_ring_without_waiting_for_the_napi_thread(a: Nic, b: Nic) -> None:
    b.host.cleanup.callback(b.attribute, "threaded", 0)
    b.attribute("threaded", 1)
    # This process keeps the first queue's thread off its CPU. Were that ring left empty beside a
    # full one, QEMU would deliver the second frame before the first.
    threads = [line.split() for line in run("pgrep", "-l", "^napi/").stdout.splitlines()]
    first = int(min(threads, key=lambda thread: thread[1])[0])
    os.sched_setaffinity(first, {0})
    os.sched_setscheduler(first, os.SCHED_IDLE, os.sched_param(0))
    b.host.cleanup.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, {0})
    b.host.cleanup.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))

    xsk = b.open_xsk()
    posted = read_register(b.slot, "RDT0")
    frames = mixed_frames(Request.SOCKET, 30)
    a.send(*frames)
    assert xsk.receive(len(frames)) == frames
    assert posted >= len(frames)


def test_forced_and_advertised_speeds(a: Nic, b: Nic) -> None:
    b.tune("-s eth0 speed 10 duplex half autoneg off", undo="-s eth0 autoneg on advertise 0x2f")
    b.await_link()
    assert b.attribute("speed") == 10
    assert not read_register(b.slot, "CTRL") & PAUSE_BITS
    assert "Invalid argument" in b.refusal("ethtool -s eth0 speed 1000 duplex full autoneg off")
    assert_ping(a, b.host.address)

    b.ethtool("-s eth0 autoneg on advertise 0x008")
    assert re.search(r"Advertised link modes:\s+100baseT/Full\s+Advertised", b.ethtool("eth0"))


def test_pause_frames(b: Nic) -> None:
    assert read_register(b.slot, "CTRL") & PAUSE_BITS == PAUSE_BITS
    b.tune("-A eth0 rx off tx off", undo="-A eth0 rx on tx on")
    b.await_link()
    assert not read_register(b.slot, "CTRL") & PAUSE_BITS


def test_loopback(a: Nic, b: Nic) -> None:
    b.tune("-K eth0 loopback on", undo="-K eth0 loopback off")
    looped = frame(Request.PASS, 1514)
    b.send(looped)
    assert b.receive() == [looped]

    b.ethtool("-K eth0 loopback off")
    onward = frame(Request.PASS, to="a")
    b.send(onward)
    assert a.receive() == [onward]


def test_mac_address_changes_while_up(a: Nic, b: Nic) -> None:
    # Not from the lab's own address, which QEMU would let in by its multicast hash.
    old, new = bytes.fromhex("020000000077"), bytes.fromhex("020000000078")
    for address in (old, new):
        b.set(f"address {address.hex(':')}", undo="address 02:00:00:00:00:02")
    to_old, to_new = (address + frame(Request.PASS)[6:] for address in (old, new))
    a.send(to_old, to_new)
    assert b.receive() == [to_new]


def test_bql_follows_traffic(a: Nic, b: Nic) -> None:
    assert_tcp(a, b)

    def total(name: str) -> int:
        return sum(a.attribute(f"queues/tx-{n}/byte_queue_limits/{name}") for n in (0, 1))

    assert total("limit") > 0
    wait_until(lambda: total("inflight") == 0, "every byte to complete", 5)
