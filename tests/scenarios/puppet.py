"""A Python program under `wirelat run`, which a test drives one statement at a time."""

import ast
import select
import socket
import subprocess
import tempfile
from pathlib import Path

from jobs import PORT, accelerated, counts_of
from testbed import ENVIRONMENT, IN_VM, PYTHON, command_line, wait_until

PROGRAM = """
import ctypes, os, select, signal, struct, subprocess, sys, threading, time
from socket import *
libc = ctypes.CDLL(None, use_errno=True)

def echo(s, count):
    for _ in range(count):
        s.sendto(*s.recvfrom(65535))

def drain(s):
    found = []
    while select.select([s], [], [], 0.05)[0]:
        found.append(s.recv(65535))
    return found

for line in sys.stdin:
    *statements, last = eval(line)
    try:
        exec("\\n".join(statements))
        print(repr(eval(last)), flush=True)
    except OSError as error:
        print(repr(type(error).__name__), flush=True)
"""


class Puppet:
    def __init__(self, host, *options, launcher="wirelat", spin="5s"):
        if not IN_VM:
            # Its becoming usable is a change of routes, after which the kernel takes a datagram.
            host.run("ip", "-6", "address", "flush", "dev", host.interface, "scope", "link")
        folder = Path(host.cleanup.enter_context(tempfile.TemporaryDirectory()))
        self._counts = folder / "counts.json"
        self._notes = folder / "notes"
        spinning = ("--spin", spin) if spin else ()
        words = accelerated(host, self._counts, *options, *spinning, launcher=launcher)
        enter = ("setpriv", "--pdeathsig", "KILL", "nsenter", f"--net=/run/netns/{host.netns}")
        with self._notes.open("w") as notes:
            self.process = subprocess.Popen(
                command_line(*enter, *words, PYTHON, "-ISc", PROGRAM),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=notes,
                bufsize=0,
                env=ENVIRONMENT,
            )
        host.cleanup.enter_context(self.process)
        host.cleanup.callback(self.process.kill)

    def begin(self, *statements):
        """The last is an expression. An OSError takes the place of its value, by name."""
        self.process.stdin.write(repr(statements).encode() + b"\n")

    def result(self):
        assert select.select([self.process.stdout], [], [], 30)[0], self.notes
        line = self.process.stdout.readline()
        assert line, self.notes
        return ast.literal_eval(line.decode())

    def __call__(self, *statements):
        self.begin(*statements)
        return self.result()

    def do(self, *statements):
        assert self(*statements, "None") is None

    @property
    def notes(self):
        return self._notes.read_text()

    def wait_for_note(self, text):
        wait_until(lambda: text in self.notes, text, 10)

    def finish(self):
        """End it, and return the counts."""
        self.process.stdin.close()
        assert self.process.wait(30) == 0, self.notes
        return counts_of(self._counts)

    def kernel_counts(self):
        """The datagrams that the host's stack has received and sent, by its own account."""
        net = Path(f"/proc/{self.process.pid}/net")
        names, values = (
            line.split() for line in (net / "snmp").read_text().splitlines() if line[:4] == "Udp:"
        )
        ipv4 = dict(zip(names, values, strict=True))
        ipv6 = dict(line.split() for line in (net / "snmp6").read_text().splitlines())
        keys = ("InDatagrams", "OutDatagrams")
        return tuple(int(ipv4[key]) + int(ipv6[f"Udp6{key}"]) for key in keys)

    def serve(self, name="s", family="AF_INET", port=PORT, *before_bind):
        self.do(
            f"{name} = socket({family}, SOCK_DGRAM)", *before_bind, f"{name}.bind(('', {port}))"
        )

    def echo(self, peer, count=10, name="s"):
        """Echo a connected peer's datagrams. Returns how many the kernel received and sent."""
        before = self.kernel_counts()
        self.begin(f"echo({name}, {count})")
        for number in range(count):
            peer.send(b"%d" % number)
            assert peer.recv(100) == b"%d" % number
        assert self.result() is None
        return tuple(new - old for new, old in zip(self.kernel_counts(), before, strict=True))

    def speed_up(self, peer, name="s"):
        """Exchange datagrams until none goes by the kernel. The door is left open."""
        wait_until(lambda: self.echo(peer, 5, name) == (0, 0), "the fast path", 20)


def open_peer(lab, address=None, port=PORT):
    address = address or lab.b.address
    peer = lab.a.open_socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    peer.connect((address, port))
    return peer


def start_fast(lab, *options, address=None, before_bind=(), spin="5s"):
    """A puppet on b whose socket `s` is on the fast path, and a peer on a."""
    puppet = Puppet(lab.b, *options, spin=spin)
    puppet.serve("s", "AF_INET6" if address and ":" in address else "AF_INET", PORT, *before_bind)
    peer = open_peer(lab, address)
    puppet.speed_up(peer)
    return puppet, peer
