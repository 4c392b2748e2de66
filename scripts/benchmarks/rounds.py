"""Interleaved rounds, so that the machine's moods fall on every contender alike."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median

from testbed import Testbed

HEADERS = 42  # Ethernet, IPv4 and UDP
SIZES = (18, 1400, 8972)
SECONDS = 1  # the least that sockperf takes

Percentiles = Mapping[str, float]


@contextmanager
def mtu_for(lab: Testbed, size: int) -> Iterator[None]:
    """Jumbo frames meanwhile, if a payload of this size needs them."""

    def set_mtu(mtu: int) -> None:
        for host in (lab.a, lab.b):
            host.run("ip", "link", "set", host.interface, "mtu", mtu)

    set_mtu(9000 if size > 1472 else 1500)
    try:
        yield
    finally:
        set_mtu(1500)


@dataclass
class Rounds:
    results: list[dict[str, Percentiles]]

    def typical(self, name: str, percentile: str) -> float:
        """The median over the rounds."""
        return median(result[name][percentile] for result in self.results)

    def ratio(self, above: str, below: str, percentile: str, digits: int = 2) -> str:
        """The median of the rounds' own ratios, and their range."""
        ratios = [result[above][percentile] / result[below][percentile] for result in self.results]
        return f"{median(ratios):.{digits}f} ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"

    def show(self) -> None:
        print(f"  {'':<34}{'p50 µs':>9}{'p99 µs':>9}")
        for name in self.results[0]:
            p50, p99 = (self.typical(name, percentile) / 1000 for percentile in ("p50", "p99"))
            print(f"  {name:<34}{p50:>9.2f}{p99:>9.2f}")


def interleave(contenders: Mapping[str, Callable[[], Percentiles]], rounds: int) -> Rounds:
    results = []
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", end="\r", file=sys.stderr, flush=True)
        order = random.Random(number).sample(list(contenders), len(contenders))
        measured = {name: contenders[name]() for name in order}
        results.append({name: measured[name] for name in contenders})
    return Rounds(results)
