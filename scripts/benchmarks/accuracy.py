"""How right the tracer is. The scenarios measure that, and this shows what they found."""

from __future__ import annotations

import subprocess

from testbed import ENVIRONMENT, PYTHON, ROOT, Testbed

SCENARIOS = ("tests/scenarios/test_ground_truth.py", "tests/scenarios/test_programs.py")


def run(_lab: Testbed, _rounds: int) -> None:
    print("Accuracy on veth", flush=True)
    quietly = ("-qq", "-s", "-o", "console_output_style=none")
    command = (PYTHON, "-B", "-m", "pytest", *quietly, *SCENARIOS)
    done = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
    for line in filter(None, (line.lstrip(".") for line in done.stdout.splitlines())):
        print(f"  {line}")
    done.check_returncode()
