"""Times whole commands, from exec to exit, and prints a line for each."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from testbed import ENVIRONMENT, Host, Word, command_line

MOST_RUNS = 3
# A command that has had this long is not run again.
BUDGET_SECONDS = 0.7
# The kernel frees an AF_XDP queue a moment after its socket, and the next run would wait for that.
REST_SECONDS = 0.05
LIMIT_SECONDS = 300


@dataclass
class Timing:
    seconds: float
    mebibytes: float
    ready: float = 0


def kill_group(child: subprocess.Popen[str]) -> None:
    if child.poll() is None:
        os.killpg(child.pid, signal.SIGKILL)


def time_once(host: Host, command: tuple[Word, ...], ready: str = "") -> Timing:
    """A command that says `ready` gets Ctrl-C then. Its seconds are those that it takes to end."""
    with host.inside():
        began = time.monotonic()
        child = subprocess.Popen(
            # A child of this process would count our own memory in its peak.
            command_line("/usr/bin/time", "-f", "\n%M", *command),
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if ready else subprocess.DEVNULL,
            stderr=subprocess.STDOUT if ready else subprocess.PIPE,
            env=ENVIRONMENT,
            text=True,
            errors="replace",
        )
    limit = threading.Timer(LIMIT_SECONDS, kill_group, (child,))
    with ExitStack() as cleanup:
        cleanup.enter_context(child)
        cleanup.callback(kill_group, child)
        cleanup.callback(limit.cancel)
        limit.start()
        said, starting = [], 0.0
        for line in child.stdout or child.stderr or ():
            said.append(line)
            if ready and ready in line and not starting:
                starting = time.monotonic() - began
                time.sleep(REST_SECONDS)
                began = time.monotonic()
                os.killpg(child.pid, signal.SIGINT)
        status = child.wait()
        seconds = time.monotonic() - began
    if status != 0:
        raise RuntimeError(f"{command} failed:\n{''.join(said)}")
    return Timing(seconds, int(said[-1]) / 1024, starting)


@dataclass
class Stopwatch:
    rounds: int

    def repeat(self, host: Host, command: tuple[Word, ...], ready: str = "") -> list[Timing]:
        timings: list[Timing] = []
        deadline = time.monotonic() + BUDGET_SECONDS
        while len(timings) < min(self.rounds, MOST_RUNS) and time.monotonic() < deadline:
            time.sleep(REST_SECONDS)
            timings.append(time_once(host, command, ready))
        return timings

    def run(self, label: str, host: Host, *command: Word, items: int = 0) -> None:
        """With `items`, it also says how many of those go through in a second."""
        timings = self.repeat(host, command)
        seconds = median(timing.seconds for timing in timings)
        rate = f"{items / seconds:>12,.0f} a second" if items else ""
        print(f"  {label:<58}{1000 * seconds:>8,.0f} ms{timings[0].mebibytes:>6.0f} MiB{rate}")

    def start_and_stop(self, label: str, host: Host, ready: str, *command: Word) -> None:
        timings = self.repeat(host, command, ready)
        starting = 1000 * median(timing.ready for timing in timings)
        stopping = 1000 * median(timing.seconds for timing in timings)
        print(
            f"  {label:<58}{starting:>8,.0f} ms{timings[0].mebibytes:>6.0f} MiB"
            f"{stopping:>9,.0f} ms to stop"
        )
