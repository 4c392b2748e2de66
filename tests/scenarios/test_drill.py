"""latency-drill. Under emulation each compile takes long, so one probe has to show it all."""

import json
import os
import random

import pytest

from drill import DrillError
from drill.members import expand_members
from drill.points import parse_point, resolve
from drill.results import PERCENTILES, PRECISION_BITS, Timing, as_text, distribution
from jobs import PORT
from testbed import BUILD

from .checks import assert_fails

SERVER = BUILD / "tests" / "drilled-server"
DRILL = ("latency-drill", "--port", PORT)
MILLISECOND = 1_000_000


@pytest.mark.vm
@pytest.mark.skipif(os.uname().release.startswith("6.1."), reason="it runs on the newer kernel")
def test_it_times_the_points_along_one_flow(lab):
    points = (
        "ip_local_deliver if skb->len > 1000",
        f"{SERVER}:parse if arg1 == 1000",
        f"{SERVER}:answer",
        "udp_sendmsg if len < 1000",
    )
    options = ("--json", "--returns", "--netns", lab.b.netns)
    drill = lab.a.start(*DRILL, *options, *points).wait_for("timing port", timeout=240)
    for port in (PORT, PORT + 1):
        lab.b.start(SERVER, port).wait_for("listening")

    client = lab.a.open_socket()
    for _ in range(20):
        for port, size in ((PORT, 10), (PORT + 1, 1000), (PORT, 10), (PORT, 1000)):
            client.sendto(bytes(size), (lab.b.address, port))
            client.recv(size)
    assert drill.stop() == 0, drill.stderr

    deliver, parse, answer, send = found = json.loads(drill.stdout)["points"]
    assert [(point["tied_by"], point["calls"]) for point in found] == [
        ("packet", 20),
        ("thread", 20),
        ("thread", 60),
        ("socket", 40),
    ]
    assert (deliver["inside_ns"]["count"], deliver["since_previous_ns"]) == (20, None)
    assert send["since_previous_ns"]["count"] == 40
    for known in (parse["inside_ns"], answer["since_previous_ns"]):
        assert known["count"] == 20
        assert 9.9 * MILLISECOND < known["min"] < 15 * MILLISECOND


def test_it_says_what_the_kernel_lacks(lab):
    hide = 'mount -t tmpfs none /sys/bus/event_source && exec "$@"'
    command = ("unshare", "--mount", "sh", "-c", hide, "sh", *DRILL, "udp_rcv")
    done = assert_fails(lab.a, command, "cannot run it", "CONFIG_KPROBE_EVENTS")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["udp_rcv; ls"], "no FUNCTION"),
        (["./server:Parser::parse"], "mangled name"),
        (["udp_rcv if"], "lacks its condition"),
        (["udp_rcv", "udp_rcv if 1"], "each function once"),
        (["udp_rcv", "-t", "soon"], "not a time"),
        (["udp_rcv", "--port", 70000], "1 to 65535"),
    ],
)
def test_bad_usage(lab, arguments, words):
    assert_fails(lab.a, (*DRILL, *arguments), words, status=2)


def expanded(text):
    point = resolve(parse_point(text))
    return expand_members(point.condition, point.parameters)


def test_conditions_read_members_where_this_kernel_has_them():
    assert expanded("udp_sendmsg if sk -> __sk_common.skc_num==len") == "READ(u16, sk + 14)==len"
    assert expanded("udp_sendmsg if ((struct iphdr *) msg)->version") == (
        "(READ(u64, msg + 0) << 56 >> 60)"
    )
    assert expanded("udp_rcv if skb->next->prev") == "READ(u64, READ(u64, skb + 0) + 8)"


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ("udp_receive_it", "no function udp_receive_it"),
        ("./nothing:main", "no program"),
        ("udp_rcv if skb->length", "struct sk_buff has no member length"),
        ("udp_rcv if skb->dev.ifindex", "cannot follow dev"),
        ("udp_rcv if skb->cb", "no number or pointer"),
        ("udp_rcv if ((struct nothing *)skb)->len", "no struct nothing"),
    ],
)
def test_mistakes_are_named_before_anything_is_compiled(point, words):
    with pytest.raises(DrillError, match=words):
        expanded(point)


def test_percentiles_are_within_a_percent():
    dice = random.Random(1)
    times = sorted(int(10 ** dice.uniform(0, 10)) for _ in range(2000))
    timing = Timing(parse_point("./\x1b[2J:main"))
    for time in times:
        shift = max(time.bit_length() - PRECISION_BITS, 0)
        timing.add(1, time >> shift << shift, 1)

    figures = distribution(timing.inside)
    for name, per_mille in PERCENTILES.items():
        assert figures[name] == pytest.approx(times[max(2 * per_mille - 1, 0)], rel=0.008)
    assert "\\x1b[2J:main" in as_text([timing])
