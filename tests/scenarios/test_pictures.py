"""One real run, as a page in Chromium, as a timeline, and as CSV."""

import csv
import io
import json
import os
import shutil
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest

from browser import open_browser
from jobs import EVERY_MESSAGE, recording, report
from testbed import open_testbed, run

from .checks import assert_fails
from .tracing import SOCKET_ECHO, connect, exchange, read_exactly, socket_pair

COUNT = 100
NAME = b"=<b>\"'\x1b[2J\xff,&"
SHOWN = "=<b>\"'\\x1b[2J\\xff,&"


@dataclass
class Run:
    folder: Path
    files: tuple

    def report(self, *options):
        return run("latency-breakdown", "report", *self.files, *options).stdout


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """The server has an awkward name, and is slow, so that the verdict names it too."""
    folder = tmp_path_factory.mktemp("pictures")
    program = shutil.copy(SOCKET_ECHO, os.fsdecode(bytes(folder) + b"/" + NAME))
    with open_testbed() as lab, recording(lab, folder, *EVERY_MESSAGE) as files:
        lab.b.start("chrt", "-f", 1, program, "udp", "from", "block", 0, 3000).wait_for("listening")
        exchange(connect(lab.a, "udp", lab.b.address), COUNT)
    return Run(folder, files)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")


def test_the_page_has_every_picture_and_needs_nothing_else(traced, browser):
    page = traced.folder / "page.html"
    result = json.loads(traced.report("--json", "--html", page, "--baseline", *traced.files))
    browser.open(page.as_uri())

    kinds = [event["method"] for event in browser.events]
    assert kinds.count("Network.requestWillBeSent") == 1
    assert "Log.entryAdded" not in kinds
    assert texts(browser, ".summary p") == result["verdict"]["text"]
    assert {
        "The path of a mean round trip",
        "Over time",
        "Percentiles, each part on its own",
        "app",
        "kernel",
        "fabric",
        "client: send to doorbell",
        "server: request waits, reader busy",
    } <= set(texts(browser, "figcaption"))
    assert "against the baseline" in texts(browser, "th")

    longest = result["segments_ns"]["total"]["max"] / 1e6
    slowest = texts(browser, "h2 + .table td:nth-child(6)")[0]
    assert slowest == texts(browser, "dd")[-1]
    assert float(slowest.removesuffix(" ms")) == pytest.approx(longest, rel=0.01)

    # Every chart has shapes, and nothing sticks out of it.
    for width in (1100, 400):
        browser.open(page.as_uri(), width=width)
        assert browser.evaluate("document.documentElement.scrollWidth") == width
        assert browser.evaluate("""[...document.querySelectorAll("svg")].every(svg => {
            const drawn = svg.getBBox(), frame = svg.viewBox.baseVal;
            return svg.querySelector("rect, polyline, path[fill]") && drawn.x > -4 && drawn.y > -4
                && drawn.x + drawn.width < frame.width + 4
                && drawn.y + drawn.height < frame.height + 4;
        })""")

    background = "getComputedStyle(document.body).backgroundColor"
    light = browser.evaluate(background)
    browser.open(page.as_uri(), scheme="dark")
    assert browser.evaluate(background) != light

    assert f"reader ({SHOWN})" in texts(browser, ".summary")[0]
    assert texts(browser, "b, script") == []


def read_timeline(path):
    """Hold a file to the Trace Event Format. Returns its outermost slices and its arrows."""
    events = json.loads(path.read_bytes().decode(), parse_float=Decimal)["traceEvents"]
    fields = {"ph": str, "cat": str, "name": str, "pid": int, "tid": int, "ts": Decimal}
    processes, stacks, started, slices, arrows = {}, defaultdict(list), {}, [], []

    # As Perfetto orders them.
    for event in sorted(events, key=lambda event: (event["ts"], event["ph"] != "E")):
        assert all(isinstance(event[key], kind) for key, kind in fields.items())
        assert event["ts"] >= 0
        stack = stacks[event["pid"], event["tid"]]
        match event["ph"], event["name"]:
            case "M", "process_name":
                processes[event["pid"]] = event["args"]["name"]
            case "M", "thread_name":
                assert event["args"]["name"]
            case "B", _:
                stack.append(event)
            case "E", name:
                begin = stack.pop()
                assert begin["name"] == name
                if not stack:
                    slices.append((processes[event["pid"]], 1000 * (event["ts"] - begin["ts"])))
            case "s", _:
                assert len(stack) == 2
                assert started.setdefault(event["id"], event) is event
            case "f", _:
                assert (len(stack), event["bp"]) == (2, "e")
                arrows.append((processes[started.pop(event["id"])["pid"]], processes[event["pid"]]))
            case other:
                raise AssertionError(other)
    assert not started and not any(stacks.values())
    return slices, arrows


def test_the_timeline_has_an_arrow_for_each_message(traced):
    timeline = traced.folder / "timeline.json"
    rows = csv.DictReader(io.StringIO(traced.report("--csv", "--perfetto", timeline)))
    slices, arrows = read_timeline(timeline)

    client, server = arrows[0]
    assert client.startswith("client ")
    assert server.startswith(f"server {SHOWN} (")
    assert arrows == [(client, server), (server, client)] * COUNT
    assert [time for host, time in slices if host == client] == [int(r["total_ns"]) for r in rows]


def test_messages_that_overlap_get_lanes_of_their_own(lab, tmp_path):
    client, server = socket_pair(lab, "udp")
    with recording(lab, tmp_path, *EVERY_MESSAGE) as files:
        for number in range(20):
            client.send(b"%-100d" % number)
        read_exactly(server, 20 * 100)
    run("latency-breakdown", "report", *files, "--perfetto", tmp_path / "timeline.json")
    slices, arrows = read_timeline(tmp_path / "timeline.json")
    assert (len(slices), len(arrows)) == (40, 20)


def test_csv_has_a_row_for_each_message(traced):
    rows = list(csv.DictReader(io.StringIO(traced.report("--csv-messages")), strict=True))
    requests = [row for row in rows if row["direction"] == "client_to_server"]
    assert (len(rows), len(requests)) == (2 * COUNT, COUNT)
    assert {row["receiver_process"] for row in requests} == {"'" + SHOWN}
    for row in rows:
        parts = [int(row[key]) for key in row if key.startswith(("stage_", "fabric_"))]
        assert (len(parts), sum(parts)) == (10, int(row["total_ns"]))

    alone = run("latency-breakdown", "report", "--csv-messages", traced.files[1]).stdout
    rows = list(csv.DictReader(io.StringIO(alone)))
    assert len(rows) == 2 * COUNT
    assert all(None not in (*row, *row.values()) and row["total_ns"] == "" for row in rows)


def test_the_name_stays_text_in_the_verdict(traced):
    text = traced.report()
    assert text.startswith("The median round trip takes")
    assert SHOWN in text.split("\n\n")[0]
    assert "\x1b" not in text
    (cause,) = report(*traced.files)["verdict"]["causes"][:1]
    assert cause["culprit"] == NAME.decode(errors="replace")


def test_outputs_that_are_refused(lab, traced, tmp_path):
    command = ("latency-breakdown", "report")
    client, server = traced.files
    before = client.read_bytes()
    for option in ("--html", "--perfetto"):
        assert_fails(lab.a, (*command, option, client, server), "is a recording")
        assert_fails(lab.a, (*command, client, option, tmp_path / "no" / "out"), "No such file")
        assert_fails(lab.a, (*command, tmp_path / "none", option, tmp_path / "out"), "No such file")
        assert_fails(lab.a, (*command, client, option, "/dev/full"), "No space left")
    both = ("--html", tmp_path / "out", "--perfetto", tmp_path / "out")
    assert_fails(lab.a, (*command, client, *both), "the same file")
    assert_fails(lab.a, (*command, client, server, "--baseline", client), "record both alike")
    assert client.read_bytes() == before
    assert list(tmp_path.iterdir()) == []
