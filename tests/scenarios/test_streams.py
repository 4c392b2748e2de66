"""send and sink."""

import json
import os
import random
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

import jobs
from jobs import PORT, result_of, send, send_command, start_server, start_sink, stopping
from testbed import open_testbed, wait_until

from .checks import UNPRIVILEGED, XSK_MODE, assert_fails, sockperf_message

FAULTS = ("lost", "duplicate", "reordered", "corrupt")
IP_RECVTTL = 12


def assert_whole(received, count):
    assert [received[key] for key in ("received", *FAULTS)] == [count, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("sender", "receiver"),
    [("auto", "auto"), ("xsk", "udp"), ("udp", "udp"), ("tcp", "tcp")],
)
def test_everything_arrives_over_both_families_in_many_flows(lab, sender, receiver):
    sink = start_sink(lab, "--engine", receiver)
    runs = [
        send(lab, "--engine", sender, "-c", 1500, "--flows", 7, "-s", size, address=address)
        for address, size in ((lab.b.address, 100), (lab.b.address6, "14-1452"))
    ]
    received = result_of(sink)
    assert_whole(received, 3000)
    assert received["flows"] == 14
    assert received["payload_bytes"] == sum(run["payload_bytes"] for run in runs)
    assert runs[0]["payload_bytes"] == 150_000
    if sender == "auto":
        assert [run["engine"][:10] for run in runs] == ["kernel UDP", "AF_XDP cop"]


@pytest.mark.timed
@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_pacing_and_intervals(lab, engine):
    sink = start_sink(lab, "--interval", 0.1)
    sent = send(lab, "--engine", engine, "--rate", "13.44Mbit", "-t", 0.5, "--interval", 0.1)
    received = result_of(sink)
    assert sent["sent"] == 10_000
    assert_whole(received, 10_000)
    for result, key in ((sent, "sent"), (received, "received")):
        assert result["pps"] == pytest.approx(20_000, rel=0.1)
        assert result["wire_bps"] == pytest.approx(result["pps"] * 84 * 8)
        assert result["payload_bps"] == pytest.approx(result["pps"] * 18 * 8)
        assert result["line_rate_share"] == pytest.approx(result["wire_bps"] / 1e10)
        assert 0 < result["cpu"] < 1.2
        assert 0 < result["host_cpu"] < 1.2 * os.cpu_count()
        assert result["intervals"][0]["host_cpu"] is None
        assert result["interrupts_per_second"] is None
        assert 4 <= len(result["intervals"]) <= 6
        assert sum(interval[key] for interval in result["intervals"]) == 10_000


@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_faults_are_counted_as_injected(lab, engine):
    dice = random.Random(5)
    sequences = list(range(1, 2001))
    for sequence in [1, *dice.sample(range(2, 2000), 36)]:
        sequences.remove(sequence)
    for place in range(100, 1200, 100):
        sequences.insert(place + 7, sequences.pop(place))
    for place in range(1300, 1800, 100):
        sequences.insert(place + 3, sequences[place])

    sink = start_sink(lab, "--engine", engine)
    source = lab.a.open_socket()
    source.sendto(b"no sequence", (lab.b.address, PORT))
    time.sleep(0.05)
    for sequence in sequences:
        source.sendto(sockperf_message(1, sequence), (lab.b.address, PORT))
    result = result_of(sink)
    assert [result[key] for key in (*FAULTS, "unsequenced")] == [37, 5, 11, 0, 1]
    assert result["lost_at"] == {"nic": 0, "ring": 0, "socket": 0, "elsewhere": 37}


@pytest.mark.timed
@pytest.mark.parametrize(("engine", "place"), [("xsk", "ring"), ("udp", "socket")])
def test_a_frozen_sinks_losses_are_placed(lab, engine, place):
    sink = start_sink(lab, "--engine", engine)
    sink.send(signal.SIGSTOP)
    send(lab, "-c", 100_000)
    sink.send(signal.SIGCONT)
    time.sleep(0.2)
    result = result_of(sink)
    assert result["received"] + result["lost"] == 100_000
    assert result["lost_at"][place] == result["lost"] > 0


@pytest.mark.parametrize("group", ["239.1.2.3", "ff15::7"])
@pytest.mark.parametrize(("sender", "receiver"), [("xsk", "udp"), ("udp", "xsk")])
def test_multicast(lab, group, sender, receiver):
    sink = start_sink(lab, "--engine", receiver, "--group", group, "-c", 500)
    send(lab, "--engine", sender, "-c", 500, address=group)
    assert sink.wait(5) == 0
    assert_whole(json.loads(sink.stdout), 500)


@pytest.mark.parametrize(
    ("group", "family", "level", "option"),
    [
        ("239.1.2.3", socket.AF_INET, socket.IPPROTO_IP, IP_RECVTTL),
        ("ff15::7", socket.AF_INET6, socket.IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT),
    ],
)
def test_multicast_goes_one_hop_unless_told_otherwise(lab, group, family, level, option):
    lab.b.run("ip", "address", "add", group, "dev", "eth0", "autojoin")
    member = lab.b.open_socket(family)
    member.setsockopt(level, option, 1)
    member.bind(("", PORT))
    for engine in ("xsk", "udp"):
        for options, hops in (((), 1), (("--ttl", 9), 9)):
            send(lab, "--engine", engine, "-c", 1, *options, address=group)
            _, [(_, _, found)], _, _ = member.recvmsg(100, 64)
            assert struct.unpack("i", found) == (hops,)


@pytest.mark.parametrize(
    ("engine", "call"), [("xsk", "NULL, 0, MSG_DONTWAIT"), ("udp", "sendmmsg(")]
)
def test_batch_limits_the_messages_in_a_call(lab, engine, call):
    def calls(*options):
        command = send_command(lab, "--engine", engine, "-c", 30, *options)
        strace = ("strace", "-E", jobs.NO_LEAK_CHECK, "-e", "sendto,sendmmsg")
        return lab.a.run(*strace, *command).stderr.count(call)

    sink = start_sink(lab, "--engine", engine, "--batch", 1)
    assert (calls(), calls("--batch", 5)) == (1, 6)
    assert_whole(result_of(sink), 60)


@pytest.mark.everywhere
def test_jumbo_streams(lab):
    try:
        for host in (lab.a, lab.b):
            host.run("ip", "link", "set", "eth0", "mtu", 9000)
        sink = start_sink(lab, "--ring", 512, "--wait", "sleep")
        if "generic" in sink.stderr:
            # Before Linux 6.6 a frame must fit a page, and the error says so.
            assert_fails(lab.a, send_command(lab, "--engine", "xsk", "-s", 8972), "--engine udp")
            return
        modes = [
            send(lab, "--engine", e, "-s", 8972, "-c", 50, "--rate", 500)["mode"]
            for e in ("xsk", "udp")
        ]
        received = result_of(sink)
    finally:
        for host in (lab.a, lab.b):
            host.run("ip", "link", "set", "eth0", "mtu", 1500)
    assert_whole(received, 100)
    assert modes == [XSK_MODE, "udp"]


@pytest.mark.vm
def test_zero_copy_streams_on_huge_pages_with_a_thread_a_queue(lab):
    pool = Path("/proc/sys/vm/nr_hugepages")
    pool.write_text("12")
    try:
        sink = start_sink(lab, "--ring", 1024, "--wait", "sleep")
        options = ("--threads", 2, "--shared-region", "--frames", "random", "--wait", "sleep")
        sent = send(lab, *options, "-c", 800, "--rate", "4k")
        received = result_of(sink)
        declined = send(lab, "--engine", "xsk", "--huge-pages", "off", "-c", 1)
    finally:
        pool.write_text("0")
    assert not declined["memory"]["huge_pages"]
    assert_whole(received, 800)
    assert sent["by_thread"] == [400, 400]
    for result in (sent, received):
        assert result["mode"] == "zero-copy"
        assert result["memory"]["huge_pages"]
        assert result["interrupts_per_second"] > 0
    assert received["line_rate_share"] == pytest.approx(received["wire_bps"] / 1e9)


@pytest.mark.parametrize(
    "memory",
    [
        (),
        ("--shared-region", "--frames", "sequential"),
        ("--region", "16MiB", "--frames", "random"),
    ],
)
def test_a_thread_a_queue(memory):
    with open_testbed(queues=4) as lab:
        both = ("--threads", 2, "--json", *memory)
        command = ("afxdp-pingpong", "sink", "-i", "eth0", "--ring", 2048, "-c", 4000, *both)
        sink = lab.b.start(*command).wait_for("listening")
        masks = {
            next(line for line in status.read_text().splitlines() if "allowed_list" in line)
            for status in Path(f"/proc/{sink.pid}/task").glob("*/status")
        }
        command = ("afxdp-pingpong", "send", "-i", "eth0", lab.b.address, "--engine", "xsk")
        sent = json.loads(lab.a.run(*command, "-c", 4000, "--flows", 8, *both).stdout)
        assert sink.wait(5) == 0
        received = json.loads(sink.stdout)
    assert_whole(received, 4000)
    assert sent["by_thread"] == received["by_thread"] == [2000, 2000]
    assert f"Cpus_allowed_list:\t{received['cpus'][0]}" in masks
    assert "--region" not in memory or received["memory"]["bytes"] == 16 << 20


@pytest.mark.parametrize("engine", ["udp", "tcp"])
def test_kernel_threads_share_a_port_with_nobody_else(lab, engine):
    command = ("afxdp-pingpong", "sink", "-i", "eth0", "--engine", engine, "--threads", 2, "--json")
    sink = lab.b.start(*command).wait_for("listening")
    assert_fails(lab.b, command, "in use")
    send(lab, "--engine", engine, "-s", 64, "-c", 3200, "--flows", 32)
    wait_until(lambda: not lab.b.run("ss", "-Ht").stdout, "the sink to read each stream to its end")
    received = result_of(sink)
    assert_whole(received, 3200)
    assert min(received["by_thread"]) > 0


@pytest.mark.timed
def test_the_highest_rate_with_no_loss(lab):
    lab.a.run(
        "tc",
        "qdisc",
        "add",
        "dev",
        "eth0",
        "root",
        "tbf",
        "rate",
        "48mbit",
        "burst",
        30_000,
        "limit",
        60_000,
    )
    sink = start_sink(lab)
    result = send(lab, "--find-max", "-t", "50ms")
    assert result_of(sink)["lost"] > 0
    assert result["trials"][0]["received"] < result["trials"][0]["sent"]

    # The shaper passes 100,000 of these frames a second, and holds 1,500 more.
    assert 0 < result["pps"] < 140_000
    best = next(trial for trial in result["trials"] if trial["rate"] == result["pps"])
    assert best["sent"] == best["received"]


def test_a_search_needs_a_sink(lab):
    with stopping(start_server(lab)):
        assert_fails(lab.a, send_command(lab, "--find-max"), "afxdp-pingpong sink")


def test_streams_to_and_from_sockperf(lab):
    with stopping(jobs.start_sockperf_server(lab)) as server:
        send(lab, "-c", 200, "--rate", "10k")
        time.sleep(0.1)
    assert "Total 200 messages received" in server.stdout


def test_send_needs_no_privilege_and_says_when_nobody_listens(lab):
    done = lab.a.run(*UNPRIVILEGED, *send_command(lab, "-c", 100, "--rate", "10k"))
    assert "100 sent" in done.stdout
    assert "nobody listens" in done.stdout


def test_send_ends_by_itself_or_at_ctrl_c(lab):
    assert send(lab, "--rate", 0.05)["sent"] == 1
    sender = lab.a.start(*send_command(lab, "--forever", "--rate", 100, "--json")).wait_for(
        "sending"
    )
    time.sleep(0.1)
    assert result_of(sender)["sent"] > 0


def write_pcap(path, frames, snap=65535):
    records = [
        struct.pack("<IIII", 1000, 50_000 * place, min(len(frame), snap), len(frame)) + frame[:snap]
        for place, frame in enumerate(frames)
    ]
    path.write_bytes(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1) + b"".join(records))


def captured_frames():
    def datagram(payload):
        ip = struct.pack("!BBHIBBH8s", 0x45, 0, 28 + len(payload), 0, 64, 17, 0, bytes(8))
        return (
            bytes(range(2, 14))
            + b"\x08\x00"
            + ip
            + struct.pack("!HHHH", 1, 2, 8 + len(payload), 0)
            + payload
        )

    other = bytes(range(2, 14)) + b"\x88\xb5" + bytes(range(60))
    return [datagram(b"first"), other, datagram(b""), datagram(b"x" * 1400)]


@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_a_captures_payloads_with_its_timing(lab, tmp_path, engine):
    write_pcap(tmp_path / "in.pcap", captured_frames(), snap=100)
    with (tmp_path / "in.pcap").open("ab") as file:
        file.write(b"cut short")
    sink = lab.b.open_socket()
    sink.bind((lab.b.address, PORT))
    done = lab.a.run(
        *send_command(lab, "--engine", engine, "--json", "--pcap", tmp_path / "in.pcap")
    )
    assert [sink.recv(2000) for _ in range(3)] == [b"first", b"", (b"x" * 58).ljust(1400, b"\0")]
    assert json.loads(done.stdout)["elapsed_ns"] >= 150e6
    for note in ("ends early", "left out 1", "filled up 1"):
        assert note in done.stderr


def test_a_captures_frames_unchanged(lab, tmp_path):
    write_pcap(tmp_path / "in.pcap", captured_frames())
    with lab.b.inside(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as tap:
        tap.bind(("eth0", 3))
        tap.settimeout(5)
        options = ("--pcap", tmp_path / "in.pcap", "--verbatim", "--rate", "max", "-c", 8)
        lab.a.run("afxdp-pingpong", "send", "-i", "eth0", *options)
        seen = []
        while len(seen) < 8:
            seen += [frame for frame in [tap.recv(2000)] if frame.startswith(bytes(range(2, 14)))]
    assert seen == captured_frames() * 2

    (tmp_path / "in.pcap").write_text("no capture at all, just some text")
    assert_fails(lab.a, send_command(lab, "--pcap", tmp_path / "in.pcap"), "pcap or pcapng")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "no default destination"),
        (("198.18.0.2", "--rate", "10G"), "10Gbit"),
        (("198.18.0.2", "--poisson"), "need a --rate"),
        (("198.18.0.2", "--engine", "xdp"), "only answers requests"),
        (("198.18.0.2", "--engine", "udp", "--region", "1GiB"), "for AF_XDP"),
    ],
)
def test_bad_usage(lab, options, words):
    assert_fails(lab.a, ("afxdp-pingpong", "send", "-i", "eth0", *options), words, status=2)


def test_send_says_why_nothing_leaves(lab):
    assert_fails(lab.a, send_command(lab, "--region", "900GB"), "half of the host's memory")
    lab.a.run(
        "nft",
        "add table ip t; add chain ip t c { type filter hook output priority 0; policy drop; }",
    )
    done = lab.a.run(*send_command(lab, "-c", 1000, "--json"))
    assert json.loads(done.stdout)["lost_at"]["socket"] == 1000
    assert "firewall" in done.stderr
