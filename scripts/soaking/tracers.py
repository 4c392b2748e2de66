"""The two tracers under test, and what each has counted."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import jobs
from testbed import Host, Testbed

MESSAGES = "wirelat_message_duration_seconds_count"
MISSED = "wirelat_missed_total"
DROPPED = "wirelat_dropped_packets_total"
SLOW = ("--slower-than", "1ms")


class Exporter:
    """`serve`, scraped from a namespace that it does not trace."""

    def __init__(self, lab: Testbed, monitor: Host) -> None:
        scope = ("--netns", lab.a.netns, "--netns", lab.b.netns)
        self.process = monitor.start("latency-breakdown", "serve", *scope, *SLOW)
        self.process.wait_for("serving")
        self._monitor = monitor
        self._latest: dict[str, int] = {}
        self._increases: Counter[str] = Counter()
        self.falls = 0

    def scrape(self) -> None:
        """As Prometheus does, it keeps what a series had counted when its labels expired."""
        pattern = rf"^((?:{MESSAGES}|{MISSED}|{DROPPED})\b.*) (\S+)$"
        rows = re.findall(pattern, jobs.scrape(self._monitor), re.M)
        current = {series: round(float(value)) for series, value in rows}
        for series, value in current.items():
            self.falls += value < self._latest.get(series, 0)
            self._increases[series] += value - self._latest.get(series, 0)
        self._latest = current

    def _by(self, name: str, label: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for series, count in self._increases.items():
            if series.startswith(name) and (found := re.search(rf'{label}="(\w+)"', series)):
                counts[found[1]] += count
        return counts

    def messages(self) -> Counter[str]:
        return self._by(MESSAGES, "direction")

    def reasons(self) -> Counter[str]:
        return self._by(MISSED, "reason")

    def drops(self) -> Counter[str]:
        return self._by(DROPPED, "reason")


class Recorder:
    """`record`, with files so small that they rotate. Each is counted before it is replaced."""

    def __init__(self, lab: Testbed, folder: Path) -> None:
        self.file = folder / "soak.db"
        options = ("--netns", lab.b.netns, "--max-size", "8MB", *jobs.EVERY_MESSAGE, *SLOW)
        self.process = jobs.start_recorder(lab.a, self.file, *options)
        self.messages: Counter[tuple[str, str]] = Counter()
        self.reasons: Counter[str] = Counter()
        self.drops: Counter[str] = Counter()
        self.files = 0

    def count_older_half(self) -> None:
        older = self.file.with_name(self.file.name + ".1")
        if older.exists():
            self.count(older.rename(self.file.with_name("counted.db")))

    def count(self, file: Path) -> None:
        by_path = """
            SELECT iif(af_xdp, 'xsk', iif(is_tcp, 'tcp', 'udp')), iif(flags & 1, 'send', 'receive'),
                   count(*)
            FROM messages JOIN flows ON flows.id = flow GROUP BY 1, 2"""
        with closing(sqlite3.connect(file)) as recording:
            for path, direction, count in recording.execute(by_path):
                self.messages[path, direction] += count
            self.reasons.update(dict(recording.execute("SELECT name, value FROM counters")))
            by_reason = "SELECT reason, sum(packets) FROM drops GROUP BY 1"
            self.drops.update(dict(recording.execute(by_reason)))
        self.files += 1
