"""Instructions a packet on our driver and on e1000e, counted in one emulated guest."""

from __future__ import annotations

import json
import sys

from testbed import BUILD, ROOT, Testbed
from testbed import run as run_command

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


def compare(*lab_options: str) -> None:
    load = BUILD / "benchmarks/driver-load"
    guest = (str(ROOT / "scripts/vm"), "--count-instructions", *lab_options, "--")
    done = run_command(*guest, "sh", "-ec", GUEST, load, timeout=900)
    ours, theirs = map(json.loads, done.stdout.splitlines())
    print("Instructions a packet (emulated; e1000e has copy mode and generic XDP)")
    print(f"  {'':<34}{'wirelat':>9}{'e1000e':>9}{'ratio':>9}")
    for name, count in ours.items():
        print(f"  {name:<34}{count:>9.0f}{theirs[name]:>9.0f}{theirs[name] / count:>9.2f}")


def run(_lab: Testbed, _rounds: int) -> None:
    """Counting needs neither the veth pair nor rounds."""
    compare()


if __name__ == "__main__":
    compare(*sys.argv[1:])
