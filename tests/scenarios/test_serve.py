"""`serve`, and the files in deploy/, with Debian's Prometheus."""

import http.client
import json
import os
import re
import socket
import subprocess
import urllib.parse
from contextlib import closing

import pytest

from jobs import METRICS_PORT, PORT, scrape, start_exporter, stopping
from testbed import BUILD, ROOT, run, wait_until

from .tracing import connect, exchange, named, socket_pair, start_echo, steady_tcp, unpacked

DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "latency-breakdown.service"
COUNT = "wirelat_message_duration_seconds_count"
PROMETHEUS = """
global: {{scrape_interval: 200ms, evaluation_interval: 200ms}}
rule_files: [{rules}]
scrape_configs: [{{job_name: wirelat, static_configs: [{{targets: {targets}}}]}}]
"""


@pytest.fixture(scope="module")
def tools():
    folder = unpacked("prometheus") / "usr/bin"
    if not (folder / "promtool").exists():
        # Debian 13 packages it apart.
        (folder / "promtool").symlink_to(unpacked("promtool") / "usr/bin/promtool")
    return folder


def values(text, name, **labels):
    lines = (line for line in text.splitlines() if line.startswith((name + "{", name + " ")))
    wanted = [f'{label}="{value}"' for label, value in labels.items()]
    return [float(line.split()[-1]) for line in lines if all(pair in line for pair in wanted)]


def ask(host, path, **parameters):
    with host.inside(), closing(http.client.HTTPConnection("127.0.0.1", 9090)) as connection:
        connection.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        return json.load(connection.getresponse())["data"]


def test_prometheus_scrapes_two_hosts_and_answers_the_dashboard(lab, tmp_path, tools):
    start_exporter(lab.a, "--slower-than", "1ms")
    start_exporter(lab.b, "--slower-than", "1ms", "--listen", f"{lab.b.address}:{METRICS_PORT}")
    targets = [f"{address}:{METRICS_PORT}" for address in ("127.0.0.1", lab.b.address)]
    configuration = tmp_path / "prometheus.yml"
    configuration.write_text(PROMETHEUS.format(rules=DEPLOY / "alerts.yml", targets=targets))
    options = (f"--config.file={configuration}", f"--storage.tsdb.path={tmp_path}/data")
    lab.a.start(tools / "prometheus", *options, "--web.listen-address=127.0.0.1:9090").wait_for(
        "Server is ready"
    )

    start_echo(lab, "udp")
    client, stray = connect(lab.a, "udp", lab.b.address), lab.a.open_socket()

    def query(text):
        return ask(lab.a, "query", query=text)["result"]

    def has_scraped_both_a_few_times():
        with named('=<i>"\\\n\x1b\udcff'):
            exchange(client, 10)
        stray.sendto(b"dropped", (lab.b.address, 9))
        return len(query(f'count_over_time({COUNT}{{port="{PORT}"}}[1m]) > 3')) == 4

    wait_until(has_scraped_both_a_few_times, "Prometheus to scrape")
    flows = {
        tuple(series["metric"][label] for label in ("instance", "role", "process", "container"))
        for series in query(f'{COUNT}{{port="{PORT}", container=~".*-b"}}')
    }
    assert flows == {(targets[1], "server", "socket-echo", lab.b.netns)}
    (sent,) = query(f'{COUNT}{{port="{PORT}", role="client", direction="send"}}')
    assert sent["metric"]["process"] == '=<i>"\\\\x0a\\x1b\\xff'
    assert sent["metric"]["instance"] == targets[0]

    dashboard = json.loads((DEPLOY / "dashboard.json").read_text())
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(expressions) > 10
    for expression in expressions:
        filled = re.sub(r"\$\w+", ".*", expression.replace("$__rate_interval", "1m"))
        assert any(series["value"][1] != "NaN" for series in query(filled)), expression
    for variable in dashboard["templating"]["list"][1:]:
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        assert ask(lab.a, f"label/{label}/values", **{"match[]": metric})

    rules = ask(lab.a, "rules")["groups"][0]["rules"]
    assert {rule["health"] for rule in rules} == {"ok"}
    for metric in set(re.findall(r"wirelat_\w+", " ".join(rule["query"] for rule in rules))):
        assert query(metric), metric
    assert query('wirelat_message_duration_seconds_bucket{le="0.01"}')
    subprocess.run(
        [tools / "promtool", "check", "metrics"], input=scrape(lab.a), text=True, check=True
    )


def test_the_alerts_fire_when_they_should(tools):
    run(tools / "promtool", "check", "rules", DEPLOY / "alerts.yml")
    run(tools / "promtool", "test", "rules", ROOT / "tests/scenarios/alerts_test.yml")


@pytest.mark.timed
@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_each_message_is_counted_once_and_its_stages_add_up(lab, protocol):
    steady_tcp(lab)
    start_echo(lab, protocol, busy_us=3000)
    client = connect(lab.a, protocol, lab.b.address)
    start_exporter(lab.b, "--port", PORT)
    for _ in range(3):
        exchange(client, 20)
        text = scrape(lab.b)
    assert values(text, COUNT) == [60, 60]
    assert set(values(text, "wirelat_stage_duration_seconds_count")) == {60}
    assert sum(values(text, "wirelat_stage_duration_seconds_sum")) == pytest.approx(
        sum(values(text, "wirelat_message_duration_seconds_sum"))
    )
    in_queue = [
        values(text, "wirelat_stage_duration_seconds_bucket", stage="socket_queue", le=bound)[0]
        for bound in ("0.001", "0.005")
    ]
    assert in_queue[1] - in_queue[0] > 40


def test_labels_are_bounded_and_no_message_is_lost_to_that(lab):
    client, _ = socket_pair(lab, "udp")
    source = lab.a.open_socket()
    start_exporter(lab.a, "--max-flows", 5, "--pid", os.getpid())
    for _ in range(50):
        client.send(b"the busiest")
    for port in range(20_000, 25_000):
        source.sendto(b"once", (lab.b.address, port))
    text = scrape(lab.a)
    sent = values(text, COUNT, direction="send", protocol="udp")
    others = values(text, COUNT, direction="send", port="other")
    assert values(text, "wirelat_flows") == [5]
    assert max(sent) == 50
    assert 5050 <= sum(sent + others) <= 5051  # The scrape's own request may be among them.


def test_many_short_connections_are_all_counted(lab):
    steady_tcp(lab)
    listener = lab.b.open_socket(kind=socket.SOCK_STREAM)
    listener.bind(("", PORT))
    listener.listen()
    start_exporter(lab.b, "--port", PORT)
    for _ in range(500):
        with lab.a.inside():
            client = socket.create_connection((lab.b.address, PORT), 5)
        with client, listener.accept()[0] as server:
            client.send(b"request")
            server.send(server.recv(10))
    assert values(scrape(lab.b), COUNT) == [500, 500]


def test_it_listens_on_loopback_alone(lab):
    with stopping(start_exporter(lab.b)):
        assert lab.b.run("ss", "-Hltn").stdout.split()[3::5] == [f"127.0.0.1:{METRICS_PORT}"]
        with pytest.raises(ConnectionRefusedError):
            lab.a.open_socket(kind=socket.SOCK_STREAM).connect((lab.b.address, METRICS_PORT))
        second = lab.b.run("latency-breakdown", "serve", "--netns", lab.b.netns, check=False)
    assert second.returncode == 1
    assert "choose another with --listen" in second.stderr


@pytest.mark.parametrize("address", ["", ":9747", "::1:9747", "example.org:1", "127.0.0.1:65536"])
def test_a_bad_address(lab, address):
    options = ("--netns", lab.a.netns, "--listen", address)
    done = lab.a.run("latency-breakdown", "serve", *options, check=False, timeout=5)
    assert done.returncode == 2
    assert "--listen" in done.stderr


def test_the_unit_is_sound_and_its_capabilities_suffice(lab, tmp_path):
    text = UNIT.read_text()
    program = BUILD / "bin/latency-breakdown"
    (unit := tmp_path / UNIT.name).write_text(
        text.replace("/usr/local/bin/latency-breakdown", "/bin/true")
    )
    assert UNIT.name not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)

    granted = re.search(r"AmbientCapabilities=(.*)", text)[1].lower().replace("cap_", "+").split()
    sets = [
        f"--{name}=-all,{','.join(granted)}"
        for name in ("inh-caps", "ambient-caps", "bounding-set")
    ]
    nobody = (
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
        "--no-new-privs",
        "--pdeathsig=KILL",
    )

    # By descriptor, since the checkout may be closed to other users.
    command = ("sh", "-c", 'exec 3<"$0" "$@"', program, "setpriv", *nobody, *sets, "/dev/fd/3")
    start_echo(lab, "udp")
    client = connect(lab.a, "udp", lab.b.address)
    lab.b.start(*command, "serve", "--netns", lab.b.netns).wait_for("serving")
    exchange(client, 10)
    assert values(scrape(lab.b), COUNT, process="socket-echo") == [10, 10]
