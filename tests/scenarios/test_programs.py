"""Unmodified programs, traced with the default sample."""

import os

import pytest

import jobs
from jobs import PORT, recording, report, stopping
from testbed import wait_until

from .tracing import median, unpacked

pytestmark = pytest.mark.timed

NGINX_CONFIGURATION = """
daemon off; master_process off; pid {0}/pid; error_log stderr; events {{}}
http {{
    access_log off; sendfile on; client_body_temp_path {0}; proxy_temp_path {0};
    fastcgi_temp_path {0}; uwsgi_temp_path {0}; scgi_temp_path {0};
    server {{ listen {1}; root {0}; }}
}}
"""


def start_listening(lab, *command):
    server = lab.b.start(*command)
    wait_until(lambda: f":{PORT}" in lab.b.run("ss", "-Hlnt").stdout, "the server to listen", 10)
    return server


def assert_explained(name, result, exchanges=0):
    one_way = result["one_way"]
    share = one_way["messages"] / (one_way["messages"] + one_way["unmatched"])
    requests = result["exchanges"] + result["unmatched"]
    print(f"{name}: {share:.2%} of messages, {result['exchanges']} of {requests} requests")
    assert one_way["messages"] >= 200
    assert share >= 0.99, one_way["unmatched_by_reason"]
    assert one_way["unmatched_by_reason"]["inconsistent"] == 0
    assert result["unmatched_by_reason"]["inconsistent"] == 0
    if exchanges:
        assert result["exchanges"] >= max(exchanges, 0.99 * requests), result["unmatched_by_reason"]


@pytest.mark.parametrize("protocol", [(), ("--tcp",)], ids=["udp", "tcp"])
def test_sockperf(lab, tmp_path, protocol):
    with stopping(jobs.start_sockperf_server(lab, *protocol)), recording(lab, tmp_path) as files:
        pinged = jobs.sockperf_ping(lab, "-t", 1, "--dontwarmup", *protocol)
    result = report(*files)
    assert_explained(f"sockperf {protocol}", result, exchanges=500)
    assert median(result, "total") == pytest.approx(pinged["rtt_ns"]["p50"], rel=0.35)
    assert median(result, "kernel") > 5 * median(result, "app")


@pytest.mark.parametrize("protocol", [("-u", "-b", "200M"), ()], ids=["udp", "tcp"])
def test_iperf3(lab, tmp_path, protocol):
    start_listening(lab, "iperf3", "-s", "-p", PORT)
    with recording(lab, tmp_path) as files:
        lab.a.run("iperf3", "-c", lab.b.address, "-p", PORT, "-t", 2, *protocol)
    assert_explained(f"iperf3 {protocol}", report(*files))


@pytest.mark.parametrize("pipeline", [1, 16])
def test_redis(lab, tmp_path, pipeline):
    # The package redis-server would start a service, and adds only this link.
    (tmp_path / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
    options = ("--port", PORT, "--protected-mode", "no", "--save", "", "--dir", tmp_path)
    start_listening(lab, tmp_path / "redis-server", *options)
    with recording(lab, tmp_path) as files:
        load = ("-n", 30_000 * pipeline, "-P", pipeline, "-t", "set,get")
        lab.a.run("redis-benchmark", "-h", lab.b.address, "-p", PORT, "-q", *load)
    assert_explained(f"redis -P {pipeline}", report(*files), exchanges=300)


def test_wrk_with_nginx(lab, tmp_path):
    (tmp_path / "index.html").write_bytes(os.urandom(6000))
    (tmp_path / "nginx.conf").write_text(NGINX_CONFIGURATION.format(tmp_path, PORT))
    start_listening(
        lab, unpacked("nginx") / "usr/sbin/nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"
    )
    with recording(lab, tmp_path) as files:
        output = lab.a.run("wrk", "-t1", "-c10", "-d2", f"http://{lab.b.address}:{PORT}/").stdout
    assert "Non-2xx" not in output
    assert_explained("wrk", report(*files), exchanges=200)
