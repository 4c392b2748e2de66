"""Writes the /sys and /proc of a made-up host, in the formats of the kernel's ABI documents."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path

CPU = "sys/devices/system/cpu"
ROOT_PORT = "sys/devices/pci0000:80/0000:80:02.0"
NIC = f"{ROOT_PORT}/0000:81:00.0"
FIRST_NIC_IRQ = 100
NIC_IRQS = 4
EXPRESS = 0x40


def express_config(payload_can: int = 256, payload: int = 256, aspm: int = 0) -> bytes:
    """A function's configuration space, with a PCI Express capability."""

    def code(size: int) -> int:
        return size.bit_length() - 8

    config = bytearray(256)
    config[0x34] = EXPRESS
    control = code(payload) << 5 | code(512) << 12
    struct.pack_into("<BxxxIHxxxxxxH", config, EXPRESS, 0x10, code(payload_can), control, aspm)
    return bytes(config)


class HostTree:
    """Two sockets with SMT, and a 25 Gb/s NIC on the second, all well tuned for one CPU."""

    def __init__(self, root: Path, cpus: int = 16, interrupts: int = 10) -> None:
        self.root = root
        self.chosen = cpus - 2
        """Its sibling is the last CPU, and is kept idle."""
        self._add_cpus(cpus)
        self._add_nic()
        self._add_kernel(cpus)
        for number in range(interrupts):
            self.add_interrupt(FIRST_NIC_IRQ + NIC_IRQS + number, f"disk{number}", "0")
        for number in range(FIRST_NIC_IRQ, FIRST_NIC_IRQ + NIC_IRQS):
            self.add_interrupt(number, "eth0", str(cpus // 2))
            self.write({f"{NIC}/msi_irqs/{number}": "msix"})

    def write(self, files: Mapping[str, object], folder: str = "") -> None:
        """A value of None removes the file."""
        for name, value in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if value is None:
                path.unlink()
            else:
                path.write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())

    def add_interrupt(self, number: int, handler: str, cpus: str) -> None:
        self.write(
            {"smp_affinity_list": cpus, "effective_affinity_list": cpus}, f"proc/irq/{number}"
        )
        self.write({f"sys/kernel/irq/{number}/actions": handler})

    def add_function(
        self, path: str, kind: str, vendor: str = "0x8086", device: str = "0x1234"
    ) -> None:
        self.write({"class": kind, "vendor": vendor, "device": device, "numa_node": 1}, path)
        self.write({"config": express_config()}, path)
        for which in ("current", "max"):
            self.write({f"{which}_link_speed": "8.0 GT/s PCIe", f"{which}_link_width": 8}, path)

    def plug_in(self, function: str) -> None:
        """Make that function the one behind eth0."""
        link = self.root / "sys/class/net/eth0/device"
        link.unlink(missing_ok=True)
        link.symlink_to(self.root / function)

    def _add_cpus(self, cpus: int) -> None:
        quiet = f"{self.chosen}-{cpus - 1}"
        self.write({"online": f"0-{cpus - 1}", "isolated": quiet, "nohz_full": quiet}, CPU)
        self.write({"intel_pstate/no_turbo": 0}, CPU)
        for cpu in range(cpus):
            folder = f"{CPU}/cpu{cpu}"
            self.write({"topology/thread_siblings_list": f"{cpu & ~1}-{cpu | 1}"}, folder)
            clocks = {"scaling_max_freq": 3_500_000, "cpuinfo_max_freq": 3_500_000}
            self.write({"scaling_governor": "performance", **clocks}, f"{folder}/cpufreq")
            for state, (name, latency) in enumerate(
                (("POLL", 0), ("C1", 2), ("C1E", 10), ("C6", 133))
            ):
                files = {"name": name, "latency": latency, "disable": int(latency > 2)}
                self.write(files, f"{folder}/cpuidle/state{state}")
        for node in (0, 1):
            folder = f"sys/devices/system/node/node{node}"
            self.write({"cpulist": f"{node * cpus // 2}-{(node + 1) * cpus // 2 - 1}"}, folder)
            self.write(
                {"nr_hugepages": 64, "free_hugepages": 64}, f"{folder}/hugepages/hugepages-2048kB"
            )

    def _add_nic(self) -> None:
        self.add_function(ROOT_PORT, "0x060400")
        self.add_function(NIC, "0x020000")
        files = {"speed": 25_000, "carrier": 1, "mtu": 1500, "queues/rx-0/rps_cpus": "00000000"}
        self.write(files, "sys/class/net/eth0")
        self.plug_in(NIC)

    def _add_kernel(self, cpus: int) -> None:
        self.write(
            {
                "cmdline": "ro quiet audit=0 preempt=full",
                "version": "Linux version 6.12.0 #1 SMP PREEMPT_DYNAMIC",
                "2/comm": "kthreadd",
                "irq/default_smp_affinity": ",".join(["00000000"] * (cpus // 32) + ["00000001"]),
                "sys/kernel/sched_rt_runtime_us": -1,
                "sys/kernel/sched_rt_period_us": 1_000_000,
                "sys/kernel/watchdog": 1,
                "sys/kernel/watchdog_cpumask": f"0-{self.chosen - 1}",
                "sys/net/core/rmem_max": 64 << 20,
                "sys/net/core/wmem_max": 64 << 20,
                "sys/net/core/netdev_max_backlog": 10_000,
                "sys/net/core/busy_read": 50,
            },
            "proc",
        )
        clocks = {"current_clocksource": "tsc", "available_clocksource": "tsc hpet acpi_pm "}
        self.write(clocks, "sys/devices/system/clocksource/clocksource0")
        self.write({"machinecheck/machinecheck0/check_interval": 0}, "sys/devices/system")
        self.write({"sys/kernel/btf/vmlinux": ""})
