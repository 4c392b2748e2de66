"""Each check prints its figures, and yields whether they pass."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator

from soaking.resources import BPF_MEMORY, MEMORY, BpfObject, still_loaded
from soaking.tracers import Exporter, Recorder
from soaking.traffic import Ledger

# The allocator keeps a little, and the probes keep a little for each live thread.
SLACK = {MEMORY: 256, BPF_MEMORY: 64}

# The reasons for which a message of each direction can be missing from a count.
ANY_STEP = ("lost_events", "probe_skipped", "evicted", "unreadable", "untimed", "crowded_out")
EXCUSES = {
    "send": (*ANY_STEP, "no_send_call", "never_queued"),
    "receive": (*ANY_STEP, "no_arrival", "identical"),
    "drop": ("probe_skipped", "drops_unlisted"),
}


def _row(label: str, *figures: object, passed: bool | None = None) -> bool:
    cells = "".join(f"{f'{cell:,}' if isinstance(cell, int) else cell:>14}" for cell in figures)
    print(f"{label:<32}{cells}{ {None: '', True: '  ok', False: '  FAILED'}[passed] }")
    return bool(passed)


def stays_flat(name: str, samples: list[dict[str, int]]) -> Iterator[bool]:
    """The first quarter fills tables and caches. A leak then lifts the least of each quarter."""
    _row(f"\n{name}: least in".ljust(33), *(f"quarter {number}" for number in (1, 2, 3, 4)))
    size = len(samples) // 4
    for what in samples[0]:
        least = [min(s[what] for s in samples[at * size : (at + 1) * size]) for at in range(4)]
        yield _row(f"  {what}", *least, passed=least[3] <= least[1] + SLACK.get(what, 0))


def _adds_up(label: str, kind: str, made: int, counted: int, reasons: Counter[str]) -> bool:
    excused = sum(reasons[reason] for reason in EXCUSES[kind])
    return _row(f"  {label}", made, counted, excused, passed=0 <= made - counted <= excused)


def _print_reasons(reasons: Counter[str]) -> None:
    print("  reasons:", ", ".join(f"{name} {n:,}" for name, n in (+reasons).items()) or "none")


def _drops_add_up(ledger: Ledger, drops: Counter[str], reasons: Counter[str]) -> bool:
    made = ledger.kernel_udp("NoPorts")
    return _adds_up("dropped at a closed port", "drop", made, drops["NO_SOCKET"], reasons)


def exporter_adds_up(exporter: Exporter, ledger: Ledger) -> Iterator[bool]:
    _row("\nserve".ljust(33), "made", "timed", "by reason")
    reasons = exporter.reasons()
    for direction in ("send", "receive"):
        made = ledger.total("udp", direction) + ledger.total("tcp", direction)
        counted = exporter.messages()[direction]
        yield _adds_up(f"udp and tcp {direction}s", direction, made, counted, reasons)
    yield _drops_add_up(ledger, exporter.drops(), reasons)
    yield _row("  counters that fell", exporter.falls, passed=exporter.falls == 0)
    _print_reasons(reasons)


def recorder_adds_up(recorder: Recorder, ledger: Ledger) -> Iterator[bool]:
    _row(f"\nrecord, in {recorder.files} files".ljust(33), "made", "stored", "by reason")
    for direction in ("send", "receive"):
        # No reason names a path, so the paths share them.
        counts = {
            path: (ledger.total(path, direction), recorder.messages[path, direction])
            for path in ("udp", "tcp", "xsk")
        }
        for path, (made, stored) in counts.items():
            yield _row(f"  {path} {direction}s", made, stored, "", passed=0 < stored <= made)
        made, stored = map(sum, zip(*counts.values(), strict=True))
        yield _adds_up(f"all {direction}s", direction, made, stored, recorder.reasons)
    yield _drops_add_up(ledger, recorder.drops, recorder.reasons)
    _print_reasons(recorder.reasons)


def nothing_is_left(objects: set[BpfObject]) -> Iterator[bool]:
    """The kernel frees them a moment after their last descriptor."""
    deadline = time.monotonic() + 30
    while (left := still_loaded(objects)) and time.monotonic() < deadline:
        time.sleep(0.5)
    _row("\nBPF objects".ljust(33), "seen", "left")
    seen, stayed = (Counter(kind for kind, _ in group) for group in (objects, left))
    for kind, label in (("prog", "programs"), ("map", "maps"), ("link", "links")):
        yield _row(f"  {label}", seen[kind], stayed[kind], passed=seen[kind] > stayed[kind] == 0)
