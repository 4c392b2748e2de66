"""Moving the lab's NICs between drivers, by hand."""

from contextlib import ExitStack
from pathlib import Path

from testbed import Host, Testbed, run

from .nic import Nic, slot_of
from .traffic import assert_ping, assert_tcp

DRIVER = Path("/sys/bus/pci/drivers/wirelat_82574")
MODULE = "/run/lab/wirelat_82574.ko"
DEVICES = Path("/sys/bus/pci/devices")
IRQ_MODE = Path("/sys/module/wirelat_82574/parameters/irq_mode")


def driver_of(slot: str) -> str | None:
    link = DEVICES / slot / "driver"
    return link.readlink().name if link.exists() else None


def bind(slot: str, driver: str) -> None:
    if driver_of(slot):
        (DEVICES / slot / "driver/unbind").write_text(slot)
    (DEVICES / slot / "driver_override").write_text(driver)
    (DRIVER.parent / driver / "bind").write_text(slot)


def plug_in(host: Host, driver: str = DRIVER.name) -> None:
    """Bind the host's NIC anew, and set it up as the lab does at boot."""
    bind(slot_of(host), driver)
    [interface] = (DEVICES / slot_of(host) / "net").iterdir()
    run("ip", "link", "set", interface.name, "netns", host.netns, "name", "eth0")
    with host.inside():
        Path("/proc/sys/net/ipv6/conf/eth0/accept_dad").write_text("0")
    host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
    with ExitStack() as cleanup:
        nic = Nic(host, cleanup)
        nic.avoid_broken_tso()
        nic.bring_up()


def assert_traffic(lab: Testbed) -> None:
    with ExitStack() as cleanup:
        a, b = Nic(lab.a, cleanup), Nic(lab.b, cleanup)
        assert_ping(a, b.host.address)
        assert_tcp(b, a)
