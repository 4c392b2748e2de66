"""ping at a rate, its sweeps, and what it writes."""

import csv
import itertools
import json
import signal
import statistics
import threading
import time

import pytest

from jobs import PORT, ping, ping_command, report, start_recorder, start_server, stopping

from .checks import assert_clean, assert_fails


def read_samples(path):
    with path.open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


@pytest.mark.timed
@pytest.mark.parametrize(("engine", "size"), [("xsk", 18), ("udp", 1400), ("tcp", 18)])
def test_a_frozen_server_shows_at_its_true_weight(lab, tmp_path, engine, size):
    """4,000 requests fall due in the stall, which is far more than any of its buffers holds."""
    options = (
        "--engine",
        engine,
        "-s",
        size,
        "--rate",
        "20k",
        "-t",
        1,
        "--csv",
        tmp_path / "s.csv",
    )
    with stopping(start_server(lab, "--engine", engine)) as server:
        client = lab.a.start(*ping_command(lab, "--json", "-w", 10, *options)).wait_for("pinging")
        time.sleep(0.3)
        began = time.monotonic()
        server.send(signal.SIGSTOP)
        time.sleep(0.2)
        server.send(signal.SIGCONT)
        stall = (time.monotonic() - began) * 1e9
        assert client.wait() == 0
    result = json.loads(client.stdout)
    assert_clean(result, 20_000)

    # A request waits for what is left of the stall when it falls due, and for those before it.
    rtt = result["rtt_ns"]
    delayed = sum(sample["rtt_ns"] > stall / 2 for sample in read_samples(tmp_path / "s.csv"))
    print(f"stall {stall:.0f} ns, {delayed} over half of it, {rtt}")
    assert rtt["p99"] == pytest.approx(stall - 10e6, rel=0.15)
    assert 0.9 <= rtt["p90"] / (stall - 100e6) <= 1.4
    assert 0.9 <= delayed / (stall / 2 * 20e-6) <= 1.4
    assert rtt["p50"] < stall / 10


@pytest.mark.timed
def test_a_blackout_is_not_mistaken_for_a_long_stall(lab):
    server = lab.b.open_socket()
    server.bind((lab.b.address, PORT))

    def serve():
        for sequence in range(1, 1001):
            request, peer = server.recvfrom(100)
            if not 200 < sequence <= 340:
                server.sendto(request[:9] + b"\x02" + request[10:], peer)

    threading.Thread(target=serve, daemon=True).start()
    result = ping(lab, "--rate", "5k", "-c", 1000, "-w", 0, "--timeout", "500ms")
    assert result["lost"] == 140
    assert result["rtt_ns"]["max"] < 400e6


@pytest.mark.timed
def test_a_rate_beyond_the_server_is_admitted(lab):
    with stopping(start_server(lab, "--delay", "1ms")):
        options = ("--rate", "100k", "-t", 0.1, "-w", 1, "--timeout", "200ms", "--in-flight", 20)
        result = ping(lab, *options)
    assert result["sent"] + result["unsent"] == pytest.approx(10_000, abs=1)
    assert result["unsent"] > 9000


def test_poisson_and_bursts(lab, tmp_path):
    def gaps(*shape):
        ping(lab, "--rate", "50k", "-c", 5000, "--csv", tmp_path / "s.csv", *shape)
        starts = [sample["start_ns"] for sample in read_samples(tmp_path / "s.csv")]
        return [later - earlier for earlier, later in itertools.pairwise(starts)]

    with stopping(start_server(lab)):
        assert set(gaps()) == {20_000}
        assert gaps("--burst", 4)[:8] == [0, 0, 0, 80_000] * 2
        random_gaps = gaps("--poisson")
    assert statistics.mean(random_gaps) == pytest.approx(20_000, rel=0.05)
    assert statistics.stdev(random_gaps) == pytest.approx(20_000, rel=0.1)


def test_samples_json_and_hdr_agree(lab, tmp_path):
    with stopping(start_server(lab)):
        result = ping(lab, "-c", 3000, "--csv", tmp_path / "s.csv", "--hdr", tmp_path / "s.hgrm")
    times = sorted(sample["rtt_ns"] for sample in read_samples(tmp_path / "s.csv"))
    assert len(times) == 3000
    assert times[1499] == pytest.approx(result["rtt_ns"]["p50"], rel=1e-3)

    lines = (tmp_path / "s.hgrm").read_text().splitlines()
    assert lines[0].split() == ["Value", "Percentile", "TotalCount", "1/(1-Percentile)"]
    rows = {float(line.split()[1]): float(line.split()[0]) for line in lines[2:-3]}
    assert rows[0.5] * 1000 == pytest.approx(result["rtt_ns"]["p50"])
    assert rows[1] * 1000 == pytest.approx(times[-1])
    deviation = float(lines[-3].split("=")[2].strip(" ]"))
    assert deviation * 1000 == pytest.approx(statistics.pstdev(times), rel=0.01)
    assert result["host"]["driver"] == "veth"


@pytest.mark.timed
def test_more_samples_than_the_log_holds(lab, tmp_path):
    with stopping(start_server(lab, "--engine", "tcp")):
        options = ("--engine", "tcp", "--rate", "20M", "--in-flight", "10k")
        result = ping(lab, *options, "-c", "1.2M", "--csv", tmp_path / "s.csv")
    assert_clean(result, 1_200_000)
    assert (tmp_path / "s.csv").read_text().count("\n") == 1_200_001


def test_sizes_by_rates(lab, tmp_path):
    options = ("--sizes", "64,1400", "--rates", "100Mbit..200Mbit", "-c", 300, "-w", 10)
    with stopping(start_server(lab)):
        result = ping(lab, *options, "--html", tmp_path / "page.html")
        text = lab.a.run(*ping_command(lab, *options)).stdout
    points = result["points"]
    assert [(p["size"]["max"], round(p["rate"] * 8 * (p["size"]["max"] + 66))) for p in points] == [
        (size, bits) for size in (64, 1400) for bits in (10**8, 2 * 10**8)
    ]
    for point in points:
        assert_clean(point, 300)
    assert "Full round trips" in text
    assert "By rate, at 1400 bytes" in (tmp_path / "page.html").read_text()


@pytest.mark.timed
def test_a_long_run_shows_progress_and_its_breakdown(lab, tmp_path):
    with stopping(start_server(lab, "--delay", "1ms")):
        command = ping_command(lab, "--breakdown", "--json", "-t", 2.1, "-w", 0)
        done = lab.a.run("env", f"TMPDIR={tmp_path}", *command)
    assert "2 s: " in done.stderr
    result = json.loads(done.stdout)
    assert result["breakdown"]["exchanges"] >= 0.9 * result["received"]
    total = result["breakdown"]["segments_ns"]["total"]
    assert total["p50"] == pytest.approx(result["rtt_ns"]["p50"], rel=0.05)
    assert not list(tmp_path.iterdir())


def test_a_kept_recording_joins_the_servers_and_is_not_overwritten(lab, tmp_path):
    client, server = tmp_path / "client.db", tmp_path / "server.db"
    options = ("--breakdown", "--recording", client, "-c", 100, "-w", 0)
    with stopping(start_recorder(lab.b, server)), stopping(start_server(lab)):
        ping(lab, *options)
        refused = assert_fails(lab.a, ping_command(lab, *options), "client.db: it exists")
    assert "--force" not in refused.stderr, "ping has no such option"
    result = report(client, server)
    assert (result["view"], result["exchanges"]) == ("both", 100)


def test_a_bad_path_fails_before_the_run(lab, tmp_path):
    for option in ("--csv", "--hdr", "--html"):
        done = assert_fails(
            lab.a, ping_command(lab, option, tmp_path / "no" / "file"), "cannot write"
        )
        assert "pinging" not in done.stderr
