"""Binding, unbinding, the link and the errata."""

import errno
import socket
from contextlib import ExitStack, closing

import pytest

from testbed import Testbed, run, wait_until

from .binding import DEVICES, DRIVER, IRQ_MODE, MODULE, assert_traffic, bind, driver_of, plug_in
from .frames import Request, frame
from .nic import Nic, slot_of
from .registers import read_register
from .traffic import assert_ping
from .xsk import XDP_ZEROCOPY, Xsk


def test_down_and_up(a: Nic, b: Nic) -> None:
    for _ in range(3):
        b.ip("link set eth0 down")
        b.bring_up()
        assert_ping(a, b.host.address)


def test_carrier_follows_the_link(a: Nic, b: Nic) -> None:
    changes = b.attribute("carrier_changes")
    b.host.run("ethtool", "--negotiate", "eth0")
    wait_until(lambda: b.attribute("carrier_changes") == changes + 2, "down and up", 10)
    b.await_link()
    assert_ping(a, b.host.address)


@pytest.mark.parametrize(
    ("register", "bit"),
    [("GCR2", 0), ("TXDCTL0", 22), ("TXDCTL1", 22), ("RFCTL", 12), ("CTRL_EXT", 22)],
)
def test_erratum_bit_is_set(a: Nic, register: str, bit: int) -> None:
    assert read_register(a.slot, register) >> bit & 1


@pytest.mark.parametrize(("mode", "kind"), [("1", "msi"), ("0", None), ("2", None)])
def test_fallback_interrupts(lab: Testbed, mode: str, kind: str | None) -> None:
    device = DEVICES / slot_of(lab.b)
    lab.b.cleanup.callback(plug_in, lab.b)
    # The last case asks for MSI-X where the bus allows no messages at all.
    for knob, value, usual in (
        (IRQ_MODE, mode, "2"),
        (device / "msi_bus", str(int(mode != "2")), "1"),
    ):
        lab.b.cleanup.callback(knob.write_text, usual)
        knob.write_text(value)
    plug_in(lab.b)
    assert [irq.read_text().strip() for irq in device.glob("msi_irqs/*")] == (
        [kind] if kind else []
    )

    assert_traffic(lab)
    with ExitStack() as cleanup:
        a, b = Nic(lab.a, cleanup), Nic(lab.b, cleanup)
        xsk = b.open_xsk()
        with b.cable_pulled():
            pass
        data = frame(Request.SOCKET)
        a.send(data)
        assert xsk.receive() == [data]


def test_other_devices_are_refused() -> None:
    host_bridge = "0000:00:00.0"
    try:
        with pytest.raises(OSError) as refusal:
            bind(host_bridge, DRIVER.name)
    finally:
        (DEVICES / host_bridge / "driver_override").write_text("\n")
    assert refusal.value.errno == errno.ENODEV


def test_unloading_under_a_socket_and_loading_again(lab: Testbed) -> None:
    slots = [slot_of(host) for host in (lab.a, lab.b)]
    with lab.b.inside(), closing(Xsk()) as xsk:
        xsk.give(300)
        xsk.bind(socket.if_nametoindex("eth0"), XDP_ZEROCOPY)
        xsk.send(*[frame(Request.PASS, to="a")] * 500)
        run("rmmod", DRIVER.name)
        assert xsk.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ENETDOWN

    for slot in slots:
        (DEVICES / slot / "driver_override").write_text("\n")
    run("insmod", MODULE)
    claimed = [driver_of(slot) for slot in slots]
    for host in (lab.a, lab.b):
        plug_in(host, DRIVER.name)

    assert claimed == [None, None]
    assert run("modinfo", "--field=alias", MODULE).stdout == ""
    assert_traffic(lab)


def test_trading_a_nic_with_e1000e(lab: Testbed) -> None:
    run("modprobe", "e1000e")
    try:
        plug_in(lab.b, "e1000e")
        assert_traffic(lab)
    finally:
        plug_in(lab.b, DRIVER.name)
    assert_traffic(lab)
