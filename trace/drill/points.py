"""The functions that the user names, and how each is tied to the flow."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import DrillError
from .kernel_types import FUNCTION, Type, find_type

REGISTERS = 6

# The first of these types that a function takes tells whether a call belongs to the flow.
TIES = {
    "struct sk_buff *": ("packet", "is_our_packet({})"),
    "struct sock *": ("socket", "is_our_sock({})"),
    "struct socket *": ("socket", "is_our_sock(sock_of({}))"),
}


@dataclass(frozen=True)
class Point:
    function: str
    program: str = ""
    """Empty for the kernel."""
    condition: str = ""
    parameters: dict[str, Type] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{Path(self.program).name}:{self.function}" if self.program else self.function

    @property
    def label(self) -> str:
        return f"{self.name} if {self.condition}" if self.condition else self.name

    @property
    def tie(self) -> tuple[str, str]:
        """What ties a call to the flow, in a word and in C."""
        for c_type, (word, test) in TIES.items():
            for name, parameter in self.parameters.items():
                if str(parameter) == c_type:
                    return word, test.format(name)
        return "thread", "is_our_thread()"


def parse_point(text: str) -> Point:
    """Read FUNCTION or PROGRAM:FUNCTION, with an optional ` if CONDITION`."""
    place, *condition = re.split(r"\s+if\b", text.strip(), maxsplit=1)
    program, _, function = place.rpartition(":")
    if not re.fullmatch(r"[A-Za-z_][\w.$]*", function, re.ASCII) or place.startswith(":"):
        raise ValueError(f"{place!r} is no FUNCTION or PROGRAM:FUNCTION")
    if program.endswith(":"):
        raise ValueError(f"give {place!r} by its mangled name, as `nm PROGRAM` prints it")
    if condition and not condition[0].strip():
        raise ValueError(f"{text!r} lacks its condition")
    return Point(function, program, " ".join("".join(condition).split()))


def resolve(point: Point) -> Point:
    """Find the program's file, or the kernel function's parameters."""
    if point.program:
        path = point.program if Path(point.program).is_file() else shutil.which(point.program)
        if not path:
            raise DrillError(f"there is no program {point.program!r}; give its path")
        return replace(point, program=str(Path(path).absolute()))

    # A name such as f.isra.0 is the compiler's copy of f, whose parameters may differ.
    if "." in point.function:
        return point
    if not (function := find_type(point.function, FUNCTION)):
        raise DrillError(
            f"the kernel has no function {point.function}; it may be inlined, or in a module that"
            " is not loaded or has no BTF. /proc/kallsyms lists the names"
        )
    return replace(point, parameters=dict(list(function.parameters().items())[:REGISTERS]))
