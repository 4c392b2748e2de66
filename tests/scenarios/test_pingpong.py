import itertools
import json
import re
import signal
import socket
import struct
import threading
import time
from contextlib import ExitStack

import pytest

import jobs
from jobs import PORT, ping, ping_command, start_server, stopping
from testbed import BUILD, IN_VM, open_testbed, run, wait_until

from .checks import XSK_MODE, assert_clean, assert_ordinary_traffic, sockperf_message


@pytest.mark.parametrize(
    ("client", "server"),
    [*itertools.product(["xsk", "udp"], ["xsk", "udp", "xdp"]), ("tcp", "tcp")],
)
def test_each_engine_talks_to_each_over_both_families(lab, client, server):
    with stopping(start_server(lab, "--engine", server, "--json")) as process:
        for address, sizes in ((lab.b.address, "14-1472"), (lab.b.address6, "14-1452")):
            result = ping(
                lab, "--engine", client, "-s", sizes, "-c", 3000, "-w", 10, address=address
            )
            assert_clean(result, 3000)
            assert result["schema"] == 1
            assert result["mode"] == {"xsk": "copy"}.get(client, client)
            rtt = result["rtt_ns"]
            assert 0 < rtt["min"] <= rtt["p50"] <= rtt["p99"] <= rtt["p999"] <= rtt["max"]
    assert json.loads(process.stdout)["answered"] == 6020


@pytest.mark.one_kernel
@pytest.mark.vm
def test_100000_zero_copy_exchanges_beside_ping_and_tcp(lab):
    with stopping(start_server(lab, "--wait", "sleep", "--json")) as server:
        options = ("--json", "--wait", "sleep", "-s", "14-1472", "-c", 100_000, "--timeout", "10s")
        client = lab.a.start(*ping_command(lab, *options)).wait_for("pinging")
        rounds_alongside = 0
        while client.running:
            assert_ordinary_traffic(lab)
            rounds_alongside += client.running
            time.sleep(2)
    assert rounds_alongside >= 2
    assert_clean(json.loads(client.stdout), 100_000)
    assert json.loads(client.stdout)["mode"] == json.loads(server.stdout)["mode"] == "zero-copy"


@pytest.mark.everywhere
@pytest.mark.parametrize("wait", ["spin", "busy-poll", "sleep"])
def test_ways_of_waiting(lab, wait):
    with stopping(start_server(lab, "--wait", wait)):
        result = ping(lab, "--wait", wait, "-c", 500, "-w", 0, address=lab.b.address6)
    assert_clean(result, 500)
    assert result["mode"] == XSK_MODE
    # veth gives AF_XDP no NAPI id, and that must be admitted.
    assert result["busy_polling"] == (wait == "busy-poll" and IN_VM)


@pytest.mark.vm
def test_copy_mode_on_request(lab):
    with stopping(start_server(lab)):
        result = ping(lab, "--mode", "copy", "-c", 300, "-w", 0)
    assert_clean(result, 300)
    assert result["mode"] == "copy"


def sockperf_addresses(lab):
    """Debian's sockperf 3.7 has no IPv6. A later one on the PATH is tested with both."""
    return [
        lab.b.address,
        *[lab.b.address6] * ("version 3.7" not in run("sockperf", "--version").stdout),
    ]


@pytest.mark.parametrize("engine", ["xsk", "tcp"])
def test_our_client_and_sockperfs_server(lab, engine):
    for address in sockperf_addresses(lab):
        options = ["--tcp"] * (engine == "tcp")
        with stopping(jobs.start_sockperf_server(lab, *options, address=address)):
            shape = ("--engine", engine, "-s", "14-1452", "-w", 10)
            assert_clean(ping(lab, *shape, "-c", 500, address=address), 500)
            assert_clean(ping(lab, *shape, "-c", 500, "--rate", "10k", address=address), 500)


def test_sockperfs_clients_and_our_servers():
    """Each client takes three seconds, mostly asleep, so they all run at once."""
    with ExitStack() as stack:
        runs = []
        for engine in ("auto", "xdp", "udp", "tcp"):
            lab = stack.enter_context(open_testbed())
            server = start_server(lab, "--engine", engine, "--wait", "sleep", "--json")
            options = ("-t", 1, "-m", 200, "--mps", 200, *["--tcp"] * (engine == "tcp"))
            modes = (
                ("ping-pong", "--data-integrity"),
                ("under-load", "--reply-every", 5),
                ("throughput",),
            )
            clients = [
                lab.a.start("nice", "sockperf", *mode, "-i", address, *options)
                for mode in modes
                for address in sockperf_addresses(lab)
            ]
            runs.append((server, clients))

        for server, clients in runs:
            sent = answered = 0
            for client in clients:
                assert client.wait() == 0
                assert "ERROR" not in client.stdout
                sent += int(re.search(r"(?:SentMessages=|Total of )(\d+)", client.stdout)[1])
                if replies := re.search(r"ReceivedMessages=(\d+)", client.stdout):
                    assert int(replies[1]) > 0
                    answered += int(replies[1])
            counts = jobs.result_of(server)
            assert 0 < answered <= counts["answered"] <= answered + len(clients)
            assert counts["answered"] + counts["one_way"] >= sent - len(clients)
            assert counts["ignored"] == counts["unanswered"] == 0


def test_text_has_counts_percentiles_and_a_histogram(lab):
    with stopping(start_server(lab)):
        output = lab.a.run(*ping_command(lab, "-c", "2k")).stdout
    for expected in ("2,000 sent, 2,000 received, 0 lost", "mode: copy", "p99.9", "#" * 40):
        assert expected in output


def test_ctrl_c_prints_the_results_so_far(lab):
    with stopping(start_server(lab)):
        client = lab.a.start(*ping_command(lab, "--json", "-w", 0, "-t", 60)).wait_for("pinging")
        time.sleep(0.3)
        assert client.stop() == 0
    result = json.loads(client.stdout)
    assert result["received"] > 0
    assert result["lost"] == 0


def test_pinning_and_time_limits(lab):
    server = start_server(lab, "-t", "1.5")
    with open(f"/proc/{server.pid}/status") as status:
        assert f"Cpus_allowed_list:\t{jobs.SERVER_CPU}\n" in status.read()
    assert ping(lab, "-t", "200ms")["received"] > 0
    assert server.wait(10) == 0


@pytest.mark.timed
def test_memory_does_not_grow_with_the_count(lab):
    def peak_kib(count):
        return int(lab.a.run("time", "-f%M", *ping_command(lab, "-c", count)).stderr.split()[-1])

    with stopping(start_server(lab)):
        assert peak_kib(500_000) - peak_kib(1000) < 512


def test_an_idle_server_sleeps(lab):
    def cpu_ticks():
        with open(f"/proc/{server.pid}/stat") as stat:
            return sum(map(int, stat.read().split()[13:15]))

    server = start_server(lab)
    time.sleep(0.5)
    before = cpu_ticks()
    time.sleep(0.5)
    assert cpu_ticks() - before <= 2


@pytest.mark.parametrize("pace", [(), ("--rate", "2k")])
def test_faults_are_counted_as_injected(lab, pace):
    faults = {10: "drop", 20: "twice", 21: "twice", 30: "hold", 40: "damage"}
    server = lab.b.open_socket()
    server.bind((lab.b.address, PORT))

    def serve():
        held = []
        for sequence in range(1, 51):
            request, peer = server.recvfrom(2000)
            reply = request[:9] + b"\x02" + request[10:]
            fault = faults.get(sequence)
            if fault == "hold":
                held = [reply]
                continue
            damaged = reply[:-1] + bytes([reply[-1] ^ 1])
            for data in {"drop": [], "twice": [reply] * 2, "damage": [damaged]}.get(fault, [reply]):
                server.sendto(data, peer)
            while held:
                server.sendto(held.pop(), peer)

    threading.Thread(target=serve, daemon=True).start()
    result = ping(lab, "-c", 50, "-w", 0, "--timeout", "300ms", *pace)
    counts = [result[key] for key in ("received", "lost", "duplicate", "reordered", "corrupt")]
    assert counts == [48, 2, 2, 1, 1]
    assert pace or result["rtt_ns"]["max"] > 300e6


def raw_request(source, destination, sequence):
    payload = sockperf_message(sequence=sequence)
    addresses = socket.inet_aton(source) + socket.inet_aton(destination)
    ip = struct.pack("!BBHIBBH8s", 0x45, 0, 0, 0, 64, socket.IPPROTO_UDP, 0, addresses)
    return ip + struct.pack("!HHHH", 4000, PORT, 8 + len(payload), 0) + payload


@pytest.mark.parametrize("engine", ["xsk", "udp", "xdp"])
def test_the_server_answers_only_real_requests(lab, engine):
    client = lab.a.open_socket()
    client.bind(("0.0.0.0", 4000))
    client.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    with lab.a.inside():
        raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)

    target = (lab.b.address, PORT)
    with raw, stopping(start_server(lab, "--engine", engine, "--json")) as server:
        for flags in (2, 0, 1, 5, 7):
            client.sendto(sockperf_message(flags), target)
        for junk in (b"", b"short", sockperf_message() + b"longer than it says"):
            client.sendto(junk, target)
        for source in ("198.18.0.255", "255.255.255.255", "224.0.0.1", lab.b.address):
            raw.sendto(raw_request(source, lab.b.address, 2), target)
        client.sendto(sockperf_message(), ("198.18.0.255", PORT))

        raw.sendto(raw_request(lab.a.address, lab.b.address, 3), target)
        assert client.recv(100) == sockperf_message(flags=2, sequence=3)
    assert json.loads(server.stdout)["answered"] == 1


@pytest.mark.parametrize("engine", ["xsk", "udp", "xdp"])
def test_a_routed_peer_is_answered_from_the_address_it_asked(lab, engine):
    lab.b.run("ip", "address", "add", "198.19.0.7/32", "dev", "eth0")
    lab.a.run("ip", "route", "add", "198.19.0.0/24", "via", lab.b.address)
    lab.b.run("sysctl", "-w", "net.ipv4.conf.eth0.arp_ignore=2")
    with stopping(start_server(lab, "--engine", engine)):
        assert_clean(ping(lab, "-c", 100, address="198.19.0.7"), 100)


def test_every_queue_is_listened_on():
    with open_testbed(queues=4) as lab, stopping(start_server(lab)) as server:
        assert "4 queues" in server.stderr
        for _ in range(64):
            with lab.a.open_socket() as client:
                client.sendto(sockperf_message(), (lab.b.address, PORT))
                assert client.recv(100) == sockperf_message(flags=2)
        counters = lab.b.run("ethtool", "-S", "eth0").stdout.splitlines()
        assert sum("_xdp_redirect" in line and not line.endswith(" 0") for line in counters) == 4


@pytest.mark.parametrize("engine", ["xsk", "xdp", "udp"])
def test_jumbo_frames(lab, engine):
    for host in (lab.a, lab.b):
        host.run("ip", "link", "set", "eth0", "mtu", 9000)
    with stopping(start_server(lab, "--engine", engine)):
        for client in ("xsk", "udp"):
            assert_clean(ping(lab, "--engine", client, "-c", 1000, "-s", "14-8972"), 1000)


def test_an_mtu_that_the_driver_refuses_falls_back_to_generic_xdp(lab):
    for host in (lab.a, lab.b):
        host.run("ip", "link", "set", "eth0", "mtu", 3700)
    with stopping(start_server(lab)) as server:
        assert "generic XDP" in server.stderr
        assert_clean(ping(lab, "-c", 1000, "-s", "14-3672"), 1000)


def test_the_server_outlasts_a_link_flap_but_not_its_interface(lab):
    server = start_server(lab)
    lab.b.run("ip", "link", "set", "eth0", "down")
    time.sleep(0.3)
    lab.b.run("ip", "link", "set", "eth0", "up")
    wait_until(lambda: "state UP" in lab.a.run("ip", "link", "show", "eth0").stdout, "the link")
    assert_clean(ping(lab, "-c", 100), 100)

    lab.b.run("ip", "link", "del", "eth0")
    assert server.wait(5) == 1
    assert "the interface is gone" in server.stderr
    assert "1,100 answered" in server.stdout


@pytest.mark.everywhere
def test_the_library_against_the_echo_example(lab):
    echo = lab.b.start(BUILD / "examples" / "wirelat-echo", "eth0").wait_for(f"{XSK_MODE} mode")
    for address in (lab.b.address, lab.b.address6):
        done = lab.a.run(BUILD / "tests" / "library-client", "eth0", address)
        assert done.stdout == f"{XSK_MODE}\n"
    assert echo.stop(signal.SIGKILL) == -signal.SIGKILL
