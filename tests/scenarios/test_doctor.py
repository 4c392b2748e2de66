"""doctor on made-up hosts and on veth. tests/crowded has the real faults, and tune."""

import json

import pytest

from host_tree import CPU, NIC, ROOT_PORT, HostTree, express_config
from testbed import run

from .checks import UNPRIVILEGED, assert_fails

CHOSEN = f"{CPU}/cpu14"
NARROW = {f"{NIC}/current_link_width": 4}


def moved(interrupt, cpu):
    return {f"proc/irq/{interrupt}/{kind}_affinity_list": cpu for kind in ("smp", "effective")}


def doctor(tree, *options):
    command = ("wirelat", "doctor", "-i", "eth0", "--json", "--root", tree.root, "--cpus", 14)
    return {f["id"]: f for f in json.loads(run(*command, *options).stdout)["findings"]}


def faults(findings):
    return {name: f["status"] for name, f in findings.items() if f["status"] in ("warn", "fail")}


@pytest.fixture
def tree(tmp_path):
    return HostTree(tmp_path)


def test_a_tuned_host_has_no_fault(tree):
    for profile in ("latency", "throughput"):
        findings = doctor(tree, "--profile", profile)
        assert faults(findings) == {}
        assert all(
            f["status"] == "ok"
            for name, f in findings.items()
            if name.startswith(("pcie", "cpu", "placement", "kernel"))
        )


@pytest.mark.parametrize(
    ("files", "name", "words"),
    [
        (NARROW, "pcie.link", "8 GT/s x4, though it and its port can do 8 GT/s x8"),
        ({**NARROW, f"{ROOT_PORT}/max_link_width": 4}, "pcie.link", "slot of 8 GT/s x8"),
        ({f"{NIC}/link/l1_aspm": 1}, "pcie.aspm", "0000:81:00.0/link/l1_aspm"),
        ({f"{NIC}/config": express_config(aspm=1)}, "pcie.aspm", "L0s on 0000:81:00.0"),
        (
            {f"{NIC}/config": express_config(payload=128)},
            "pcie.payload",
            "128 bytes of a possible 256",
        ),
        ({"sys/class/net/eth0/speed": 100_000}, "pcie.capacity", "needs 100 Gbit/s"),
        (
            {f"{ROOT_PORT}/vendor": "0x1022", f"{ROOT_PORT}/device": "0x43c6"},
            "pcie.root_port",
            "chipset",
        ),
        ({f"{CPU}/isolated": "14"}, "placement.smt", "Add 15 to isolcpus"),
        (
            moved(101, 14),
            "placement.nic_irqs",
            "echo 9 > /proc/irq/101/",
        ),
        (
            moved(101, 0),
            "placement.nic_irqs",
            "belong on CPUs 8-13",
        ),
        (moved(105, 14), "placement.other_irqs", "105 (disk1)"),
        ({"proc/700/comm": "irqbalance"}, "placement.irqbalance", "systemctl"),
        (
            {"sys/devices/system/node/node1/hugepages/hugepages-2048kB/free_hugepages": 0},
            "placement.huge_pages",
            "echo 128",
        ),
        (
            {f"{CHOSEN}/cpufreq/scaling_governor": "powersave"},
            "cpu.governor",
            "powersave on CPU 14",
        ),
        ({f"{CHOSEN}/cpufreq/scaling_max_freq": 1_200_000}, "cpu.clock_limit", "1200 MHz of 3500"),
        ({f"{CPU}/intel_pstate/no_turbo": 1}, "cpu.turbo", "echo 0"),
        ({f"{CHOSEN}/cpuidle/state3/disable": 0}, "cpu.idle_states", "C6, which takes 133 µs"),
        ({f"{CPU}/isolated": "15"}, "kernel.isolcpus", "isolcpus=managed_irq,domain,14-15"),
        (
            {f"{CPU}/nohz_full": "(null)", "proc/cmdline": "rcu_nocbs=8-15 audit=0"},
            "kernel.nohz_full",
            "nohz_full=14",
        ),
        ({"proc/irq/default_smp_affinity": "ffff"}, "kernel.irqaffinity", "echo 3fff"),
        (
            {"sys/devices/system/clocksource/clocksource0/current_clocksource": "hpet"},
            "kernel.clock_source",
            "echo tsc",
        ),
        (
            {"proc/sys/kernel/sched_rt_runtime_us": 950_000},
            "kernel.rt_throttling",
            "50 ms of every 1000",
        ),
        ({"proc/sys/kernel/watchdog_cpumask": "0-15"}, "kernel.watchdog", "echo 0-13,15"),
        (
            {"sys/devices/system/machinecheck/machinecheck0/check_interval": 300},
            "kernel.machine_checks",
            "300 s",
        ),
        ({"proc/700/comm": "auditd"}, "kernel.audit", "audit=0"),
        (
            {"sys/kernel/debug/sched/preempt": "none (voluntary) full"},
            "kernel.preemption",
            "voluntary",
        ),
        ({"sys/class/net/eth0/carrier": 0}, "net.link", "cable"),
        ({"sys/class/net/eth0/mtu": 9000}, "net.mtu", "mtu 1500"),
        ({"sys/class/net/eth0/queues/rx-0/rps_cpus": "00000030"}, "net.rps", "CPUs 4-5"),
        ({"proc/sys/net/core/rmem_max": 212_992}, "net.socket_buffers", "212,992"),
        ({"proc/sys/net/core/netdev_max_backlog": 300}, "net.backlog", "echo 1000"),
        ({"proc/sys/net/core/busy_read": 0}, "net.busy_polling", "SO_BUSY_POLL"),
        (
            {"proc/net/softnet_stat": "000000ff 00000010 00000000\n00000001 00000001 00000000"},
            "net.drops",
            "17 at a full backlog",
        ),
        (
            {"proc/net/snmp": "Udp: InErrors RcvbufErrors\nUdp: 9 7\nUdpLite: InErrors"},
            "net.drops",
            "7 at full UDP",
        ),
    ],
)
def test_one_planted_fault_is_the_one_finding(tree, files, name, words):
    tree.write(files)
    findings = doctor(tree)
    assert list(faults(findings)) == [name]
    assert next(iter(findings)) == name
    assert words in f"{findings[name]['found']} {findings[name]['fix']}"


def test_a_limit_on_wake_up_time_rules_deep_sleep_out(tree):
    tree.write({"cpuidle/state3/disable": 0, "power/pm_qos_resume_latency_us": "n/a"}, CHOSEN)
    assert faults(doctor(tree)) == {}


def test_two_ports_of_a_card_share_its_link_but_no_bridge(tree):
    tree.add_function(f"{ROOT_PORT}/0000:81:00.1", "0x020000")
    tree.write({"sys/class/net/eth0/speed": 40_000})
    findings = doctor(tree)
    assert faults(findings) == {"pcie.capacity": "fail"}
    assert "2 ports at line rate need 80.0 Gbit/s" in findings["pcie.capacity"]["found"]


def test_a_chipset_slot_on_the_wrong_node(tree):
    port = "sys/devices/pci0000:00/0000:00:1c.4"
    tree.add_function(port, "0x060400")
    tree.add_function(f"{port}/0000:03:00.0", "0x020000")
    tree.write({f"{port}/0000:03:00.0/numa_node": 0})
    tree.plug_in(f"{port}/0000:03:00.0")
    assert faults(doctor(tree)) == {"placement.numa": "warn", "pcie.root_port": "warn"}


def test_a_virtual_function_gets_no_advice_about_slots(tree):
    tree.write({**NARROW, f"{NIC}/physfn": ""})
    assert not [name for name in doctor(tree) if name.startswith("pcie")]


@pytest.mark.parametrize("content", [None, "", "\x1b[2J nonsense"])
def test_what_cannot_be_read_is_never_ok(tree, content):
    for path in list(tree.root.rglob("*")):
        if path.is_file() and path.name != "class":
            tree.write({str(path): content})
    command = ("wirelat", "doctor", "-i", "eth0", "--all", "--root", tree.root, "--cpus", 14)
    assert "\x1b" not in run(*command).stdout
    if content is None:
        known = [name for name, f in doctor(tree).items() if f["status"] != "unknown"]
        assert known == ["pcie.sharing"], "only the shape of the PCI tree is left"


def test_a_veth_without_privilege(lab):
    done = lab.a.run(*UNPRIVILEGED, "wirelat", "doctor", "-i", "eth0", "--json")
    findings = {f["id"]: f for f in json.loads(done.stdout)["findings"]}
    assert not [name for name in findings if name.startswith("pcie")]
    assert findings["net.link"]["status"] == "ok"
    assert findings["wirelat.privileges"]["status"] == "warn"
    assert findings["wirelat.probes"]["status"] == "unknown"
    assert all(
        f["found"] and f["why"] and (f["fix"] or f["status"] in ("ok", "unknown"))
        for f in findings.values()
    )


def test_measurements(lab):
    done = lab.a.run("wirelat", "doctor", "-i", "eth0", "--json", "--measure", "--cpus", 0)
    found = {f["id"]: f["found"] for f in json.loads(done.stdout)["findings"]}
    assert found["measure.stalls"].startswith("CPU 0 stalled")
    assert "GHz under load" in found["measure.clock"]
    assert "Gbit/s" in found["measure.memory"]


def test_bad_input(lab):
    assert_fails(lab.a, ("wirelat", "doctor", "-i", "eth9"), "no such interface")
    assert_fails(lab.a, ("wirelat", "doctor", "-i", "eth0", "--cpus", 1000), "those online are")
    assert_fails(lab.a, ("wirelat", "tune", "-i", "eth0", "--also", "audit"), "watchdog", status=2)
