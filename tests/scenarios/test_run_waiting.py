"""`wirelat run` with sleep, signals, threads and processes."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from jobs import ALWAYS_SPIN, PORT, SERVER_CPU, accelerated, counts_of, fast_share
from testbed import BUILD, PYTHON, wait_until

from .puppet import Puppet, open_peer, start_fast

EINTR, EAGAIN = 4, 11
HOG = "import signal; signal.alarm(10)\nwhile True: pass"

# Through ctypes, because Python would try again after a signal.
WAITS = {
    "recv": "libc.recv(s.fileno(), room, 100, 0)",
    "poll": "libc.poll(struct.pack('ihh', s.fileno(), 1, 0), 1, -1)",
    "select": "libc.select(64, struct.pack('Q', 1 << s.fileno()), None, None, None)",
    "epoll": "libc.epoll_wait(e.fileno(), room, 1, -1)",
}
PREPARE = (
    "room = ctypes.create_string_buffer(100)",
    "e = select.epoll(); e.register(s, select.EPOLLIN)",
    "signal.signal(signal.SIGALRM, lambda *_: None)",
)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_sleep(puppet):
    call = Path(f"/proc/{puppet.process.pid}/syscall")
    time.sleep(0.01)
    wait_until(lambda: all(call.read_text() != "running\n" for _ in range(100)), "sleep", 5)


def test_an_idle_program_uses_no_cpu_and_wakes(lab):
    puppet, peer = start_fast(lab, spin="50ms")
    puppet.do(*PREPARE)
    for name, wait in WAITS.items():
        puppet.speed_up(peer)
        puppet.begin(wait)
        wait_for_sleep(puppet)
        before = cpu_seconds(puppet.process.pid)
        time.sleep(0.15)
        assert cpu_seconds(puppet.process.pid) == before, name
        peer.send(b"x")
        assert puppet.result() == 1
        assert puppet("drain(s)") == ([] if name == "recv" else [b"x"])


@pytest.mark.timed
def test_by_default_it_sleeps_beside_a_busy_task_and_says_so(lab):
    puppet = Puppet(lab.b, spin=None)
    puppet.serve()
    puppet.do(f"os.sched_setaffinity(0, [{SERVER_CPU}])")
    lab.b.start("taskset", "-c", SERVER_CPU, PYTHON, "-c", HOG)
    peer = open_peer(lab)
    puppet.begin("echo(s, 10**6)")

    def has_given_up():
        time.sleep(0.001)
        peer.send(b"x")
        assert peer.recv(10) == b"x"
        return "shares its CPU with a busy task" in puppet.notes

    wait_until(has_given_up, "a note", 10)
    before = puppet.kernel_counts()[0]
    assert has_given_up()
    assert puppet.kernel_counts()[0] > before


@pytest.mark.timed
def test_a_signal_ends_a_spin_as_it_would_a_sleep(lab):
    puppet, peer = start_fast(lab, spin="30s")
    puppet.do(*PREPARE)
    alarm = "signal.setitimer(signal.ITIMER_REAL, 0.03)"
    for wait in WAITS.values():
        assert puppet(alarm, f"{wait}, ctypes.get_errno()") == (-1, EINTR)

    puppet.do("signal.siginterrupt(signal.SIGALRM, False)")
    assert puppet(alarm, f"{WAITS['poll']}, ctypes.get_errno()") == (-1, EINTR)
    puppet.begin(alarm, WAITS["recv"])
    time.sleep(0.1)
    peer.send(b"restarted")
    assert puppet.result() == len(b"restarted")

    puppet.do("s.setsockopt(SOL_SOCKET, SO_RCVTIMEO, struct.pack('ll', 9, 0))")
    assert puppet(alarm, f"{WAITS['recv']}, ctypes.get_errno()") == (-1, EINTR)

    # It is pending before the call, and only the call's mask lets it in.
    block = ("signal.pthread_sigmask(signal.SIG_BLOCK, [14])", "signal.raise_signal(14)")
    for wait in (
        "libc.ppoll(struct.pack('ihh', s.fileno(), 1, 0), 1, None, bytes(128))",
        "libc.epoll_pwait(e.fileno(), room, 1, -1, bytes(128))",
    ):
        assert puppet(*block, f"{wait}, ctypes.get_errno()") == (-1, EINTR)
        assert puppet("14 in signal.pthread_sigmask(signal.SIG_BLOCK, [])")


@pytest.mark.timed
def test_a_timeout_spans_the_spin_and_the_sleep(lab):
    puppet, peer = start_fast(lab, spin="150ms")
    puppet.do(*PREPARE, "s.setsockopt(SOL_SOCKET, SO_RCVTIMEO, struct.pack('ll', 0, 200_000))")
    for wait, outcome in (
        (f"{WAITS['recv']}, ctypes.get_errno()", (-1, EAGAIN)),
        ("select.select([s], [], [], 0.2)", ([], [], [])),
        ("e.poll(0.2)", []),
    ):
        puppet.speed_up(peer)
        result, took = puppet("began = time.monotonic()", f"({wait}), time.monotonic() - began")
        assert result == outcome
        assert 0.2 <= took < 0.34


@pytest.mark.timed
def test_threads_cancellation_and_handlers_that_never_return(lab, tmp_path):
    echo = lab.b.open_socket()
    echo.bind(("", PORT))

    def serve():
        with suppress(TimeoutError):
            while True:
                echo.sendto(*echo.recvfrom(100))
                echo.settimeout(1)

    echo.settimeout(30)
    server = threading.Thread(target=serve)
    server.start()
    client = (BUILD / "tests" / "awkward-client", lab.b.address, PORT)
    done = lab.a.run(*accelerated(lab.a, tmp_path / "counts", *ALWAYS_SPIN), *client, timeout=30)
    server.join()
    assert done.stdout == "cancelled 20, answered 4000\n"
    counts = counts_of(tmp_path / "counts")
    assert min(fast_share(counts, way) for way in ("sent", "received")) > 0.8


@pytest.mark.parametrize("wait", ["s.recv(100)", "e.poll()", "plain.poll()"])
def test_a_sleeping_thread_is_woken_whatever_another_does(lab, wait):
    puppet, peer = start_fast(lab)
    puppet.do(*PREPARE, "plain = select.epoll()")
    puppet.do(f"sleeper = threading.Thread(target=lambda: {wait})", "sleeper.start()")
    time.sleep(0.05)

    # This thread's look would open the door, and then it goes away.
    puppet.do("plain.register(s, select.EPOLLIN)", "select.select([s], [], [], 0)")
    peer.send(b"wake up")
    assert puppet("sleeper.join(3)", "sleeper.is_alive()") is False


def test_a_child_shares_the_socket_and_then_the_fast_path_returns(lab):
    puppet, peer = start_fast(lab)
    peer.send(b"before the fork")
    read_and_answer = "s.sendto(s.recv(100) + b'!', peer); s.sendto(s.recv(100) + b'!', peer)"
    puppet.do(f"peer = {peer.getsockname()}", f"if not os.fork(): {read_and_answer}; os._exit(0)")
    assert peer.recv(100) == b"before the fork!"

    wait_until(lambda: puppet("drain(s)") == [] and "has it too" in puppet.notes, "a note", 5)
    peer.send(b"after")
    assert peer.recv(100) == b"after!"
    puppet.do("os.wait()")
    puppet.speed_up(peer)

    for spawn in ("os.system('true')", "subprocess.run('true')"):
        peer.send(b"kept")
        assert puppet(spawn, "drain(s)") == [b"kept"]
        puppet.speed_up(peer)


def test_one_process_has_the_nic_at_a_time(lab):
    puppet, peer = start_fast(lab)
    child = f"s.close(); t = socket(2, 2); t.bind(('', {PORT + 1})); echo(t, 10**9)"
    puppet.do("child = os.fork()", f"if not child: {child}")
    try:
        puppet.wait_for_note("which serve one process at a time")
        puppet.speed_up(peer)
        puppet.do("s.close()")

        other = open_peer(lab, port=PORT + 1)

        def is_fast():
            before = puppet.kernel_counts()
            other.send(b"mine")
            assert other.recv(100) == b"mine"
            return puppet.kernel_counts() == before

        wait_until(is_fast, "the child to be accelerated", 10)
    finally:
        puppet.do("os.kill(child, 9)")
