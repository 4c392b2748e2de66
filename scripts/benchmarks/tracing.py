"""What tracing costs the programs on the host, beside probes that do nothing."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import jobs
from benchmarks.round_trips import PING, SPINNING, time_ping, time_sockperf
from benchmarks.rounds import Percentiles, interleave
from testbed import BUILD, Process, Testbed, Word
from testbed import run as run_outside

SIZE = 18
SYSTEM_CALLS = 2_000_000

# Those of the tracer's that a datagram passes on veth.
TRACEPOINTS = (
    *("sys_enter", "sys_exit", "net_dev_queue", "net_dev_start_xmit", "net_dev_xmit"),
    *("netif_rx_entry", "netif_receive_skb", "xdp_redirect", "napi_poll"),
    *("softirq_raise", "softirq_entry", "softirq_exit"),
)


@contextmanager
def traced(lab: Testbed, *options: Word) -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory() as folder,
        jobs.recording_as_one(lab, Path(folder, "both.db"), *options),
    ):
        yield


def served(lab: Testbed) -> AbstractContextManager[Process]:
    return jobs.stopping(jobs.start_exporter(lab.a, "--netns", lab.b.netns))


def empty_probes() -> AbstractContextManager[Process]:
    return jobs.stopping(
        Process(BUILD / "benchmarks/empty-probes", *TRACEPOINTS).wait_for("attached")
    )


def time_system_calls() -> Percentiles:
    """The mean read or write of a program that no filter includes."""
    began = time.monotonic_ns()
    run_outside("dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={SYSTEM_CALLS // 2}")
    return dict.fromkeys(("p50", "p99"), (time.monotonic_ns() - began) / SYSTEM_CALLS)


def compare(lab: Testbed, title: str, job: Callable[[], Percentiles], rounds: int) -> None:
    def under(setting: Callable[[], AbstractContextManager[object]]) -> Percentiles:
        with setting():
            return job()

    settings: dict[str, Callable[[], AbstractContextManager[object]]] = {
        "untraced": nullcontext,
        "empty probes": empty_probes,
        "default sample": partial(traced, lab),
        "--sample 1": partial(traced, lab, *jobs.EVERY_MESSAGE),
        "--slower-than 1ms": partial(traced, lab, "--slower-than", "1ms"),
        "serve": partial(served, lab),
    }
    measured = interleave({name: partial(under, how) for name, how in settings.items()}, rounds)
    print(f"Tracing {title}, {rounds} rounds")
    measured.show()
    for name in list(settings)[1:]:
        ratios = (f"{p} {measured.ratio(name, 'untraced', p)}" for p in ("p50", "p99"))
        print(f"  {name} / untraced: {', '.join(ratios)}")


def run(lab: Testbed, rounds: int) -> None:
    both_ends = "at both ends on veth"
    compare(
        lab,
        f"{SPINNING} {both_ends}",
        partial(time_sockperf, lab, SIZE, *jobs.SOCKPERF_SPIN),
        rounds,
    )
    compare(lab, f"{PING} {both_ends}", partial(time_ping, lab, SIZE, "xsk"), rounds)
    compare(lab, "beside dd, which it excludes (the mean call)", time_system_calls, rounds)
