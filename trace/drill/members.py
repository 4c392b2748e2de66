"""Turns C's access to members, such as skb->dev->ifindex, into reads at this kernel's offsets."""

from __future__ import annotations

import re

from . import DrillError
from .kernel_types import POINTER, STRUCT, Member, Type, find_type

# A variable, or ((struct NAME *)variable), and then its members.
ACCESS = re.compile(
    r"(?:\(\s*\(\s*struct\s+(?P<struct>\w+)\s*\*\s*\)\s*(?P<cast>\w+)\s*\)|\b(?P<plain>\w+))"
    r"(?P<steps>\s*->\s*\w+(?:\s*(?:->|\.)\s*\w+)*)"
)


def _read(base: str, member: Member, first_bit: int) -> str:
    if not (scalar := member.type.scalar):
        raise DrillError(f"{member.name} is no number or pointer; name one of its members")
    if not member.bits:
        return f"READ({scalar}, {base} + {first_bit // 8})"
    word = f"READ({scalar[0]}64, {base} + {first_bit // 8})"
    return f"({word} << {64 - first_bit % 8 - member.bits} >> {64 - member.bits})"


def _follow(base: str, holder: Type, steps: str) -> str:
    first_bit = 0
    member = None
    for operator, name in re.findall(r"(->|\.)\s*(\w+)", steps):
        if member:
            if (operator == "->") != (member.type.kind == POINTER):
                raise DrillError(f"{operator} cannot follow {member.name}, a {member.type}")
            holder = member.type
            if operator == "->":
                base, holder, first_bit = _read(base, member, first_bit), holder.target, 0
        member = next((each for each in holder.members() if each.name == name), None)
        if not member:
            raise DrillError(f"this kernel's {holder} has no member {name}")
        first_bit += member.first_bit
    assert member
    return _read(base, member, first_bit)


def expand_members(code: str, variables: dict[str, Type]) -> str:
    """Only accesses that start at one of the variables, or at a cast, are the kernel's."""

    def expand(access: re.Match[str]) -> str:
        if access["struct"]:
            if not (holder := find_type(access["struct"], STRUCT)):
                raise DrillError(f"this kernel has no struct {access['struct']}")
            return _follow(access["cast"], holder, access["steps"])
        pointer = variables.get(access["plain"])
        if not pointer or pointer.kind != POINTER:
            return access[0]
        return _follow(access["plain"], pointer.target, access["steps"])

    return ACCESS.sub(expand, code)
