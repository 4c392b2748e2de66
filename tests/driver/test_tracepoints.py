"""The numbering that ties each frame to its doorbell and its interrupt."""

import re
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from .events import Event, EventLog, Kind
from .frames import Request, frame, mixed_frames, turned_around
from .nic import Nic
from .xsk import Xsk


@pytest.fixture
def log() -> Iterator[EventLog]:
    with closing(EventLog()) as events:
        yield events


@pytest.fixture
def one_cpu() -> Iterator[None]:
    """A busy host can hold one guest CPU in a poll while the other runs on."""
    online = Path("/sys/devices/system/cpu/cpu1/online")
    online.write_text("0")
    yield
    online.write_text("1")


def by_queue(events: list[Event]) -> list[list[Event]]:
    return [[event for event in events if event.queue == queue] for queue in (0, 1)]


def assert_each_shown_once(events: list[Event], kind: Kind, frames: list[bytes]) -> None:
    for queue in by_queue(events):
        numbers = [event.seq for event in queue if event.kind == kind]
        assert all(before + 1 == number for before, number in pairwise(numbers))
    for data in frames:
        assert sum(event.shows(kind, data) for event in events) == 1


@pytest.mark.parametrize("path", ["stack", "xdp-tx", "xdp-xmit", "zero-copy"])
def test_doorbell_covers_the_frames_before_it(a: Nic, b: Nic, log: EventLog, path: str) -> None:
    request = {"xdp-tx": Request.REFLECT, "xdp-xmit": Request.FORWARD}.get(path, Request.PASS)
    frames = mixed_frames(request, 30, to="a")
    if path == "stack":
        b.send(*frames)
    elif path == "zero-copy":
        b.open_xsk().send(*frames)
    else:
        b.set_xdp()
        a.send(*map(turned_around, frames))
    assert sorted(a.receive(len(frames))) == sorted(frames)

    events = log.of_nic_that(Kind.TX_FRAME, frames[0])
    assert_each_shown_once(events, Kind.TX_FRAME, frames)
    for queue in by_queue(events):
        sends = [event for event in queue if event.kind in (Kind.TX_FRAME, Kind.DOORBELL)]
        assert not sends or sends[-1].kind == Kind.DOORBELL
        for before, event in pairwise(sends):
            if event.kind == Kind.DOORBELL:
                assert (before.kind, before.seq + 1) == (Kind.TX_FRAME, event.seq)


def test_every_received_frame_is_shown_before_xdp(a: Nic, xdp_b: Nic, log: EventLog) -> None:
    # Reflecting rewrites the addresses, which the event must not show.
    requests = (Request.DROP, Request.REFLECT, Request.FORWARD, Request.SOCKET, Request.PASS)
    frames = [data for request in requests for data in mixed_frames(request, 6)]
    a.send(*frames)
    while xdp_b.receive() != frames[-1:]:
        pass
    assert_each_shown_once(log.of_nic_that(Kind.RX_FRAME, frames[0]), Kind.RX_FRAME, frames)


@pytest.mark.usefixtures("one_cpu")
@pytest.mark.parametrize("zero_copy", [False, True], ids=["stack", "zero-copy"])
def test_ping_pong_frames_have_their_own_interrupts(
    a: Nic, b: Nic, log: EventLog, zero_copy: bool
) -> None:
    client: Nic | Xsk = a.open_xsk() if zero_copy else a
    server: Nic | Xsk = b.open_xsk() if zero_copy else b
    frames = mixed_frames(Request.SOCKET, 300)
    for data in frames:
        client.send(data)
        server.send(turned_around(*server.receive()))
        client.receive()

    announced, in_ring = 0, 0
    for event in by_queue(log.of_nic_that(Kind.RX_FRAME, frames[0]))[0]:
        if event.kind == Kind.RX_IRQ:
            in_ring = event.seq
        elif event.kind == Kind.RX_FRAME:
            announced += event.seq + 1 == in_ring
    assert announced >= 0.9 * len(frames)


def test_polled_frame_is_not_announced(a: Nic, b: Nic, log: EventLog) -> None:
    b.defer_interrupts(polls=20, seconds=0.1)
    first, polled = mixed_frames(Request.PASS, 2)
    for data in (first, polled):
        a.send(data)
        assert b.receive() == [data]
        # QEMU repeats an interrupt when its throttling timer ends, masked or not.
        time.sleep(0.15)

    events = by_queue(log.of_nic_that(Kind.RX_FRAME, polled))[0]
    [position] = [n for n, event in enumerate(events) if event.shows(Kind.RX_FRAME, polled)]
    interrupts = [event for event in events[:position] if event.kind == Kind.RX_IRQ]
    assert all(event.seq <= events[position].seq for event in interrupts)


def test_numbers_keep_rising_across_restarts(a: Nic, b: Nic, log: EventLog) -> None:
    def exchange() -> bytes:
        data = frame(Request.REFLECT)
        a.send(data)
        assert a.receive() == [turned_around(data)]
        return data

    b.set_xdp()
    first = exchange()
    b.open_xsk()
    exchange()
    b.ip("link set eth0 down")
    b.bring_up()
    exchange()

    events = by_queue(log.of_nic_that(Kind.RX_FRAME, first))[0]
    for kind in (Kind.RX_FRAME, Kind.TX_FRAME):
        numbers = [event.seq for event in events if event.kind == kind]
        assert len(numbers) >= 3
        assert numbers == sorted(set(numbers))


def test_tracefs_prints_the_events(a: Nic, b: Nic) -> None:
    instance = Path("/sys/kernel/tracing/instances/driver-test")
    instance.mkdir()
    a.host.cleanup.callback(instance.rmdir)
    (instance / "events/wirelat/enable").write_text("1")
    a.send(frame(Request.PASS, 99))
    b.receive()
    time.sleep(0.05)
    trace = (instance / "trace").read_text()
    where = r"dev=eth0 netns=\d+ queue=[01] seq=\d+"
    for event in ("tx_frame: {} len=99", "doorbell: {}", "rx_irq: {}", "rx_frame: {} len=99"):
        assert re.search(f"wirelat_{event.format(where)}\n", trace)
