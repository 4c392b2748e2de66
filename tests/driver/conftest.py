from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from testbed import IN_VM, Testbed

from .nic import Nic


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--operations", type=int, default=40, help="the stress test's length")
    parser.addoption("--seed", type=int, default=1, help="the stress test's seed")


def _nic(lab: Testbed, name: str) -> Iterator[Nic]:
    with ExitStack() as cleanup:
        yield Nic(getattr(lab, name), cleanup)


@pytest.fixture(scope="session", autouse=True)
def _only_in_the_guest() -> None:
    assert IN_VM, "these load modules and reset NICs: run them with scripts/vm -- ..."


@pytest.fixture
def a(lab: Testbed) -> Iterator[Nic]:
    yield from _nic(lab, "a")


@pytest.fixture
def b(lab: Testbed) -> Iterator[Nic]:
    yield from _nic(lab, "b")


@pytest.fixture(params=["pages", "umem"])
def xdp_b(b: Nic, request: pytest.FixtureRequest) -> Nic:
    """NIC b with verdict.bpf.c attached, receiving into each kind of buffer."""
    b.set_xdp()
    if request.param == "umem":
        b.open_xsk()
    return b
