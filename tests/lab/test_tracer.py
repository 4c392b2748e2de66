"""The tracer in guests that the scenarios do not boot: other drivers, and two separate hosts."""

import shutil
import socket
import struct
import threading
import time
from contextlib import ExitStack

import pytest

from jobs import report
from testbed import BUILD, ROOT, Process, run, wait_until

VM = ROOT / "scripts/vm"

# start LOG WORD COMMAND...: runs COMMAND in the background, until it has said WORD.
START = """
set -e
start() {
    log=$1 word=$2; shift 2
    "$@" >"$log" 2>&1 &
    until grep -q "$word" "$log"; do kill -0 $!; sleep 0.05; done
}
"""

ONE_GUEST = f"""{START}
start /tmp/record recording latency-breakdown record -o "$0/both.db" --sample 1
recorder=$!
start /tmp/server listening ip netns exec b afxdp-pingpong server -i eth0 --engine udp
ip netns exec a ping -c1 198.18.0.2
ip netns exec a afxdp-pingpong ping -i eth0 198.18.0.2 -c 300 -w 0 --engine udp -s 14-1472
ip netns exec a afxdp-pingpong ping -i eth0 198.18.0.2 -c 300 -w 0 --engine xsk
kill $recorder; wait $recorder
"""

SERVER = f"""{START}
start /tmp/record recording latency-breakdown record -o "$0/b.db" --netns b
recorder=$!
start "$0/server" listening ip netns exec b afxdp-pingpong server -i eth0 --wait sleep
until [ -e "$0/done" ]; do sleep 0.2; done
kill $recorder; wait $recorder
"""

CLIENT = f"""{START}
start /tmp/record recording latency-breakdown record -o "$0/a.db" --netns a
until grep -qs listening "$0/server"; do sleep 0.2; done
ip netns exec a afxdp-pingpong ping -i eth0 198.18.0.2 -c 150 -w 0 --wait sleep --engine udp
touch "$0/done"
kill $!; wait $!
"""


@pytest.fixture
def shared():
    """A folder that guests can write to."""
    folder = BUILD / "tests" / "shared"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("driver", ["e1000e", "virtio_net"])
def test_another_driver_gives_bounded_stamps(shared, driver):
    run(VM, "--driver", driver, "--timeout", 100, "--", "sh", "-c", ONE_GUEST, shared)
    result = report(shared / "both.db")
    assert (result["exchanges"], result["unmatched"]) == (600, 0)
    assert result["stamps"]["doorbell"]["bounded"] == 1200
    assert result["stamps"]["interrupt"]["exact"] == 0
    assert result["stamps"]["interrupt"]["bounded"] >= 600


def relay(source, sink, delay):
    """Pass on the frames of one direction of the cable, each this much later."""
    with source.makefile("rb") as frames:
        while length := frames.read(4):
            frame = length + frames.read(struct.unpack("!I", length)[0])
            time.sleep(delay)
            try:
                sink.sendall(frame)
            except OSError:
                return


def test_two_guests_with_different_clocks(shared, tmp_path):
    out, back = 0.030, 0.010
    with ExitStack() as cleanup:
        listener, to_a = (cleanup.enter_context(socket.socket(socket.AF_UNIX)) for _ in "ba")
        listener.bind(str(tmp_path / "b"))
        listener.listen()
        listener.settimeout(100)
        guests = []
        for side, job in (("a", CLIENT), ("b", SERVER)):
            options = ("--side", side, "--cable", tmp_path / side, "--timeout", 120)
            guests.append(Process(VM, *options, "--", "sh", "-c", job, shared))
            cleanup.callback(guests[-1].close)
        wait_until(lambda: to_a.connect_ex(str(tmp_path / "a")) == 0, "guest a", 100)
        to_b = cleanup.enter_context(listener.accept()[0])
        for way in ((to_a, to_b, out), (to_b, to_a, back)):
            threading.Thread(target=relay, args=way, daemon=True).start()
        assert [guest.wait(150) for guest in guests] == [0, 0], [guest.stderr for guest in guests]

    result = report(shared / "a.db", shared / "b.db")
    assert result["exchanges"] >= 149
    assert result["segments_ns"]["fabric"]["p50"] == pytest.approx((out + back) * 1e9, rel=0.05)
    assert abs(result["clocks"][0]["offset_ns"]) > result["clocks"][0]["error_ns"]

    # No clock can see that the two ways differ, so the bound must allow for it.
    for direction, truth in (("client_to_server", out), ("server_to_client", back)):
        way = result["one_way"][direction]
        found, error = way["stages_ns"]["fabric"]["p50"], way["error_ns"]["p50"]
        print(f"{direction}: {found / 1e6:.2f} ms +- {error / 1e6:.2f}, truly {truth * 1e3:.0f}")
        assert abs(found - truth * 1e9) <= error <= 0.53 * (out + back) * 1e9
