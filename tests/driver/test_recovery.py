"""Hangs, lost links, PCI errors and resets."""

import struct
from pathlib import Path

import pytest

from testbed import run, wait_until

from .frames import Request, frame, mixed_frames
from .nic import Nic
from .registers import write_register
from .traffic import assert_ping

FATAL_LINK_ERROR, COMPLETER_ABORT = 1 << 4, 1 << 15


def inject_error(nic: Nic, status: int) -> None:
    run("modprobe", "aer_inject")
    bus = int(nic.slot.split(":")[1], 16)
    Path("/dev/aer_inject").write_bytes(struct.pack("BBBxII20x", bus, 0, 0, status, 0))


def test_hang_of_one_frame_from_the_stack(a: Nic, b: Nic) -> None:
    before = a.counters()
    write_register(a.slot, "TCTL", 0)
    a.send(frame(Request.PASS))
    wait_until(lambda: a.counters()["resets"] == before["resets"] + 1, "the reset", 10)
    assert a.counters()["tx_dropped"] > before["tx_dropped"]
    assert_ping(a, b.host.address)


def test_link_loss_clears_the_ring_and_holds_a_sockets_frames(a: Nic, b: Nic) -> None:
    xsk = b.open_xsk()
    before = b.counters()["resets"]
    write_register(b.slot, "TCTL", 0)
    xsk.send(frame(Request.PASS, to="a"))
    with b.cable_pulled():
        wait_until(lambda: xsk.completions.consume(), "the stale frame's completion", 1.5)
        assert b.counters()["resets"] == before + 1
        held = mixed_frames(Request.PASS, 10, to="a")
        xsk.send(*held)
    assert a.receive(len(held)) == held


@pytest.mark.parametrize("cause", ["fatal", "non-fatal", "reset"])
def test_settings_and_sockets_outlive_a_pci_reset(a: Nic, b: Nic, cause: str) -> None:
    b.tune("-G eth0 rx 128", undo="-G eth0 rx 256")
    xsk = b.open_xsk()
    changes = b.attribute("carrier_changes")
    if cause == "reset":
        (b.device / "reset").write_text("1")
    else:
        inject_error(b, FATAL_LINK_ERROR if cause == "fatal" else COMPLETER_ABORT)
    wait_until(lambda: b.attribute("carrier_changes") >= changes + 2, "the recovery", 10)
    b.await_link()

    data = frame(Request.SOCKET)
    a.send(data)
    assert xsk.receive() == [data]
    assert_ping(b, a.host.address)
