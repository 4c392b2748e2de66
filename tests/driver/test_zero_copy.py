"""AF_XDP in zero-copy mode. Every bind here insists on XDP_ZEROCOPY."""

import errno
import os
import re
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from testbed import wait_until

from .frames import Request, frame, mixed_frames, turned_around
from .nic import Nic
from .registers import write_register
from .traffic import assert_ping, assert_tcp
from .xsk import RING_SIZE, RX_CHUNKS, SO_INCOMING_NAPI_ID, UNTOUCHED, Xsk


def await_completions(xsk: Xsk, count: int) -> list[int]:
    addresses: list[int] = []

    def all_in() -> bool:
        addresses.extend(address for (address,) in xsk.completions.consume())
        return len(addresses) >= count

    wait_until(all_in, f"{count} completions", 10)
    return addresses


@pytest.mark.parametrize(
    ("chunk", "headroom", "need_wakeup"), [(2048, 0, True), (2048, 256, True), (4096, 0, False)]
)
def test_echo(a: Nic, b: Nic, chunk: int, headroom: int, need_wakeup: bool) -> None:
    client, server = (nic.open_xsk(chunk, headroom, need_wakeup=need_wakeup) for nic in (a, b))
    for burst in (1, 1, 7, 170, 170, 170, 170):
        frames = mixed_frames(Request.SOCKET, burst)
        client.send(*frames)
        assert server.receive(burst) == frames
        server.send(*map(turned_around, frames))
        assert client.receive(burst) == [turned_around(data) for data in frames]


def test_one_kick_sends_more_than_the_ring_holds(a: Nic, b: Nic) -> None:
    xsk = a.open_xsk()
    frames = mixed_frames(Request.PASS, 1000)
    addresses = xsk.queue(frames)
    assert xsk.tx.needs_wakeup
    xsk.kick_tx()
    # QEMU reorders frames that find the RX ring full.
    assert sorted(b.receive(len(frames))) == sorted(frames)
    assert await_completions(xsk, len(frames)) == addresses


def test_second_socket_may_have_a_longer_tx_ring(a: Nic, b: Nic) -> None:
    # The core sizes its batch array by the first socket's ring.
    xsk = a.open_xsk(tx_size=1)
    frames = mixed_frames(Request.PASS, 200)
    with a.host.inside(), xsk.second_sender(a.ifindex) as ring:
        xsk.queue(frames, ring)
        xsk.kick_tx()
        assert b.receive(len(frames)) == frames


def test_invalid_descriptors_strand_no_frame(a: Nic, b: Nic) -> None:
    xsk = a.open_xsk()
    frames = mixed_frames(Request.PASS, 3)
    for data in frames:
        xsk.tx.produce([(len(xsk.umem), 60, 0)] * 5)
        xsk.queue([data])
    xsk.kick_tx()
    b.wire.settimeout(0.5)
    assert b.receive(len(frames)) == frames


def test_failed_redirects_leak_no_pages(a: Nic, b: Nic) -> None:
    def free_pages() -> int:
        zones = Path("/proc/zoneinfo").read_text()
        return sum(map(int, re.findall(r"(?:pages free|count:) +(\d+)", zones)))

    sender = a.open_xsk()
    b.open_xsk()
    before = free_pages()
    for _ in range(20):
        marker = frame(Request.PASS)
        sender.send(*[frame(Request.MISDIRECT)] * 200, marker)
        assert b.receive() == [marker]
    assert before - free_pages() < 2000


def test_hang_is_recovered_and_xdp_keeps_room_beside_a_socket(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk()
    before = b.counters()["rx0_xdp_tx"]
    write_register(b.slot, "TCTL", 0)
    frames = mixed_frames(Request.PASS, 400, to="a")
    xsk.send(*frames)
    a.send(*mixed_frames(Request.REFLECT, 32))
    wait_until(lambda: b.counters()["rx0_xdp_tx"] == before + 32, "XDP_TX to find room", 2)

    a.wire.settimeout(15)
    while a.receive() != frames[-1:]:
        pass
    assert len(await_completions(xsk, len(frames))) == len(frames)


def test_short_frame_takes_nothing_else_from_the_umem(a: Nic, b: Nic) -> None:
    xsk = a.open_xsk()
    short = frame(Request.PASS, 15)
    [address] = xsk.queue([short])
    xsk.umem[address + len(short) : address + 60] = b"\xff" * (60 - len(short))
    xsk.kick_tx()
    assert b.receive() == [short.ljust(60, b"\0")]


def test_stack_shares_the_nic_with_a_flooding_socket(a: Nic, b: Nic) -> None:
    flooder = a.open_xsk()
    b.open_xsk()
    entries = [(address, 60, 0) for address in flooder.queue([frame(Request.DROP)] * RING_SIZE)]
    stop = threading.Event()

    def flood() -> None:
        for _ in range(10_000):
            flooder.kick_tx()
            flooder.tx.produce(entries[: len(flooder.completions.consume())])
            if stop.wait(0.01):
                return

    before = a.counters()["tx0_xsk"]
    thread = threading.Thread(target=flood)
    thread.start()
    try:
        assert_ping(a, b.host.address)
        assert_tcp(a, b, size=256 << 10)
        assert_tcp(b, a, size=256 << 10)
    finally:
        stop.set()
        thread.join()
    assert a.counters()["tx0_xsk"] - before > 2 * RING_SIZE


def test_empty_fill_ring_asks_for_a_wakeup(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk(fill=0)
    wait_until(lambda: xsk.fill.needs_wakeup, "the flag", 5)

    xsk.give(RX_CHUNKS)
    wait_until(lambda: not xsk.fill.needs_wakeup, "the flag to clear", 5)
    data = frame(Request.SOCKET)
    a.send(data)
    assert xsk.receive() == [data]


def test_wakeup_refills_a_short_ring(b: Nic) -> None:
    # With a buffer left there is no timer, so only the wakeup clears the flag this soon.
    xsk = b.open_xsk(fill=32)
    wait_until(lambda: xsk.fill.needs_wakeup, "the flag", 5)
    xsk.fill.produce((n * xsk.chunk,) for n in range(32, RX_CHUNKS))
    xsk.kick_rx()
    wait_until(lambda: not xsk.fill.needs_wakeup, "the flag to clear", 0.2)


@pytest.mark.parametrize("need_wakeup", [True, False])
def test_starved_ring_neither_spins_nor_stalls(a: Nic, b: Nic, need_wakeup: bool) -> None:
    xsk = b.open_xsk(fill=8, need_wakeup=need_wakeup)
    frames = mixed_frames(Request.SOCKET, 40)
    start, before = time.monotonic(), b.counters()
    # QEMU holds back what a real NIC would drop once its FIFO is full.
    a.send(*frames)
    time.sleep(0.3)
    after, elapsed = b.counters(), time.monotonic() - start
    assert after["rx0_starved"] > before["rx0_starved"]
    assert after["rx0_polls"] - before["rx0_polls"] < 500 * elapsed
    assert sorted(xsk.receive(len(frames))) == sorted(frames)


def test_full_rx_ring_drops_and_recovers(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk(fill=RING_SIZE)
    before = b.counters()["rx0_xdp_errors"]
    a.send(*[frame(Request.SOCKET)] * RX_CHUNKS)
    xsk.fill.produce((n * xsk.chunk,) for n in range(RING_SIZE, RING_SIZE + RX_CHUNKS))
    a.send(*[frame(Request.SOCKET)] * (RING_SIZE + 100))
    dropped = before + RX_CHUNKS + 100
    wait_until(lambda: b.counters()["rx0_xdp_errors"] == dropped, "the surplus to be counted", 5)
    assert len(xsk.rx.consume()) == RING_SIZE

    # Only the dropped frames' chunks are left to receive this into.
    data = frame(Request.SOCKET)
    a.send(data)
    assert xsk.receive() == [data]


def test_busy_polling_needs_no_interrupts(a: Nic, b: Nic) -> None:
    b.defer_interrupts(polls=1000, seconds=0.2)
    xsk = b.open_xsk()
    xsk.prefer_busy_polling()
    a.send(frame(Request.SOCKET))
    assert xsk.receive()
    assert xsk.socket.getsockopt(socket.SOL_SOCKET, SO_INCOMING_NAPI_ID) != 0

    start, before = time.monotonic(), b.interrupts()
    frames = mixed_frames(Request.SOCKET, 200)
    for data in frames:
        a.send(data)
        deadline = time.monotonic() + 5
        while not (arrived := xsk.take()) and time.monotonic() < deadline:
            xsk.kick_rx()
        assert arrived == [data]
        xsk.send(turned_around(data))
        assert a.receive() == [turned_around(data)]
    assert b.interrupts() - before < 10
    # Had the deferral timer done the work, each frame would have waited 0.2 s for it.
    assert time.monotonic() - start < 10


def test_long_frames_never_overrun_a_chunk(a: Nic, b: Nic) -> None:
    sender, receiver = a.open_xsk(chunk=4096), b.open_xsk(chunk=2048, headroom=256)
    before = b.counters()["rx_oversize"]
    too_long = [frame(Request.SOCKET, size) for size in (1523, 1537, 1793, 2049, 4096)]
    longest = frame(Request.SOCKET, 1518)
    sender.send(*too_long, longest)
    assert receiver.receive() == [longest]
    assert b.counters()["rx_oversize"] - before == len(too_long)
    # The NIC's data starts 512 bytes into a chunk, so an overrun lands at the next one's start.
    for start in range(0, RX_CHUNKS * 2048, 2048):
        assert receiver.umem[start : start + 256] == UNTOUCHED * 256


def test_umem_too_small_for_the_nic_is_refused(a: Nic, b: Nic) -> None:
    # The core finds these frames large enough, but the NIC knows no buffer under 1 KiB.
    b.cleanup.callback(b.bring_up)
    b.set("mtu 576", undo="mtu 1500")
    with pytest.raises(OSError) as refusal:
        b.open_xsk(chunk=2048, headroom=1024)
    assert refusal.value.errno == errno.EINVAL
    assert_ping(a, b.host.address)


def test_binding_and_closing_keep_the_link(a: Nic, b: Nic) -> None:
    changes = b.attribute("carrier_changes")
    for _ in range(3):
        xsk = b.open_xsk()
        data = frame(Request.SOCKET)
        a.send(data)
        assert xsk.receive() == [data]
        xsk.close()
        b.await_release()
        a.send(data)
        assert b.receive() == [data]
    assert b.attribute("carrier_changes") == changes


def test_pool_changes_while_the_interface_is_down(a: Nic, b: Nic) -> None:
    b.ip("link set eth0 down")
    xsk = b.open_xsk()
    b.bring_up()
    data = frame(Request.SOCKET)
    a.send(data)
    assert xsk.receive() == [data]

    b.ip("link set eth0 down")
    xsk.close()
    b.await_release()
    b.bring_up()
    assert_ping(a, b.host.address)


def test_down_and_up_leak_no_buffers(a: Nic, b: Nic) -> None:
    # The 100 frames below arrive together only if every buffer is still there.
    xsk = b.open_xsk(fill=100)
    for _ in range(2):
        b.ip("link set eth0 down")
        with pytest.raises(OSError) as refusal:
            xsk.kick_tx()
        assert refusal.value.errno == errno.ENETDOWN
        b.bring_up()
    frames = mixed_frames(Request.SOCKET, 100)
    a.send(*frames)
    time.sleep(0.2)
    assert xsk.take() == frames
    xsk.send(turned_around(frames[0]))
    assert a.receive() == [turned_around(frames[0])]


def test_traffic_flows_after_the_application_is_killed(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk(fill=0, need_wakeup=False)
    child = os.fork()
    if child == 0:
        try:
            for _ in range(1000):
                xsk.send(*[frame(Request.DROP, to="a")] * 16)
                time.sleep(0.005)
        finally:
            os._exit(0)
    xsk.close()
    assert a.receive(64)
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    b.await_release()

    assert_ping(a, b.host.address)
    data = frame(Request.SOCKET)
    a.send(data)
    assert b.receive() == [data]
    before = b.counters()["rx0_polls"]
    time.sleep(0.3)
    assert b.counters()["rx0_polls"] - before < 20
