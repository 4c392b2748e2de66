"""What several scenarios ask of a testbed."""

import select
import socket
import struct
import time

from jobs import PORT
from testbed import BUILD, IN_VM, wait_until

OUR_PROGRAM = BUILD / "bpf" / "wirelat_xdp.o"
XSK_MODE = "zero-copy" if IN_VM else "copy"
UNPRIVILEGED = ("setpriv", "--bounding-set", "-all", "--inh-caps", "-all")


def sockperf_message(flags=3, sequence=1, size=20):
    return struct.pack("!QHI", sequence, flags, size).ljust(size, b".")


def assert_clean(result, count):
    assert (result["sent"], result["received"]) == (count, count)
    assert [result[key] for key in ("lost", "duplicate", "reordered", "corrupt")] == [0, 0, 0, 0]


def assert_kernel_gets_udp(lab, port=PORT):
    """It tries a few times, since a NIC drops what it holds when a zero-copy socket closes."""

    def arrives():
        source.sendto(b"ordinary", (lab.b.address, port))
        return select.select([sink], [], [], 0.2)[0]

    with lab.b.open_socket() as sink, lab.a.open_socket() as source:
        sink.bind((lab.b.address, port))
        wait_until(arrives, "an ordinary datagram", 3)
        assert sink.recv(100) == b"ordinary"


def assert_ordinary_traffic(lab):
    for address in (lab.b.address, lab.b.address6):
        lab.a.run("ping", "-c1", "-w10", address)
    assert_kernel_gets_udp(lab, PORT + 1)

    with lab.b.open_socket(kind=socket.SOCK_STREAM) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((lab.b.address, PORT))
        listener.listen()
        with lab.a.open_socket(kind=socket.SOCK_STREAM) as client:
            client.connect((lab.b.address, PORT))
            client.sendall(b"stream" * 2000)
        with listener.accept()[0] as server, server.makefile("rb") as stream:
            assert stream.read() == b"stream" * 2000


def assert_fails(host, command, *words, status=1):
    """The command ends within seconds, and its message has these words."""
    began = time.monotonic()
    done = host.run(*command, check=False)
    assert time.monotonic() - began < (20 if IN_VM else 8)
    assert done.returncode == status, done.stderr
    for word in words:
        assert word in done.stderr
    return done


def has_xdp(host):
    return "prog/xdp" in host.run("ip", "link", "show", host.interface).stdout
