"""Unmodified programs give the same results under `wirelat run` as without it."""

import contextlib
import json
import os
import random
import signal
import socket
from pathlib import Path

import pytest

import jobs
from jobs import PORT, fast_share
from testbed import PYTHON, wait_until


class Launcher:
    """Starts programs plainly, or under `wirelat run` with a file of counts for each host."""

    def __init__(self, folder=None):
        self.folder = folder

    def __call__(self, host):
        return (
            jobs.accelerated(host, self.folder / host.netns, *jobs.ALWAYS_SPIN)
            if self.folder
            else []
        )

    def counts(self, host):
        counts = jobs.counts_of(self.folder / host.netns)
        print(f"fast {counts['fast']}, kernel {counts['kernel']}")
        return counts


@pytest.fixture
def fast(tmp_path):
    return Launcher(tmp_path)


plain = Launcher()


def wait_for_port(host, listening=True):
    def is_listening():
        return f":{PORT}" in host.run("ss", "-Hanu").stdout

    wait_until(lambda: is_listening() == listening, f"port {PORT}", 10)


def iperf3(lab, launch, address, *options):
    server = lab.b.start(*launch(lab.b), "iperf3", "-s", "-1", "-p", PORT, "--forceflush")
    server.wait_for("listening")
    load = ("-u", "-k", 200, "-l", 1000, "-b", "8M", "-w", "400K", *options)
    done = lab.a.run(*launch(lab.a), "iperf3", "-c", address, "-p", PORT, "--json", *load)
    assert server.wait() == 0, server.stderr
    end = json.loads(done.stdout)["end"]
    return {
        # The sender stops at the first check after its count, and the receiver when told to.
        "complete": end["sum_sent"]["bytes"] >= 200_000 and end["sum_received"]["bytes"] > 150_000,
        "lost": end["sum_received"]["lost_packets"],
        "reordered": [stream["udp"]["out_of_order"] for stream in end["streams"]],
    }


@pytest.mark.parametrize("reverse", [False, True], ids=["ipv4", "ipv6-reverse-two-streams"])
@pytest.mark.timed
def test_iperf3(lab, fast, reverse):
    options = (lab.b.address6, "-R", "-P", 2) if reverse else (lab.b.address,)
    expected = iperf3(lab, plain, *options)
    assert expected["complete"]
    assert iperf3(lab, fast, *options) == expected
    sender, receiver = (lab.b, lab.a) if reverse else (lab.a, lab.b)
    assert fast_share(fast.counts(sender), "sent") > 0.9
    assert fast_share(fast.counts(receiver), "received") > 0.8


def messages(count):
    """Every tenth is too long for a frame."""
    dice = random.Random(count)
    return [dice.randbytes(3000 if n % 10 == 9 else dice.randrange(1, 1400)) for n in range(count)]


def socat_echoes(lab, launch, listener):
    server = lab.b.start(*launch(lab.b), "socat", "-T", 0.3, "-t", 0.02, listener, "PIPE")
    wait_for_port(lab.b)
    replies = []
    with lab.a.open_socket() as client:
        for message in messages(40):
            client.sendto(message, (lab.b.address, PORT))
            replies.append(client.recvfrom(9000))
    status = server.stop(signal.SIGTERM)
    wait_for_port(lab.b, listening=False)
    return replies, status


@pytest.mark.parametrize(
    ("listener", "least_share"),
    [
        (f"UDP4-LISTEN:{PORT}", 0.7),
        # This may be over before the keeper has seen that the parent closed its copy.
        (f"UDP6-LISTEN:{PORT},fork,reuseaddr", None),
        # Each datagram is read by a new child while the parent holds the socket too.
        (f"UDP4-RECVFROM:{PORT},fork", None),
    ],
    ids=["listen", "listen-fork", "recvfrom-fork"],
)
@pytest.mark.timed
def test_socat_as_a_server(lab, fast, listener, least_share):
    expected = socat_echoes(lab, plain, listener)
    assert expected[0] == [(message, (lab.b.address, PORT)) for message in messages(40)]
    assert socat_echoes(lab, fast, listener) == expected
    counts = fast.counts(lab.b)
    for direction in ("sent", "received"):
        assert counts["fast"][direction] + counts["kernel"][direction] == 40
        assert least_share is None or fast_share(counts, direction) > least_share


def test_the_child_of_a_forking_socat_is_accelerated(lab, fast):
    listener = f"UDP4-LISTEN:{PORT},fork,reuseaddr"
    server = lab.b.start(*fast(lab.b), "socat", "-T", 1, listener, "PIPE")
    wait_for_port(lab.b)
    client = lab.a.open_socket()

    def is_child_accelerated():
        client.sendto(b"hello", (lab.b.address, PORT))
        assert client.recv(10) == b"hello"
        return f"{lab.b.address}:{PORT} of socat is accelerated" in server.stderr

    wait_until(is_child_accelerated, "the child's socket", 10)


@pytest.mark.timed
def test_socat_as_a_client(lab, fast, tmp_path):
    file = tmp_path / "data"
    file.write_bytes(data := os.urandom(30 * 512))
    lab.a.run("ping", "-c1", "-w10", lab.b.address6)
    sink = lab.b.open_socket(socket.AF_INET6)
    sink.bind(("::", PORT))
    for launch in (plain, fast):
        lab.a.run(*launch(lab.a), "socat", "-u", "-b", 512, file, f"UDP6:[{lab.b.address6}]:{PORT}")
        assert b"".join(sink.recv(9000) for _ in range(30)) == data
    assert fast_share(fast.counts(lab.a), "sent") > 0.9


DNSMASQ = (
    *("dnsmasq", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", f"--port={PORT}"),
    *("--log-facility=/dev/null", "--local=/test/", "--edns-packet-max=4096"),
    "--host-record=one.test,198.18.7.1,2001:2::71",
    "--mx-host=test,one.test",
    f"--txt-record=long.test,{','.join(['x' * 250] * 3)}",
    f"--txt-record=long.test,{','.join(['y' * 250] * 3)}",
)
QUESTIONS = ("one.test A", "one.test AAAA", "test MX", "none.test A", "long.test TXT") * 4


def dig_answers(lab, launch, folder, daemon):
    pid_file = folder / "dnsmasq.pid"
    pid_file.unlink(missing_ok=True)
    mode = () if daemon else ("--keep-in-foreground",)
    server = lab.b.start(*launch(lab.b), *DNSMASQ, f"--pid-file={pid_file}", *mode)
    wait_until(lambda: pid_file.exists() and pid_file.read_text(), "dnsmasq's pid", 10)
    batch = folder / "questions"
    servers = (lab.b.address, lab.b.address6)
    batch.write_text("".join(f"@{s} {question}\n" for s in servers for question in QUESTIONS))
    shown = ("+noall", "+comments", "+answer", "+nocookie", "+qid=7", "+bufsize=4096", "+tries=1")
    try:
        done = lab.a.run(*launch(lab.a), "dig", "-r", "-p", PORT, *shown, "-f", batch)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid_file.read_text()), signal.SIGTERM)
    assert server.wait() == 0, server.stderr
    wait_for_port(lab.b, listening=False)
    return done.stdout


@pytest.mark.parametrize("daemon", [False, True], ids=["foreground", "daemon"])
@pytest.mark.timed
def test_dnsmasq_with_dig(lab, fast, tmp_path, daemon):
    expected = dig_answers(lab, plain, tmp_path, daemon)
    assert (expected.count("NOERROR"), expected.count("NXDOMAIN")) == (32, 8)
    assert dig_answers(lab, fast, tmp_path, daemon) == expected
    counts = fast.counts(lab.b)
    assert fast_share(counts, "received") > 0.7
    assert fast_share(counts, "sent") > 0.6
    # dig opens a socket for each question, and the kernel carries the first that one receives.
    counts = fast.counts(lab.a)
    assert counts["kernel"]["received"] == counts["kernel"]["sent"] + counts["fast"]["sent"] == 40


def route_to_itself_through_the_peer(lab):
    for family, own, peer in (
        ("-4", lab.a.address, lab.b.address),
        ("-6", lab.a.address6, lab.b.address6),
    ):
        lab.a.run("ping", "-c1", "-w10", peer)
        lab.a.run("ip", family, "route", "add", own, "via", peer, "table", 7)
        lab.a.run("ip", family, "rule", "add", "pref", 1, "iif", "lo", "to", own, "table", 7)
        lab.a.run("ip", family, "rule", "add", "pref", 2, "table", "local")
        lab.a.run("ip", family, "rule", "del", "pref", 0)
    for host in (lab.a, lab.b):
        for where in ("all", host.interface):
            ipv4 = ("accept_local=1", "rp_filter=0", "accept_redirects=0")
            settings = [f"net.ipv4.conf.{where}.{setting}" for setting in ipv4]
            host.run("sysctl", *settings, f"net.ipv6.conf.{where}.accept_redirects=0")
    lab.b.run("sysctl", "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1")


def test_the_udp_cases_of_cpython(lab, fast):
    route_to_itself_through_the_peer(lab)
    cases = (
        PYTHON,
        Path(__file__).with_name("cpython_udp_cases.py"),
        lab.a.address,
        lab.a.address6,
    )
    # Side by side, which also shows that one program takes none of the other's datagrams.
    runs = [lab.a.start(*launch(lab.a), *cases) for launch in (plain, fast)]
    assert [run.wait(40) for run in runs] == [0, 0], [run.stderr for run in runs]
    expected, found = (json.loads(run.stdout) for run in runs)
    assert set(expected.values()) <= {"passed", "skipped"}
    passed = list(expected.values()).count("passed")
    print(f"{passed} of {len(expected)} cases passed")
    assert passed > 100
    assert found == expected
    # The greetings went through the kernel, so these are the cases' own datagrams.
    counts = fast.counts(lab.a)
    assert min(counts["fast"].values()) > passed / 2
