"""Traffic for the tracer's scenarios, and ways to read what it made of it."""

import os
import socket
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import jobs
from jobs import EVERY_MESSAGE, PORT, recording, report
from testbed import BUILD, IN_VM, add_bridge, add_host, add_veth, run

SOCKET_ECHO = BUILD / "tests" / "socket-echo"
KINDS = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def use_reno(lab):
    """The inherited algorithm may pace by timer, and some kernels skip probes for such packets."""
    if not IN_VM:
        for host in (lab.a, lab.b):
            host.run("sh", "-c", "echo reno >/proc/sys/net/ipv4/tcp_congestion_control")


def steady_tcp(lab):
    """For exact counts. After a stall TCP repeats what was not lost, and neither copy is timed."""
    use_reno(lab)
    for host, peer in ((lab.a, lab.b), (lab.b, lab.a)):
        script = """echo $0 >/proc/sys/net/ipv4/tcp_early_retrans
            for peer in $2 $3; do ip route $1 $peer dev eth0 rto_min 4s; done"""
        addresses = (peer.address, peer.address6)
        host.run("sh", "-ec", script, 0, "replace", *addresses)
        if IN_VM:
            host.cleanup.callback(host.run, "sh", "-ec", script, 3, "delete", *addresses)


def set_in_sysfs(host, name, value, undo):
    command = (
        "ip",
        "netns",
        "exec",
        host.netns,
        "sh",
        "-c",
        f"echo $0 >/sys/class/net/eth0/{name}",
    )
    host.cleanup.callback(run, *command, undo)
    run(*command, value)


def add_container(lab):
    """A namespace behind a's bridge, whose ports NAT changes."""
    container = add_host(lab.a.cleanup, "container")
    add_veth((container, "eth0"), (lab.a, "port0"))
    add_bridge(lab.a, "port0")
    lab.a.run("ip", "address", "add", "198.19.0.1/24", "dev", "bridge0")
    lab.a.run("sysctl", "-w", "net.ipv4.ip_forward=1")
    rule = "type nat hook postrouting priority 100; oifname eth0 masquerade random;"
    lab.a.run("nft", f"table ip t {{ chain c {{ {rule} }}; }}")
    container.run("ip", "address", "add", "198.19.0.2/24", "dev", "eth0")
    container.run("ip", "route", "add", "default", "via", "198.19.0.1")
    return container


def start_echo(lab, protocol, calls="from", wait="block", think_us=0, busy_us=0):
    command = (
        "taskset",
        "-c",
        jobs.SERVER_CPU,
        SOCKET_ECHO,
        protocol,
        calls,
        wait,
        think_us,
        busy_us,
    )
    return lab.b.start(*command).wait_for("listening")


def connect(host, protocol, address):
    """A client socket, with the neighbour known so that nothing waits for ARP."""
    host.run("ping", "-c1", "-w5", address)
    client = host.open_socket(family_of(address), KINDS[protocol])
    client.connect((address, PORT))
    if protocol == "tcp":
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def socket_pair(lab, protocol, address=None):
    """A client at a, and the server's socket at b."""
    address = address or lab.b.address
    server = lab.b.open_socket(family_of(address), KINDS[protocol])
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((address, PORT))
    if protocol == "udp":
        return connect(lab.a, protocol, address), server
    server.listen()
    client = connect(lab.a, protocol, address)
    accepted = lab.b.cleanup.enter_context(server.accept()[0])
    accepted.settimeout(5)
    accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client, accepted


def read_exactly(connection, size):
    while size:
        data = connection.recv(size)
        assert data
        size -= len(data)


def exchange(client, count, size=100, before_each=None):
    for _ in range(count):
        request = os.urandom(size)
        if before_each:
            before_each()
        client.sendall(request)
        read_exactly(client, size)


@contextmanager
def on_the_client_cpu():
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {jobs.CLIENT_CPU})
    try:
        yield
    finally:
        os.sched_setaffinity(0, everywhere)


def trace_echo(
    lab, folder, protocol, count=100, address=None, size=100, before_each=None, **server
):
    """Trace exchanges on sockets that were open before the recorders started."""
    if protocol == "tcp":
        steady_tcp(lab)
    with (
        closing(start_echo(lab, protocol, **server)),
        connect(lab.a, protocol, address or lab.b.address) as client,
    ):
        exchange(client, 1)
        with recording(lab, folder, *EVERY_MESSAGE) as files, on_the_client_cpu():
            exchange(client, count, size, before_each)
    return report(*files)


def median(result, segment):
    return result["segments_ns"][segment]["p50"]


def stage_medians(result):
    return {name: figures["p50"] for name, figures in result["stages_ns"].items()}


def gaps(result):
    """The recorders' counters that are not zero."""
    return {
        name: count
        for file in result["recordings"]
        for name, count in file["left_out"].items()
        if count and name != "probe_skipped"
    }


@contextmanager
def named(name):
    """Give this process another name meanwhile."""
    comm = Path("/proc/self/comm")
    usual = comm.read_bytes().rstrip(b"\n")
    comm.write_bytes(os.fsencode(name))
    try:
        yield
    finally:
        comm.write_bytes(usual)


def unpacked(package):
    """Debian's package, but not installed, since that would start a server on this machine."""
    folder = BUILD / package
    if not (folder / "usr").exists():
        folder.mkdir(exist_ok=True)
        run("env", "-C", folder, "sh", "-c", "apt-get download $0 && dpkg -x $0_*.deb .", package)
    return folder


def query(file, sql):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(sql).fetchall()
