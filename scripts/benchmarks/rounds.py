"""Interleaved rounds, so that the machine's moods fall on every contender alike."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

Percentiles = Mapping[str, float]


@dataclass
class Rounds:
    results: list[dict[str, Percentiles]]

    def typical(self, name: str, percentile: str) -> float:
        """The median over the rounds, in microseconds."""
        return median(result[name][percentile] for result in self.results) / 1000

    def ratio(self, above: str, below: str, percentile: str) -> str:
        """The median of the rounds' own ratios, and their range."""
        ratios = [result[above][percentile] / result[below][percentile] for result in self.results]
        return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

    def show(self) -> None:
        print(f"  {'':<34}{'p50 µs':>9}{'p99 µs':>9}")
        for name in self.results[0]:
            print(f"  {name:<34}{self.typical(name, 'p50'):>9.2f}{self.typical(name, 'p99'):>9.2f}")


def interleave(contenders: Mapping[str, Callable[[], Percentiles]], rounds: int) -> Rounds:
    results = []
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", end="\r", file=sys.stderr, flush=True)
        order = random.Random(number).sample(list(contenders), len(contenders))
        measured = {name: contenders[name]() for name in order}
        results.append({name: measured[name] for name in contenders})
    return Rounds(results)
