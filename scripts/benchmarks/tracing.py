"""What tracing costs the program that is traced."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

import jobs
from benchmarks.round_trips import PING, SPINNING, time_ping, time_sockperf
from benchmarks.rounds import Percentiles, interleave
from testbed import Testbed

SIZE = 18


def run(lab: Testbed, rounds: int) -> None:
    def traced(job: Callable[[], Percentiles]) -> Callable[[], Percentiles]:
        def run_traced() -> Percentiles:
            with tempfile.TemporaryDirectory() as folder, jobs.recording(lab, Path(folder)):
                return job()

        return run_traced

    plain = {
        SPINNING: lambda: time_sockperf(lab, SIZE, *jobs.SOCKPERF_SPIN),
        PING: lambda: time_ping(lab, SIZE, "xsk"),
    }
    measured = interleave(plain | {f"{n}, traced": traced(job) for n, job in plain.items()}, rounds)
    print(f"Tracing both ends on veth, {rounds} rounds")
    measured.show()
    for name in plain:
        print(f"  p50, {name}, traced / untraced: {measured.ratio(f'{name}, traced', name, 'p50')}")
