import pytest

from testbed import open_testbed


@pytest.fixture
def lab():
    """Hosts lab.a and lab.b: on veth here, on the two 82574Ls inside scripts/vm."""
    with open_testbed() as testbed:
        yield testbed
