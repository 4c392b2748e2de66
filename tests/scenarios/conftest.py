import pytest

from testbed import IN_VM

pytest.register_assert_rewrite("scenarios.checks", "scenarios.verdicts")


def pytest_collection_modifyitems(items):
    """A scenario runs on veth, unless it is marked `vm` or `everywhere`."""

    def belongs_here(item):
        if item.path.parent.name != "scenarios" or item.get_closest_marker("everywhere"):
            return True
        return bool(item.get_closest_marker("vm")) == IN_VM

    items[:] = filter(belongs_here, items)
