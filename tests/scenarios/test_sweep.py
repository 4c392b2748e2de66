"""sweep, compare, and the settings that a run changes."""

import json
import os
import re
import signal
import socket
import struct
from pathlib import Path

import pytest

from jobs import PORT, ping, ping_command, start_server, start_sink, stopping
from testbed import BUILD, open_testbed, run, wait_until

from .checks import assert_clean, assert_fails

DEFERRING = ("--defer-irqs", "200us", "--engine", "udp")


def deferral(host):
    """`ip netns exec` mounts the namespace's own sysfs."""
    files = [
        f"/sys/class/net/eth0/{name}" for name in ("gro_flush_timeout", "napi_defer_hard_irqs")
    ]
    return run("ip", "netns", "exec", host.netns, "cat", *files).stdout.split()


def guardian_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def sweep_command(lab, *options):
    return ("afxdp-pingpong", "sweep", "-i", "eth0", lab.b.address, "--json", *options)


@pytest.mark.timed
def test_the_winning_command_runs_and_nothing_stays_changed(lab, tmp_path):
    with stopping(start_server(lab)):
        options = ("-t", "5ms", "--rounds", 2, "--cpu", 0, "--html", tmp_path / "page.html")
        result = json.loads(lab.a.run(*sweep_command(lab, *options)).stdout)
        assert_clean(
            json.loads(lab.a.run("sh", "-c", f"{result['winner']} -c 100 --json").stdout), 100
        )

    tried = " ".join(entry["flags"] for entry in result["ranking"] + result["left_out"])
    for flag in (
        "--mode zero-copy",
        "--engine udp",
        "--wait busy-poll",
        "--wait sleep",
        "--defer-irqs",
    ):
        assert flag in tried
    finalists = [entry["value"] for entry in result["ranking"] if entry["finalist"]]
    assert finalists == sorted(finalists)
    assert all(entry["low"] <= entry["value"] <= entry["high"] for entry in result["ranking"])
    assert result["winner"].endswith(result["ranking"][0]["flags"])
    assert deferral(lab.a) == ["0", "0"]
    assert "95% interval" in (tmp_path / "page.html").read_text()


@pytest.mark.timed
def test_a_sweep_for_throughput_counts_at_the_sink(lab):
    given = ("--cpu", 0, "--engine", "udp", "--wait", "spin", "--defer-irqs", 0)
    with stopping(start_sink(lab)):
        done = lab.a.run(*sweep_command(lab, "--by", "pps", "-t", "10ms", "--rounds", 2, *given))
    result = json.loads(done.stdout)
    assert result["winner"].startswith("afxdp-pingpong send")
    assert len(result["ranking"]) == 4


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_settings_come_back_however_a_run_ends(lab, how):
    server = start_server(lab, *DEFERRING)
    assert deferral(lab.b) == ["200000", "2"]
    assert deferral(lab.a) == ["0", "0"]
    server.stop(how)
    wait_until(lambda: deferral(lab.b) == ["0", "0"], "the old settings", 5)


def test_the_next_run_restores_when_the_guardian_died_too(lab):
    server = start_server(lab, *DEFERRING)
    command = ("afxdp-pingpong", "server", "-i", "eth0", "-p", 1, "-t", 0.01, "--engine", "udp")
    assert_fails(lab.b, (*command, "--defer-irqs", "1ms"), "another run")

    os.kill(guardian_of(server), signal.SIGKILL)
    server.stop(signal.SIGKILL)
    assert deferral(lab.b) == ["200000", "2"]
    assert "restoring" in lab.b.run(*command).stderr
    assert deferral(lab.b) == ["0", "0"]


@pytest.mark.vm
def test_coalescing_and_the_reflector_on_our_driver(lab):
    before = lab.b.run("ethtool", "-c", "eth0").stdout
    server = start_server(lab, "--engine", "xdp", "--rx-usecs", 64, "--wait", "sleep")
    assert "native XDP" in server.stderr
    assert re.search(r"rx-usecs:\s+64\n", lab.b.run("ethtool", "-c", "eth0").stdout)
    options = ("-c", 200, "-w", 0, "-s", "14-1472", "--need-wakeup", "off", "--wait", "sleep")
    assert_clean(ping(lab, *options), 200)
    server.stop(signal.SIGKILL)
    wait_until(lambda: lab.b.run("ethtool", "-c", "eth0").stdout == before, "the old settings", 10)


def test_a_setting_that_the_nic_lacks(lab):
    assert_fails(lab.a, ping_command(lab, "--rx-usecs", 0), "no setting")


@pytest.mark.parametrize(("table", "words"), [(8, "by rules"), (0, "by a hash")])
def test_steering_is_set_and_undone_on_a_mock_nic(tmp_path, table, words):
    rule_size, udp_v4, addresses_only, with_ports = 168, 2, 0x30, 0xF0
    theirs = struct.pack("I", udp_v4).ljust(rule_size, b"\0")
    before = (
        struct.pack("4I", table, addresses_only, addresses_only, 0) + bytes(7 * rule_size) + theirs
    )
    nic = tmp_path / "nic"
    nic.write_bytes(before)

    mock = ("env", f"LD_PRELOAD={BUILD}/tests/libmock-steering.so", f"MOCK_NIC={nic}")
    with open_testbed(queues=2) as lab:
        sink = lab.b.start(*mock, "afxdp-pingpong", "sink", "-i", "eth0", "--threads", 2)
        assert words in sink.wait_for("listening").stderr
        state = nic.read_bytes()
        sink.stop(signal.SIGKILL)
        wait_until(lambda: nic.read_bytes() == before, "the old rules", 5)

    if table == 0:
        assert struct.unpack_from("2I", state, 4) == (with_ports, with_ports)
        return
    for location, bits in ((6, 0), (5, 1)):
        rule = state[16 + location * rule_size :]
        assert struct.unpack_from("HH", rule, 12) == (socket.htons(bits), socket.htons(PORT))
        assert struct.unpack_from("Q", rule, 152) == (bits,)
    assert state.endswith(theirs)


def compare(*files):
    return run("afxdp-pingpong", "compare", *files, check=False)


@pytest.mark.timed
def test_compare_finds_a_slower_server(lab, tmp_path):
    for name, delay in (("before", "100us"), ("after", "1ms")):
        with stopping(start_server(lab, "--delay", delay)):
            (tmp_path / name).write_text(json.dumps(ping(lab, "-c", 200, "-w", 5)))
    before, after = tmp_path / "before", tmp_path / "after"
    worse = compare(before, after)
    assert worse.returncode == 3
    assert "The later result is worse" in worse.stdout
    assert json.loads(compare("--json", after, before).stdout)["figures"][0]["verdict"] == "better"
    assert compare(before, before, "--to", before, before).returncode == 0


def test_compare_reads_results_however_they_were_saved(tmp_path):
    """This has only the fields that every ping has written."""
    result = {
        "schema": 1,
        "mode": "copy",
        "received": 1000,
        "lost": 0,
        "rtt_ns": {"p50": 3000, "p99": 4000},
    }
    text = json.dumps(result, indent=2).replace("\n", "\r\n")
    for encoding in ("utf-8", "utf-8-sig"):
        (tmp_path / encoding).write_bytes(text.encode(encoding))
        assert "No difference" in compare(tmp_path / "utf-8", tmp_path / encoding).stdout

    for content, words in (
        ("pinging\n" + text, "2>&1"),
        (text[:40], "no whole result"),
        ('{"schema": 2}', "upgrade"),
        ('{"schema": 1, "command": "send", "pps": 5}', "one command"),
        ("[" * 100_000, "no whole result"),
    ):
        (tmp_path / "bad").write_text(content)
        done = compare(tmp_path / "utf-8", tmp_path / "bad")
        assert (done.returncode, words in done.stderr) == (1, True), done.stderr
