from pathlib import Path

import pytest

from testbed import open_testbed

# Their times and counts depend on how a busy host schedules them.
AT_THE_HOSTS_MERCY = ("scenarios/", "lab/test_tracer.py")


def pytest_addoption(parser):
    parser.addoption(
        "--second-try",
        type=Path,
        metavar="LOG",
        help="run a failed scenario once more, and add its first failure to LOG",
    )


def pytest_collection_modifyitems(config, items):
    if config.option.second_try:
        for item in items:
            if item.nodeid.removeprefix("tests/").startswith(AT_THE_HOSTS_MERCY):
                item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_terminal_summary(config, terminalreporter):
    for report in terminalreporter.stats.get("rerun", []):
        with config.option.second_try.open("a") as log:
            log.write(f"\nFailed at its first try: {report.nodeid}\n{report.longreprtext}\n")


@pytest.fixture
def lab():
    """Hosts lab.a and lab.b: on veth here, on the two 82574Ls inside scripts/vm."""
    with open_testbed() as testbed:
        yield testbed
