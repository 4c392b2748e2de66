import signal
import socket
import struct

import pytest

from jobs import PORT, ping, ping_command, start_server, stopping
from testbed import BUILD

from .checks import (
    OUR_PROGRAM,
    XSK_MODE,
    assert_clean,
    assert_fails,
    assert_kernel_gets_udp,
    assert_ordinary_traffic,
    has_xdp,
    sockperf_message,
)

FIREWALL = BUILD / "tests" / "neighbour.o"


def xdp_loader(host, *words, check=True):
    return host.run("xdp-loader", words[0], host.interface, *words[1:], check=check).stdout


def load(host, *objects):
    host.cleanup.callback(xdp_loader, host, "unload", "--all", check=False)
    for path in objects:
        xdp_loader(host, "load", path)


def assert_firewall_drops(lab):
    with lab.b.open_socket() as sink:
        sink.bind((lab.b.address, 9))
        sink.settimeout(0.3)
        lab.a.open_socket().sendto(b"unwanted", (lab.b.address, 9))
        with pytest.raises(TimeoutError):
            sink.recv(100)


@pytest.mark.everywhere
def test_our_own_copy_takes_only_its_port_and_goes_at_exit(lab):
    with stopping(start_server(lab)):
        assert has_xdp(lab.b)
        assert_ordinary_traffic(lab)
        assert_clean(ping(lab, "-c", 100, "-w", 0), 100)
    assert not has_xdp(lab.a)
    assert not has_xdp(lab.b)


def test_our_port_at_another_address_is_not_taken(lab):
    lab.b.run("ip", "address", "add", "198.19.0.7/32", "dev", "lo")
    lab.a.run("ip", "route", "add", "198.19.0.7", "via", lab.b.address)
    with lab.b.inside():
        tap = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP)
    with tap, stopping(start_server(lab)):
        tap.settimeout(5)
        client = lab.a.open_socket()
        client.sendto(b"taken", (lab.b.address, PORT))
        client.sendto(b"passed", ("198.19.0.7", PORT))
        assert tap.recv(100).endswith(b"passed")


@pytest.mark.everywhere
def test_a_copy_from_xdp_loader_is_used_and_left(lab):
    load(lab.b, OUR_PROGRAM)
    before = xdp_loader(lab.b, "status")
    assert "wirelat_xdp" in before
    assert_kernel_gets_udp(lab)

    with stopping(start_server(lab)) as server:
        assert "already attached" in server.stderr
        assert_clean(ping(lab, "-c", 100, "-w", 0), 100)
    assert xdp_loader(lab.b, "status") == before
    assert_kernel_gets_udp(lab)


@pytest.mark.everywhere
@pytest.mark.parametrize("preloaded", [False, True])
def test_traffic_flows_after_kill_9(lab, preloaded):
    if preloaded:
        load(lab.b, OUR_PROGRAM)
    server = start_server(lab)
    client = lab.a.start(*ping_command(lab, "-t", 60)).wait_for("pinging")
    server.stop(signal.SIGKILL)
    client.stop(signal.SIGKILL)

    assert_kernel_gets_udp(lab)
    assert_ordinary_traffic(lab)
    assert (has_xdp(lab.a), has_xdp(lab.b)) == (False, preloaded)

    # The dead server's claim must not come back to life with the next one's socket.
    with stopping(start_server(lab, "--port", 2222)):
        assert_kernel_gets_udp(lab)
        assert_clean(ping(lab, "--port", 2222, "-c", 100, "-w", 0), 100)


@pytest.mark.everywhere
def test_a_stopped_server_with_a_full_ring_does_not_block_the_host(lab):
    server = start_server(lab)
    server.send(signal.SIGSTOP)
    client = lab.a.open_socket()
    for _ in range(3000):
        client.sendto(sockperf_message(flags=1), (lab.b.address, PORT))
    assert_ordinary_traffic(lab)
    server.send(signal.SIGCONT)
    assert_clean(ping(lab, "-c", 100, "-w", 10), 100)


@pytest.mark.vm
def test_xdp_loader_attaches_it_beside_another_program(lab):
    load(lab.b, FIREWALL, OUR_PROGRAM)
    with stopping(start_server(lab)) as server:
        assert f"{XSK_MODE} mode" in server.stderr
        assert "already attached" in server.stderr
        assert_clean(ping(lab, "-c", 100, "-w", 0), 100)
        assert_firewall_drops(lab)
    assert "wirelat_xdp" in xdp_loader(lab.b, "status")


@pytest.mark.vm
def test_we_join_another_program_and_clean_up_even_after_kill_9(lab):
    load(lab.b, FIREWALL)
    start_server(lab).stop(signal.SIGKILL)
    assert_kernel_gets_udp(lab)

    for _ in ("adopts the copy left behind", "attaches its own"):
        with stopping(start_server(lab)):
            assert xdp_loader(lab.b, "status").count("wirelat_xdp") == 1
            assert_clean(ping(lab, "-c", 100, "-w", 0), 100)
        assert "wirelat_xdp" not in xdp_loader(lab.b, "status")
    assert_firewall_drops(lab)

    hidden = ("ip", "netns", "exec", lab.b.netns, "afxdp-pingpong", "server", "-i", "eth0")
    assert_fails(lab.b, hidden, "bpffs", "nsenter --net")


def test_a_program_without_the_dispatcher_is_left_alone(lab):
    lab.b.run("ip", "link", "set", "eth0", "xdp", "object", FIREWALL, "section", "xdp")
    assert_fails(lab.b, ("afxdp-pingpong", "server", "-i", "eth0"), "'firewall'", "xdp-loader")
    assert_firewall_drops(lab)


@pytest.mark.vm
def test_a_vlan_interface(lab):
    for number, host in enumerate((lab.a, lab.b), 1):
        host.run("ip", "link", "add", "tagged", "link", "eth0", "up", "type", "vlan", "id", 100)
        host.cleanup.callback(host.run, "ip", "link", "del", "tagged")
        host.run("ip", "address", "add", f"198.19.0.{number}/24", "dev", "tagged")
        host.interface = "tagged"

    with stopping(start_server(lab)) as server:
        assert "zero-copy" in server.stderr
        for engine in ("xsk", "udp"):
            options = ("--engine", engine, "-s", "1400-1472", "-c", 300, "-w", 0)
            assert_clean(ping(lab, *options, address="198.19.0.2"), 300)


def test_only_untagged_frames_for_our_mac_are_taken(lab):
    # A request as the kernel builds it, caught on its way in.
    wire = lab.b.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
    wire.bind(("eth0", 0x0800))
    client = lab.a.open_socket()
    client.sendto(sockperf_message(), (lab.b.address, PORT))
    frame = wire.recv(200)

    sender = lab.a.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
    sender.bind(("eth0", 0))
    with stopping(start_server(lab)) as server:
        sender.send(frame[:12] + struct.pack("!HH", 0x8100, 100) + frame[12:])
        sender.send(b"\x02" * 6 + frame[6:])
        sender.send(frame[:12] + struct.pack("!HH", 0x8100, 0) + frame[12:])  # a priority only
        assert client.recv(100) == sockperf_message(flags=2)
    assert server.stdout.startswith("1 answered")
