"""Instructions a packet on our driver and on e1000e, counted in one emulated guest."""

from __future__ import annotations

import json
import sys
import time
from statistics import median

from testbed import BUILD, ROOT, Testbed
from testbed import run as run_command

VM = ROOT / "scripts/vm"

# NIC a stays on our driver, as the same peer for both. One queue, since e1000e has only one.
# Neighbours are fixed, since one that awaits confirmation takes the stack's slow path.
GUEST = """
know() {
    ip -n $1 neighbour replace 198.18.0.$2 lladdr 02:00:00:00:00:0$2 dev eth0
}
measure() {
    ip netns exec b sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
    know a 2; know b 1; know b 9
    ip netns exec b ping -q -c1 -w10 198.18.0.1 >/dev/null
    "$0" "$1"
}
ip netns exec a sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
ip netns exec b ethtool -L eth0 combined 1
measure native
ip netns exec b wirelat port release eth0 >/dev/null
until ip -n b link show eth0 | grep -q 'state UP'; do sleep 0.1; done
measure generic
"""


def count_once(*lab_options: str) -> list[dict[str, float]]:
    """Ours, and then e1000e's."""
    load = BUILD / "benchmarks/driver-load"
    guest = (str(VM), "--count-instructions", *lab_options, "--")
    done = run_command(*guest, "sh", "-ec", GUEST, load, timeout=900)
    return list(map(json.loads, done.stdout.splitlines()))


def compare(runs: int, *lab_options: str) -> None:
    counts = [count_once(*lab_options) for _ in range(runs)]
    print(f"Instructions a packet (emulated; e1000e has copy mode and generic XDP), {runs} runs")
    print(f"  {'':<34}{'wirelat':>9}{'e1000e':>9}{'ratio':>9}")
    for name in counts[0][0]:
        ours, theirs = (median(each[driver][name] for each in counts) for driver in (0, 1))
        print(f"  {name:<34}{ours:>9.0f}{theirs:>9.0f}{theirs / ours:>9.2f}")


def run(_lab: Testbed, rounds: int) -> None:
    """Counts scatter little, so three runs are enough."""
    compare(min(rounds, 3))
    began = time.monotonic()
    run_command(VM, "--", "true")
    print(f"scripts/vm -- true: {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    compare(1, *sys.argv[1:])
