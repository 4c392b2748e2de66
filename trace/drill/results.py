"""What the probe counted, as a table and as JSON."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from .points import Point

# The probe keeps this many leading bits of a time, so a bucket's middle is within 0.8% of it.
PRECISION_BITS = 7

PERCENTILES = {"min": 0, "p50": 500, "p90": 900, "p99": 990, "p999": 999, "max": 1000}


@dataclass
class Timing:
    point: Point
    calls: Counter[int] = field(default_factory=Counter)
    inside: Counter[int] = field(default_factory=Counter)
    since_previous: Counter[int] = field(default_factory=Counter)

    def add(self, measure: int, least: int, count: int) -> None:
        """Take a bucket, by probe.c's `enum measure`."""
        width = 1 << max(least.bit_length() - PRECISION_BITS, 0)
        (self.calls, self.inside, self.since_previous)[measure][least + width // 2] += count


def distribution(counts: Counter[int]) -> dict[str, int] | None:
    if not counts:
        return None
    times = sorted(counts)
    ranks = list(zip(times, accumulate(counts[time] for time in times), strict=True))
    total = counts.total()
    return {"count": total} | {
        name: next(time for time, rank in ranks if 1000 * rank >= per_mille * total)
        for name, per_mille in PERCENTILES.items()
    }


def format_duration(nanoseconds: int) -> str:
    if nanoseconds < 1000:
        return f"{nanoseconds} ns"
    for unit, size in (("µs", 1e3), ("ms", 1e6)):
        if nanoseconds / size < 999.5:
            return f"{nanoseconds / size:#.3g}".rstrip(".") + f" {unit}"
    return f"{nanoseconds / 1e9:.2f} s"


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def as_text(timings: list[Timing]) -> str:
    headings = (name.replace("p999", "p99.9") for name in PERCENTILES)
    lines = [f"{'':<26}{'count':>11}" + "".join(f"{heading:>9}" for heading in headings)]
    for timing in timings:
        label, tie = printable(timing.point.label), timing.point.tie[0]
        lines.append(f"{label}: {timing.calls.total():,} calls, tied to the flow by their {tie}")
        for what, counts in (
            ("since the previous point", timing.since_previous),
            ("inside", timing.inside),
        ):
            if figures := distribution(counts):
                times = "".join(f"{format_duration(figures[name]):>9}" for name in PERCENTILES)
                lines.append(f"  {what:<24}{figures['count']:>11,}{times}")
    return "\n".join(lines)


def as_json(timings: list[Timing]) -> str:
    points = [
        {
            "function": timing.point.function,
            "program": timing.point.program or None,
            "condition": timing.point.condition or None,
            "tied_by": timing.point.tie[0],
            "calls": timing.calls.total(),
            "since_previous_ns": distribution(timing.since_previous),
            "inside_ns": distribution(timing.inside),
        }
        for timing in timings
    ]
    return json.dumps({"schema": 1, "points": points}, indent=2)
