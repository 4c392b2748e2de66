"""Time kernel functions, or those of your own program, along one flow."""

from __future__ import annotations

import argparse
import re
import signal
import sys
from pathlib import Path

from . import DrillError
from .host import require_host
from .points import Point, parse_point, resolve
from .probe import Plan, Probe
from .results import as_json, as_text, printable

MOST_POINTS = 16
SECONDS_IN = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "min": 60, "h": 3600}
EXAMPLES = """examples:
  latency-drill --port 6379 tcp_v4_rcv tcp_queue_rcv sock_def_readable
  latency-drill --port 53 'udp_sendmsg if len > 512' nf_hook_slow
  latency-drill --port 8080 ./server:parse ./server:render tcp_sendmsg"""


def seconds(text: str) -> float:
    found = re.fullmatch(r"(\d{1,7}(?:\.\d+)?)\s*([a-z]*)", text.strip().lower())
    if not found or found[2] not in SECONDS_IN or not float(found[1]):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time; write it as in 10, 500ms or 2min"
        )
    return min(float(found[1]) * SECONDS_IN[found[2]], 365 * 24 * 3600)


def parse_options() -> tuple[argparse.Namespace, list[Point]]:
    parser = argparse.ArgumentParser(
        prog="latency-drill",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("points", nargs="+", metavar="POINT", help="'[PROGRAM:]FUNCTION [if C-CONDITION]'")
    add("-p", "--port", type=int, required=True, help="the flow's port, at either end")
    add("--netns", metavar="NAME", help="only this network namespace, by name or path")
    add("--pid", type=int, help="probe a program's functions in this process only")
    add("-t", "--time", type=seconds, metavar="SECONDS", help="stop then, and not only at Ctrl-C")
    add(
        "--returns",
        action="store_true",
        help="also time a program's functions to their return. That crashes a program that throws"
        " an exception through them or moves their stack, as Go and coroutines do",
    )
    add("--json", action="store_true", help="print the results as JSON")
    options = parser.parse_intermixed_args()

    if not 1 <= options.port <= 65535:
        parser.error("--port must be 1 to 65535")
    if options.pid is not None and not Path(f"/proc/{options.pid}").exists():
        parser.error(f"--pid: there is no process {options.pid}")
    try:
        points = [parse_point(text) for text in options.points]
    except ValueError as error:
        parser.error(str(error))
    if len(points) > MOST_POINTS:
        parser.error(f"give at most {MOST_POINTS} points")
    if len({(point.program, point.function) for point in points}) < len(points):
        parser.error("name each function once")
    return options, points


def netns_inode(name: str | None) -> int:
    if name is None:
        return 0
    path = Path(name.strip()) if "/" in name else Path("/run/netns", name.strip())
    if not path.exists() or path.stat().st_dev != Path("/proc/self/ns/net").stat().st_dev:
        raise DrillError(f"there is no network namespace {name!r}; `ip netns` lists them")
    return path.stat().st_ino


def drill(options: argparse.Namespace, points: list[Point]) -> None:
    netns = netns_inode(options.netns)
    require_host(has_user_points=any(point.program for point in points))
    resolved = [resolve(point) for point in points]
    probe = Probe(Plan(resolved, options.port, netns, options.pid or -1, options.returns))

    stops = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    print(f"timing port {options.port}; Ctrl-C ends it", file=sys.stderr, flush=True)
    if options.time:
        signal.sigtimedwait(stops, options.time)
    else:
        signal.sigwait(stops)

    timings = probe.read()
    print(as_json(timings) if options.json else as_text(timings), flush=True)
    if not any(timing.calls for timing in timings):
        raise DrillError("no call belonged to the flow; check the port, and that there is traffic")


def main() -> None:
    try:
        drill(*parse_options())
    except (DrillError, OSError) as error:
        sys.exit("latency-drill: " + "\n".join(map(printable, str(error).splitlines())))
    except KeyboardInterrupt:
        sys.exit("latency-drill: interrupted before the probe was ready")


main()
