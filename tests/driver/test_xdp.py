"""Each XDP action, on frames in pages and in a UMEM."""

from contextlib import closing

import pytest

from .frames import WRAPPER_LEN, Request, frame, mixed_frames, turned_around
from .native import BpfObject
from .nic import Nic

# More than a ring or a UMEM holds, so a UMEM frame that is not recycled ends the traffic.
MANY = 600
BURST = 100


def test_pass(a: Nic, xdp_b: Nic) -> None:
    for _ in range(MANY // BURST):
        frames = mixed_frames(Request.PASS, BURST)
        a.send(*frames)
        assert xdp_b.receive(BURST) == frames


def test_pass_follows_moved_pointers(a: Nic, xdp_b: Nic) -> None:
    inner = frame(Request.PASS, 200)
    a.send(frame(Request.UNWRAP, WRAPPER_LEN) + inner)
    assert xdp_b.receive() == [inner]


@pytest.mark.parametrize(
    ("verdict", "counter"), [(Request.DROP, "rx0_xdp_drop"), (Request.ABORT, "rx0_xdp_errors")]
)
def test_drop(a: Nic, xdp_b: Nic, verdict: Request, counter: str) -> None:
    before = xdp_b.counters()[counter]
    for _ in range(MANY // BURST):
        marker = frame(Request.PASS)
        a.send(*mixed_frames(verdict, BURST), marker)
        assert xdp_b.receive() == [marker]
    assert xdp_b.counters()[counter] - before == MANY


@pytest.mark.parametrize(
    ("verdict", "counter"), [(Request.REFLECT, "rx0_xdp_tx"), (Request.FORWARD, "tx_xdp_xmit")]
)
def test_send_back(a: Nic, xdp_b: Nic, verdict: Request, counter: str) -> None:
    before = xdp_b.counters()[counter]
    for _ in range(MANY // BURST):
        frames = mixed_frames(verdict, BURST)
        a.send(*frames)
        assert sorted(a.receive(BURST)) == sorted(map(turned_around, frames))
    assert xdp_b.counters()[counter] - before == MANY


def test_redirects_leave_though_a_devmap_drops_the_last_bulk(a: Nic, b: Nic) -> None:
    a.set("promisc on", undo="promisc off")
    # Any other frame from b would ring the doorbell for these too.
    b.cleanup.callback(b.host.run, "tc", "qdisc", "del", "dev", "eth0", "root")
    b.host.run("tc", "qdisc", "add", "dev", "eth0", "root", "pfifo", "limit", "0")
    sender = a.open_xsk()
    egress = b.cleanup.enter_context(closing(BpfObject("driver_egress")))
    b.cleanup.callback(b.set_xdp, None)
    with b.host.inside():
        egress.store("devices", 0, b.ifindex, egress.descriptor("at_egress"))
        egress.set_native_xdp(b.ifindex, "to_device")

    # One poll sees them all, and the core hands over 16 frames at a time.
    bulk = mixed_frames(Request.PASS, 16)
    sender.send(*bulk, frame(Request.DROP))
    assert a.receive(len(bulk)) == bulk


def test_swapping_programs_loses_no_frame(a: Nic, b: Nic) -> None:
    changes = b.attribute("carrier_changes")
    frames = mixed_frames(Request.PASS, 30)
    for number, data in enumerate(frames):
        a.send(data)
        b.set_xdp(("obey", "pass_all", None)[number % 3])
    assert b.receive(len(frames)) == frames
    assert b.attribute("carrier_changes") == changes

    probe = frame(Request.REFLECT)
    b.set_xdp("obey")
    a.send(probe)
    assert a.receive() == [turned_around(probe)]
    b.set_xdp("pass_all")
    a.send(probe)
    assert b.receive() == [probe]
