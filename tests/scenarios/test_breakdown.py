import csv
import io
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

import jobs
from jobs import (
    EVERY_MESSAGE,
    PORT,
    ping,
    recording,
    report,
    start_recorder,
    start_server,
    stopping,
)
from testbed import IN_VM, open_testbed, run, wait_until

from .checks import assert_clean, assert_fails, assert_ordinary_traffic
from .tracing import SOCKET_ECHO, connect, exchange, median, query, start_echo, steady_tcp

COUNT = 2000 if IN_VM else 30_000
SEGMENTS = ("app", "kernel", "fabric")


def trace(lab, folder, *server_options, client_options=("-c", COUNT), record_options=EVERY_MESSAGE):
    with (
        recording(lab, folder, *record_options) as files,
        stopping(start_server(lab, *server_options)),
    ):
        pinged = ping(lab, "-w", 0, *client_options)
    return files, pinged


@pytest.mark.timed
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


@pytest.mark.one_kernel
@pytest.mark.timed
@pytest.mark.everywhere
@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_a_server_delay_shows_in_app_alone(lab, tmp_path, engine):
    delay = 100_000_000 if IN_VM else 500_000

    def with_delay(nanoseconds):
        server = ("--engine", engine, "--delay", f"{nanoseconds}ns")
        return report(
            *trace(lab, tmp_path, *server, client_options=("--engine", engine, "-c", 31))[0]
        )

    before, after = with_delay(0), with_delay(delay)
    growth = {segment: median(after, segment) - median(before, segment) for segment in SEGMENTS}
    assert growth == pytest.approx({"app": delay, "kernel": 0, "fabric": 0}, abs=0.05 * delay)
    assert after["legs_ns"]["server_app"]["min"] >= delay


@pytest.mark.timed
def test_recording_starts_and_ends_in_the_middle_of_traffic(lab, tmp_path):
    with stopping(start_server(lab, "--delay", "100us")):
        client = lab.a.start(*jobs.ping_command(lab, "-t", 60, address=lab.b.address6))
        client.wait_for("pinging")
        time.sleep(0.2)
        with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
            time.sleep(0.7)
        client.stop()
    result = report(*files)
    assert result["exchanges"] > 1000
    assert result["flows"][0]["server"]["address"] == lab.b.address6
    assert (
        result["unmatched"] - result["unmatched_by_reason"]["peer_not_recording"]
        < 0.05 * result["exchanges"]
    )
    assert median(result, "app") == pytest.approx(100_000, rel=0.05)


def test_one_recording_of_both_ends(lab, tmp_path):
    # Over loopback, since the tracer is only ever scoped to a namespace of ours.
    file = tmp_path / "both.db"
    start_echo(lab, "udp")
    client = connect(lab.b, "udp", "127.0.0.1")
    with stopping(start_recorder(lab.b, file)):
        exchange(client, 100)
    assert report(file)["exchanges"] == 100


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


@pytest.mark.timed
def test_a_recorder_that_falls_behind_counts_its_losses(lab, tmp_path):
    files = (tmp_path / "a.db", tmp_path / "b.db")
    with (
        stopping(start_recorder(lab.a, files[0], *EVERY_MESSAGE)) as stalled,
        stopping(start_recorder(lab.b, files[1], *EVERY_MESSAGE)),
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


@pytest.mark.timed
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


@pytest.mark.timed
def test_two_recorders_share_a_port(lab, tmp_path):
    with stopping(start_recorder(lab.b, tmp_path / "second.db", *EVERY_MESSAGE)):
        files, _ = trace(lab, tmp_path)
    assert report(*files)["exchanges"] >= 0.999 * COUNT
    assert report(files[0], tmp_path / "second.db")["exchanges"] >= 0.999 * COUNT


@pytest.mark.one_kernel
@pytest.mark.everywhere
def test_kill_9_of_the_recorder(lab, tmp_path):
    def probes():
        return {each["id"] for each in json.loads(run("bpftool", "-j", "prog", "show").stdout)}

    files = (tmp_path / "a.db", tmp_path / "b.db")
    recorders = [
        start_recorder(host, file) for host, file in zip((lab.a, lab.b), files, strict=True)
    ]
    held = run("sh", "-c", f"cat /proc/{recorders[0].pid}/fdinfo/*", check=False).stdout
    ours = set(map(int, re.findall(r"prog_id:\s+(\d+)", held)))
    assert ours and ours <= probes()
    with stopping(start_server(lab)):
        ping(lab, "-c", 300, "-w", 0)
        time.sleep(3 if IN_VM else 1.2)
        for recorder in recorders:
            recorder.stop(signal.SIGKILL)
        assert_ordinary_traffic(lab)
        assert_clean(ping(lab, "-c", 300, "-w", 0), 300)
    wait_until(lambda: not ours & probes(), "the probes to go", 10)

    assert report(*files)["exchanges"] == 300
    assert "ends early" in run("latency-breakdown", "report", *files).stdout
    assert report(*trace(lab, tmp_path, client_options=("-c", 300))[0])["exchanges"] == 300


def test_a_process_name_stays_text(lab, tmp_path):
    program = shutil.copy(SOCKET_ECHO, os.fsdecode(bytes(tmp_path) + b"/=\x1b[2J\"\xff\n'"))
    with recording(lab, tmp_path) as files:
        lab.b.start(program, "udp", "from", "block", 0, 0).wait_for("listening")
        exchange(connect(lab.a, "udp", lab.b.address), 10)
    assert report(*files)["flows"][0]["server"]["process"] == "=\x1b[2J\"\ufffd\n'"
    text = run("latency-breakdown", "report", *files).stdout
    assert "\x1b" not in text
    assert "=\\x1b[2J" in text


@pytest.mark.timed
def test_the_default_sample_thins_out_under_load_and_still_matches(lab, tmp_path):
    options = ("--engine", "udp", "-t", 2)
    files, pinged = trace(
        lab, tmp_path, "--engine", "udp", client_options=options, record_options=()
    )
    result = report(*files)
    assert result["sample"] > 1
    assert 1000 < result["exchanges"] < pinged["received"] / 5
    assert result["unmatched"] <= 0.01 * result["exchanges"]


def test_capabilities_are_enough(lab, tmp_path):
    files = (tmp_path / "client.db", tmp_path / "server.db")
    steady_tcp(lab)
    start_echo(lab, "tcp")
    limited = ("setpriv", "--bounding-set", "-all,+bpf,+perfmon", "latency-breakdown", "record")
    with (
        stopping(lab.a.start(*limited, "-o", files[0]).wait_for("recording to")),
        stopping(lab.b.start(*limited, "-o", files[1]).wait_for("recording to")),
    ):
        exchange(connect(lab.a, "tcp", lab.b.address), 50)
    assert report(*files)["exchanges"] == 50


@pytest.mark.timed
def test_a_recording_rotates_under_its_size(lab, tmp_path):
    options = (*EVERY_MESSAGE, "--max-size", "8 MB")
    files, _ = trace(lab, tmp_path, client_options=("-c", 120_000), record_options=options)
    for file in files:
        assert file.stat().st_size + Path(f"{file}.1").stat().st_size <= 8e6
    newer = query(files[0], "SELECT count(*) / 2 FROM messages")[0][0]
    result = report(*files)
    assert newer < result["exchanges"] < 120_000
    assert result["unmatched"] - result["unmatched_by_reason"]["peer_not_recording"] <= 10

    files[0].unlink()
    record = ("latency-breakdown", "record", "-t", 1, "-o", files[0], "--netns", lab.a.netns)
    assert_fails(lab.a, record, "client.db.1: it exists")


def test_each_file_of_a_rotation_has_room_for_its_own_drops(lab, tmp_path):
    file, stray = tmp_path / "server.db", lab.a.open_socket()
    start_echo(lab, "udp")
    client = connect(lab.a, "udp", lab.b.address)
    with stopping(start_recorder(lab.b, file, *EVERY_MESSAGE, "--max-size", "4MB")) as recorder:
        for port in range(20_000, 21_100):
            stray.sendto(b"early", (lab.b.address, port))
        wait_until(lambda: exchange(client, 1000) or Path(f"{file}.1").exists(), "a rotation")
        stray.sendto(b"late", (lab.b.address, 9))
        exchange(client, 1)
    late = [
        query(half, "SELECT port, packets FROM drops WHERE port = 9")
        for half in (file, f"{file}.1")
    ]
    assert [(9, 1)] in late
    # The summary is full of earlier files' kinds, so it cannot list the late one from such a file.
    unlisted = 1100 - 1024 + len(late[1])
    assert f"{unlisted}  dropped by the kernel, past the kinds" in recorder.stderr


@pytest.mark.timed
def test_a_cut_file_keeps_what_came_before_the_cut(lab, tmp_path):
    files, _ = trace(lab, tmp_path)
    os.truncate(files[0], files[0].stat().st_size * 3 // 4)
    assert COUNT / 4 < report(*files)["exchanges"] < COUNT
    assert "client.db is damaged or cut short" in run("latency-breakdown", "report", *files).stdout


@pytest.mark.timed
def test_a_full_disk_keeps_what_was_written(lab, tmp_path):
    script = """mount -t tmpfs -o size=1m none "$0/small"
        latency-breakdown record -o "$0/small/a.db" -t 60 --sample 1 --netns "$1"
        echo "status $?"; cp "$0"/small/a.db* "$0"
    """
    (tmp_path / "small").mkdir()
    recorder = lab.a.start("unshare", "--mount", "sh", "-c", script, tmp_path, lab.a.netns)
    recorder.wait_for("recording to")
    with stopping(start_server(lab)):
        ping(lab, "-c", 1000, "-w", 0)
        time.sleep(1.2)
        ping(lab, "-c", 50_000)
    recorder.wait(20)
    assert "status 1" in recorder.stdout
    assert "the disk is full" in recorder.stderr
    assert report(tmp_path / "a.db")["exchanges"] >= 1000


@pytest.mark.parametrize("engine", ["xsk", "udp"])
def test_a_recording_says_where_each_message_came_in(tmp_path, engine):
    with (
        open_testbed(queues=2) as lab,
        recording(lab, tmp_path, *EVERY_MESSAGE) as files,
        stopping(start_server(lab, "--engine", engine)),
    ):
        lab.a.run(
            "afxdp-pingpong",
            "send",
            "-i",
            "eth0",
            lab.b.address,
            "--engine",
            "xsk",
            "--cpu",
            "1,0",
            "-c",
            100,
            "--rate",
            "1k",
        )

    # A veth receives on the queue and the CPU that sent, and names the queue only with XDP.
    places = set(query(files[1], "SELECT nic_queue, nic_cpu, reader_cpu FROM receives"))
    if engine == "xsk":
        assert places == {(0, 1, -1), (1, 0, -1)}
    else:
        assert places == {(-1, cpu, jobs.SERVER_CPU) for cpu in (0, 1)}
