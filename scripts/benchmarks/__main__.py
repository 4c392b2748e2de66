"""Time wirelat beside its peers on a private veth pair. Run it on an idle machine."""

from __future__ import annotations

import argparse

import jobs
from benchmarks import (
    accuracy,
    commands,
    doctor,
    driver,
    preload,
    round_trips,
    scaling,
    serving,
    throughput,
    tracing,
)
from testbed import open_testbed

BENCHMARKS = {
    "round-trips": round_trips.run,
    "run": preload.run,
    "throughput": throughput.run,
    "memory": throughput.run_memory,
    "tracing": tracing.run,
    "serving": serving.run,
    "scaling": scaling.run,
    "accuracy": accuracy.run,
    "doctor": doctor.run,
    "commands": commands.run,
    "driver": driver.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, help="run one benchmark")
    parser.add_argument("--rounds", type=int, default=7, help="interleaved rounds (7)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if jobs.CLIENT_CPU == jobs.SERVER_CPU:
        parser.error("the two ends need a CPU each")

    with open_testbed() as lab:
        for name, benchmark in BENCHMARKS.items():
            if options.only in (None, name):
                benchmark(lab, options.rounds)


main()
