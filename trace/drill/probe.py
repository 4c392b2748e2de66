"""Writes the probe for some points, has bcc compile and attach it, and reads what it counted."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import DrillError
from .members import expand_members
from .points import REGISTERS, Point
from .results import PRECISION_BITS, Timing

FOLDER = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Plan:
    points: list[Point]
    port: int
    netns: int
    """An inode number, or 0 for all."""
    pid: int
    """-1 for all."""
    user_returns: bool

    def awaits_return(self, point: Point) -> bool:
        return self.user_returns or not point.program


def _signature(point: Point) -> str:
    named = (f"{kind} {name}".replace("* ", "*") for name, kind in point.parameters.items())
    return f"{point.name}({', '.join(named)})"


def _handlers(index: int, point: Point, awaits_return: bool) -> str:
    # Each register goes by its number, and by its name if the kernel gives one.
    variables = {f"arg{number}": ("s64", number) for number in range(1, REGISTERS + 1)} | {
        name: (kind.scalar, number)
        for number, (name, kind) in enumerate(point.parameters.items(), 1)
    }
    test = f"{point.tie[1]} && (\n{expand_members(point.condition or 'true', point.parameters)}\n)"
    declarations = "".join(
        f"    {scalar} {name} = PT_REGS_PARM{number}(wl_registers);\n"
        for name, (scalar, number) in variables.items()
        if re.search(rf"\b{name}\b", test)
    )
    return f"""
int enter_{index}(struct pt_regs *wl_registers)
{{
{declarations}
    wl_enter({index}, {test}, {int(awaits_return)});
    return 0;
}}

int leave_{index}(struct pt_regs *wl_registers)
{{
    wl_leave({index});
    return 0;
}}
"""


def source_of(plan: Plan) -> str:
    constants = {"PORT": plan.port, "NETNS": f"{plan.netns}U", "PRECISION_BITS": PRECISION_BITS}
    return "".join(
        [
            *(f"#define {name} {value}\n" for name, value in constants.items()),
            expand_members((FOLDER / "probe.c").read_text(), {}),
            *(
                _handlers(index, point, plan.awaits_return(point))
                for index, point in enumerate(plan.points)
            ),
        ]
    )


class Probe:
    """It hangs on this process's descriptors, so it goes however the process ends."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._bpf = self._compile()
        for family in ("inet", "inet6"):
            for call, handler in (("sendmsg", "note_send"), ("recvmsg", "note_receive")):
                if family == "inet" or Path("/proc/net/if_inet6").exists():
                    self._attach(Point(f"{family}_{call}"), handler)

        # Returns first, so that no call is left waiting for one.
        for index, point in enumerate(plan.points):
            if plan.awaits_return(point):
                self._attach(point, f"leave_{index}", at_return=True)
        for index, point in enumerate(plan.points):
            self._attach(point, f"enter_{index}")

    def _compile(self) -> Any:
        source = source_of(self._plan)
        from bcc import BPF

        # bcc raises nothing more exact than Exception.
        try:
            return BPF(text=source, cflags=["-w", f"-I{FOLDER.parents[1]}"])
        except Exception as error:
            usable = "".join(
                f"\n  {_signature(point)}" for point in self._plan.points if point.condition
            )
            raise DrillError(
                "the probe does not compile, for the reason above. "
                + (
                    f"A condition can use arg1 to arg6, and these names:{usable}"
                    if usable
                    else "This bcc may be too old for the kernel's headers"
                )
            ) from error

    def _attach(self, point: Point, handler: str, at_return: bool = False) -> None:
        try:
            if point.program:
                attach = self._bpf.attach_uretprobe if at_return else self._bpf.attach_uprobe
                attach(name=point.program, sym=point.function, fn_name=handler, pid=self._plan.pid)
            else:
                attach = self._bpf.attach_kretprobe if at_return else self._bpf.attach_kprobe
                attach(event=point.function, fn_name=handler)
        except Exception as error:
            remedy = (
                "`nm PROGRAM` must list it, so it may not be inlined or stripped"
                if point.program
                else "/sys/kernel/tracing/available_filter_functions lists those that can be probed"
            )
            raise DrillError(f"cannot probe {point.name}: {error}\n{remedy}") from error

    def read(self) -> list[Timing]:
        timings = [Timing(point) for point in self._plan.points]
        for bucket, count in self._bpf["buckets"].items():
            timings[bucket.point].add(bucket.measure, bucket.least, count.value)
        return timings
