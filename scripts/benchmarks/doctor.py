"""How long wirelat doctor takes, here and on a very large host."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from host_tree import FIRST_NIC_IRQ, NIC_IRQS, HostTree
from testbed import Testbed, Word


def time_doctor(lab: Testbed, rounds: int, *options: Word) -> str:
    times = []
    for _ in range(rounds):
        began = time.monotonic()
        lab.a.run("wirelat", "doctor", "-i", "eth0", *options)
        times.append(1000 * (time.monotonic() - began))
    return f"{median(times):.0f} ms, at worst {max(times):.0f} ms"


def run(lab: Testbed, rounds: int) -> None:
    print(f"wirelat doctor, {rounds} runs")
    print(f"  this host: {time_doctor(lab, rounds, '--cpus', 1)}")
    with TemporaryDirectory() as folder:
        # Its worst case: half of the CPUs chosen, and every interrupt on them.
        tree = HostTree(Path(folder), cpus=256, interrupts=0)
        for number in range(2000):
            tree.add_interrupt(FIRST_NIC_IRQ + NIC_IRQS + number, f"disk{number}", "0-255")
        large = time_doctor(lab, rounds, "--root", folder, "--cpus", "128-255")
        print(f"  a tree of 256 CPUs and 2,000 interrupts: {large}")
