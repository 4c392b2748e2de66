"""The command line of scripts/vm."""

import argparse
import signal

from .driver import build_driver, check_driver
from .host import LabError, note
from .initramfs import build_initramfs
from .kernel import FLAVOURS, fetch_checkpatch, fetch_kernel
from .machine import Guest, GuestTimeoutError, run_guest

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
  scripts/vm --kernel 6.1 --driver e1000e -- ip netns exec a ethtool -i eth0"""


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
    kernel = fetch_kernel(options.kernel)
    if options.check_driver:
        check_driver(kernel)
        return 0
    module = build_driver(kernel) if options.driver == "wirelat" else None
    initramfs = build_initramfs(kernel, module, options.command)
    return run_guest(Guest(kernel, initramfs, options.count_instructions, options.timeout))


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/vm",
        usage="%(prog)s [OPTION...] -- COMMAND...",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--kernel", choices=FLAVOURS, default="6.12", help="the guest's kernel (%(default)s)")
    add(
        "--driver",
        choices=("wirelat", "e1000e"),
        default="wirelat",
        help="the driver of both NICs (%(default)s)",
    )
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
    if not options.timeout > 0:
        parser.error("--timeout must be positive")
    return options
