"""Runs one guest under QEMU, relays its output and judges how it ended."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from .host import CHECKOUT, GuestTimeoutError, LabError, note
from .kernel import Kernel

KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=5 panic=-1 oops=panic softlockup_panic=1 hung_task_panic=1 "
    "mitigations=off nokaslr no_timer_check cryptomgr.notests "
    # Left to itself, 6.1 distrusts the emulated TSC and falls back to the slow HPET.
    "tsc=reliable clocksource=tsc"
)
KERNEL_TROUBLE = re.compile(
    r"WARNING:|BUG:|Oops|Kernel panic|Call Trace:|NETDEV WATCHDOG|rcu: INFO:"
    r"|unregister_netdevice: waiting|stalled pool shutdown|DMAR: \[DMA"
)
CABLE_REQUEST = re.compile(r"^cable (in|out) ([ab])$", re.MULTILINE)
KVM_BOOT_SECONDS = 15
POLL_SECONDS = 0.02
LOG_LINES = 200


class _KvmUnusableError(Exception):
    """The guest did not boot under KVM, so the command has not started."""


@dataclass(frozen=True)
class Guest:
    qemu: list[str]
    kernel: Kernel
    initramfs: bytes
    virtio: bool
    hosts: str
    """The hosts that have their NIC in this guest: "ab", or one of them with a cable."""
    cable: socket.socket | None
    iommu: bool
    crowded: bool
    parallel_cpus: bool
    count_instructions: bool
    slow_kernel: bool
    timeout: float


class _Channel:
    """A nameless file shared with QEMU.

    Unlike a pipe it never fills, so a slow reader neither stalls the guest nor loses what the
    guest wrote last. Unlike a named file it cannot be left behind.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.fd = self.file.fileno()
        self.path = f"/proc/self/fd/{self.fd}"
        self._relayed = 0

    def relay(self, to: IO[bytes]) -> None:
        while data := os.pread(self.fd, 1 << 16, self._relayed):
            self._relayed += len(data)
            to.write(data)
            to.flush()

    def text(self) -> str:
        return os.pread(self.fd, os.fstat(self.fd).st_size, 0).decode(errors="replace")


class _Monitor:
    """Pulls and plugs cables when the guest asks, which is all that it can ask of QEMU."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._served = 0
        self._execute("qmp_capabilities")

    def _execute(self, command: str, **arguments: object) -> None:
        self._connection.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())

    def serve(self, requests: str) -> None:
        with suppress(BlockingIOError, ConnectionError):
            for direction, host in CABLE_REQUEST.findall(requests)[self._served :]:
                self._execute("set_link", name=f"nic-{host}", up=direction == "in")
                self._served += 1
            self._connection.recv(1 << 16, socket.MSG_DONTWAIT)


def run_guest(guest: Guest) -> int:
    """Return the exit status of the guest's command."""
    if not guest.count_instructions and _kvm_is_plausible():
        try:
            return _run(guest, kvm=True)
        except _KvmUnusableError:
            note("the guest does not boot under KVM; using emulation")
    return _run(guest, kvm=False)


def _kvm_is_plausible() -> bool:
    # Some sandboxes offer a /dev/kvm without hardware support, under which a stock kernel hangs.
    in_hardware = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return in_hardware is not None and os.access("/dev/kvm", os.R_OK | os.W_OK)


def _run(guest: Guest, kvm: bool) -> int:
    with ExitStack() as stack:
        names = ("initramfs", "qemu", "console", "stdout", "stderr", "status")
        channels = {name: _Channel(stack.enter_context(TemporaryFile())) for name in names}
        channels["initramfs"].file.write(guest.initramfs)
        channels["initramfs"].file.flush()
        ours, theirs = (stack.enter_context(end) for end in socket.socketpair())
        sockets = [theirs, guest.cable] if guest.cable else [theirs]
        monitor = ["-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"]
        qemu = subprocess.Popen(
            [*guest.qemu, *monitor, *_qemu_arguments(guest, kvm, channels)],
            stdin=subprocess.DEVNULL,
            stdout=channels["qemu"].fd,
            stderr=subprocess.STDOUT,
            pass_fds=[channel.fd for channel in channels.values()] + [s.fileno() for s in sockets],
        )
        stack.callback(qemu.wait)
        stack.callback(qemu.kill)
        status = _watch(qemu, channels, _Monitor(ours), guest.timeout, kvm)
    return status


def _watch(
    qemu: subprocess.Popen[bytes],
    channels: dict[str, _Channel],
    monitor: _Monitor,
    timeout: float,
    kvm: bool,
) -> int:
    start = time.monotonic()
    while True:
        ended = qemu.poll() is not None
        elapsed = time.monotonic() - start
        channels["stdout"].relay(sys.stdout.buffer)
        channels["stderr"].relay(sys.stderr.buffer)
        monitor.serve(channels["status"].text())
        if kvm and (ended or elapsed > KVM_BOOT_SECONDS) and not channels["status"].text():
            raise _KvmUnusableError
        if ended:
            return _verdict(qemu.returncode, channels)
        if elapsed > timeout:
            _show_logs(channels)
            raise GuestTimeoutError(
                f"the guest still ran after {timeout:g} s; it hangs, or needs a longer --timeout"
            )
        time.sleep(POLL_SECONDS)


def _verdict(qemu_status: int, channels: dict[str, _Channel]) -> int:
    trouble = KERNEL_TROUBLE.search(channels["console"].text())
    finished = re.search(r"^exit (\d+)$", channels["status"].text(), re.MULTILINE)
    if qemu_status != 0:
        reason = f"QEMU failed with status {qemu_status}"
    elif trouble:
        reason = f"the guest's kernel reported trouble ({trouble[0].rstrip(':')})"
    elif not finished:
        reason = "the guest stopped before the command finished"
    else:
        return int(finished[1])
    _show_logs(channels)
    raise LabError(f"{reason}; its log is above")


def _show_logs(channels: dict[str, _Channel]) -> None:
    lines = channels["console"].text().splitlines()
    # The first complaint explains the later ones, so it must not scroll away.
    first = next((n for n, line in enumerate(lines) if KERNEL_TROUBLE.search(line)), len(lines))
    note("the guest's log:")
    for line in lines[max(0, first - LOG_LINES // 4) :][:LOG_LINES]:
        print(line, file=sys.stderr)
    for line in channels["qemu"].text().splitlines():
        # The cable leads nowhere else on purpose.
        if "is not connected to host network" not in line:
            print(line, file=sys.stderr)


def _qemu_arguments(guest: Guest, kvm: bool, channels: dict[str, _Channel]) -> list[str]:
    arguments = ["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
    arguments += ["-machine", "q35,sata=off,smbus=off", "-m", "2G"]
    if kvm:
        arguments += ["-accel", "kvm", "-cpu", "host"]
    else:
        # With a thread each, one CPU can run stale code while the other patches a tracepoint in.
        threads = "multi" if guest.parallel_cpus and not guest.count_instructions else "single"
        # Emulating a newer CPU is slower, and makes every memcpy() an instruction a byte.
        arguments += ["-accel", f"tcg,thread={threads}", "-cpu", "Nehalem"]
    if guest.count_instructions:
        arguments += ["-smp", "1", "-icount", "shift=0,sleep=off"]
    else:
        arguments += ["-smp", "2,sockets=2" if guest.crowded else "2"]
        # In real time, on a busy host, its timer ticks alone would take all the CPU that it gets.
        if guest.slow_kernel and not kvm and not guest.parallel_cpus:
            arguments += ["-icount", "shift=0"]
    kernel_arguments = KERNEL_ARGUMENTS
    if guest.iommu:
        # Strict, so that DMA to a buffer faults as soon as the buffer is unmapped.
        kernel_arguments += " intel_iommu=on iommu.strict=1"
        arguments += ["-device", "intel-iommu,intremap=off"]
    if guest.hosts == "b":
        arguments += ["-rtc", f"base={datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%S}"]
    arguments += ["-kernel", str(guest.kernel.image), "-append", kernel_arguments]
    arguments += ["-initrd", channels["initramfs"].path]

    for name in ("console", "stdout", "stderr", "status"):
        arguments += ["-chardev", f"file,id={name},path={channels[name].path}"]
    arguments += ["-serial", "chardev:console", "-device", "virtio-serial-pci"]
    for number, name in enumerate(("stdout", "stderr", "status"), start=1):
        arguments += ["-device", f"virtserialport,chardev={name},nr={number}"]

    arguments += _share("root", Path("/"), writable=False)
    arguments += _share("kernel", guest.kernel.root, writable=False)
    arguments += _share("checkout", CHECKOUT, writable=True)
    if guest.crowded:
        arguments += _crowded_board()
    for host in guest.hosts:
        arguments += _nic(guest, host)
    return arguments


def _crowded_board() -> list[str]:
    """Two NUMA nodes with a CPU each, and on the second a switch in a slot of one slow lane."""
    arguments = []
    for node in (0, 1):
        arguments += ["-object", f"memory-backend-ram,id=memory{node},size=1G"]
        arguments += ["-numa", f"node,nodeid={node},cpus={node},memdev=memory{node}"]
    for device in (
        "pxb-pcie,id=far,bus=pcie.0,bus_nr=128,numa_node=1",
        "pcie-root-port,id=narrow,bus=far,chassis=3,hotplug=off,x-speed=2_5,x-width=1",
        "x3130-upstream,id=switch,bus=narrow",
    ):
        arguments += ["-device", device]
    return arguments


def _nic(guest: Guest, host: str) -> list[str]:
    number = "ab".index(host) + 1
    # Two ports on a hub of their own make a cable.
    backend = f"socket,fd={guest.cable.fileno()}" if guest.cable else "hubport,hubid=0"
    model = "virtio-net-pci" if guest.virtio else "e1000e"
    # A root port can report errors and reset its NIC.
    port = f"pcie-root-port,id=port-{host},chassis={number},addr=0{host}.0,hotplug=off"
    # A faster port would report its link's state, which QEMU leaves down after a reset.
    port += ",x-speed=2_5,x-width=1"
    if guest.crowded:
        port = f"xio3130-downstream,id=port-{host},bus=switch,chassis={number},addr={number}.0"
    nic = f"{model},id=nic-{host},bus=port-{host},netdev={host},mac=02:00:00:00:00:0{number}"
    return ["-netdev", f"{backend},id={host}", "-device", port, "-device", f"{nic},romfile="]


def _share(tag: str, directory: Path, writable: bool) -> list[str]:
    path = str(directory).replace(",", ",,")
    options = f"security_model=none,multidevs=remap,readonly={'off' if writable else 'on'}"
    device = f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"
    return ["-fsdev", f"local,id={tag},path={path},{options}", "-device", device]
