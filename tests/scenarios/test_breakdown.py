import csv
import io
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import jobs
from jobs import PORT, ping, recording, report, start_recorder, start_server, stopping
from testbed import BUILD, IN_VM, run, wait_until

from .checks import assert_clean, assert_fails, assert_ordinary_traffic, sockperf_message

SOCKET_SERVER = BUILD / "tests" / "socket-server"
COUNT = 2000 if IN_VM else 30_000
SEGMENTS = ("app", "kernel", "fabric")


def trace(lab, folder, *server_options, client_options=("-c", COUNT), record_options=()):
    with (
        recording(lab, folder, *record_options) as files,
        stopping(start_server(lab, *server_options)),
    ):
        pinged = ping(lab, "-w", 0, *client_options)
    return files, pinged


def trace_socket_server(lab, folder, *arguments, count=200):
    lab.a.run("ping", "-c1", lab.b.address)
    with recording(lab, folder) as files:
        server = lab.b.start(SOCKET_SERVER, *arguments).wait_for("listening")
        assert_clean(ping(lab, "-c", count, "-w", 0, "-s", "14-300"), count)
        server.stop(signal.SIGKILL)
    return report(*files)


def median(result, segment):
    return result["segments_ns"][segment]["p50"]


def query(file, sql):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.everywhere
@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_exchanges_match_add_up_and_agree_with_the_client(lab, tmp_path, engine):
    options = ("--engine", engine, "-s", "14-1472", "-c", COUNT)
    files, pinged = trace(lab, tmp_path, "--engine", engine, client_options=options)
    result = report(*files)
    assert result["schema"] == 1
    assert result["exchanges"] >= 0.999 * COUNT
    assert result["exchanges"] + result["unmatched"] <= COUNT
    assert result["flows"][0]["server"]["port"] == PORT
    assert result["flows"][0]["client"]["process"] == "afxdp-pingpong"
    assert 0.8 <= median(result, "total") / pinged["rtt_ns"]["p50"] <= 1.01
    assert report(*reversed(files))["segments_ns"] == result["segments_ns"]

    rows = list(
        csv.DictReader(io.StringIO(run("latency-breakdown", "report", "--csv", *files).stdout))
    )
    assert len(rows) == result["exchanges"]
    for row in rows:
        parts = [int(row[f"{segment}_ns"]) for segment in SEGMENTS]
        assert min(parts) >= 0
        assert sum(parts) == int(row["total_ns"])

    stamps, both_ways = result["stamps"], 2 * result["exchanges"]
    if IN_VM:
        assert stamps["doorbell"]["exact"] == both_ways
        assert stamps["interrupt"]["exact"] >= 0.9 * both_ways
        assert stamps["interrupt"]["bounded"] == 0
    else:
        assert stamps["doorbell"]["bounded"] == stamps["interrupt"]["absent"] == both_ways


@pytest.mark.everywhere
@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_a_server_delay_shows_in_app_alone(lab, tmp_path, engine):
    delay = 10_000_000 if IN_VM else 500_000

    def with_delay(nanoseconds):
        server = ("--engine", engine, "--delay", f"{nanoseconds}ns")
        return report(
            *trace(lab, tmp_path, *server, client_options=("--engine", engine, "-c", 150))[0]
        )

    before, after = with_delay(0), with_delay(delay)
    growth = {segment: median(after, segment) - median(before, segment) for segment in SEGMENTS}
    assert growth == pytest.approx({"app": delay, "kernel": 0, "fabric": 0}, abs=0.05 * delay)
    assert after["legs_ns"]["server_app"]["min"] >= delay


def test_unmodified_sockperf_that_was_running_before(lab, tmp_path):
    with stopping(jobs.start_sockperf_server(lab)):
        lab.a.run("ping", "-c1", lab.b.address)
        with recording(lab, tmp_path) as files:
            pinged = jobs.sockperf_ping(lab, "-t", 1, "--dontwarmup")
    result = report(*files)
    assert result["exchanges"] >= 0.999 * pinged["received"]
    assert median(result, "total") == pytest.approx(pinged["rtt_ns"]["p50"], rel=0.25)
    assert median(result, "kernel") > 5 * median(result, "app")


def test_recording_starts_and_ends_in_the_middle_of_traffic(lab, tmp_path):
    with stopping(start_server(lab, "--delay", "100us")):
        client = lab.a.start(*jobs.ping_command(lab, "-t", 60, address=lab.b.address6))
        client.wait_for("pinging")
        time.sleep(1)
        with recording(lab, tmp_path) as files:
            time.sleep(0.7)
        client.stop()
    result = report(*files)
    assert result["exchanges"] > 1000
    assert result["flows"][0]["server"]["address"] == lab.b.address6
    assert (
        result["unmatched"] - result["unmatched_by_reason"]["server_not_recording"]
        < 0.05 * result["exchanges"]
    )
    assert median(result, "app") == pytest.approx(100_000, rel=0.05)


def test_one_recording_of_both_ends(lab, tmp_path):
    # Over loopback, since the tracer is only ever scoped to a namespace of ours.
    file = tmp_path / "both.db"
    on_loopback = ("-i", "127.0.0.1", "-p", PORT)
    with (
        stopping(start_recorder(lab.b, file)),
        stopping(jobs.start_sockperf_server(lab, address="127.0.0.1")),
    ):
        lab.b.run("sockperf", "ping-pong", *on_loopback, "-t", 1, "--mps", 1000, "--dontwarmup")
    assert report(file)["exchanges"] >= 900


@pytest.mark.parametrize("calls", ["from", "msg", "mmsg", "rw", "rwv"])
def test_each_way_to_receive_and_send(lab, tmp_path, calls):
    result = trace_socket_server(lab, tmp_path, calls, "block", 0)
    assert (result["exchanges"], result["unmatched"]) == (200, 0)


@pytest.mark.parametrize("wait", ["block", "poll", "epoll"])
def test_waking_up_is_kernel_time_and_a_busy_reader_is_app_time(lab, tmp_path, wait):
    prompt = trace_socket_server(lab, tmp_path, "from", wait, 0)["legs_ns"]
    assert prompt["server_backlog"]["p50"] < prompt["server_receive"]["p50"]

    busy = trace_socket_server(lab, tmp_path, "from", wait, 5, count=60)
    assert busy["legs_ns"]["server_backlog"]["p50"] == pytest.approx(5e6, rel=0.1)
    assert median(busy, "kernel") < 0.5e6


@pytest.mark.vm
def test_a_slow_qdisc_is_kernel_time(lab, tmp_path):
    lab.a.run("tc", "qdisc", "add", "dev", "eth0", "root", "netem", "delay", "20ms")
    lab.a.cleanup.callback(lab.a.run, "tc", "qdisc", "del", "dev", "eth0", "root")
    files, _ = trace(lab, tmp_path, "--engine", "udp", client_options=("--engine", "udp", "-c", 40))
    result = report(*files)
    assert result["legs_ns"]["client_send"]["p50"] == pytest.approx(20e6, rel=0.1)
    assert median(result, "app") + median(result, "fabric") < 2e6


@pytest.mark.vm
def test_a_busy_polled_packet_has_no_interrupt(lab, tmp_path):
    for host in (lab.a, lab.b):
        for name, value in (("napi_defer_hard_irqs", 100), ("gro_flush_timeout", 10**8)):
            setting = f"echo $0 >/sys/class/net/eth0/{name}"
            in_its_sysfs = ("ip", "netns", "exec", host.netns, "sh", "-c", setting)
            host.cleanup.callback(run, *in_its_sysfs, 0)
            run(*in_its_sysfs, value)
    polling = ("--wait", "busy-poll")
    files, _ = trace(lab, tmp_path, *polling, client_options=(*polling, "-c", 500))
    result = report(*files)
    assert result["exchanges"] == 500
    assert result["stamps"]["interrupt"]["absent"] > 900


def test_identical_payloads_in_lockstep(lab, tmp_path):
    server, client = lab.b.open_socket(), lab.a.open_socket()
    server.bind((lab.b.address, PORT))
    lab.a.run("ping", "-c1", lab.b.address)
    with recording(lab, tmp_path) as files:
        for _ in range(100):
            client.sendto(b"a secret payload", (lab.b.address, PORT))
            server.sendto(*server.recvfrom(100))
            client.recv(100)
    assert report(*files)["exchanges"] == 100
    assert all(b"secret" not in file.read_bytes() for file in files)


def test_what_cannot_be_followed_is_counted(lab, tmp_path):
    client = lab.a.open_socket()
    with recording(lab, tmp_path) as files, stopping(start_server(lab, "--engine", "udp")):
        ping(lab, "-c", 10, "-w", 0)
        lab.a.run("ping", "-c1", lab.b.address)
        client.sendto(sockperf_message(flags=1), (lab.b.address, PORT))
        client.sendto(sockperf_message(flags=1, size=4000), (lab.b.address, PORT))
        client.sendto(b"nobody listens", (lab.b.address, PORT + 1))
        time.sleep(0.1)
    result = report(*files)
    assert result["unmatched_by_reason"]["no_reply"] == result["unmatched"] == 1
    assert result["one_sided_messages"] == 1
    client_side, server_side = (file["left_out"] for file in result["recordings"])
    assert client_side["fragmented"] == server_side["fragmented"] == server_side["never_read"] == 1
    assert "1  fragmented datagrams" in run("latency-breakdown", "report", *files).stdout


def test_a_recorder_that_falls_behind_counts_its_losses(lab, tmp_path):
    files = (tmp_path / "a.db", tmp_path / "b.db")
    with (
        stopping(start_recorder(lab.a, files[0])) as stalled,
        stopping(start_recorder(lab.b, files[1])),
        stopping(start_server(lab)),
    ):
        client = lab.a.start(*jobs.ping_command(lab, "-w", 0, "-c", 400_000)).wait_for("pinging")
        time.sleep(0.2)
        stalled.send(signal.SIGSTOP)
        time.sleep(1.2)
        stalled.send(signal.SIGCONT)
        assert client.wait() == 0
    result = report(*files)
    lost = result["recordings"][0]["left_out"]["lost_events"]
    assert 0 < 400_000 - result["exchanges"] <= lost
    assert result["segments_ns"]["total"]["max"] < 0.5e9


def test_sampling_keeps_the_same_exchanges_at_both_ends(lab, tmp_path):
    files, _ = trace(lab, tmp_path, record_options=("--sample", 10))
    result = report(*files)
    assert result["exchanges"] == pytest.approx(COUNT / 10, rel=0.15)
    assert (result["unmatched"], result["sample"]) == (0, 10)


def make_cgroup(cleanup, pid):
    mount = run("findmnt", "-fno", "TARGET", "-t", "cgroup2").stdout.strip()
    inner = Path(mount, f"wirelat-{os.getpid()}", "inner")
    inner.mkdir(parents=True)
    cleanup.callback(inner.parent.rmdir)
    cleanup.callback(inner.rmdir)
    cleanup.callback(Path(mount, "cgroup.procs").write_text, str(pid))
    (inner / "cgroup.procs").write_text(str(pid))
    return inner.parent


@pytest.mark.parametrize("engine", ["xsk", "udp"])
@pytest.mark.parametrize(
    "by", ["--port", "--pid", "-i", pytest.param("--cgroup", marks=pytest.mark.vm)]
)
def test_filters(lab, tmp_path, engine, by):
    wanted = start_server(lab, "--engine", engine)
    other = start_server(lab, "--engine", "udp", "--port", 2222)
    if by == "--cgroup":
        value, excluding = make_cgroup(lab.b.cleanup, wanted.pid), None
    else:
        value, excluding = {
            "--port": (PORT, 3333),
            "--pid": (wanted.pid, os.getpid()),
            "-i": ("eth0", "lo"),
        }[by]

    recorders = [start_recorder(lab.b, tmp_path / "in.db", by, value)]
    if excluding:
        recorders.append(start_recorder(lab.b, tmp_path / "out.db", by, excluding))
    for port in (PORT, 2222):
        ping(lab, "--engine", "udp", "--port", port, "-c", 20, "-w", 0)
    assert [recorder.stop() for recorder in recorders] == [0] * len(recorders)

    pids = {wanted.pid, other.pid} if by == "-i" else {wanted.pid}
    assert {pid for (pid,) in query(tmp_path / "in.db", "SELECT pid FROM flows")} == pids
    assert query(tmp_path / "in.db", "SELECT count(*) FROM messages") == [(40 * len(pids),)]
    assert not excluding or query(tmp_path / "out.db", "SELECT count(*) FROM messages") == [(0,)]


def test_two_recorders_share_a_port(lab, tmp_path):
    with stopping(start_recorder(lab.b, tmp_path / "second.db")):
        files, _ = trace(lab, tmp_path)
    assert report(*files)["exchanges"] >= 0.999 * COUNT
    assert report(files[0], tmp_path / "second.db")["exchanges"] >= 0.999 * COUNT


@pytest.mark.everywhere
def test_kill_9_of_the_recorder(lab, tmp_path):
    def probes():
        return run("bpftool", "prog", "show").stdout.count("name call_enter")

    attached_before = probes()
    files = (tmp_path / "a.db", tmp_path / "b.db")
    recorders = [
        start_recorder(host, file) for host, file in zip((lab.a, lab.b), files, strict=True)
    ]
    with stopping(start_server(lab)):
        ping(lab, "-c", 300, "-w", 0)
        time.sleep(3 if IN_VM else 1.2)
        for recorder in recorders:
            recorder.stop(signal.SIGKILL)
        assert_ordinary_traffic(lab)
        assert_clean(ping(lab, "-c", 300, "-w", 0), 300)
    wait_until(lambda: probes() == attached_before, "the probes to go", 10)

    assert report(*files)["exchanges"] == 300
    assert "ends early" in run("latency-breakdown", "report", *files).stdout
    assert_fails(lab.a, ("latency-breakdown", "report", files[0]), "both ends")
    assert report(*trace(lab, tmp_path, client_options=("-c", 300))[0])["exchanges"] == 300


def test_a_process_name_stays_text(lab, tmp_path):
    program = shutil.copy(SOCKET_SERVER, os.fsdecode(bytes(tmp_path) + b"/=\x1b[2J\"\xff\n'"))
    with recording(lab, tmp_path) as files:
        lab.b.start(program, "from", "block", 0).wait_for("listening")
        ping(lab, "-c", 10, "-w", 0)
    assert report(*files)["flows"][0]["server"]["process"] == "=\x1b[2J\"\ufffd\n'"
    text = run("latency-breakdown", "report", *files).stdout
    assert "\x1b" not in text
    assert "=\\x1b[2J" in text
