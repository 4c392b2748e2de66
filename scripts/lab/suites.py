"""Run suites from Debian's linux-source-6.12, unmodified, on the driver: a guest for each."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .debian import fetch_linux_source, unpack_backport
from .host import CHECKOUT, LabError, cache_directory, note, provide, run
from .kernel import FLAVOURS
from .qemu import VERSIONS

XSK_SUITES = ("xsk", "xsk-busy-poll")
SUITES = (*XSK_SUITES, "ping", "queues", "stats", "csum")
SELFTESTS = "tools/testing/selftests"

# KTAP, and the older form of the shell suites.
RESULT = re.compile(r"^(?:(?:not )?ok \d+.*|TEST: .*)$", re.MULTILINE)
PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
FAILURE = re.compile(r"^not ok|\[FAIL\]")
SKIP = re.compile(r"# (SKIP|XFAIL)|\[SKIP\]")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/kernel-suites", description=__doc__)
    parser.add_argument("--only", choices=SUITES, action="append", help="run this suite; repeats")
    parser.add_argument("--qemu", choices=VERSIONS, default="installed", help="as for scripts/vm")
    parser.add_argument("--kernel", choices=FLAVOURS, help="as for scripts/vm (each that fits)")
    options = parser.parse_args()
    try:
        source = fetch_linux_source()
        tools = provide(cache_directory() / "suites-6.12", lambda to: _build_tools(source, to))
    except LabError as error:
        note(str(error))
        return 1

    def run_on(kernel: str, *words: str) -> subprocess.CompletedProcess[str]:
        guest = [CHECKOUT / "scripts/vm", "--kernel", kernel, "--qemu", options.qemu, "--"]
        command = [CHECKOUT / "scripts/lab/guest/run-suite.sh", source / SELFTESTS, tools, *words]
        return subprocess.run(
            [*map(str, guest + command)], stdout=subprocess.PIPE, errors="replace", check=False
        )

    # The others ask for more of the netdev family than 6.1 has.
    verdicts = [
        _judge(name, kernel, run_on)
        for name in options.only or SUITES
        for kernel in (FLAVOURS if name in XSK_SUITES else ["6.12"])
        if options.kernel in (None, kernel)
    ]
    return 0 if verdicts and all(verdicts) else 1


def _judge(name: str, kernel: str, run_on: Callable[..., subprocess.CompletedProcess[str]]) -> bool:
    done = run_on(kernel, name)
    results = RESULT.findall(done.stdout)
    failed = [line for line in results if FAILURE.search(line)]
    skipped = [line for line in results if SKIP.search(line)]
    passed = len(results) - len(failed) - len(skipped)

    # Debian's xskxceiver may lag behind its kernel. veth shows what fails without our driver.
    excused = []
    if failed and name in XSK_SUITES:
        control = run_on(kernel, "xsk-on-veth", *(str(int(line.split()[2]) - 1) for line in failed))
        on_veth = {
            line.split()[-1] for line in RESULT.findall(control.stdout) if FAILURE.search(line)
        }
        excused = [line for line in failed if line.split()[-1] in on_veth]

    plan = PLAN.search(done.stdout)
    finished = done.returncode == int(bool(failed)) and (not plan or int(plan[1]) == len(results))
    good = finished and passed > 0 and failed == excused
    if not good:
        print(done.stdout, file=sys.stderr)
    print(f"{name} on {kernel}: {passed} passed, {len(failed)} failed, {len(skipped)} skipped")
    for line in failed + skipped:
        print(f"  {line}{' (fails on veth too)' if line in excused else ''}")
    if not finished:
        print(f"  it did not finish; status {done.returncode}")
    sys.stdout.flush()
    return good


def _build_tools(source: Path, tools: Path) -> None:
    note(f"building the suites into {cache_directory()} (once)")
    # Debian 12's ethtool has too little JSON, and its libbpf cannot ask for XDP features.
    unpack_backport("ethtool", tools)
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
