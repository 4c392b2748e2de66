"""`wirelat run` as a command: what it says, its privilege, and how it ends."""

import re
import select
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest

import jobs
from jobs import PORT, accelerated, counts_of, fast_share
from testbed import BUILD, IN_VM, PYTHON, add_veth, wait_until

from .checks import (
    OUR_PROGRAM,
    UNPRIVILEGED,
    XSK_MODE,
    assert_fails,
    assert_kernel_gets_udp,
    assert_ordinary_traffic,
    has_xdp,
)
from .puppet import Puppet, open_peer, start_fast


def keeper_of(puppet):
    return int(puppet("os.environ['WIRELAT_RUN']").split(":")[0])


@pytest.mark.everywhere
@pytest.mark.timed
def test_sockperf_is_accelerated_and_explained(lab, tmp_path):
    files = [tmp_path / "client.json", tmp_path / "server.json"]
    with jobs.recording(lab, tmp_path, *jobs.EVERY_MESSAGE) as recordings:
        server = jobs.start_sockperf_server(
            lab, launcher=accelerated(lab.b, files[1], "--stats", *jobs.ALWAYS_SPIN)
        )
        with jobs.stopping(server):
            pace = ("-t", 1, "--mps", 300 if IN_VM else 5000)
            result = jobs.sockperf_ping(
                lab, *pace, launcher=accelerated(lab.a, files[0], *jobs.ALWAYS_SPIN)
            )
            assert_ordinary_traffic(lab)
    assert result["lost"] == 0
    assert not has_xdp(lab.a)
    assert not has_xdp(lab.b)

    for counts in map(counts_of, files):
        assert counts["mode"] == XSK_MODE
        assert min(fast_share(counts, way) for way in ("sent", "received")) > 0.8
    assert f"udp {lab.b.address}:{PORT} of sockperf is accelerated on eth0" in server.stderr
    assert f"{counts['fast']['sent']:,}" in server.stderr.split("sent fast")[1]

    report = jobs.report(*recordings)
    assert report["exchanges"] >= 0.9 * counts["fast"]["sent"]
    assert all(report["segments_ns"][name]["p50"] > 0 for name in ("app", "kernel", "fabric"))


def test_the_live_view_shows_an_accelerated_socket(lab):
    puppet, peer = start_fast(lab)
    view = lab.b.start("latency-breakdown", "--netns", lab.b.netns, "--port", PORT)

    def is_shown():
        assert puppet.echo(peer, 50) == (0, 0)
        return "python3" in view.stdout

    wait_until(is_shown, "the flow", 20)


@pytest.mark.everywhere
@pytest.mark.parametrize("attached_by_user", [False, True])
def test_after_kill_9_a_plain_socket_receives_at_once(lab, attached_by_user):
    if attached_by_user:
        lab.b.cleanup.callback(lab.b.run, "xdp-loader", "unload", "eth0", "--all")
        lab.b.run("xdp-loader", "load", "eth0", OUR_PROGRAM)
    puppet, peer = start_fast(lab)
    keeper = keeper_of(puppet)

    # With the keeper stopped, nothing but the kernel can clean up.
    lab.b.run("kill", "-STOP", keeper)
    try:
        puppet.process.kill()
        puppet.process.wait()
        if IN_VM:
            assert_kernel_gets_udp(lab)
        else:
            with lab.b.open_socket() as plain:
                plain.bind(("", PORT))
                peer.send(b"first")
                assert plain.recv(100) == b"first"
    finally:
        lab.b.run("kill", "-CONT", keeper)

    again, _ = start_fast(lab)
    again.finish()
    assert has_xdp(lab.b) == attached_by_user


def test_the_program_outlives_its_keeper(lab):
    puppet, peer = start_fast(lab)
    peer.send(b"already taken")
    lab.b.run("kill", "-KILL", keeper_of(puppet))
    wait_until(lambda: not has_xdp(lab.b), "the XDP program to go")
    peer.send(b"later")
    assert puppet("drain(s)") == [b"already taken", b"later"]
    wait_until(lambda: puppet.echo(peer, 3) == (3, 3), "the kernel path")
    assert "cannot reach the keeper" in puppet.notes

    # It has let go of the queues too.
    with jobs.stopping(jobs.start_server(lab, "--engine", "xsk", "--port", PORT + 1)):
        assert puppet.echo(peer, 3) == (3, 3)


def test_only_the_keeper_has_privilege(lab):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        for name in ("bin/wirelat", "lib/wirelat/libwirelat-preload.so"):
            Path(folder, name).parent.mkdir(parents=True)
            shutil.copy(BUILD / name, Path(folder, name))
        puppet = Puppet(lab.b, "--user", "nobody", launcher=Path(folder, "bin/wirelat"))
        puppet.serve()
        puppet.speed_up(open_peer(lab))
        assert puppet("os.getresuid(), os.getgroups()") == ((65534,) * 3, [65534])
        assert "CapPrm:\t0000000000000000" in puppet("open('/proc/self/status').read()")
        assert puppet("socket(44, SOCK_RAW)") == "PermissionError"


def test_a_process_without_the_secret_gets_nothing(lab):
    puppet, peer = start_fast(lab)
    stranger = "WIRELAT_RUN=" + puppet("os.environ['WIRELAT_RUN']")[:-4] + "junk"
    script = "from socket import *; socket(AF_INET, SOCK_DGRAM).sendto(b'', ('198.18.0.1', 9))"
    library = "LD_PRELOAD=" + puppet("os.environ['LD_PRELOAD']")
    done = lab.b.run("env", stranger, library, jobs.NO_LEAK_CHECK, PYTHON, "-c", script)
    assert "cannot reach the keeper" in done.stderr
    assert puppet.echo(peer) == (0, 0)
    assert len(puppet.finish()["sockets"]) == 1


def test_silent_connections_do_not_use_up_the_keepers_descriptors(lab):
    puppet, peer = start_fast(lab)
    (name,) = re.findall(r"@(wirelat\S+)", lab.b.run("ss", "-Hxl").stdout)
    for _ in range(300):
        (last := lab.b.open_socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)).connect(f"\0{name}")
    last.send(b"no secret")
    assert select.select([last], [], [], 5)[0]
    descriptors = Path(f"/proc/{keeper_of(puppet)}/fd")
    wait_until(lambda: len(list(descriptors.iterdir())) < 200, "the oldest to be closed", 5)
    assert puppet.echo(peer) == (0, 0)


def test_the_program_takes_the_launchers_place(lab):
    script = 'printf "%s|" $$ "$@"; exit 7'
    words = ("--stats", "[a,b]", "--", "", "-i", "{}")
    process = lab.b.start("wirelat", "run", "sh", "-c", script, "sh", *words)
    assert process.wait() == 7
    assert process.stdout == "|".join((str(process.pid), *words, ""))
    assert "used no UDP socket" in process.stderr
    assert not has_xdp(lab.b)

    sleeper = lab.b.start(*accelerated(lab.b), "sh", "-c", "echo up; exec sleep 60").wait_for("up")
    assert sleeper.stop(signal.SIGTERM) == -signal.SIGTERM
    wait_until(lambda: not has_xdp(lab.b), "the keeper to end", 5)


def test_its_descriptors_are_out_of_the_programs_way(lab):
    puppet, peer = start_fast(lab)
    assert puppet("s.fileno(), os.dup(0)") == (3, 4)
    puppet.do("os.closerange(4, 2**20)", "for fd in range(4, 2000): libc.close(fd)")
    assert puppet.echo(peer) == (0, 0)


def test_each_socket_that_is_not_accelerated_is_told_why(lab):
    puppet = Puppet(lab.b)
    puppet.do(r"libc.prctl(15, b'a\x1b[2J\"b')")
    reasons = {
        "t.bind(('127.0.0.1', 1))": "its address is not one of eth0's",
        "t.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'lo'); t.bind(('', 2))": "another interface",
        "t.setsockopt(SOL_SOCKET, SO_MARK, 1); t.bind(('', 3))": "socket option 36 of level 1",
        "t.bind(('', 4)); e = select.epoll(); e.register(t, select.EPOLLONESHOT)": "EPOLLONESHOT",
    }
    for statement, reason in reasons.items():
        puppet.do("t = socket(AF_INET, SOCK_DGRAM)", statement, "drain(t)")
        assert reason in puppet.notes.splitlines()[-1]
    puppet.do("socket(AF_INET, SOCK_DGRAM).sendto(b'', ('127.0.0.1', 9))")
    assert "datagrams to 127.0.0.1 go through the kernel: it is this host" in puppet.notes

    counts = puppet.finish()
    assert [entry["accelerated"] for entry in counts["sockets"]].count(False) == len(reasons)
    assert "\x1b" not in puppet.notes + counts["sockets"][0]["process"]

    static = lab.b.run(*accelerated(lab.b), "/sbin/ldconfig", "--version")
    assert "has not loaded the library" in static.stderr


@pytest.mark.parametrize(
    ("send", "name"),
    [
        ("os.sendfile(s.fileno(), os.open(sys.executable, os.O_RDONLY), 0, 4)", "sendfile()"),
        (
            "libc.syscall(1 if os.uname().machine == 'x86_64' else 64, s.fileno(), b'\\x7fELF', 4)",
            "syscall()",
        ),
    ],
)
def test_a_send_that_it_cannot_follow_moves_the_socket_to_the_kernel(lab, send, name):
    puppet, peer = start_fast(lab)
    puppet.do(f"s.connect({peer.getsockname()})")
    assert (puppet(send), peer.recv(100)) == (4, b"\x7fELF")
    puppet.wait_for_note(name)
    assert puppet.echo(peer) == (10, 10)


def test_many_sockets_make_few_notes(lab):
    puppet = Puppet(lab.b)
    peer = lab.a.open_socket()
    peer.bind(("", PORT))
    send = f"t.sendto(b'', {(lab.a.address, PORT)})"
    puppet.do(f"for _ in range(5000): t = socket(2, 2); {send}")
    puppet.do(f"for _ in range(400): t = socket(2, 2); [{send} for _ in range(20)]")
    counts = puppet.finish()
    assert counts["fast"]["sent"] + counts["kernel"]["sent"] == 5000 + 400 * 20
    assert counts["fast"]["sent"] >= 400 * 10
    assert "many short-lived sockets" in puppet.notes
    assert len(puppet.notes.splitlines()) < 40
    assert len(counts["sockets"]) < 300


def test_bad_input(lab):
    run = ("wirelat", "run")
    assert_fails(lab.b, (*run, "--"), "name a program", status=2)
    assert_fails(lab.b, (*run, "--stat", "true"), "--stat", status=2)
    assert_fails(lab.b, (*run, "--spin", "5", "true"), "--spin", "unit", status=2)
    assert_fails(lab.b, (*run, "-i", "eth7", "true"), "eth7: no such interface")
    assert_fails(lab.b, (*run, "--user", "no one", "true"), "no user 'no one'")
    assert_fails(lab.b, (*run, "--json", "/absent/file", "true"), "/absent/file")
    assert_fails(lab.b, (*UNPRIVILEGED, *run, "true"), "no privilege")
    missing = assert_fails(lab.b, (*run, "absent"), "cannot run absent", status=127)
    assert len(missing.stderr.splitlines()) == 1
    assert not has_xdp(lab.b)

    puppet, peer = start_fast(lab)
    assert_fails(lab.b, (*run, "true"), "another `wirelat run` has it")
    assert puppet.echo(peer)[1] == 0

    add_veth((lab.b, "eth1"), (lab.a, "eth1"))
    lab.b.run("ip", "address", "add", "198.19.0.2/24", "dev", "eth1")
    assert_fails(lab.b, (*run, "true"), "name one with -i: eth0, eth1")


def test_a_nic_that_another_program_holds_is_left_to_it(lab):
    with jobs.stopping(jobs.start_server(lab, "--engine", "xsk", "--port", PORT + 1)):
        puppet = Puppet(lab.b)
        puppet.serve()
        assert puppet.echo(open_peer(lab), 3) == (3, 3)
        assert "held by another AF_XDP socket" in puppet.notes
        assert jobs.ping(lab, "--port", PORT + 1, "-c", 10, "-w", 0)["lost"] == 0
