"""Every command and library call, with its start and its end: small, usual and ten times that."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import jobs
from benchmarks import inputs
from benchmarks.stopwatch import Stopwatch
from testbed import BUILD, Testbed, Word, add_veth, open_testbed

BENCHMARK = "afxdp-pingpong"
TRACER = "latency-breakdown"
ONE_PING = ("-c", 1, "-w", 0)


def time_host_commands(watch: Stopwatch, lab: Testbed, _folder: Path) -> None:
    for program in (BENCHMARK, TRACER, "latency-drill", "wirelat"):
        watch.run(f"{program} --help", lab.a, program, "--help")
    for command in ("doctor", "tune"):
        watch.run(f"wirelat {command}", lab.a, "wirelat", command, "-i", "eth0")
    watch.run("wirelat run -- true", lab.a, *jobs.accelerated(lab.a), "true")
    with open_testbed() as crowd:
        made = 0
        for pairs in (0, 10, 100):
            for number in range(made, pairs):
                crowd.a.run("ip", "link", "add", f"v{number}", "type", "veth", "peer", f"w{number}")
            made = pairs
            label = f"wirelat port show, {2 * pairs + 1} interfaces"
            watch.run(label, crowd.a, "wirelat", "port", "show")


def time_listeners(watch: Stopwatch, lab: Testbed, folder: Path) -> None:
    for name, engines in (("server", ("xsk", "xdp", "udp", "tcp")), ("sink", ("xsk", "udp"))):
        for engine in engines:
            command = (BENCHMARK, name, "-i", "eth0", "--engine", engine)
            watch.start_and_stop(f"{name} --engine {engine}", lab.b, "listening", *command)
    for queues in (6, 60):
        with open_testbed(queues=queues) as wide:
            command = (BENCHMARK, "server", "-i", "eth0", "--engine", "xsk")
            watch.start_and_stop(f"server, {queues} queues", wide.b, "listening", *command)

    for label, ready, words in (
        ("record", "recording to", ("record", "--force", "-o", str(folder / "idle.db"))),
        ("serve", "serving", ("serve",)),
        ("the live view", "STAGES", ()),
        ("--slower-than", "watching", ("--slower-than", "1ms")),
    ):
        watch.start_and_stop(label, lab.b, ready, TRACER, *words, "--netns", lab.b.netns)


def time_one_host(watch: Stopwatch, _lab: Testbed, _folder: Path) -> None:
    with open_testbed() as alone:
        add_veth((alone.a, "left"), (alone.a, "right"))
        ports = ("-i", "left", "--to", "right")
        watch.run("loopback, 1 message", alone.a, BENCHMARK, "loopback", *ports, *ONE_PING)
        watch.start_and_stop("forward", alone.a, "forwarding", BENCHMARK, "forward", *ports)


def time_pings(watch: Stopwatch, lab: Testbed, folder: Path) -> None:
    for engine in ("xsk", "udp", "tcp"):
        with jobs.stopping(jobs.start_server(lab, "--engine", engine)):
            command = jobs.ping_command(lab, "--engine", engine, *ONE_PING)
            watch.run(f"ping --engine {engine}, 1 exchange", lab.a, *command)

    with jobs.stopping(jobs.start_server(lab)):
        command = jobs.ping_command(lab, "--breakdown", "-c", 100, "-w", 0)
        watch.run("ping --breakdown, 100 exchanges", lab.a, *command)
        outputs = ("--csv", folder / "csv", "--hdr", folder / "hdr", "--html", folder / "html")
        for count in (30_000, 300_000):
            command = jobs.ping_command(lab, "-c", count, *outputs)
            watch.run(f"ping to every file, {count:,} exchanges", lab.a, *command, items=count)

        for points in (20, 200):
            sizes = ("--sizes", f"20..{19 + points}:1", "-c", 50, "-w", 0, "--json")
            command = jobs.ping_command(lab, *sizes, "--html", folder / "html")
            watch.run(f"ping --sizes, {points} sizes of 50 exchanges", lab.a, *command)
            (saved := folder / "saved.json").write_text(lab.a.run(*command).stdout)
            sides: list[Word] = [*[saved] * 5, "--to", *[saved] * 5]
            label = f"compare, 5 runs a side of {points} sizes"
            watch.run(label, lab.a, BENCHMARK, "compare", *sides)

        command = jobs.client_command("sweep", lab, "-t", "5ms", "--rounds", 2)
        watch.run("sweep, with trials of 5 ms", lab.a, *command)


def time_streams(watch: Stopwatch, lab: Testbed, folder: Path) -> None:
    with jobs.stopping(jobs.start_sink(lab)):
        watch.run("send, 1 message", lab.a, *jobs.send_command(lab, "-c", 1))
        for flows in (400, 4000):
            command = jobs.send_command(lab, "--flows", flows, "-c", flows)
            watch.run(f"send, 1 message in each of {flows:,} flows", lab.a, *command)
        for size in ("50MB", "500MB"):
            command = jobs.send_command(lab, "--region", size, "--frames", "random", "-c", 1)
            watch.run(f"send --region {size}, 1 message", lab.a, *command)
        for count in (50_000, 500_000):
            inputs.write_capture(capture := folder / "capture", count)
            command = jobs.send_command(lab, "--pcap", capture, "-c", 1)
            watch.run(f"send --pcap, the first of {count:,}", lab.a, *command, items=count)


def time_reports(watch: Stopwatch, lab: Testbed, folder: Path) -> None:
    pictures = ("--html", f"{folder}/html", "--perfetto", f"{folder}/timeline")
    for noun, traffic, counts in (
        ("exchanges", inputs.ping_pong, (100, 70_000, 700_000)),
        ("messages in flows of 100", inputs.stream_in_many_flows, (40_000, 400_000)),
        ("connections", inputs.short_connections, (4_000, 40_000)),
    ):
        for count in counts:
            files = inputs.record(lab, folder, traffic, count)
            for form in ((), ("--json",), ("--csv",), ("--csv-messages",), pictures):
                label = " ".join(["report", *form[:1]]) + f", {count:,} {noun}"
                watch.run(label, lab.a, TRACER, "report", *files, *form, items=count)


def time_library(lab: Testbed) -> None:
    echo = ("taskset", "-c", jobs.SERVER_CPU, BUILD / "examples/wirelat-echo", "eth0")
    calls = ("taskset", "-c", jobs.CLIENT_CPU, BUILD / "benchmarks/library-calls", "eth0")
    with closing(lab.b.start(*echo).wait_for("mode")):
        for line in lab.a.run(*calls, lab.b.address).stdout.splitlines():
            nanoseconds, name = line.split(maxsplit=1)
            print(f"  {name:<58}{int(nanoseconds):>12,} ns")


def run(lab: Testbed, rounds: int) -> None:
    print("Whole commands: the median time of up to 3 runs, and the peak memory")
    with TemporaryDirectory() as folder:
        for part in (
            time_host_commands,
            time_listeners,
            time_one_host,
            time_pings,
            time_streams,
            time_reports,
        ):
            part(Stopwatch(rounds), lab, Path(folder))
    print("Library calls: the median")
    time_library(lab)
