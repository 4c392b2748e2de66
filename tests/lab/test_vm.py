"""scripts/vm, seen from the host. Each boot checks as much as it can."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import pytest

from lab.host import provide
from lab.kernel import fetch_kernel
from testbed import BUILD, ROOT, Process, run, wait_until

VM = ROOT / "scripts/vm"
TIMED_OUT, LAB_FAILED = 124, 125

TOUR = r"""
set -e
printf '[%s]' "$@"
head -c 1000000 /dev/zero
echo complaint >/dev/stderr
{
    echo "$WIRELAT_LAB $(nproc) $(uname -r | cut -d. -f1,2)"
    echo "$PWD ${PATH%%:*}"
    stat -f -c %T /tmp /run /sys/fs/bpf /sys/kernel/tracing /sys/fs/cgroup | xargs
    ls /sys/class/net
    ip -n a route show default
    touch /etc/escaped 2>/dev/null || echo read-only
} >seen
modprobe -a 8021q veth bridge nft_nat sch_netem sch_fq
ip netns exec a ping -c1 198.18.0.2 >/dev/null
ip netns exec b ping -c1 2001:2::1 >/dev/null
sleep 1000 &
exit 42
"""


def vm(*words: str, script: Path = VM) -> subprocess.CompletedProcess[str]:
    return run(script, *words, check=False, timeout=900)


def is_alive(pid: int) -> bool:
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.fixture
def idle_guest() -> Iterator[tuple[Process, int]]:
    """A running scripts/vm, and its QEMU's process id."""
    with closing(Process(VM, "--", "sh", "-c", "echo ready; sleep 100")) as script:
        script.wait_for("ready", timeout=900)
        yield script, int(Path(f"/proc/{script.pid}/task/{script.pid}/children").read_text())


@pytest.fixture(scope="module")
def checkout(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A copy of what the lab needs, under an awkward name."""
    copy = tmp_path_factory.mktemp("lab") / "it's a check,out"
    for folder in ("scripts", "kmod"):
        shutil.copytree(ROOT / folder, copy / folder)
    return copy


def test_command_runs_in_a_checkout_anywhere(checkout: Path) -> None:
    arguments = ["two words", "", "'\"$HOME`*", "new\nline", "--", "--kernel", "é"]

    done = vm("--", "sh", "-c", TOUR, "sh", *arguments, script=checkout / "scripts/vm")

    assert done.returncode == 42, done.stderr
    assert done.stdout == "".join(f"[{word}]" for word in arguments) + "\0" * 1_000_000
    assert [line for line in done.stderr.splitlines() if line[:4] != "vm: "] == ["complaint"]
    assert (checkout / "seen").read_text().splitlines() == [
        "vm 2 6.12",
        f"{checkout} {checkout}/build/bin",
        "tmpfs tmpfs bpf_fs tracefs cgroup2fs",
        "lo",
        "read-only",
    ]


def test_e1000e_with_counted_instructions() -> None:
    script = "nproc; ip netns exec a sh -c 'ethtool -i eth0 && ping -c1 198.18.0.2'; uname -r"
    done = vm("--kernel=6.1", "--driver=e1000e", "--count-instructions", "--", "sh", "-ec", script)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[:2] == ["1", "driver: e1000e"]
    assert lines[-1].startswith("6.1.")


def test_two_guests_on_virtio_share_a_cable_and_no_clock(tmp_path: Path) -> None:
    def side(name: str, script: str) -> subprocess.CompletedProcess[str]:
        options = ("--driver=virtio_net", f"--side={name}", f"--cable={tmp_path}/cable")
        prelude = "ip netns list | cut -c1; date +%s; ip netns exec $0 ethtool -i eth0 | head -1"
        return vm(*options, "--", "sh", "-ec", f"{prelude}; {script}", name)

    await_request = (
        "until ip netns exec b nstat -as | grep -q 'IcmpOutEchoReps  *[3-9]'; do :; done"
    )
    with ThreadPoolExecutor() as pool:
        scripts = ["ip netns exec a ping -Aqc3 198.18.0.2", await_request]
        a, b = pool.map(side, "ab", scripts)

    assert (a.returncode, b.returncode) == (0, 0), a.stderr + b.stderr
    said_a, said_b = a.stdout.splitlines(), b.stdout.splitlines()
    assert (said_a[0], said_b[0]) == ("a", "b")
    assert abs(int(said_b[1]) - int(said_a[1]) - 3600) < 60
    assert said_a[2] == said_b[2] == "driver: virtio_net"
    assert not (tmp_path / "cable").exists()


def test_lone_side_gives_up(tmp_path: Path) -> None:
    done = vm("--driver=e1000e", "--side=a", f"--cable={tmp_path}/cable", "--timeout=0.1", "true")
    assert done.returncode == TIMED_OUT
    assert "no other guest came" in done.stderr


def test_changed_driver_is_rebuilt_and_its_warning_fails_the_run(checkout: Path) -> None:
    source = checkout / "kmod/wirelat_pci.c"
    original = source.read_text()
    source.write_text(
        original.replace("pci_set_master(pdev);", "pci_set_master(pdev); WARN_ON(1);")
    )
    try:
        done = vm("--", "echo", "finished", script=checkout / "scripts/vm")
    finally:
        source.write_text(original)
    assert (done.returncode, done.stdout) == (LAB_FAILED, "finished\n")
    assert re.search(r"WARNING:.* wirelat_probe", done.stderr)


def test_driver_survives_suspend_to_ram() -> None:
    # The guest's link to the host's files does not, so it can only answer in its log and stop.
    script = """
        cd /run/lab; mkdir bin; ./busybox --install -s bin; PATH=/run/lab/bin
        exec >/dev/null 2>&1
        echo +2 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state
        until nsenter -n/run/netns/a ping -c1 -w1 198.18.0.2; do sleep 0.2; done
        echo "<3>links since waking: $(dmesg | sed '1,/Waking up/d' | grep -c 'link up')" >/dev/kmsg
        echo b >/proc/sysrq-trigger
    """
    done = vm("--timeout=30", "--", "/run/lab/busybox", "sh", "-ec", script)
    assert "links since waking: 2" in done.stderr
    assert "reported trouble" not in done.stderr


def test_driver_resets_a_hung_phy() -> None:
    script = """
        insmod "$0"
        resets() { for host in a b; do ip netns exec $host ethtool -S eth0; done | grep resets; }
        until resets | grep -q 1; do sleep 0.2; done
        until ip netns exec a ping -c1 -W0.2 198.18.0.2 >/dev/null; do :; done
        resets | sort | xargs
        cat /sys/module/hung_phy/parameters/cured
        dmesg | grep -c 'the PHY hangs'
    """
    with TemporaryDirectory() as scratch, NamedTemporaryFile(dir=BUILD) as module:
        shutil.copytree(ROOT / "tests/lab/hung_phy", scratch, dirs_exist_ok=True)
        run("make", "-C", fetch_kernel("6.12").headers, f"M={scratch}", "modules", timeout=300)
        shutil.copy(f"{scratch}/hung_phy.ko", module.name)
        done = vm("--timeout=60", "--", "sh", "-ec", script, module.name)
    assert done.stdout.splitlines() == ["resets: 0 resets: 1", "Y", "1"], done.stderr
    assert done.returncode == 0


def test_panic_fails_the_run() -> None:
    done = vm("--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert done.returncode == LAB_FAILED
    assert "Kernel panic - not syncing: sysrq triggered crash" in done.stderr


def test_hang_fails_the_run() -> None:
    done = vm("--timeout=3", "--", "sleep", "1000")
    assert done.returncode == TIMED_OUT
    assert "the guest's log" in done.stderr
    assert "still ran after 3 s" in done.stderr


def test_death_of_qemu_fails_the_run(idle_guest: tuple[Process, int]) -> None:
    script, qemu = idle_guest
    os.kill(qemu, signal.SIGKILL)
    assert script.wait() == LAB_FAILED
    assert "QEMU failed" in script.stderr


def test_qemu_dies_with_the_script(idle_guest: tuple[Process, int]) -> None:
    script, qemu = idle_guest
    assert is_alive(qemu)
    script.stop(signal.SIGKILL)
    wait_until(lambda: not is_alive(qemu), "QEMU to end", 5)


@pytest.mark.parametrize(
    "words", [(), ("--kernel=5.4", "--", "true"), ("--timeout=0", "true"), ("--side=a", "true")]
)
def test_bad_usage_is_refused(words: tuple[str, ...]) -> None:
    done = vm(*words)
    assert done.returncode == 2
    assert "usage: scripts/vm" in done.stderr


def test_cache_is_filled_once_and_never_by_halves(tmp_path: Path) -> None:
    entry = tmp_path / "entry"
    fills = []

    def interrupted(directory: Path) -> None:
        (directory / "half").touch()
        raise KeyboardInterrupt

    def fill(directory: Path) -> None:
        fills.append(directory)
        run("sleep", 0.2)
        (directory / "whole").touch()

    with pytest.raises(KeyboardInterrupt):
        provide(entry, interrupted)
    left_by_a_kill = tmp_path / ".entry.partial-x"
    left_by_a_kill.mkdir()
    with ThreadPoolExecutor() as pool:
        listings = list(pool.map(lambda _: os.listdir(provide(entry, fill)), range(4)))

    assert listings == [["whole"]] * 4
    assert len(fills) == 1
    assert not left_by_a_kill.exists()
