"""Stock sockperf under `wirelat run` beside the kernel, and what other descriptors pay for it."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jobs
from benchmarks.round_trips import BLOCKING, PING, SPINNING, time_ping, time_sockperf
from benchmarks.rounds import HEADERS, SECONDS, SIZES, Percentiles, Rounds, interleave
from testbed import BUILD, Testbed, Word

SIZE = SIZES[0]
RUN = "wirelat run"
RUN_SPINNING = "wirelat run, spinning flags"

# With more than one socket, sockperf needs a call that waits for any of them.
SHAPES = (("recvfrom", 1), ("poll", 1), ("epoll", 1), ("poll", 100), ("epoll", 100))


def insist_on_fast(file: Path, least_share: float) -> None:
    counts = jobs.counts_of(file)
    if min(jobs.fast_share(counts, way) for way in ("sent", "received")) < least_share:
        raise RuntimeError(f"too little took the fast path: {counts}")
    file.unlink()


def time_accelerated(lab: Testbed, folder: Path, *options: Word) -> Percentiles:
    at_a, at_b = folder / "a.json", folder / "b.json"
    server = jobs.start_sockperf_server(lab, *options, launcher=jobs.accelerated(lab.b, at_b))
    with jobs.stopping(server):
        load: list[Word] = ["-m", SIZE, "-t", SECONDS, *options]
        result = jobs.sockperf_ping(lab, *load, launcher=jobs.accelerated(lab.a, at_a))
    for file in (at_a, at_b):
        insist_on_fast(file, 0.95)
    return dict(result["rtt_ns"])


def shape_options(lab: Testbed, folder: Path, call: str, sockets: int) -> list[Word]:
    if call == "recvfrom":
        return []
    feed = folder / f"feed-{sockets}"
    feed.write_text("".join(f"U:{lab.b.address}:{jobs.PORT + n}\n" for n in range(sockets)))
    return ["-f", feed, "-F", call]


def compare(lab: Testbed, folder: Path, call: str, sockets: int, rounds: int) -> None:
    default = shape_options(lab, folder, call, sockets)
    spinning = [*default, *jobs.SOCKPERF_SPIN]
    contenders: dict[str, Callable[[], Percentiles]] = {
        RUN: partial(time_accelerated, lab, folder, *default),
        RUN_SPINNING: partial(time_accelerated, lab, folder, *spinning),
        SPINNING: partial(time_sockperf, lab, SIZE, *spinning),
        BLOCKING: partial(time_sockperf, lab, SIZE, *default),
        PING: partial(time_ping, lab, SIZE, "xsk"),
    }
    measured = interleave(contenders, rounds)
    shape = f"{call} on {sockets} socket{'s' if sockets > 1 else ''}"
    print(f"sockperf with {shape}, {SIZE + HEADERS}-byte frames on veth, {rounds} rounds")
    measured.show()
    for above, below in ((SPINNING, RUN), (SPINNING, RUN_SPINNING), (BLOCKING, RUN), (RUN, PING)):
        print(f"  p50, {above} / {below}: {measured.ratio(above, below, 'p50')}")


def time_other_calls(lab: Testbed, counts: Path | None) -> dict[str, Percentiles]:
    launcher = jobs.accelerated(lab.a, counts) if counts else []
    program = (BUILD / "benchmarks" / "other-calls", lab.b.address, jobs.PORT)
    output = lab.a.run(*launcher, "taskset", "-c", jobs.CLIENT_CPU, *program).stdout
    if counts:
        insist_on_fast(counts, 0.5)
    return {
        f"{line['call']}, {way}": {"ns": line[way]}
        for line in map(json.loads, output.splitlines())
        for way in ("direct", "program")
    }


def compare_other_calls(lab: Testbed, folder: Path, rounds: int) -> None:
    without, under = Rounds([]), Rounds([])
    with jobs.stopping(jobs.start_sockperf_server(lab)):
        for _ in range(rounds):
            without.results.append(time_other_calls(lab, None))
            under.results.append(time_other_calls(lab, folder / "a.json"))
    print(f"Calls on other descriptors, over the C library's own in one process, {rounds} rounds")
    print(f"  {'':<26}{'ns':>6}  {'without the library':<24}{RUN}")
    for call in dict.fromkeys(name.rpartition(", ")[0] for name in under.results[0]):
        program, direct = f"{call}, program", f"{call}, direct"
        ratios = [each.ratio(program, direct, "ns", digits=3) for each in (without, under)]
        print(f"  {call:<26}{under.typical(direct, 'ns'):>6.0f}  {ratios[0]:<24}{ratios[1]}")


def run(lab: Testbed, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for call, sockets in SHAPES:
            compare(lab, Path(folder), call, sockets, rounds)
        compare_other_calls(lab, Path(folder), rounds)
