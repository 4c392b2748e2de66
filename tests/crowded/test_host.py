"""doctor and tune in `scripts/vm --crowded`, where the host's settings may be changed."""

import json
import re
import signal
from pathlib import Path

import pytest

from jobs import ping, start_server, stopping
from testbed import IN_VM, run

assert IN_VM, "these change the whole host's settings; run them with scripts/vm --crowded"

# The NICs are on node 1, with CPU 1.
FAR = ("-i", "eth0", "--cpus", 0)
JOURNALS = Path("/run/wirelat")
SAFEGUARDS = ("/proc/sys/kernel/watchdog_cpumask", "/proc/sys/kernel/sched_rt_runtime_us")


def doctor(host, *options):
    done = host.run("wirelat", "doctor", "--json", *options)
    return {finding["id"]: finding for finding in json.loads(done.stdout)["findings"]}


def tune(host, *options):
    return json.loads(host.run("wirelat", "tune", "--json", *options).stdout)


def state(lab):
    """All that tune could touch, as other tools see it."""
    script = """
        for option in -c -g -k; do ethtool $option eth0; done
        grep . /sys/class/net/eth0/queues/rx-*/rps_cpus
    """
    files = """
        cd /proc; grep . irq/*/smp_affinity_list irq/default_smp_affinity sys/net/core/?mem_max \
            sys/net/core/netdev_max_backlog sys/kernel/watchdog* sys/kernel/sched_rt_* \
            /sys/devices/system/machinecheck/*0/check_interval
    """
    nic = run("ip", "netns", "exec", lab.a.netns, "sh", "-c", script).stdout
    return (nic + run("sh", "-c", files).stdout).splitlines()


def nic_interrupts(host):
    bus = re.search(r"bus-info: (\S+)", host.run("ethtool", "-i", "eth0").stdout)[1]
    return bus, [path.name for path in Path(f"/sys/bus/pci/devices/{bus}/msi_irqs").iterdir()]


@pytest.fixture
def spoilt(lab):
    script = "ethtool -C eth0 rx-usecs 100; ethtool -G eth0 rx 64; ethtool -K eth0 rx off"
    rps = "echo 1 > /sys/class/net/eth0/queues/rx-0/rps_cpus"
    run("ip", "netns", "exec", lab.a.netns, "sh", "-c", f"{script}; {rps}")
    for number in nic_interrupts(lab.a)[1]:
        Path(f"/proc/irq/{number}/smp_affinity_list").write_text("0")
    return lab


def test_each_planted_fault_is_found_and_agrees_with_lspci_and_ethtool(spoilt):
    findings = doctor(spoilt.a, *FAR)
    for name, status, words in (
        ("pcie.capacity", "fail", "2 ports at line rate need 2.00 Gbit/s"),
        ("pcie.sharing", "warn", f"{nic_interrupts(spoilt.b)[0]} (a NIC)"),
        ("placement.numa", "warn", "eth0 is on node 1, and CPU 0 on another"),
        ("placement.nic_irqs", "warn", "belong on CPU 1"),
        ("net.coalescing", "warn", "rx-usecs is 100"),
        ("net.rings", "warn", "has 64 of"),
        ("net.offloads", "warn", "rx-checksum is off"),
        ("net.rps", "warn", "CPU 0"),
        ("wirelat.dispatcher", "ok", "share"),
        ("wirelat.probes", "ok", "load"),
        ("wirelat.zero_copy", "ok", "wirelat_82574"),
        ("cpu.governor", "unknown", "hypervisor"),
    ):
        assert (findings[name]["status"], words in findings[name]["found"]) == (status, True), (
            findings[name]
        )
    assert next(iter(findings)) == "pcie.capacity"

    links = re.findall(r"(\S+) at ([\d.]+) GT/s x(\d+)", findings["pcie.link"]["found"])
    assert len(links) == 2
    for function, speed, width in links:
        listing = run("lspci", "-vv", "-s", function).stdout
        assert re.search(rf"LnkSta:\s+Speed {speed}GT/s[^,]*, Width x{width}", listing)
    payload, reads = re.search(r"MaxPayload (\d+) bytes, MaxReadReq (\d+)", listing).groups()
    assert re.search(rf"is {payload} bytes.* are {reads}$", findings["pcie.payload"]["found"])
    assert ("ASPM Disabled" in listing) == (findings["pcie.aspm"]["status"] == "ok")
    assert "NUMA node: 1" in listing

    speed = re.search(r"Speed: (\d+)", spoilt.a.run("ethtool", "eth0").stdout)[1]
    assert f"{speed} Mb/s, full duplex" in findings["net.speed"]["found"]
    most = re.search(r"RX:\s+(\d+)", spoilt.a.run("ethtool", "-g", "eth0").stdout)[1]
    assert f"possible {most}" in findings["net.rings"]["found"]


def test_the_other_tools_mention_what_bears_on_them(spoilt, tmp_path):
    with stopping(start_server(spoilt, "--engine", "udp", "--wait", "sleep")):
        result = ping(spoilt, "--engine", "udp", "--wait", "sleep", "-c", 5, "-w", 0)
    assert [finding["id"] for finding in result["findings"]][:2] == [
        "pcie.capacity",
        "net.coalescing",
    ]
    command = ("latency-breakdown", "record", "-o", tmp_path / "a.db", "-t", 0.1, "-i", "eth0")
    assert "note: net.coalescing: rx-usecs is 100" in spoilt.a.run(*command).stderr


def test_two_applies_are_undone_exactly(spoilt):
    before = state(spoilt)
    plan = tune(spoilt.a, *FAR)
    assert state(spoilt) == before
    assert not {change["setting"] for change in plan["changes"]} & set(SAFEGUARDS)

    applied = tune(spoilt.a, *FAR, "--apply")
    assert [c["setting"] for c in applied["changes"]] == [c["setting"] for c in plan["changes"]]
    findings = doctor(spoilt.a, *FAR)
    for name in ("net.coalescing", "net.rings", "net.offloads", "net.rps", "placement.nic_irqs"):
        assert findings[name]["status"] == "ok"

    tune(spoilt.a, *FAR, "--apply", "--profile", "throughput")
    named = tune(spoilt.a, *FAR, "--apply", "--also", "watchdog, RT-throttling,machine_checks")
    assert {change["setting"] for change in named["changes"]} >= set(SAFEGUARDS)
    spoilt.a.run("ping", "-c1", "-w10", spoilt.b.address)

    assert tune(spoilt.a, "-i", "eth0", "--undo")["changes"]
    assert state(spoilt) == before
    assert not list(JOURNALS.iterdir())
    assert "Nothing to undo" in spoilt.a.run("wirelat", "tune", "-i", "eth0", "--undo").stdout


def test_an_apply_that_is_killed_at_any_write_is_undone_exactly(spoilt):
    before = state(spoilt)
    changed = 0
    # Each file takes two writes, and the NIC's first setting one.
    steps = 2 + sum(2 for change in tune(spoilt.a, *FAR)["changes"] if change["setting"][0] == "/")
    for call, number in (("write", 2), ("write", 3), ("write", steps)):
        killer = ("strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}")
        done = spoilt.a.run(*killer, "wirelat", "tune", *FAR, "--apply", check=False)
        assert done.returncode == -signal.SIGKILL
        changed += state(spoilt) != before
        tune(spoilt.a, "-i", "eth0", "--undo")
        assert state(spoilt) == before
    assert changed >= 2


def test_a_failed_apply_rolls_back(spoilt):
    before = state(spoilt)
    without_net_admin = ("setpriv", "--bounding-set", "-net_admin")
    done = spoilt.a.run(*without_net_admin, "wirelat", "tune", *FAR, "--apply", check=False)
    assert done.returncode == 1
    assert "run as root; all that this run changed is as it was" in done.stderr
    assert state(spoilt) == before
    assert not list(JOURNALS.iterdir())
