"""wirelat port."""

import json
import subprocess
from typing import Any

import pytest

from testbed import BUILD, Host, Testbed

from .binding import DRIVER, IRQ_MODE, assert_traffic, driver_of, plug_in
from .nic import KERNEL, Nic, slot_of


def port(host: Host, words: str, *before: str) -> subprocess.CompletedProcess[str]:
    return host.run(*before, "wirelat", "port", *words.split(), check=False)


def shown(host: Host, words: str) -> dict[str, Any]:
    done = port(host, f"{words} --json")
    assert done.returncode == 0, done.stderr
    [only] = json.loads(done.stdout)["ports"]
    return only


def test_show(b: Nic) -> None:
    b.set_xdp("pass_all")
    found = shown(b.host, "show")
    [program] = found.pop("xdp_programs")
    assert (program["name"], program["mode"]) == ("pass_all", "native")
    assert found == {
        **{"name": "eth0", "driver": DRIVER.name, "bus": b.slot, "link": "up", "mtu": 1500},
        **{"speed_mbps": 1000, "duplex": "full", "autoneg": True, "loopback": False},
        **{"rx_queues": 2, "tx_queues": 2, "native_xdp": True, "zero_copy": True},
    }
    text = port(b.host, "").stdout
    assert "up, 1000 Mb/s, full duplex" in text
    assert f"pass_all (id {program['id']}, native)" in text


def test_other_interfaces(b: Nic) -> None:
    b.ip("link add left type veth peer right")
    b.host.cleanup.callback(b.ip, "link del left")
    found = shown(b.host, "set left --up")
    assert (found["driver"], found["link"]) == ("veth", "no-carrier")
    assert found["zero_copy"] is (False if KERNEL >= (6, 3) else None)
    for words, complaint in (
        ("bind left", "not an Intel 82574L"),
        ("set left --loopback on --down", "no loopback mode"),
        ("set left --speed 100", "refuses that link mode"),
    ):
        done = port(b.host, words)
        assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
    assert shown(b.host, "show left")["link"] == "no-carrier"


def test_set(b: Nic) -> None:
    b.cleanup.callback(b.bring_up)
    assert shown(b.host, "set eth0 --loopback on")["loopback"] is True
    assert shown(b.host, "set eth0 --loopback off --down")["link"] == "down"
    shown(b.host, "set eth0 --up --speed 100 --no-autoneg")
    b.await_link()
    assert shown(b.host, "show -i eth0")["speed_mbps"] == 100
    assert "its speeds are 10, 100, 1000" in port(b.host, "set eth0 --speed 2500").stderr
    shown(b.host, "set eth0 --speed auto")
    b.await_link()
    assert shown(b.host, "show eth0")["speed_mbps"] == 1000


@pytest.mark.one_kernel
@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("show \x1b[2Jnone", 1, "no such interface"),
        ("set eth0", 2, "One of --up"),
        ("set eth0 --up --down", 2, "excludes"),
        ("set eth0 --speed fast", 2, "--speed"),
    ],
)
def test_bad_input(lab: Testbed, words: str, status: int, complaint: str) -> None:
    done = port(lab.b, words)
    assert (done.returncode, done.stdout) == (status, "")
    assert complaint in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.one_kernel
def test_vital_nics_are_refused(a: Nic, b: Nic) -> None:
    # The variable is only in an ancestor's environment, as under sudo.
    ssh = f"SSH_CONNECTION={a.host.address} 50000 {b.host.address} 22"
    like_sudo = ("env", ssh, "sh", "-c", 'env -u SSH_CONNECTION "$@"; exit', "sh")
    assert "carries your ssh connection" in port(b.host, "set eth0 --down", *like_sudo).stderr

    b.ip("link add link eth0 name tagged up type vlan id 7")
    b.host.cleanup.callback(b.ip, "link del tagged")
    b.ip("-6 route add default dev tagged")
    for words in ("release eth0", "set eth0 --speed 10", "set eth0 --loopback on"):
        assert "carries a default route" in port(b.host, words).stderr
    assert shown(b.host, "set eth0 --up")["link"] == "up"


def test_release_failed_bind_and_bind_keep_the_configuration(lab: Testbed) -> None:
    def configuration() -> list[str]:
        listings = (["-brief", "address", "show", "eth0"], ["-4", "route"])
        words = "".join(lab.b.run("ip", *listing).stdout for listing in listings).split()
        return sorted(set(words) - {"UP", "DOWN", "UNKNOWN", "linkdown"})

    lab.b.cleanup.callback(plug_in, lab.b)
    lab.b.run("ip", "route", "add", "default", "via", lab.a.address)
    lab.b.run("ip", "link", "set", "eth0", "mtu", 1600)
    lab.b.run(
        "ip", "address", "add", "198.19.1.1/24", "dev", "eth0", "label", "eth0:x", "metric", 7
    )
    tunnel = ("encap", "ip", "id", 5, "dst", "198.19.3.1")
    lab.b.run("ip", "route", "add", "198.19.2.0/24", *tunnel, "dev", "eth0")
    before = configuration()
    assert shown(lab.b, "release eth0 --force")["driver"] == "e1000e"

    IRQ_MODE.write_text("9")
    done = port(lab.b, "bind eth0 --force")
    IRQ_MODE.write_text("2")
    assert done.returncode == 1
    assert "it is back on e1000e" in done.stderr
    assert driver_of(slot_of(lab.b)) == "e1000e"
    assert configuration() == before

    bound = shown(lab.b, "bind eth0 --force")
    assert (bound["driver"], bound["mtu"]) == (DRIVER.name, 1600)
    assert configuration() == before
    assert "eth0:x" in lab.b.run("ip", "address", "show", "eth0").stdout
    assert shown(lab.b, "bind eth0")["driver"] == DRIVER.name
    assert_traffic(lab)


def test_show_lists_the_programs_behind_the_dispatcher(b: Nic) -> None:
    b.cleanup.callback(b.host.run, "xdp-loader", "unload", "eth0", "--all")
    b.host.run("xdp-loader", "load", "eth0", *[BUILD / "tests/neighbour.o"] * 2)
    programs = shown(b.host, "show")["xdp_programs"]
    assert [program["name"] for program in programs] == ["xdp_dispatcher", "firewall", "firewall"]
    assert {program["mode"] for program in programs} == {"native"}
    assert len({program["id"] for program in programs}) == 3
