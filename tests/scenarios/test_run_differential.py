"""Seeded random sequences of socket calls give the same with `wirelat run` as without.

WIRELAT_SEEDS=500 runs that many seeds, and WIRELAT_SEEDS=17-17 only these.
"""

import os
import re

import pytest

import jobs
from testbed import BUILD, run

PROGRAM = BUILD / "tests" / "socket-calls"
FIRST, _, LAST = os.environ.get("WIRELAT_SEEDS", "60").rpartition("-")
SEEDS = range(int(FIRST or 1), int(LAST) + 1)


def furnish(lab):
    """Add the addresses that socket_calls/places.c names, and take chance out of ICMP."""
    for host, number in ((lab.a, 11), (lab.b, 12)):
        host.run("ip", "address", "add", f"198.18.0.{number}/24", "dev", "eth0")
        host.run("ip", "address", "add", f"2001:2::{number}/64", "dev", "eth0", "nodad")
        host.run("ip", "route", "add", "224.0.0.0/4", "dev", "eth0")
        host.run("sysctl", "net.ipv4.icmp_ratemask=0", "net.ipv6.icmp.ratemask=0")
    for routed, gateway in (("198.19.0.2", lab.b.address), ("2001:2:0:1::2", lab.b.address6)):
        lab.b.run("ip", "address", "add", routed, "dev", "lo")
        lab.a.run("ip", "route", "add", routed, "via", gateway)
    for address in (lab.b.address, lab.b.address6, "198.18.0.12", "2001:2::12"):
        lab.a.run("ping", "-c1", "-w10", address)
    for address in (lab.a.address, lab.a.address6, "198.18.0.11", "2001:2::11"):
        lab.b.run("ping", "-c1", "-w10", address)


def play(lab, *launcher):
    """Returns the transcript's lines for each seed."""
    command = (PROGRAM, f"/run/netns/{lab.b.netns}", SEEDS[0], SEEDS[-1])
    # Each CPU has its own queue of packets, and the kernel chooses between twins by their last CPU.
    pinned = ("taskset", "-c", jobs.CLIENT_CPU)
    done = lab.a.run(*pinned, *launcher, *command, check=False, timeout=60 + len(SEEDS))
    seeds = [seed.splitlines() for seed in re.split(r"\n(?=seed )", done.stdout)[1:]]
    if done.returncode != 0:
        assert seeds, done.stderr
        seeds[-1][-1] += f" (exit status {done.returncode}: {done.stderr[-500:]})"
    return seeds


def first_difference(expected, found):
    pairs = enumerate(zip([*expected, "(the end)"], [*found, "(the end)"], strict=False))
    at, (kernel, library) = next((at, pair) for at, pair in pairs if pair[0] != pair[1])
    before = expected[max(1, at - 8) : at]
    return "\n".join([expected[0], *before, f"KERNEL  {kernel}", f"LIBRARY {library}"])


@pytest.mark.skipif(bool(jobs.RUNTIME), reason="a sanitized build has no fortified calls")
def test_the_program_makes_the_fortified_calls():
    imported = run("nm", "--dynamic", "--undefined-only", PROGRAM).stdout
    for call in ("read", "recv", "recvfrom", "poll", "ppoll"):
        assert f" {call}@" in imported
        assert f" __{call}_chk@" in imported


@pytest.mark.timed
def test_same_results_as_the_kernel(lab, tmp_path):
    furnish(lab)
    expected = play(lab)
    assert len(expected) == len(SEEDS)
    assert not [
        line for seed in expected for line in seed if re.search("exit status|STUCK|WRONG", line)
    ]

    counts = tmp_path / "counts.json"
    found = play(lab, *jobs.accelerated(lab.a, counts, *jobs.ALWAYS_SPIN))
    differences = [
        first_difference(kernel, library)
        for kernel, library in zip(expected, found, strict=False)
        if kernel != library
    ]
    assert not differences, f"{len(differences)} seeds differ:\n\n" + "\n\n".join(differences[:5])
    assert len(found) == len(SEEDS)

    counted = jobs.counts_of(counts)
    print(f"{len(SEEDS)} seeds: fast {counted['fast']}, kernel {counted['kernel']}")
    assert jobs.fast_share(counted, "sent") > 0.25
    assert jobs.fast_share(counted, "received") > 0.2
