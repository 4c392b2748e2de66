"""Scenarios for the driver. They run inside scripts/vm: see docs/driver.md."""
