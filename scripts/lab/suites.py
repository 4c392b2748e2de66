"""Run suites from Debian's linux-source-6.12, unmodified, on the driver: a guest for each."""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from .debian import preferring, unpack, unpack_linux_source
from .host import CHECKOUT, LabError, cache_directory, note, provide, run
from .kernel import BACKPORT, FLAVOURS, archive_of
from .qemu import VERSIONS

XSK_SUITES = ("xsk", "xsk-busy-poll")
SUITES = (*XSK_SUITES, "ping", "queues", "stats", "csum", "rss_ctx", "loopback")
# These time what they run, or fail if one thread lags behind another, which no emulator in real
# time can satisfy on a busy host.
TIMED_SUITES = (*XSK_SUITES, "xsk-on-veth", "rss_ctx")
SELFTESTS = "tools/testing/selftests"

# KTAP, and the older form of the shell suites.
RESULT = re.compile(r"^(?:(?:not )?ok \d+.*|TEST: .*)$", re.MULTILINE)
PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
FAILURE = re.compile(r"^not ok|\[FAIL\]")
SKIP = re.compile(r"# (SKIP|XFAIL)|\[SKIP\]")


@dataclass(frozen=True)
class Lab:
    kernel: str
    qemu: str
    selftests: Path

    def run(self, suite: str, *cases: str) -> subprocess.CompletedProcess[str]:
        guest = [CHECKOUT / "scripts/vm", "--kernel", self.kernel, "--qemu", self.qemu]
        if suite in TIMED_SUITES:
            guest += ["--count-instructions", "--timeout", "1200"]
        command = [CHECKOUT / "scripts/lab/guest/run-suite.sh", self.selftests, suite, *cases]
        return subprocess.run(
            [*map(str, [*guest, "--", *command])],
            stdout=subprocess.PIPE,
            errors="replace",
            check=False,
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/kernel-suites", description=__doc__)
    parser.add_argument("--only", choices=SUITES, action="append", help="run this suite; repeats")
    parser.add_argument("--qemu", choices=VERSIONS, default="installed", help="as for scripts/vm")
    parser.add_argument(
        "--kernel", choices=FLAVOURS, default=BACKPORT, help="as for scripts/vm (%(default)s)"
    )
    options = parser.parse_args()
    # The others ask for more of the netdev family than 6.1 has.
    suites = options.only or (XSK_SUITES if options.kernel == "6.1" else SUITES)
    try:
        lab = Lab(options.kernel, options.qemu, _fetch_selftests(options.kernel))
    except LabError as error:
        note(str(error))
        return 1
    verdicts = [_judge(name, lab) for name in suites]
    return 0 if all(verdicts) else 1


def _judge(name: str, lab: Lab) -> bool:
    done = lab.run(name)
    results = RESULT.findall(done.stdout)
    failed = [line for line in results if FAILURE.search(line)]
    skipped = [line for line in results if SKIP.search(line)]
    passed = len(results) - len(failed) - len(skipped)

    plan = PLAN.search(done.stdout)
    finished = done.returncode == int(bool(failed)) and (not plan or int(plan[1]) == len(results))
    good = finished and passed > 0 and not failed
    if not good:
        print(done.stdout, file=sys.stderr)
    also_on_veth = _failures_on_veth(failed, lab) if name in XSK_SUITES else []
    print(f"{name} on {lab.kernel}: {passed} passed, {len(failed)} failed, {len(skipped)} skipped")
    for line in failed + skipped:
        print(f"  {line}{' (fails on veth too)' if line.split()[-1] in also_on_veth else ''}")
    if not finished:
        print(f"  it did not finish; status {done.returncode}")
    sys.stdout.flush()
    return good


def _failures_on_veth(failed: list[str], lab: Lab) -> list[str]:
    """Return the names of these xskxceiver cases that fail without our driver too."""
    cases = [str(int(line.split()[2]) - 1) for line in failed]
    results = RESULT.findall(lab.run("xsk-on-veth", *cases).stdout) if cases else []
    return [line.split()[-1] for line in results if FAILURE.search(line)]


def _fetch_selftests(kernel: str) -> Path:
    """Return the suites from this kernel's own source, or for 6.1 from the oldest 6.12's."""
    series = BACKPORT if kernel == "6.1" else kernel

    def fill(source: Path) -> None:
        note(f"building the suites into {cache_directory()} (once)")
        with archive_of(series) as apt:
            unpack_linux_source(
                source, "Documentation/netlink", "include", "scripts", "tools", apt=apt
            )
        _build_tools(source, source / "built")

    return provide(cache_directory() / f"selftests-{series}", fill)


def _build_tools(source: Path, tools: Path) -> None:
    tools.mkdir()
    # Debian 12's ethtool has too little JSON, and its libbpf cannot ask for XDP features.
    with preferring("trixie") as apt:
        unpack(["ethtool", "libc6"], tools, apt)
    libbpf = ("-C", source / "tools/lib/bpf", f"OUTPUT={tools}/", f"DESTDIR={tools}", "prefix=")
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    run("make", "-s", jobs, *libbpf, f"{tools}/libbpf.a", "install_headers")

    tests = source / SELFTESTS / "bpf"
    includes = [f"-I{path}" for path in (tools, tools / "include", tests)]
    uapi = f"-I{source}/tools/include/uapi"
    program = tools / "xsk_xdp_progs.o"
    target = ("--target=bpf", "-g", "-O2", "-idirafter", "/usr/include/x86_64-linux-gnu")
    run("clang-19", *target, *includes, uapi, "-c", tests / "progs/xsk_xdp_progs.c", "-o", program)
    skeleton = run("bpftool", "gen", "skeleton", program, "name", "xsk_xdp_progs")
    (tools / "xsk_xdp_progs.skel.h").write_text(skeleton)

    includes += [f"-I{source}/tools/{path}" for path in ("include", "lib", "arch/x86/include")]
    sources = [tests / name for name in ("xskxceiver.c", "xsk.c", "network_helpers.c")]
    sources += [source / "tools/lib/find_bit.c", tools / "libbpf.a"]
    compiler = ("-O2", "-w", "-D_GNU_SOURCE=")
    libraries = ("-lelf", "-lz", "-pthread")
    run("gcc-12", *compiler, *includes, uapi, *sources, *libraries, "-o", tools / "xskxceiver")

    # csum.py looks for its helper beside the helper's source.
    helper = source / SELFTESTS / "net/lib/csum"
    run("gcc-12", *compiler, f"-I{source / SELFTESTS}", f"{helper}.c", "-o", helper)


if __name__ == "__main__":
    sys.exit(main())
