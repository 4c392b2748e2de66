"""What a report must say of each staged incident."""

from contextlib import contextmanager

from jobs import PORT, recording, report

CAUSES = {
    "cpu hog": [("cpu_held", "server")],
    "cgroup throttle": [("cgroup_throttle", "server")],
    "full qdisc": [("qdisc", "client")],
    "packet loss": [("packet_loss", None)],
    "slow reader": [("slow_reader", "server")],
    "slow hop": [("slow_hop", None)],
    "quiet": [],
}


@contextmanager
def expecting_verdict(lab, folder, name, incident):
    """Record both hosts meanwhile. The verdict must name this incident's cause and no other."""
    with recording(lab, folder, "--port", PORT) as files:
        yield
    verdict = report(*files)["verdict"]
    assert [(each["cause"], each["host"]) for each in verdict["causes"]] == CAUSES[name], verdict
    assert all((each["culprit"] or "") == incident.culprit for each in verdict["causes"]), verdict
