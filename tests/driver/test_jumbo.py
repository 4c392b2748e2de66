"""Frames longer than 1500 bytes on every path, and that none of them overruns a buffer."""

import errno
import random
import select

import pytest

from testbed import wait_until

from .frames import Request, frame, turned_around
from .nic import KERNEL, Nic
from .traffic import assert_ping, assert_tcp
from .xsk import RING_SIZE, RX_CHUNKS, UNTOUCHED

SIZES = (60, 1024, 1025, 2049, 3072, 3073, 4097, 8192, 9014)
XDP_HEADROOM = 256

needs_xsk_frags = pytest.mark.skipif(KERNEL < (6, 12), reason="AF_XDP has no multi-buffer here")


def set_mtu(mtu: int, *nics: Nic) -> None:
    for nic in nics:
        nic.set(f"mtu {mtu}", undo="mtu 1500")


def test_stack(a: Nic, b: Nic) -> None:
    set_mtu(9000, a, b)
    assert_ping(a, b.host.address, size=8972)
    assert_tcp(a, b)


@pytest.mark.parametrize("umem", [False, pytest.param(True, marks=needs_xsk_frags)])
def test_every_verdict_on_fragments(a: Nic, b: Nic, umem: bool) -> None:
    set_mtu(9000, a, b)
    b.set_xdp()
    if umem:
        b.open_xsk(frags=True)
    # Before 6.3 the core redirects no fragments to a device.
    sent_back = [Request.REFLECT, Request.FORWARD] if KERNEL >= (6, 3) else [Request.REFLECT]
    # Several laps of the ring and the UMEM, so that a buffer that is not recycled ends them.
    for _ in range(8):
        for request in sent_back:
            frames = [frame(request, size) for size in SIZES]
            a.send(*frames)
            assert sorted(a.receive(len(frames))) == sorted(map(turned_around, frames))
        frames = [frame(Request.PASS, size) for size in SIZES]
        a.send(*(frame(Request.DROP, size) for size in SIZES), *frames)
        assert b.receive(len(frames)) == frames

    frames = [frame(Request.FLIP_LAST_BYTE, size) for size in SIZES]
    a.send(*frames)
    assert b.receive(len(frames)) == [data[:-1] + bytes([data[-1] ^ 0xFF]) for data in frames]


@needs_xsk_frags
@pytest.mark.parametrize("chunk", [2048, 4096])
def test_zero_copy_echo_in_fragments(a: Nic, b: Nic, chunk: int) -> None:
    set_mtu(9000, a, b)
    client, server = (nic.open_xsk(chunk, frags=True) for nic in (a, b))
    for _ in range(15):
        frames = [frame(Request.SOCKET, size) for size in SIZES]
        client.send(*frames)
        assert server.receive(len(frames)) == frames
        server.send(*map(turned_around, frames))
        assert client.receive(len(frames)) == [turned_around(data) for data in frames]


@needs_xsk_frags
def test_frame_that_fits_a_chunk_comes_in_one(a: Nic, b: Nic) -> None:
    set_mtu(9000, a, b)
    xsk = b.open_xsk(4096, frags=True)
    a.send(frame(Request.SOCKET, 3200))
    assert select.select([xsk.socket], [], [], 5)[0]
    assert [size for _, size, _ in xsk.rx.consume()] == [3200]


@needs_xsk_frags
def test_chunks_that_are_filled_twice_harm_only_their_frames(a: Nic, b: Nic) -> None:
    set_mtu(9000, a, b)
    xsk = b.open_xsk(frags=True, fill=0)
    chance = random.Random(1)
    xsk.fill.produce((chance.randrange(4) * xsk.chunk,) for _ in range(RING_SIZE))
    xsk.kick_rx()
    before = b.counters()["rx0_packets"]
    requests = (Request.SOCKET, Request.DROP, Request.PASS)
    a.send(*(frame(request, size) for request in requests for size in SIZES))
    wait_until(lambda: b.counters()["rx0_packets"] >= before + 27, "the frames", 5)

    xsk.close()
    b.await_release()
    assert_ping(a, b.host.address, size=8972)


@needs_xsk_frags
def test_frame_too_long_for_the_fifo_is_completed_but_not_sent(a: Nic, b: Nic) -> None:
    xsk = a.open_xsk(frags=True)
    before, marker = a.counters()["tx_dropped"], frame(Request.PASS)
    set_mtu(9000, b)
    xsk.send(frame(Request.PASS, 6000), marker)
    assert b.receive() == [marker]
    assert a.counters()["tx_dropped"] == before + 1
    assert len(xsk.completions.consume()) == 4


@pytest.mark.parametrize(
    ("mtu", "chunk", "headroom"), [(1280, 2048, 384), (1700, 2048, 0), (3700, 4096, 0)]
)
def test_no_frame_overruns_a_chunk(a: Nic, b: Nic, mtu: int, chunk: int, headroom: int) -> None:
    set_mtu(9000, a)
    set_mtu(mtu, b)
    xsk = b.open_xsk(chunk, headroom)
    room = chunk - headroom - XDP_HEADROOM
    too_long = [frame(Request.SOCKET, size) for size in (room + 1, 2 * room, 4097, 9014)]
    # The NIC splits the longest of these, and the driver joins it again.
    fitting = [frame(Request.SOCKET, size) for size in (1024, 1025, mtu + 14)]
    passed = frame(Request.PASS, mtu + 14)
    a.send(*too_long, *fitting, passed)
    assert xsk.receive(len(fitting)) == fitting
    assert b.receive() == [passed]
    # An overrun would land at the start of the next chunk.
    for start in range(0, RX_CHUNKS * chunk, chunk):
        assert xsk.umem[start : start + XDP_HEADROOM] == UNTOUCHED * XDP_HEADROOM


def test_program_without_frags_and_a_jumbo_mtu_exclude_each_other(a: Nic, b: Nic) -> None:
    set_mtu(9000, a, b)
    with pytest.raises(OSError) as refusal:
        b.set_xdp("pass_all")
    assert refusal.value.errno == errno.EOPNOTSUPP
    assert_ping(a, b.host.address, size=8972)

    b.ip("link set eth0 mtu 3400")
    b.set_xdp("pass_all")
    assert "mtu greater than device maximum" in b.refusal("ip link set eth0 mtu 9000")
    assert_ping(a, b.host.address, size=3372)


def test_socket_without_frags_and_a_jumbo_mtu_exclude_each_other(a: Nic, b: Nic) -> None:
    set_mtu(1900, b)
    with pytest.raises(OSError) as refusal:
        b.open_xsk()
    assert refusal.value.errno == errno.EINVAL

    b.ip("link set eth0 mtu 1500")
    xsk = b.open_xsk()
    assert "mtu greater than device maximum" in b.refusal("ip link set eth0 mtu 1900")
    data = frame(Request.SOCKET, 1514)
    a.send(data)
    assert xsk.receive() == [data]
