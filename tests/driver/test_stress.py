"""Seeded random operations under traffic. --operations and --seed make a long run of it."""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from testbed import Testbed, run, wait_until

from .binding import DRIVER, MODULE, plug_in
from .stress import stress

KMEMLEAK = Path("/sys/kernel/debug/kmemleak")
DMA_MAPPINGS = Path("/sys/kernel/debug/dma-api/dump")
SPLIT_HUGE_PAGES = Path("/sys/kernel/debug/split_huge_pages")
KMEMLEAK_MIN_AGE_SECONDS = 5
# Less than the pages of the four RX rings at their default size, which every restart frees.
NOISE_PAGES = 768


def unaccounted_pages() -> int:
    """Count the pages that are neither free nor in any of the kernel's books, as a driver's are."""
    # The unmapped part of a huge page, up to 511 pages, is in no book either until it is split.
    if SPLIT_HUGE_PAGES.exists():
        SPLIT_HUGE_PAGES.write_text("1")
    time.sleep(0.2)
    counts = dict(re.findall(r"(\w+) (\d+)", Path("/proc/vmstat").read_text()))
    books = ["free_pages", "slab_reclaimable", "slab_unreclaimable", "page_table_pages"]
    books += ["anon_pages", "file_pages"]
    on_cpus = re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())
    mapped = re.search(r"VmallocUsed: +(\d+)", Path("/proc/meminfo").read_text())
    assert mapped
    known = sum(int(counts[f"nr_{name}"]) for name in books) + sum(map(int, on_cpus))
    return -known - int(mapped[1]) // 4


def test_random_operations(lab: Testbed, request: pytest.FixtureRequest) -> None:
    seed, count = request.config.getoption("seed"), request.config.getoption("operations")
    before = unaccounted_pages()
    done = stress(lab, seed, count)
    assert len(done) == count

    run("rmmod", DRIVER.name)
    try:
        if DMA_MAPPINGS.exists():
            slots = re.compile(r"0000:0[12]:00\.0")
            wait_until(lambda: not slots.search(DMA_MAPPINGS.read_text()), "DMA mappings to go", 10)
    finally:
        run("insmod", MODULE)
        for host in (lab.a, lab.b):
            plug_in(host)

    lost = unaccounted_pages() - before
    print(dict(Counter(done)), f"pages unaccounted for: {lost}", file=sys.stderr)
    if KMEMLEAK.exists():
        time.sleep(KMEMLEAK_MIN_AGE_SECONDS)
        # An object is reported only once a second scan finds it unchanged.
        for _ in range(2):
            KMEMLEAK.write_text("scan")
        assert KMEMLEAK.read_text() == ""
    else:
        assert lost < NOISE_PAGES
