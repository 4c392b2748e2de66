"""Staged incidents: each makes some or all of an echo's exchanges slow, in one known way.

    with open_testbed(with_hop=True) as lab, staged(lab, tmp_path, "cpu hog", "udp") as incident:
        with recording(lab, tmp_path) as files:
            incident.run()

Unless `steady` is set, one exchange in five meets the incident, so that it shows in the tail.
"""

import os
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import jobs
from jobs import PORT
from testbed import IN_VM, PYTHON, run

from .tracing import connect, exchange, on_the_client_cpu, start_echo, use_reno

DELAY = 0.06 if IN_VM else 0.02
SIZE = 1000
HOG_NAME = "<b>\"h'\x1b[31mog"

# Does its job each time that it is asked, from just after its answer.
ON_REQUEST = """
import os, socket, sys, time
line = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
line.bind(sys.argv[1])
{set_up}
print("ready", flush=True)
line.settimeout(60)
while True:
    line.sendto(*line.recvfrom(1))
    until = time.monotonic() + {delay}
    while time.monotonic() < until:
        pass
"""

# After it has echoed a request that starts with "rest", it does something else for a while.
MOODY_ECHO = """
import socket, sys, time
open("/proc/self/comm", "w").write("moody-echo")
server = socket.socket(socket.AF_INET, {kind})
server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
server.bind(("", {port}))
if server.type == socket.SOCK_STREAM:
    server.listen()
print("listening", flush=True)
if server.type == socket.SOCK_STREAM:
    server = server.accept()[0]
while True:
    data, peer = server.recvfrom(2000)
    server.sendto(data, peer) if peer else server.send(data)
    if data.startswith(b"rest"):
        time.sleep({delay})
"""


@dataclass
class Incident:
    cause: str | None
    """As a recording names it. None if neither host can see one."""
    side: str = "server"
    """The host whose messages show it."""
    culprit: str = ""
    strike: Callable[[], object] = lambda: None
    """Sets it off, for the next exchange."""
    client: socket.socket = field(init=False)

    def run(self, count=50, steady=False):
        """Make the exchanges, and return how many of them met the incident."""
        struck = range(count) if steady else range(2, count, 5)
        with on_the_client_cpu():
            for number in range(count):
                exchange(self.client, 1, SIZE, self.strike if number in struck else None)
        return len(struck)


def start_on_request(lab, folder, set_up="", delay=DELAY):
    """A busy loop on the server's CPU. Returns its process, and what sets it off."""
    program = ON_REQUEST.format(set_up=set_up, delay=delay)
    command = ("taskset", "-c", jobs.SERVER_CPU, PYTHON, "-c", program, folder / "busy")
    process = lab.b.start(*command).wait_for("ready")
    line = lab.a.open_socket(socket.AF_UNIX)
    line.bind(str(folder / "caller"))

    def set_off():
        line.sendto(b"!", str(folder / "busy"))
        line.recv(1)

    return process, set_off


def cpu_hog(lab, folder, server, cleanup):
    set_up = (
        f"open('/proc/self/comm', 'w').write({HOG_NAME!r})\n"
        "os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(2))"
    )
    hog, set_off = start_on_request(lab, folder, set_up)
    cleanup.callback(hog.close)

    def strike():
        time.sleep(DELAY / 4)  # so that real-time throttling never starts
        set_off()

    return Incident("cpu_held", culprit=HOG_NAME, strike=strike)


def make_cpu_cgroup(cleanup, quota_us, period_us):
    found = run("findmnt", "-fno", "TARGET", "-t", "cgroup", "-O", "cpu", check=False)
    mount = found.stdout.strip() or run("findmnt", "-fno", "TARGET", "-t", "cgroup2").stdout.strip()
    if IN_VM:
        Path(mount, "cgroup.subtree_control").write_text("+cpu")
    group = Path(mount, f"wirelat-{os.getpid()}-limited")
    group.mkdir()
    cleanup.callback(group.rmdir)
    if found.stdout:
        (group / "cpu.cfs_period_us").write_text(str(period_us))
        (group / "cpu.cfs_quota_us").write_text(str(quota_us))
    else:
        (group / "cpu.max").write_text(f"{quota_us} {period_us}")
    return group


def cgroup_throttle(lab, folder, server, cleanup):
    """A neighbour in the server's cgroup spends its quota, and the request comes after that."""
    period = 3 * DELAY
    group = make_cpu_cgroup(cleanup, int(1e6 * period / 40), int(1e6 * period))
    neighbour, set_off = start_on_request(lab, folder, delay=period * 0.9)
    for process in (server, neighbour):
        cleanup.callback(process.close)
        (group / "cgroup.procs").write_text(str(process.pid))

    def periods():
        return (group / "cpu.stat").read_text().split("nr_periods")[1].split()[0]

    def strike():
        # From the start of a period, so that most of it is still to come.
        before, deadline = periods(), time.monotonic() + period
        while periods() == before and time.monotonic() < deadline:
            time.sleep(0.001)
        set_off()
        time.sleep(period / 4)

    return Incident("cgroup_throttle", culprit=group.name, strike=strike)


def fill_a_queue(lab, host, interface, cleanup):
    """Returns what puts DELAY's worth of other traffic in a slow queue on the way to the server."""
    ahead = 20
    shape = ("rate", f"{int(8 * 1400 * ahead / DELAY)}bit", "burst", 8000, "limit", 200_000)
    host.run("tc", "qdisc", "add", "dev", interface, "root", "tbf", *shape)
    cleanup.callback(host.run, "tc", "qdisc", "del", "dev", interface, "root")
    sink, source = lab.b.open_socket(), lab.a.open_socket()
    sink.bind(("", PORT + 1))

    def strike():
        for _ in range(ahead + 5):
            source.sendto(os.urandom(1358), (lab.b.address, PORT + 1))

    return strike


def full_qdisc(lab, folder, server, cleanup):
    return Incident("qdisc", "client", "tbf on eth0", fill_a_queue(lab, lab.a, "eth0", cleanup))


def slow_hop(lab, folder, server, cleanup):
    return Incident(None, strike=fill_a_queue(lab, lab.hop, "to_b", cleanup))


def packet_loss(lab, folder, server, cleanup):
    """The hop drops a request's first copy. It takes TCP to recover from that."""
    chain = "table bridge t { chain c { type filter hook forward priority 0; }; }"
    rule = f"tcp dport {PORT} ip length > {SIZE} numgen inc mod 1000 == 0 drop"
    lab.hop.run("nft", chain)
    lab.a.run("ip", "route", "add", lab.b.address, "dev", "eth0", "rto_min", f"{1e3 * DELAY:.0f}ms")
    command = f"flush chain bridge t c; add rule bridge t c {rule}"
    return Incident("retransmit", "client", strike=lambda: lab.hop.run("nft", command))


def slow_reader(lab, folder, server, cleanup):
    incident = Incident("slow_reader", culprit="moody-echo")

    def strike():
        incident.client.send(b"rest" + os.urandom(8))
        incident.client.recv(12)

    incident.strike = strike
    return incident


def quiet(lab, folder, server, cleanup):
    # Ahead of whatever else runs here, which would be a real incident.
    os.sched_setscheduler(server.pid, os.SCHED_FIFO, os.sched_param(1))
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
    cleanup.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
    return Incident(None)


INCIDENTS = {
    "cpu hog": cpu_hog,
    "cgroup throttle": cgroup_throttle,
    "full qdisc": full_qdisc,
    "packet loss": packet_loss,
    "slow reader": slow_reader,
    "slow hop": slow_hop,
    "quiet": quiet,
}


def start_moody_echo(lab, protocol):
    kind = "socket.SOCK_STREAM" if protocol == "tcp" else "socket.SOCK_DGRAM"
    program = MOODY_ECHO.format(kind=kind, port=PORT, delay=DELAY)
    command = ("taskset", "-c", jobs.SERVER_CPU, PYTHON, "-c", program)
    return lab.b.start(*command).wait_for("listening")


@contextmanager
def staged(lab, folder, name, protocol):
    """Packet loss and the slow hop need a testbed with a hop, and packet loss needs TCP."""
    use_reno(lab)
    with ExitStack() as cleanup:
        start = start_moody_echo if name == "slow reader" else start_echo
        server = cleanup.enter_context(closing(start(lab, protocol)))
        incident = INCIDENTS[name](lab, folder, server, cleanup)
        incident.client = cleanup.enter_context(connect(lab.a, protocol, lab.b.address))
        exchange(incident.client, 1, SIZE)
        yield incident
