"""Every way in which a message can travel, and what the tracer makes of it."""

import os
import platform
import select
import socket
import threading
import time

import pytest

import jobs
from jobs import EVERY_MESSAGE, PORT, recording, report, start_recorder, stopping
from testbed import add_host, add_veth, open_testbed, run

from .tracing import (
    add_container,
    connect,
    exchange,
    gaps,
    median,
    read_exactly,
    set_in_sysfs,
    socket_pair,
    stage_medians,
    start_echo,
    steady_tcp,
    trace_echo,
)

both_protocols = pytest.mark.parametrize("protocol", ["udp", "tcp"])
UDP_SEGMENT, UDP_GRO = 103, 104
CALLS = ["from", "msg", "mmsg", "rw", "rwv", "file", "ring", "ring-msg", "ring-rw"]


def assert_all_matched(result, count=100):
    assert (result["exchanges"], result["unmatched"]) == (count, 0), gaps(result)
    assert (result["one_way"]["messages"], result["one_way"]["unmatched"]) == (2 * count, 0)


@pytest.mark.everywhere
@both_protocols
def test_each_way_to_receive_and_send(lab, tmp_path, protocol):
    steady_tcp(lab)
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for number, calls in enumerate(CALLS):
            server = start_echo(lab, protocol, calls)
            with connect(lab.a, protocol, (lab.b.address, lab.b.address6)[number % 2]) as client:
                exchange(client, 20 + number)
            server.close()
    result = report(*files)
    assert sorted(flow["exchanges"] for flow in result["flows"]) == [
        20 + n for n in range(len(CALLS))
    ], gaps(result)
    assert {flow["server"]["port"] for flow in result["flows"]} == {PORT}
    assert result["unmatched"] == 0


@pytest.mark.timed
@both_protocols
@pytest.mark.parametrize("wait", ["block", "spin", "poll", "epoll"])
def test_waking_up_is_kernel_time_and_a_busy_reader_is_app_time(lab, tmp_path, protocol, wait):
    prompt = trace_echo(lab, tmp_path, protocol, wait=wait)
    assert_all_matched(prompt)
    assert prompt["legs_ns"]["server_backlog"]["p50"] < prompt["legs_ns"]["server_receive"]["p50"]
    assert (stage_medians(prompt)["server_wake_up"] > 0) == (wait != "spin")

    busy = trace_echo(lab, tmp_path, protocol, count=30, wait=wait, busy_us=5000)
    assert busy["legs_ns"]["server_backlog"]["p50"] == pytest.approx(5e6, rel=0.1)
    assert median(busy, "kernel") < 0.5e6


@pytest.mark.everywhere
def test_fragments(lab, tmp_path):
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for address in (lab.b.address, lab.b.address6):
            server = start_echo(lab, "udp")
            exchange(connect(lab.a, "udp", address), 20, size=5000)
            server.close()
    assert_all_matched(report(*files), 40)


@pytest.mark.everywhere
def test_gso_and_gro(lab, tmp_path):
    client, server = socket_pair(lab, "udp")
    client.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, 1000)
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for merged in (0, 1):
            server.setsockopt(socket.IPPROTO_UDP, UDP_GRO, merged)
            for _ in range(5):
                client.send(os.urandom(9500))
                left = 9500
                while left:
                    left -= len(server.recv(65536))

    if platform.release().startswith("6.1."):
        # That kernel lets no probe read paged data, and the report must admit it.
        assert "could not read" in run("latency-breakdown", "report", *files, check=False).stderr
    else:
        result = report(*files)
        one_way = result["one_way"]
        assert (one_way["messages"], one_way["unmatched"]) == (100, 0), gaps(result)


@pytest.mark.everywhere
def test_a_long_tcp_request_and_reply(lab, tmp_path):
    steady_tcp(lab)
    client, server = socket_pair(lab, "tcp")

    def serve():
        for _ in range(20):
            read_exactly(server, 60_000)
            server.sendall(b"header")
            server.sendall(bytes(60_000 - 6))

    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        (thread := threading.Thread(target=serve)).start()
        exchange(client, 20, size=60_000)
        thread.join()
    result = report(*files)
    why = result["unmatched_by_reason"], result["one_way"]["unmatched_by_reason"], gaps(result)
    assert result["exchanges"] >= 18, why
    assert result["one_way"]["unmatched"] == 0, why


@pytest.mark.parametrize("call", ["send", "sendmsg", "writev"])
def test_a_send_that_is_cut_short_is_one_request_with_its_rest(lab, tmp_path, call):
    steady_tcp(lab)
    client, server = socket_pair(lab, "tcp")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 20_000)
    send = {
        "send": client.send,
        "sendmsg": lambda data: client.sendmsg([data[:5], data[5:]]),
        "writev": lambda data: os.writev(client.fileno(), [data[:5], data[5:]]),
    }[call]
    calls = 0
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for _ in range(5):
            left = 1_000_000
            while left:
                left -= (sent := send(bytes(left)))
                read_exactly(server, sent)
                calls += 1
            server.send(b"done")
            client.recv(4)
    result = report(*files)
    assert calls > 5
    assert (result["exchanges"], result["unmatched"]) == (5, 0)


def test_a_reply_that_is_read_together_with_the_fin(lab, tmp_path):
    steady_tcp(lab)
    client, server = socket_pair(lab, "tcp")
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        client.send(b"request")
        server.send(server.recv(100), socket.MSG_MORE)
        server.close()
        assert client.recv(100) == b"request"
    assert_all_matched(report(*files), 1)


@pytest.mark.timed
def test_a_full_send_buffer_is_its_own_stage(lab, tmp_path):
    client, server = socket_pair(lab, "tcp")
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        sending = threading.Thread(
            target=lambda: [client.sendall(bytes(10_000)) for _ in range(200)]
        )
        sending.start()
        for _ in range(200):
            time.sleep(0.001)
            read_exactly(server, 10_000)
        sending.join()
    stages = report(*files)["one_way"]["client_to_server"]["stages_ns"]
    assert stages["send_buffer"]["p50"] > 20e6
    assert stages["socket_queue"]["p50"] > 1e6
    assert stages["send_stack"]["p50"] + stages["fabric"]["p50"] < 1e6


@pytest.mark.timed
def test_the_wait_for_a_lost_segment_is_fabric_time(tmp_path):
    with open_testbed(with_hop=True) as lab:
        rule = "table bridge t { chain c { type filter hook forward priority 0; %s drop; }; }"
        lab.hop.run("nft", rule % "tcp dport 11111 ip length > 100 numgen inc mod 10 == 3")
        client, server = socket_pair(lab, "tcp")
        with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
            reading = threading.Thread(target=read_exactly, args=(server, 60 * 200))
            reading.start()
            for _ in range(60):
                client.send(bytes(200))
                time.sleep(0.01)
            reading.join()
    one_way = report(*files)["one_way"]
    stages = one_way["client_to_server"]["stages_ns"]
    assert one_way["messages"] >= 58
    assert stages["fabric"]["max"] > 5e6
    assert all(stages[name]["p90"] < 2e6 for name in ("receive_stack", "socket_queue", "wake_up"))


@pytest.mark.parametrize("group", ["239.1.2.3", "ff15::1234"])
def test_multicast(lab, tmp_path, group):
    family = socket.AF_INET6 if ":" in group else socket.AF_INET
    sender, member = lab.a.open_socket(family), lab.b.open_socket(family)
    member.bind(("", PORT))
    lab.b.run("ip", "address", "add", group, "dev", "eth0", "autojoin")
    if family == socket.AF_INET:
        lab.a.run("ip", "route", "add", "224.0.0.0/4", "dev", "eth0")
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for number in range(50):
            sender.sendto(b"%d" % number, (group, PORT))
            member.recv(100)
    result = report(*files)
    assert (result["one_way"]["messages"], result["one_way"]["unmatched"]) == (50, 0)
    assert "one-way times" in run("latency-breakdown", "report", *files).stdout


@both_protocols
def test_a_pipeline_gives_one_way_legs_and_says_so(lab, tmp_path, protocol):
    steady_tcp(lab)
    client, server = socket_pair(lab, protocol)
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for _ in range(25):
            for _ in range(4):
                client.send(os.urandom(50))
            requests = [server.recvfrom(50) for _ in range(4)]
            for data, peer in requests:
                server.sendto(data, peer) if peer else server.send(data)
            for _ in range(4):
                client.recv(50)
    result = report(*files)
    assert result["exchanges"] == 0
    assert (result["one_way"]["messages"], result["one_way"]["unmatched"]) == (200, 0), gaps(result)
    assert "Only 0 of 100 requests" in run("latency-breakdown", "report", *files).stdout


@pytest.mark.timed
@both_protocols
def test_rps(lab, tmp_path, protocol):
    set_in_sysfs(lab.b, "queues/rx-0/rps_cpus", f"{1 << jobs.SERVER_CPU:x}", 0)
    result = trace_echo(lab, tmp_path, protocol, wait="spin")
    assert_all_matched(result)
    stages = stage_medians(result)
    assert stages["server_receive_stack"] > max(stages["server_socket_queue"], stages["fabric"])


@pytest.mark.vm
@pytest.mark.parametrize(("options", "quality"), [((), "exact"), (("--generic",), "bounded")])
def test_threaded_napi_keeps_its_interrupts(lab, tmp_path, options, quality):
    for host in (lab.a, lab.b):
        set_in_sysfs(host, "threaded", 1, 0)
    start_echo(lab, "udp")
    client = connect(lab.a, "udp", lab.b.address)
    with jobs.recording_as_one(lab, tmp_path / "both", *EVERY_MESSAGE, *options) as file:
        exchange(client, 100)
    result = report(file)
    assert_all_matched(result)
    assert result["stamps"]["interrupt"][quality] >= 170


@pytest.mark.vm
@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_a_busy_polled_packet_has_no_interrupt(lab, tmp_path, engine):
    for host in (lab.a, lab.b):
        set_in_sysfs(host, "napi_defer_hard_irqs", 100, 0)
        set_in_sysfs(host, "gro_flush_timeout", 10**7, 0)
    polling = ("--wait", "busy-poll", "--engine", engine)
    with (
        jobs.recording_as_one(lab, tmp_path / "both", *EVERY_MESSAGE) as file,
        stopping(jobs.start_server(lab, *polling)),
    ):
        jobs.ping(lab, *polling, "-c", 200, "-w", 0)
    result = report(file)
    assert result["exchanges"] >= 199
    assert result["stamps"]["interrupt"]["absent"] > 360


@pytest.mark.vm
def test_a_slow_qdisc_before_our_driver(lab, tmp_path):
    lab.a.run("tc", "qdisc", "add", "dev", "eth0", "root", "netem", "delay", "20ms")
    lab.a.cleanup.callback(lab.a.run, "tc", "qdisc", "del", "dev", "eth0", "root")
    result = trace_echo(lab, tmp_path, "udp", count=30)
    # On a busy host the guest's timer fires late, and then the wait is truly longer.
    assert 19.9e6 < stage_medians(result)["client_qdisc"] < 30e6
    assert stage_medians(result)["client_driver"] > 0


@both_protocols
@pytest.mark.parametrize("edge", ["the host's NIC", "the container's veth"])
def test_a_container_behind_a_bridge_and_nat(lab, tmp_path, protocol, edge):
    container = add_container(lab)
    start_echo(lab, protocol)
    client = connect(container, protocol, lab.b.address)
    files = (tmp_path / "client.db", tmp_path / "server.db")
    if edge == "the host's NIC":
        record = ("latency-breakdown", "record", "-o", files[0], "-i", "eth0", "--pid", os.getpid())
        recorder = lab.a.start(*record, *EVERY_MESSAGE).wait_for("recording to")
    else:
        recorder = start_recorder(container, files[0], *EVERY_MESSAGE)
    with stopping(recorder), stopping(start_recorder(lab.b, files[1], *EVERY_MESSAGE)):
        exchange(client, 100)

    result = report(*files)
    assert_all_matched(result)
    outside = lab.a.address if edge == "the host's NIC" else "198.19.0.2"
    assert result["flows"][0]["client"]["address"] == outside


@both_protocols
def test_a_server_joins_many_clients(tmp_path, protocol):
    with open_testbed(with_hop=True) as lab:
        clients = [lab.a]
        for number in (3, 4):
            clients.append(host := add_host(lab.a.cleanup, f"client{number}"))
            add_veth((host, "eth0"), (lab.hop, f"to_{number}"))
            lab.hop.run("ip", "link", "set", f"to_{number}", "master", "bridge0")
            host.run("ip", "address", "add", f"198.18.0.{number}/24", "dev", "eth0")

        hosts = {tmp_path / host.netns: host for host in (*clients, lab.b)}
        recorders = [start_recorder(host, file) for file, host in hosts.items()]
        for host in clients:
            server = start_echo(lab, protocol)
            with connect(host, protocol, lab.b.address) as client:
                exchange(client, 30)
            server.close()
        assert [recorder.stop() for recorder in recorders] == [0] * 4
    result = report(*hosts)
    assert_all_matched(result, 90)
    assert len(result["flows"]) == 3


@pytest.mark.timed
@both_protocols
def test_one_recording_alone(lab, tmp_path, protocol):
    both = trace_echo(lab, tmp_path, protocol, think_us=2000)
    client, server = report(tmp_path / "client.db"), report(tmp_path / "server.db")
    assert (both["view"], client["view"], server["view"]) == ("both", "client", "server")
    assert client["exchanges"] == server["exchanges"] == 100
    assert median(client, "total") == median(both, "total")
    assert median(client, "fabric") > 2e6 > 10 * median(client, "app")
    assert server["legs_ns"]["server_app"] == both["legs_ns"]["server_app"]
    assert "fabric and peer" in run("latency-breakdown", "report", tmp_path / "client.db").stdout


@pytest.mark.one_kernel
@pytest.mark.vm
def test_without_filters_both_recordings_hold_both_hosts(lab, tmp_path):
    files = (tmp_path / "a.db", tmp_path / "b.db")
    start_echo(lab, "udp")
    client = connect(lab.a, "udp", lab.b.address)
    with (
        stopping(
            lab.a.start("latency-breakdown", "record", "-o", files[0]).wait_for("recording to")
        ),
        stopping(
            lab.b.start("latency-breakdown", "record", "-o", files[1]).wait_for("recording to")
        ),
    ):
        exchange(client, 100)
    assert_all_matched(report(*files))


def test_drops_are_listed_with_their_reason(lab, tmp_path):
    client, server = socket_pair(lab, "udp")
    server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    stray = lab.a.open_socket()
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for number in range(20):
            client.send(b"%-1000d" % number)
        read = 0
        while select.select([server], [], [], 0)[0]:
            read += bool(server.recv(2000))
        for number in range(3):
            stray.sendto(b"%d" % number, (lab.b.address, 9))

    result = report(*files)
    drops = {
        (drop["reason"], drop["port"]): drop["packets"] for drop in result["recordings"][1]["drops"]
    }
    assert drops == {("SOCKET_RCVBUFF", PORT): 20 - read, ("NO_SOCKET", 9): 3}
    assert result["one_way"]["unmatched_by_reason"]["not_seen_by_peer"] == 20 - read
    assert (result["one_way"]["messages"], result["other_messages"]) == (read, 3)
    assert gaps(result) == {"never_read": 23 - read}
    assert (
        "3  dropped by the kernel: NO_SOCKET" in run("latency-breakdown", "report", *files).stdout
    )
