"""Time and memory as the job grows."""

from __future__ import annotations

import tempfile
import time
from pathlib import Path

import jobs
from browser import open_browser
from testbed import Host, Testbed, Word


def usage(host: Host, *command: Word) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in MiB."""
    done = host.run("/usr/bin/time", "-f", "%e %M", *command, timeout=300)
    seconds, kibibytes = done.stderr.splitlines()[-1].split()
    return float(seconds), int(kibibytes) / 1024


def show_pictures(host: Host, files: tuple[Path, Path], exchanges: int) -> None:
    page, timeline = (files[0].with_name(name) for name in ("page.html", "timeline.json"))
    options = ("--html", page, "--perfetto", timeline)
    seconds, memory = usage(host, "latency-breakdown", "report", *files, *options)
    with open_browser() as browser:
        began = time.monotonic()
        browser.open(page.as_uri())
        opening = time.monotonic() - began
    print(
        f"    with pictures, {exchanges / seconds:,.0f} a second in {memory:.0f} MiB: a timeline of"
        f" {timeline.stat().st_size / 1e6:.1f} MB, and a page of {page.stat().st_size / 1e6:.2f} MB"
        f" that Chromium loads and paints in {opening:.2f} s"
    )


def run(lab: Testbed, _rounds: int) -> None:
    print("Peak memory of afxdp-pingpong ping")
    with jobs.stopping(jobs.start_server(lab)):
        for count in (10_000, 10_000_000):
            _, memory = usage(lab.a, *jobs.ping_command(lab, "-c", count))
            print(f"  {count:>12,} exchanges {memory:>6.1f} MiB")

    print("latency-breakdown --sample 1 on each end of a ping-pong at full speed")
    for engine, count in (("udp", 1_000_000), ("xsk", 1_000_000), ("xsk", 10_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            with (
                jobs.recording(
                    lab, Path(folder), *jobs.EVERY_MESSAGE, "--max-size", "10GB"
                ) as files,
                jobs.stopping(jobs.start_server(lab, "--engine", engine)),
            ):
                jobs.ping(lab, "--engine", engine, "-c", count, "-w", 0, timeout=600)
            result = jobs.report(*files)
            lost = sum(file["left_out"]["lost_events"] for file in result["recordings"])
            seconds, memory = usage(lab.a, "latency-breakdown", "report", *files)
            print(
                f"  {engine} {count:>10,} exchanges: {result['exchanges'] / count:.3%} matched,"
                f" {lost:,} events lost, {files[0].stat().st_size / count:.0f} bytes each a host;"
                f" report joins {result['exchanges'] / seconds:,.0f} a second in {memory:.0f} MiB"
            )
            show_pictures(lab.a, files, result["exchanges"])
