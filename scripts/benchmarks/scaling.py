"""Time and memory as the job grows."""

from __future__ import annotations

import tempfile
from pathlib import Path

import jobs
from testbed import Host, Testbed, Word


def usage(host: Host, *command: Word) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in MiB."""
    done = host.run("/usr/bin/time", "-f", "%e %M", *command, timeout=300)
    seconds, kibibytes = done.stderr.splitlines()[-1].split()
    return float(seconds), int(kibibytes) / 1024


def run(lab: Testbed, _rounds: int) -> None:
    print("Peak memory of afxdp-pingpong ping")
    with jobs.stopping(jobs.start_server(lab)):
        for count in (10_000, 10_000_000):
            _, memory = usage(lab.a, *jobs.ping_command(lab, "-c", count))
            print(f"  {count:>12,} exchanges {memory:>6.1f} MiB")

    print("latency-breakdown on afxdp-pingpong at full speed, every message kept")
    for count in (100_000, 3_000_000):
        with tempfile.TemporaryDirectory() as folder:
            with jobs.recording(lab, Path(folder)) as files, jobs.stopping(jobs.start_server(lab)):
                jobs.ping(lab, "-c", count, "-w", 0, timeout=300)
            matched = jobs.report(*files)["exchanges"]
            seconds, memory = usage(lab.a, "latency-breakdown", "report", *files)
            print(
                f"  {count:>12,} exchanges: {matched / count:.3%} matched,"
                f" {files[0].stat().st_size / count:.0f} bytes each in a recording,"
                f" report in {seconds:.2f} s and {memory:.0f} MiB"
            )
