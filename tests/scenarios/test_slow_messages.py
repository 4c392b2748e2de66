"""--slower-than: each message over the threshold is caught, and blamed only on evidence."""

import os
import re
import socket
import time
from collections import Counter

import pytest

import jobs
from jobs import EVERY_MESSAGE, PORT, recording, recording_as_one, stopping
from testbed import PYTHON, open_testbed, run

from .incidents import DELAY, HOG_NAME, staged
from .tracing import (
    add_container,
    connect,
    exchange,
    query,
    read_exactly,
    set_in_sysfs,
    socket_pair,
    start_echo,
    steady_tcp,
    use_reno,
)
from .verdicts import expecting_verdict

THRESHOLD = ("--slower-than", f"{DELAY / 2}s")
HARDLY_ANY = ("--sample", 1_000_000)
STAGES = "stage1_ns, stage2_ns, stage3_ns, stage4_ns, stage5_ns"


def blamed(file, longer_than=DELAY / 2):
    total = STAGES.replace(",", " +") + " + lost_ns + stalled_ns"
    sql = f"SELECT cause, culprit FROM slow_messages WHERE {total} > {longer_than * 1e9}"
    return Counter(query(file, sql))


def watch(lab, *options):
    both = ("--netns", lab.a.netns, "--netns", lab.b.netns)
    return stopping(lab.a.start("latency-breakdown", *both, *options).wait_for("watching"))


@pytest.mark.timed
@pytest.mark.parametrize(
    ("name", "protocol"),
    [
        *[(name, "udp") for name in ("cpu hog", "cgroup throttle", "full qdisc", "slow reader")],
        *[(name, "tcp") for name in ("full qdisc", "slow reader", "packet loss")],
    ],
)
def test_an_incident_is_named_sampled_or_not(tmp_path, name, protocol):
    with open_testbed(with_hop=True) as lab, staged(lab, tmp_path, name, protocol) as incident:
        options = ("--port", PORT, *THRESHOLD, *HARDLY_ANY)
        with (
            expecting_verdict(lab, tmp_path, name, incident),
            recording_as_one(lab, tmp_path / "both.db", *options) as file,
        ):
            struck = incident.run(40)
    found = blamed(file)
    assert found.total() >= struck, found
    assert found[incident.cause, incident.culprit] > struck / 2, found
    assert query(file, "SELECT count(*) FROM messages") <= [(2,)]


@pytest.mark.timed
def test_a_plain_recording_has_the_causes_of_its_own_messages(lab, tmp_path):
    with (
        staged(lab, tmp_path, "cpu hog", "tcp") as incident,
        recording(lab, tmp_path) as (_, server),
    ):
        struck = incident.run(25)
    sql = f"""SELECT culprit FROM slow_messages JOIN receives USING (flow, call_ns)
              WHERE wake_up_ns > {DELAY / 2 * 1e9} AND explained_ns > 0.9 * wake_up_ns"""
    assert query(server, sql).count((HOG_NAME,)) > struck / 2


@pytest.mark.timed
@pytest.mark.parametrize("name", ["quiet", "slow hop"])
def test_a_host_that_is_not_slow_is_not_blamed(tmp_path, name):
    with open_testbed(with_hop=True) as lab, staged(lab, tmp_path, name, "udp") as incident:
        with (
            expecting_verdict(lab, tmp_path, name, incident),
            watch(lab, "--slower-than", f"{DELAY * 0.8}s", "--port", PORT) as watching,
        ):
            incident.run(40)
        assert watching.stdout == ""
        assert "messages that took over 16.0 ms: 0" in watching.stderr


@pytest.mark.vm
def test_a_throttle_on_a_kernel_that_stops_whole_run_queues(lab, tmp_path):
    with (
        staged(lab, tmp_path, "cgroup throttle", "udp") as incident,
        recording_as_one(lab, tmp_path / "both.db", *THRESHOLD, *HARDLY_ANY) as file,
    ):
        incident.run(2, steady=True)
    assert (incident.cause, incident.culprit) in blamed(file)


@pytest.mark.timed
def test_the_live_output_keeps_a_name_as_text(lab, tmp_path):
    with staged(lab, tmp_path, "cpu hog", "udp") as incident, watch(lab, *THRESHOLD) as watching:
        incident.run(4, steady=True)
        watching.wait_for("held the CPU")
    assert "\x1b" not in watching.stdout
    assert re.search(
        r"^\d\d:\d\d:\d\d\.\d{6}  [\d.]+ ms  another task held the CPU \(<b>\"h'\\x1b\[31mog\).*\n"
        rf"  socket-echo\[\d+\] in {lab.b.netns} received 1,000 bytes, UDP .*:{PORT} <- .*\n"
        r"  .*wake-up and run queue [\d.]+ ms > copy and return",
        watching.stdout,
        re.MULTILINE,
    )


def test_the_kernel_and_the_recorder_find_the_same_stages(lab, tmp_path):
    steady_tcp(lab)
    options = (*EVERY_MESSAGE, "--slower-than", "1us")
    with recording_as_one(lab, tmp_path / "both.db", *options) as file:
        for protocol in ("udp", "tcp"):
            server = start_echo(lab, protocol, wait="epoll")
            exchange(connect(lab.a, protocol, lab.b.address), 25)
            server.close()
    recorder = f"SELECT flow, flags & 1, call_ns, {STAGES} FROM messages"
    over = f"WHERE {STAGES.replace(',', ' +')} > 1000"
    recorded = set(query(file, f"{recorder} {over}"))
    assert len(recorded) > 150
    assert recorded == set(query(file, f"SELECT flow, sent, call_ns, {STAGES} FROM slow_messages"))


@pytest.mark.timed
@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_every_message_of_a_long_backlog_behind_nat(lab, tmp_path, protocol):
    use_reno(lab)
    container = add_container(lab)
    listener = lab.b.open_socket(
        kind=socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    )
    listener.bind(("", PORT))
    if protocol == "tcp":
        listener.listen()
    client = connect(container, protocol, lab.b.address)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 200_000)
    client.send(b"hello")
    if protocol == "tcp":
        server = lab.b.cleanup.enter_context(listener.accept()[0])
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    else:
        (server := listener).connect(listener.recvfrom(10)[1])

    command = ("latency-breakdown", "-i", "eth0", "--pid", os.getpid(), *THRESHOLD)
    with stopping(lab.a.start(*command).wait_for("watching")) as watching:
        for _ in range(200):
            server.send(os.urandom(50))
            if protocol == "tcp":
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        time.sleep(DELAY)
        for _ in range(200):
            client.recv(50)
    assert watching.stdout.count("received 50 bytes") == 200
    assert watching.stdout.count("its reader was busy") == 200


@pytest.mark.timed
@pytest.mark.parametrize("dropped_by", ["the hop", "the receiver"])
def test_the_wait_for_a_lost_segment_at_its_receiver(tmp_path, dropped_by):
    with open_testbed(with_hop=True) as lab:
        use_reno(lab)
        client, server = socket_pair(lab, "tcp")
        lab.a.run("ip", "route", "add", lab.b.address, "dev", "eth0", "rto_min", "20ms")
        host, family, hook = (
            (lab.hop, "bridge", "forward") if dropped_by == "the hop" else (lab.b, "ip", "input")
        )
        # The first segment and its first repeat, so that the second waits for a timeout.
        rule = "tcp dport 11111 ip length 252 numgen inc mod 1000 < 2 drop"
        chain = f"chain c {{ type filter hook {hook} priority 0; {rule}; }}"
        host.run("nft", f"table {family} t {{ {chain}; }}")
        with stopping(jobs.start_recorder(lab.b, tmp_path / "b.db", *THRESHOLD)):
            client.send(bytes(200))
            client.send(bytes(300))
            read_exactly(server, 200)
            read_exactly(server, 300)
    assert blamed(tmp_path / "b.db") == {("retransmit", ""): 1 if host is lab.hop else 2}


FLOOD = f"""
import socket, sys
flood = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
flood.setsockopt(socket.IPPROTO_UDP, 103, 100)  # UDP_SEGMENT
for _ in range(10):
    flood.sendto(bytes(6000), (sys.argv[1], {PORT + 1}))
flood.setsockopt(socket.IPPROTO_UDP, 103, 0)
flood.sendto(b"behind the flood", (sys.argv[1], {PORT}))
"""


@pytest.mark.timed
def test_a_softirq_backlog(lab, tmp_path):
    _, server = socket_pair(lab, "udp")
    lab.b.open_socket().bind(("", PORT + 1))
    lab.a.run("ip", "link", "set", "eth0", "gso_max_segs", 1)
    set_in_sysfs(lab.b, "queues/rx-0/rps_cpus", f"{1 << jobs.SERVER_CPU:x}", 0)
    rules = "".join(f"udp sport {port} counter;" for port in range(1, 1500))
    lab.b.run("nft", f"table ip t {{ chain c {{ type filter hook input priority 0; {rules} }}; }}")
    with recording_as_one(
        lab, tmp_path / "both.db", "--slower-than", "2ms", "--port", PORT
    ) as file:
        flood = lab.a.start("taskset", "-c", jobs.CLIENT_CPU, PYTHON, "-c", FLOOD, lab.b.address)
        assert server.recv(100) == b"behind the flood"
        flood.wait()
    assert ("softirq_backlog", f"CPU {jobs.SERVER_CPU}") in blamed(file, 0.002)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (("--slower-than", "5"), "unit"),
        (("--slower-than", "0ms"), "at least 1us"),
        (("--slower-than", "1min"), "under 10.0 s"),
        (("--port", 1, "record", "-o", "x"), "put it after record"),
    ],
)
def test_bad_usage(lab, words, remedy):
    done = run("latency-breakdown", *words, "--netns", lab.a.netns, "-t", 1, check=False)
    assert done.returncode == 2
    assert remedy in done.stderr


def test_a_needless_retransmit_does_not_hide_a_slow_reader(lab, tmp_path):
    with recording_as_one(lab, tmp_path / "both.db", "--port", PORT, *THRESHOLD) as file:
        listener = lab.b.open_socket(kind=socket.SOCK_STREAM)
        listener.bind((lab.b.address, PORT))
        listener.listen()
        client = lab.a.open_socket(kind=socket.SOCK_STREAM)
        client.connect((lab.b.address, PORT))
        with listener.accept()[0] as server:
            silence = "{ type filter hook output priority 0; policy drop; }"
            lab.b.run("nft", f"add table ip t; add chain ip t c {silence}")
            client.send(b"x" * 100)
            time.sleep(0.3)
            assert len(server.recv(1000)) == 100
    ((waited, lost),) = query(file, "SELECT stage3_ns, lost_ns FROM slow_messages WHERE NOT sent")
    assert (waited > 0.25e9, lost) == (True, 0)


def test_identical_datagrams_in_a_qdisc_are_counted_and_not_timed(lab, tmp_path):
    lab.a.run("ping", "-c1", "-w5", lab.b.address6)
    shaper = ("tbf", "rate", "400kbit", "burst", 1600, "limit", 30_000)
    lab.a.run("tc", "qdisc", "add", "dev", "eth0", "root", *shaper)
    with recording_as_one(lab, tmp_path / "both.db", "--port", PORT, *THRESHOLD) as file:
        source = lab.a.open_socket(socket.AF_INET6)
        for _ in range(10):
            source.sendto(bytes(1000), (lab.b.address6, PORT))
        time.sleep(0.4)
    assert query(file, "SELECT count(*) FROM slow_messages WHERE sent") == [(0,)]
    assert query(file, "SELECT value FROM counters WHERE name = 'untimed'")[0][0] >= 8
