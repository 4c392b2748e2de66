"""The main job of scripts/demo: kernel UDP beside AF_XDP, each with its breakdown."""

from __future__ import annotations

import tempfile
from pathlib import Path

from jobs import EVERY_MESSAGE, ping, ping_command, recording, start_server, stopping
from testbed import BUILD, IN_VM, ROOT, Testbed, open_testbed, run

ENGINES = {"udp": "Kernel UDP", "xsk": "AF_XDP"}
EXCHANGES = 5_000 if IN_VM else 50_000


def show_round_trips(lab: Testbed) -> None:
    print(f"\n{'Round trips, untraced':<24}{'p50':>10}{'p99':>12}")
    for engine, title in ENGINES.items():
        with stopping(start_server(lab, "--engine", engine)):
            result = ping(lab, "--engine", engine, "-c", EXCHANGES)
        name = title if engine == "udp" else f"{title} {result['mode']}"
        p50, p99 = (result["rtt_ns"][key] / 1000 for key in ("p50", "p99"))
        print(f"{name:<24}{p50:>7.2f} µs{p99:>9.2f} µs", flush=True)


def show_breakdown(lab: Testbed, engine: str, folder: Path) -> None:
    with (
        recording(lab, folder, *EVERY_MESSAGE) as files,
        stopping(start_server(lab, "--engine", engine)),
    ):
        lab.a.run(*ping_command(lab, "--engine", engine, "-c", EXCHANGES, "-w", 0))
    print(f"\n## {ENGINES[engine]}, traced at both ends")
    page = BUILD / f"demo-{'qemu' if IN_VM else 'veth'}-{engine}.html"
    print(run("latency-breakdown", "report", *files, "--html", page).stdout, end="")
    print(f"The same in pictures: {page.relative_to(ROOT)}", flush=True)


def main() -> None:
    with open_testbed() as lab, tempfile.TemporaryDirectory() as folder:
        show_round_trips(lab)
        for engine in ENGINES:
            show_breakdown(lab, engine, Path(folder))


if __name__ == "__main__":
    main()
