"""send and sink beside a bare AF_XDP loop, sockperf and iperf3."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Mapping
from functools import partial

import jobs
from benchmarks.rounds import HEADERS, SECONDS, SIZES, Percentiles, Rounds, interleave, mtu_for
from testbed import BUILD, Testbed, Word, open_testbed

FLOOR = BUILD / "benchmarks" / "send-floor"
BARE = "bare AF_XDP loop"
ON_CLIENT = ("taskset", "-c", jobs.CLIENT_CPU)
ON_SERVER = ("taskset", "-c", jobs.SERVER_CPU)
BULK = 65507


def sockperf_command(lab: Testbed, size: int, *options: Word) -> list[Word]:
    target = ("-i", lab.b.address, "-m", size, "-t", SECONDS)
    return [*ON_CLIENT, "sockperf", "throughput", *target, *options]


def at_the_counter(lab: Testbed, command: list[Word]) -> Percentiles:
    """Frames that reach an XDP program at the peer, which sees each one alone."""
    # The counter drops ARP too.
    mac = json.loads(lab.b.run("ip", "-json", "link", "show", "eth0").stdout)[0]["address"]
    lab.a.run("ip", "neighbour", "replace", lab.b.address, "lladdr", mac, "dev", "eth0")
    counter = lab.b.start(*ON_SERVER, FLOOR, "eth0").wait_for("listening")
    lab.a.run(*command)
    return {"pps": jobs.result_of(counter)}


def ours(lab: Testbed, size: int, sender: str, receiver: str, *pace: Word) -> Percentiles:
    sink = jobs.start_sink(lab, "--engine", receiver)
    sent = jobs.send(lab, "--engine", sender, "-s", size, "-t", SECONDS, *pace)["sent"]
    result = jobs.result_of(sink)
    return {"pps": result["pps"], "delivered": result["received"] / sent}


def sockperf(lab: Testbed, size: int, *options: Word) -> Percentiles:
    with jobs.stopping(jobs.start_sockperf_server(lab, *options)) as server:
        output = lab.a.run(*sockperf_command(lab, size, *options)).stdout
    sent = re.search(r"Total of (\d+) messages sent in ([\d.]+)", output)
    received = re.search(r"Total (\d+) messages received", server.stdout)
    if not sent or not received:
        raise RuntimeError(f"sockperf printed no totals:\n{output}{server.stdout}")
    delivered = min(int(received[1]) / int(sent[1]), 1)
    return {"pps": delivered * int(sent[1]) / float(sent[2]), "delivered": delivered}


def iperf3(lab: Testbed, size: int, *options: Word) -> Percentiles:
    server = lab.b.start(*ON_SERVER, "iperf3", "-s", "-1", "--forceflush").wait_for("listening")
    done = lab.a.run(*ON_CLIENT, "iperf3", "-c", lab.b.address, "-t", SECONDS, "--json", *options)
    received = json.loads(done.stdout)["end"]["sum_received"]
    server.wait()
    delivered = 1 - received.get("lost_percent", 0) / 100
    return {"pps": received["bits_per_second"] / 8 / size, "delivered": delivered}


def show(title: str, size: int, measured: Rounds, *ratios: tuple[str, str]) -> None:
    print(f"{title}, {len(measured.results)} rounds")
    print(f"  {'':<34}{'Mpps':>9}{'Gbit/s':>9}{'least delivered':>17}")
    for name, first in measured.results[0].items():
        rate = measured.typical(name, "pps")
        shares = [result[name].get("delivered", 0) for result in measured.results]
        delivered = f"{min(shares):.3%}" if "delivered" in first else ""
        print(f"  {name:<34}{rate / 1e6:>9.3f}{rate * size * 8 / 1e9:>9.2f}{delivered:>17}")
    for above, below in ratios:
        print(f"  {above} / {below}: {measured.ratio(above, below, 'pps')}")


def compare_senders(lab: Testbed, size: int, rounds: int) -> None:
    commands: Mapping[str, list[Word]] = {
        "send": jobs.send_command(lab, "-s", size, "-t", SECONDS),
        "send --engine xsk": jobs.send_command(lab, "-s", size, "-t", SECONDS, "--engine", "xsk"),
        BARE: [*ON_CLIENT, FLOOR, "eth0", size + HEADERS, SECONDS],
        "sockperf": sockperf_command(lab, size),
    }
    contenders = {name: partial(at_the_counter, lab, command) for name, command in commands.items()}
    title = f"{size + HEADERS}-byte frames from one core, counted at the peer"
    ratios = (("send", BARE), ("send --engine xsk", BARE), ("send", "sockperf"))
    show(title, size, interleave(contenders, rounds), *ratios)


def compare_pairs(lab: Testbed, size: int, rounds: int) -> None:
    contenders: dict[str, Callable[[], Percentiles]] = {
        **{
            engine: partial(ours, lab, size, engine, engine)
            for engine in ("auto", "xsk", "udp", "tcp")
        },
        "sockperf UDP": partial(sockperf, lab, size),
        "iperf3 UDP": partial(iperf3, lab, size, "-u", "-b", 0, "-l", size),
        "sockperf TCP": partial(sockperf, lab, size, "--tcp"),
        "iperf3 TCP": partial(iperf3, lab, size, "-l", size),
    }
    ratios = [
        (engine, f"{peer} {engine.upper()}")
        for engine in ("udp", "tcp")
        for peer in ("sockperf", "iperf3")
    ]
    show(
        f"{size}-byte messages from send to sink, by engine",
        size,
        interleave(contenders, rounds),
        *ratios,
    )


def compare_bulk(lab: Testbed, rounds: int) -> None:
    contenders = {
        "tcp": partial(ours, lab, BULK, "tcp", "tcp"),
        "iperf3": partial(iperf3, lab, BULK),
    }
    # The host's algorithm may pace, and then it sets the rate. Any namespace may choose Reno.
    setting = "net.ipv4.tcp_congestion_control"
    inherited = lab.a.run("sysctl", "-n", setting).stdout.strip()
    for algorithm in ("reno", inherited):
        lab.a.run("sysctl", f"{setting}={algorithm}")
        title = f"TCP with each tool's defaults, under {algorithm}"
        show(title, BULK, interleave(contenders, rounds), ("tcp", "iperf3"))


def check_pacing(lab: Testbed) -> None:
    print("Pacing: the rate that the sink measures, against the one asked for")
    for engine, rate in (("auto", 1e3), ("auto", 1e5), ("auto", 1e6), ("xsk", 4e5), ("tcp", 1e6)):
        result = ours(lab, 18, engine, engine, "--rate", int(rate))
        print(f"  {engine:<5}{rate:>12,.0f}{result['pps'] / rate - 1:>+10.3%}")


def run(lab: Testbed, rounds: int) -> None:
    for size in SIZES[:2]:
        compare_senders(lab, size, rounds)
    for size in SIZES:
        with mtu_for(lab, size):
            compare_pairs(lab, size, rounds)
    compare_bulk(lab, rounds)
    check_pacing(lab)


def run_memory(lab: Testbed, _rounds: int) -> None:
    """One run of each length. The two jobs have a veth pair each, and run side by side."""

    def peak_kib(pid: int) -> int:
        with open(f"/proc/{pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))

    print(f"{'Peak memory, MiB':<18}{'server':>9}{'ping':>9}{'sink':>9}{'send':>9}")
    with open_testbed() as other:
        for seconds in (10, 100):
            load = ("--rate", "50k", "-t", seconds, "--wait", "sleep")
            servers = [
                jobs.start_server(lab, "--wait", "sleep"),
                jobs.start_sink(other, "--wait", "sleep"),
            ]
            clients = [
                lab.a.start("time", "-f%M", *jobs.ping_command(lab, *load)),
                other.a.start("time", "-f%M", *jobs.send_command(other, *load)),
            ]
            time.sleep(seconds)
            peaks = []
            for server, client in zip(servers, clients, strict=True):
                if client.wait() != 0:
                    raise RuntimeError(client.stderr)
                with jobs.stopping(server):
                    peaks += [peak_kib(server.pid), int(client.stderr.split()[-1])]
            print(f"  {f'{seconds} s':<16}" + "".join(f"{peak / 1024:>9.1f}" for peak in peaks))
