"""The live view: in tmux, and piped."""

import os
import re
import shlex
import signal
import threading
import time
from contextlib import contextmanager

import pytest

import jobs
from jobs import PORT, stopping
from testbed import run, wait_until

from .tracing import connect, exchange, named, socket_pair, start_echo

pytestmark = pytest.mark.timed

NAME = "=<b>'\x1b[2J \x1b]0;\a"
NAME_AS_TEXT = r"=<b>'\x1b[2J \x1b]0;\x07"


@contextmanager
def traffic(lab):
    """A client with a hostile name, and a server that is busy for 2 ms after each reply."""
    start_echo(lab, "tcp", busy_us=2000)
    client = connect(lab.a, "tcp", lab.b.address)
    done = threading.Event()

    def talk():
        deadline = time.monotonic() + 60
        while not done.is_set() and time.monotonic() < deadline:
            exchange(client, 10)

    with named(NAME):
        (thread := threading.Thread(target=talk)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


class Terminal:
    def __init__(self, lab, folder, *command):
        self.tmux = ("env", "LC_ALL=C.UTF-8", "tmux", "-f", "/dev/null", "-S", folder / "tmux")
        script = f"{shlex.join(map(str, command))}; echo status $?; stty -a; sleep 60"
        run(*self.tmux, "new-session", "-d", "-x", 130, "-y", 24, "sh", "-c", script)
        lab.a.cleanup.callback(run, *self.tmux, "kill-server", check=False)

    def shows(self, pattern, after=None):
        if after:
            run(*self.tmux, "send-keys", after)
        found = []

        def look():
            found[:] = [run(*self.tmux, "capture-pane", "-p").stdout]
            return re.search(pattern, found[0], re.DOTALL)

        try:
            wait_until(look, pattern, 10)
        except TimeoutError:
            pytest.fail(f"no {pattern!r} in\n{found[0]}")
        return found[0]


def test_the_screen(lab, tmp_path):
    both = ("--netns", lab.a.netns, "--netns", lab.b.netns)
    with traffic(lab):
        terminal = Terminal(lab, tmp_path, "latency-breakdown", *both, "-t", 60)
        waiting = (
            rf"socket-echo +{lab.b.netns} tcp :{PORT} +in +[\d.]+ +[\d.]+ ms +[\d.]+ ms +s*r{{8}}"
        )
        screen = terminal.shows(rf"by p50.*STAGES\n[^\n]*{waiting}", after="s")
        assert re.search(
            rf"{os.getpid()} {re.escape(NAME_AS_TEXT)} .* tcp {lab.b.address}:{PORT}", screen
        )

        histograms = r"socket queue, reader busy +[\d.]+ ms[^\n]*█.*send call to driver.*qdisc"
        terminal.shows(rf"socket-echo\[\d+\] in {lab.b.netns}.*{histograms}", after="Enter")
        terminal.shows("STAGES", after="Escape")
        terminal.shows("by rate", after="s")
        terminal.shows(r"by process.*=<b>.*=<b>.*socket-echo.*socket-echo", after="s")
        terminal.shows(r"reversed.*socket-echo.*socket-echo.*=<b>.*=<b>", after="r")
        terminal.shows("PAUSED", after="Space")

        for width, height in ((20, 3), (80, 24)):
            run(*terminal.tmux, "resize-window", "-x", width, "-y", height)
            terminal.shows("Time on this host")
        terminal.shows(r"socket-echo[^\n]* ms +s*r{6}.*q quit")
        terminal.shows(r"status 0.* icanon iexten echo ", after="q")


def test_piped_it_prints_plain_lines(lab):
    with traffic(lab):
        both = ("--netns", lab.a.netns, "--netns", lab.b.netns)
        output = run("latency-breakdown", *both, "-t", "0.5").stdout
    assert re.fullmatch(r"[ -~\n]*", output)
    heading, *lines = (line.split() for line in output.splitlines())
    rows = {(row[2], row[6]): dict(zip(heading, row, strict=True)) for row in lines}
    client = NAME_AS_TEXT.replace(" ", r"\x20")
    assert set(rows) == {(name, way) for name in (client, "socket-echo") for way in ("in", "out")}

    requests = rows["socket-echo", "in"]
    assert (requests["PROTO"], requests["SERVER"]) == ("tcp", f":{PORT}")
    assert rows[client, "out"]["SERVER"] == f"{lab.b.address}:{PORT}"
    assert 1.5e6 < int(requests["P50_NS"]) < 3e6
    assert int(re.search(r"socket_queue=(\d+)%", requests["STAGES"])[1]) > 50
    assert 100 < float(requests["PER_S"]) < 500


def test_a_libwirelat_port_is_shown_and_its_slow_messages_are_caught(lab):
    view = lab.b.start("latency-breakdown", "--netns", lab.b.netns).wait_for("STAGES")
    slow = lab.b.start("latency-breakdown", "--netns", lab.b.netns, "--slower-than", "100ms")
    slow.wait_for("watching")
    with stopping(jobs.start_server(lab, "--engine", "xsk")) as server:
        client = connect(lab.a, "udp", lab.b.address)
        jobs.ping(lab, "--engine", "udp", "-c", 1000, "-w", 0)
        view.wait_for(" out ")
        server.send(signal.SIGSTOP)
        time.sleep(0.05)
        client.send(b"kept waiting")
        time.sleep(0.15)
        server.send(signal.SIGCONT)
        slow.wait_for("received 12 bytes")
    assert (view.stop(), slow.stop()) == (0, 0)
    for way in ("in", "out"):
        assert re.search(rf"afxdp-pingpong +{lab.b.netns} +udp +:{PORT} +{way} ", view.stdout)
    assert re.search(r"1\d\d ms  unexplained\n  afxdp-pingpong", slow.stdout)


@pytest.mark.one_kernel
@pytest.mark.vm
def test_with_no_arguments_it_shows_the_whole_host(lab):
    client, server = socket_pair(lab, "udp")
    view = lab.a.start("latency-breakdown").wait_for("STAGES")
    client.send(b"one")
    server.recv(10)
    assert view.stop() == 0
    assert re.search(rf"{os.getpid()} .* udp +:{PORT} +in ", view.stdout)
    assert re.search(rf"{os.getpid()} .* udp +{lab.b.address}:{PORT} +out ", view.stdout)
