"""Run serve and record on private namespaces while programs and interfaces come and go."""

from __future__ import annotations

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import jobs
from soaking import checks
from soaking.mishaps import Mishaps
from soaking.resources import bpf_objects, holdings
from soaking.tracers import Exporter, Recorder
from soaking.traffic import Ledger, Service
from testbed import Testbed, add_host, open_testbed

PAUSE = 0.04
TURNS_A_CONNECTION = 5
TURNS_A_MISHAP = 50
TURNS_A_SAMPLE = 50


class Soak:
    def __init__(self, lab: Testbed, cleanup: ExitStack, seed: int) -> None:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="wirelat-")))
        self.exporter = Exporter(lab, add_host(cleanup, "monitor"))
        self.recorder = Recorder(lab, folder)
        self.tracers = {"serve": self.exporter.process, "record": self.recorder.process}
        self.ledger = Ledger((lab.a, lab.b))
        self.services = [
            cleanup.enter_context(closing(Service(self.ledger, lab.a, lab.b, engine, port)))
            for port, engine in enumerate(("udp", "tcp", "xsk"), jobs.PORT)
        ]
        self.dice = random.Random(seed)
        self.mishaps = Mishaps(lab, self.ledger, self.services, folder, self.dice)
        self.happened: Counter[str] = Counter()
        self.samples: dict[str, list[dict[str, int]]] = {name: [] for name in self.tracers}

    def sample(self) -> None:
        for name, process in self.tracers.items():
            if not process.running:
                raise RuntimeError(f"{name} ended:\n{process.stderr}")
            self.samples[name].append(holdings(process))
        self.exporter.scrape()
        self.recorder.count_older_half()

    def run_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        odds = self.mishaps.odds()
        for turn in itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(1)):
            for service in self.services:
                service.exchange(self.dice)
            time.sleep(PAUSE)
            if turn % TURNS_A_CONNECTION == 0:
                self.dice.choice(self.services).reconnect()
            if turn % TURNS_A_SAMPLE == 0:
                self.sample()
            if turn % TURNS_A_MISHAP == 0:
                (mishap,) = self.dice.choices(list(odds), list(odds.values()))
                self.happened[mishap.__name__.replace("_", " ")] += 1
                mishap()

    def finish(self) -> None:
        time.sleep(1)
        self.sample()
        for process in self.tracers.values():
            self.ledger.bpf_objects |= bpf_objects(process)
            with jobs.stopping(process):
                pass
        self.recorder.count_older_half()
        self.recorder.count(self.recorder.file)
        for service in self.services:
            service.close()

    def judge(self) -> bool:
        for what, count in self.happened.most_common():
            print(f"{count:>6}  {what}")
        outcomes = itertools.chain(
            *(checks.stays_flat(name, samples) for name, samples in self.samples.items()),
            checks.exporter_adds_up(self.exporter, self.ledger),
            checks.recorder_adds_up(self.recorder, self.ledger),
            checks.nothing_is_left(self.ledger.bpf_objects),
        )
        return Counter(outcomes)[False] == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how long to run (30)")
    parser.add_argument("--seed", type=int, default=1, help="chooses what happens when (1)")
    options = parser.parse_args()
    if not 0.5 <= options.minutes <= 7 * 24 * 60:
        parser.error("give --minutes from 0.5 to a week's")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    print(f"{options.minutes:g} minutes with seed {options.seed}", flush=True)
    began = time.monotonic()
    with open_testbed() as lab, ExitStack() as cleanup:
        soak = Soak(lab, cleanup, options.seed)
        soak.run_for(60 * options.minutes)
        soak.finish()
        passed = soak.judge()
    load = sum(os.times()[:4]) / (time.monotonic() - began)
    print(f"\nIt took {load:.0%} of a core, and {'passed' if passed else 'FAILED'}.")
    sys.exit(0 if passed else 1)


main()
