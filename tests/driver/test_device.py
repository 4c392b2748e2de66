"""Binding, unbinding, the link and the errata."""

import errno
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from testbed import Host, Testbed, run, wait_until

from .frames import Request, frame
from .nic import Nic, slot_of
from .registers import read_register
from .traffic import assert_ping, assert_tcp
from .xsk import XDP_ZEROCOPY, Xsk

DRIVER = Path("/sys/bus/pci/drivers/wirelat_82574")
MODULE = "/run/lab/wirelat_82574.ko"
DEVICES = Path("/sys/bus/pci/devices")


def driver_of(slot: str) -> str | None:
    link = DEVICES / slot / "driver"
    return link.readlink().name if link.exists() else None


def bind(slot: str, driver: str) -> None:
    if driver_of(slot):
        (DEVICES / slot / "driver/unbind").write_text(slot)
    (DEVICES / slot / "driver_override").write_text(driver)
    (DRIVER.parent / driver / "bind").write_text(slot)


def plug_in(host: Host, driver: str) -> None:
    """Bind the host's NIC, and set it up as the lab does at boot."""
    bind(slot_of(host), driver)
    [interface] = (DEVICES / slot_of(host) / "net").iterdir()
    run("ip", "link", "set", interface.name, "netns", host.netns, "name", "eth0")
    host.run("sysctl", "-qw", "net.ipv6.conf.eth0.accept_dad=0")
    host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
    with ExitStack() as cleanup:
        Nic(host, cleanup).bring_up()


def assert_traffic(lab: Testbed) -> None:
    with ExitStack() as cleanup:
        a, b = Nic(lab.a, cleanup), Nic(lab.b, cleanup)
        assert_ping(a, b.host.address)
        assert_tcp(b, a)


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
