import signal
import time

import pytest

from jobs import ping, ping_command, start_server, stopping

from .checks import UNPRIVILEGED, assert_clean, assert_fails, has_xdp

SERVER = ("afxdp-pingpong", "server", "-i", "eth0")
both_engines = pytest.mark.parametrize("engine", ["xsk", "udp"])


@both_engines
def test_no_such_interface(lab, engine):
    command = ("afxdp-pingpong", "server", "--engine", engine, "-i", "eth9\x1b[2J")
    assert_fails(lab.a, command, "eth9\\x1b[2J: no such interface", "ip link")


@both_engines
def test_link_down(lab, engine):
    lab.b.run("ip", "link", "set", "eth0", "down")
    assert_fails(lab.b, (*SERVER, "--engine", engine), "link is down", "ip link set eth0 up")
    assert_fails(lab.a, ping_command(lab, "--engine", engine), "no carrier", "cable")


def test_no_privilege(lab, tmp_path):
    assert_fails(lab.b, (*UNPRIVILEGED, *SERVER), "no privilege", "as root", "--engine udp")
    record = ("latency-breakdown", "record", "-o", tmp_path / "a.db", "--netns", lab.a.netns)
    assert_fails(lab.a, (*UNPRIVILEGED, *record), "no privilege", "as root")
    assert not (tmp_path / "a.db").exists()


def test_the_documented_capabilities_are_enough(lab):
    only = "-all,+net_raw,+net_admin,+bpf,+perfmon,+ipc_lock"
    with stopping(start_server(lab)):
        lab.a.run("setpriv", "--bounding-set", only, *ping_command(lab, "-c", 10))
        lab.a.run(*UNPRIVILEGED, *ping_command(lab, "-c", 10, "--engine", "udp"))


def test_port_or_queue_taken(lab):
    with stopping(start_server(lab)):
        assert_fails(lab.b, SERVER, "port 11111 is in use", "another port")
        assert_fails(lab.b, (*SERVER, "--port", 2222), "queue 0 is held", "stop the program")
        assert_clean(ping(lab, "-c", 100), 100)
    assert not has_xdp(lab.b)


@both_engines
def test_size_over_the_mtu(lab, engine):
    assert_fails(lab.a, ping_command(lab, "--engine", engine, "-s", 1473), "MTU of 1500", "-s 1472")


def test_zero_copy_where_there_is_none(lab):
    assert_fails(lab.b, (*SERVER, "--mode", "zero-copy"), "no AF_XDP zero-copy")
    assert not has_xdp(lab.b)


@both_engines
def test_silent_peer(lab, engine):
    done = assert_fails(lab.a, ping_command(lab, "--engine", engine), "does not answer", "server")
    assert "0 received" in done.stdout


def test_a_peer_that_dies_leaves_the_results_so_far(lab):
    server = start_server(lab)
    client = lab.a.start(*ping_command(lab, "-w", 0, "-t", 60)).wait_for("pinging")
    time.sleep(0.2)
    server.stop(signal.SIGKILL)
    assert client.wait(8) == 1
    assert "stopped answering" in client.stderr
    assert "p99" in client.stdout


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("198.18.0.99", "does not answer ARP"),
        ("198.19.0.1", "no route"),
        ("2001:2:0:1::1", "no route"),
        ("198.18.0.255", "group of hosts"),
        ("198.18.0.1", "this host"),
    ],
)
def test_an_address_that_is_no_peer(lab, address, words):
    assert_fails(lab.a, ping_command(lab, address=address), words)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--delay", "50"), "50us or 50ms"),
        (("--port", "70000"), "1 to 65,535"),
        (("--engine", "dpdk"), "auto|xsk|udp"),
        (("-t", "soon"), "not a time"),
    ],
)
def test_bad_usage(lab, options, words):
    assert_fails(lab.b, (*SERVER, *options), words, status=2)


def test_no_such_cpu(lab):
    assert_fails(lab.b, (*SERVER, "--cpu", 1000), "CPU 1000", "lscpu")


def test_bad_filters_and_outputs(lab, tmp_path):
    file = tmp_path / "a.db"
    record = ("latency-breakdown", "record", "-t", 5, "-o", file)
    here = (*record, "--netns", lab.a.netns)
    assert_fails(lab.a, (*record, "--netns", "nonesuch"), "no such network namespace")
    assert_fails(lab.a, (*here, "-i", ""), "it is empty", status=2)
    assert_fails(lab.a, (*here, "-i", "eth9"), "no such interface")
    assert_fails(lab.a, (*here, "--pid", 2**31 - 1), "no process")
    assert_fails(lab.a, (*here, "--cgroup", tmp_path), "not a cgroup")
    assert not file.exists()

    file.write_text("precious")
    assert_fails(lab.a, here, "it exists", "--force")
    assert file.read_text() == "precious"


def test_files_that_give_no_report(lab, tmp_path):
    report = ("latency-breakdown", "report")
    (tmp_path / "text").write_text("hello\n")
    assert_fails(lab.a, (*report, tmp_path / "text"), "not a recording", "latency-breakdown record")
    assert_fails(lab.a, (*report, tmp_path / "missing"), "No such file")

    quiet = tmp_path / "quiet.db"
    lab.a.run("latency-breakdown", "record", "-t", "50ms", "-o", quiet, "--netns", lab.a.netns)
    assert_fails(lab.a, (*report, quiet), "holds no messages")
    assert_fails(lab.a, (*report, quiet, quiet), "the same recording")
