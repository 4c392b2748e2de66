"""The command line of scripts/vm."""

import argparse
import signal
from pathlib import Path

from .cable import plug_in
from .debug_kernel import fetch_debug_kernel
from .driver import build_driver, check_driver
from .host import GuestTimeoutError, LabError, note
from .initramfs import build_initramfs
from .kernel import FLAVOURS, fetch_checkpatch, fetch_kernel
from .machine import Guest, run_guest
from .qemu import VERSIONS, qemu_command, segments_tcp

# As timeout(1) has them.
EXIT_TIMEOUT = 124
EXIT_LAB_FAILED = 125

DESCRIPTION = """\
Run COMMAND in a guest, in the checkout, with build/bin on PATH. The guest has
namespaces a and b, each with an 82574L named eth0 (198.18.0.1 and 198.18.0.2),
cabled together."""

EPILOG = f"""\
The exit status is COMMAND's, {EXIT_TIMEOUT} after a timeout, or {EXIT_LAB_FAILED} if the lab
or the guest's kernel failed.

examples:
  scripts/vm -- ip netns exec a ping -c 3 198.18.0.2
  scripts/vm --kernel 6.1 --driver e1000e -- ip netns exec a ethtool -i eth0
  scripts/vm --side b --cable /tmp/cable -- sleep 10 &
  scripts/vm --side a --cable /tmp/cable -- ip netns exec a ping -c 3 198.18.0.2"""


def main() -> int:
    options = _parse_arguments()
    try:
        return _act(options)
    except GuestTimeoutError as error:
        note(str(error))
        return EXIT_TIMEOUT
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        return 128 + signal.SIGPIPE
    except (LabError, OSError) as error:
        note(str(error))
        return EXIT_LAB_FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _act(options: argparse.Namespace) -> int:
    if options.checkpatch_path:
        print(fetch_checkpatch())
        return 0
    kernel = fetch_debug_kernel() if options.kernel == "debug" else fetch_kernel(options.kernel)
    if options.check_driver:
        check_driver(kernel)
        return 0
    driver = build_driver(kernel) if options.driver == "wirelat" else options.driver
    hosts = options.side or "ab"
    qemu = qemu_command(options.qemu)
    virtio = options.driver == "virtio_net"
    tso = virtio or segments_tcp(qemu)
    guest = Guest(
        qemu=qemu,
        kernel=kernel,
        initramfs=build_initramfs(kernel, driver, hosts, tso, options.command),
        virtio=virtio,
        hosts=hosts,
        cable=plug_in(options.side, options.cable, options.timeout) if options.side else None,
        iommu=options.iommu,
        crowded=options.crowded,
        parallel_cpus=options.parallel_cpus,
        count_instructions=options.count_instructions,
        slow_kernel=options.kernel == "debug",
        timeout=options.timeout,
    )
    return run_guest(guest)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm",
        usage="%(prog)s [OPTION...] -- COMMAND...",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--kernel",
        choices=[*FLAVOURS, "debug"],
        default="6.12",
        help="Debian's kernel, or 6.12 built with KASAN and lockdep (%(default)s)",
    )
    add(
        "--driver",
        choices=("wirelat", "e1000e", "virtio_net"),
        default="wirelat",
        help="the driver of both NICs (%(default)s)",
    )
    add("--qemu", choices=VERSIONS, default="installed", help="the emulator (%(default)s)")
    add("--parallel-cpus", action="store_true", help="emulate the CPUs at once, and not in turn")
    add("--iommu", action="store_true", help="put the NICs behind an IOMMU")
    add("--crowded", action="store_true", help="two NUMA nodes, and both NICs on one narrow port")
    add("--side", choices=("a", "b"), help="be only this host, cabled to a second guest")
    add("--cable", type=Path, metavar="PATH", help="the unix socket at which the two sides meet")
    add(
        "--count-instructions",
        action="store_true",
        help="use one CPU, on which a nanosecond is an instruction",
    )
    add(
        "--timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        help="fail if the guest runs longer (%(default)s)",
    )
    instead = parser.add_argument_group("instead of a command").add_argument
    instead("--check-driver", action="store_true", help="build kmod/ with W=1 and sparse")
    instead("--checkpatch-path", action="store_true", help="print where checkpatch.pl is cached")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    options = parser.parse_args()
    if options.command[:1] == ["--"]:
        del options.command[0]
    if [bool(options.command), options.check_driver, options.checkpatch_path].count(True) != 1:
        parser.error("give one of -- COMMAND, --check-driver and --checkpatch-path")
    if (options.side is None) != (options.cable is None):
        parser.error("--side and --cable go together")
    if options.kernel == "debug" and options.driver != "wirelat":
        parser.error("the debug kernel has no other driver than wirelat")
    if options.crowded and options.count_instructions:
        parser.error("--crowded needs two CPUs, and --count-instructions has one")
    if not options.timeout > 0:
        parser.error("--timeout must be positive")
    return options
