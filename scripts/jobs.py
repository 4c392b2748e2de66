"""The product's commands as a user runs them on a testbed: server on b, client on a."""

from __future__ import annotations

import http.client
import json
import os
import re
import select
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from testbed import Host, Process, Testbed, Word, run, wait_until

PORT = 11111
METRICS_PORT = 9747
EVERY_MESSAGE = ("--sample", 1)
CLIENT_CPU = min(os.sched_getaffinity(0))
SERVER_CPU = max(os.sched_getaffinity(0))
# By default a thread that shares its CPU sleeps, and then the kernel carries its datagrams.
ALWAYS_SPIN = ("--spin", "200ms")
SOCKPERF_SPIN = ("--nonblocked", "--timeout", 0)
# For scripts/sanitize: other programs may well leak, and its runtime must precede our library.
NO_LEAK_CHECK = "LSAN_OPTIONS=detect_leaks=0"
RUNTIME = os.environ.get("WIRELAT_SANITIZER_RUNTIME")
SANITIZER_FIRST = ("env", f"LD_PRELOAD={RUNTIME}", NO_LEAK_CHECK) if RUNTIME else ()


@contextmanager
def stopping(process: Process) -> Iterator[Process]:
    """End a server with Ctrl-C afterwards, and insist that it ends well."""
    yield process
    # A slow message is reported when its reader turns to something else, and we may be that reader.
    select.select([], [], [], 0)
    if (status := process.stop()) != 0:
        raise RuntimeError(f"exit status {status}:\n{process.stdout}{process.stderr}")


def start_listener(lab: Testbed, name: str, *options: Word) -> Process:
    command = ("afxdp-pingpong", name, "-i", lab.b.interface, "--cpu", SERVER_CPU)
    return lab.b.start(*command, *options).wait_for("listening")


def client_command(name: str, lab: Testbed, *options: Word, address: str = "") -> list[Word]:
    target = ["-i", lab.a.interface, address or lab.b.address]
    return ["afxdp-pingpong", name, *target, "--cpu", CLIENT_CPU, *options]


def run_client(
    name: str, lab: Testbed, *options: Word, address: str = "", timeout: float = 120
) -> Any:
    command = client_command(name, lab, "--json", *options, address=address)
    return json.loads(lab.a.run(*command, timeout=timeout).stdout)


def start_server(lab: Testbed, *options: Word) -> Process:
    return start_listener(lab, "server", *options)


def start_sink(lab: Testbed, *options: Word) -> Process:
    return start_listener(lab, "sink", "--json", *options)


ping_command = partial(client_command, "ping")
send_command = partial(client_command, "send")
ping = partial(run_client, "ping")
send = partial(run_client, "send")


def result_of(process: Process) -> Any:
    """End a command with Ctrl-C, and return its JSON."""
    with stopping(process):
        pass
    return json.loads(process.stdout)


def accelerated(
    host: Host, counts: Path | None = None, *options: Word, launcher: Word = "wirelat"
) -> list[Word]:
    """The words that put the command after them on the fast path."""
    counting: list[Word] = ["--json", counts] if counts else []
    return [*SANITIZER_FIRST, launcher, "run", "-i", host.interface, *counting, *options, "--"]


def counts_of(file: Path) -> Any:
    """What `wirelat run --json` wrote, which after a signal or a daemon comes a moment late."""
    wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"), str(file), 10)
    return json.loads(file.read_text())


def fast_share(counts: Any, direction: str) -> float:
    """Of the datagrams "sent" or "received", by a run or by one of its sockets."""
    fast, kernel = (int(counts[path][direction]) for path in ("fast", "kernel"))
    return fast / max(1, fast + kernel)


def sockperf_target(lab: Testbed, address: str, options: Sequence[Word]) -> list[Word]:
    """A feed file names its own addresses."""
    return [] if "-f" in options else ["-i", address or lab.b.address]


def start_sockperf_server(
    lab: Testbed, *options: Word, address: str = "", launcher: Sequence[Word] = ()
) -> Process:
    command = (*launcher, "taskset", "-c", SERVER_CPU, "stdbuf", "-oL", "sockperf", "server")
    target = sockperf_target(lab, address, options)
    return lab.b.start(*command, *target, *options).wait_for("to block on")


def sockperf_ping(
    lab: Testbed, *options: Word, address: str = "", launcher: Sequence[Word] = ()
) -> Any:
    """Run sockperf's client, and return its figures in the shape of ping's."""
    command = (*launcher, "taskset", "-c", CLIENT_CPU, "sockperf", "ping-pong", "--full-rtt")
    output = lab.a.run(*command, *sockperf_target(lab, address, options), *options).stdout

    def figure(pattern: str) -> float:
        if not (found := re.search(pattern, output)):
            raise RuntimeError(f"sockperf printed no {pattern!r}:\n{output}")
        return float(found[1])

    return {
        "received": int(figure(r"Total Run.*ReceivedMessages=(\d+)")),
        "lost": int(figure(r"dropped messages = (\d+)")),
        "rtt_ns": {f"p{p}": 1000 * figure(rf"percentile {p}\.000 = +([\d.]+)") for p in (50, 99)},
    }


def launch_recorder(host: Host, file: Path, *options: Word) -> Process:
    command = ("latency-breakdown", "record", "-o", file, "--force", "--netns", host.netns)
    return host.start(*command, *options)


def start_recorder(host: Host, file: Path, *options: Word) -> Process:
    return launch_recorder(host, file, *options).wait_for("recording to")


@contextmanager
def recording(lab: Testbed, folder: Path, *options: Word) -> Iterator[tuple[Path, Path]]:
    """Record both hosts meanwhile. Yields the client's and the server's files."""
    files = (folder / "client.db", folder / "server.db")
    # Side by side, since loading the probes takes longer than most recordings.
    with (
        stopping(launch_recorder(lab.a, files[0], *options)) as client,
        stopping(launch_recorder(lab.b, files[1], *options)) as server,
    ):
        for recorder in (client, server):
            recorder.wait_for("recording to")
        yield files


@contextmanager
def recording_as_one(lab: Testbed, file: Path, *options: Word) -> Iterator[Path]:
    """Record both hosts at once, so that each step passes one probe, as on two machines."""
    with stopping(start_recorder(lab.a, file, "--netns", lab.b.netns, *options)):
        yield file


def start_exporter(host: Host, *options: Word) -> Process:
    command = ("latency-breakdown", "serve", "--netns", host.netns)
    return host.start(*command, *options).wait_for("serving")


def scrape(host: Host) -> str:
    with host.inside(), closing(http.client.HTTPConnection("127.0.0.1", METRICS_PORT)) as exporter:
        exporter.request("GET", "/metrics")
        return exporter.getresponse().read().decode()


def report(*files: Path, check: bool = True) -> Any:
    return json.loads(run("latency-breakdown", "report", "--json", *files, check=check).stdout)
