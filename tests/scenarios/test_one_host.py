"""loopback and forward."""

import json
import signal
from contextlib import ExitStack

import pytest

from jobs import ping, result_of, start_server, stopping
from testbed import add_host, add_veth, open_testbed, wait_until

from .checks import assert_clean, assert_fails, assert_ordinary_traffic, has_xdp

LOOPBACK = ("afxdp-pingpong", "loopback", "--json", "-w", 10, "-c", 300)
FORWARD = ("afxdp-pingpong", "forward", "--json", "-i", "to_a", "--to", "to_b")


@pytest.fixture
def two_ports():
    with ExitStack() as cleanup:
        host = add_host(cleanup, "alone")
        host.run("sysctl", "-w", "net.ipv6.conf.default.accept_dad=0")
        add_veth((host, "left"), (host, "right"))
        yield host


@pytest.fixture
def gap():
    """Two hosts with nothing but a third between them."""
    with open_testbed(with_hop=True) as lab:
        lab.hop.run("ip", "link", "del", "bridge0")
        yield lab


def test_between_two_ports_without_addresses(two_ports):
    for options in ((), ("--preload",), ("--copy",), ("--engine", "udp")):
        done = two_ports.run(*LOOPBACK, "-i", "left", "--to", "right", "-s", "14-1452", *options)
        result = json.loads(done.stdout)
        assert_clean(result, 300)
        assert result["one_way_ns"]["min"] > 0
        assert result["mode"] == ("udp" if "udp" in options else "copy")


def test_a_port_that_is_not_in_loopback(two_ports):
    command = ("afxdp-pingpong", "loopback", "-i", "left", "-w", 0, "-c", 2, "--timeout", "50ms")
    assert_fails(two_ports, command, "do not come back", "--to")


@pytest.mark.vm
def test_one_port_in_loopback(lab):
    lab.a.run("wirelat", "port", "set", "eth0", "--loopback", "on")
    try:
        for options in (("--preload",), ("--engine", "udp")):
            done = lab.a.run(*LOOPBACK, "-i", "eth0", "--wait", "sleep", *options)
            assert_clean(json.loads(done.stdout), 300)
    finally:
        lab.a.run("wirelat", "port", "set", "eth0", "--loopback", "off")
        wait_until(lambda: "state UP" in lab.a.run("ip", "link", "show", "eth0").stdout, "the link")


def test_forward_carries_everything_and_leaves_nothing(gap):
    forward = gap.hop.start(*FORWARD, "--wait", "sleep").wait_for("forwarding")
    assert_ordinary_traffic(gap)
    there, back = result_of(forward)["directions"]
    assert there["bytes"] > 12_000
    assert back["forwarded"] > 0
    assert there["dropped"] == back["dropped"] == 0

    gap.hop.start(*FORWARD).wait_for("forwarding").stop(signal.SIGKILL)
    gap.hop.interface = "to_a"
    assert not has_xdp(gap.hop)
    assert "promiscuity 0" in gap.hop.run("ip", "-d", "link", "show", "to_a").stdout


@pytest.mark.timed
def test_forward_delays_without_limiting_the_rate(gap):
    forward = gap.hop.start(*FORWARD, "--delay", "20ms").wait_for("forwarding")
    with stopping(forward), stopping(start_server(gap, "--engine", "xdp")):
        result = ping(gap, "--rate", "10k", "-c", 2000, "-w", 1, "-s", "14-1472", "--wait", "sleep")
    assert_clean(result, 2000)
    assert 40e6 < result["rtt_ns"]["min"] < 44e6
    assert result["held_back"] == 0


def test_forward_spares_a_port_that_the_host_uses(gap):
    gap.hop.run(
        "ip", "link", "add", "guest", "link", "to_b", "netns", gap.a.netns, "type", "macvlan"
    )
    gap.a.run("ip", "link", "set", "guest", "up")
    assert_fails(gap.hop, FORWARD, "macvlan")
    gap.hop.run("ip", "address", "add", "198.19.0.1/24", "dev", "to_b")
    assert_fails(gap.hop, FORWARD, "to_b", "198.19.0.1", "cut off")
    gap.hop.run("ip", "link", "add", "bridge1", "type", "bridge")
    gap.hop.run("ip", "link", "set", "to_a", "master", "bridge1")
    assert_fails(gap.hop, FORWARD, "bridge1 is built on it")
