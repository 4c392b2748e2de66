"""The running kernel's functions and structs, from its BTF.

Its networking headers take long to compile, and a bcc that is older than they are cannot.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

KERNEL_TYPES = Path("/sys/kernel/btf")

# BTF_KIND_* in <linux/btf.h>.
INT, POINTER, STRUCT, UNION, ENUM, FUNCTION, ENUM64 = 1, 2, 4, 5, 6, 12, 19
QUALIFIERS = (8, 9, 10, 11, 18)  # typedef, volatile, const, restrict, type tag
INT_IS_SIGNED = 1 << 24


@cache
def _libbpf() -> ctypes.CDLL:
    library = ctypes.CDLL("libbpf.so.1")
    handle, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint32
    for name, result, arguments in (
        ("btf__load_vmlinux_btf", handle, []),
        ("btf__load_module_btf", handle, [text, handle]),
        ("btf__find_by_name_kind", ctypes.c_int32, [handle, text, number]),
        ("btf__type_by_id", ctypes.POINTER(number), [handle, number]),
        ("btf__name_by_offset", text, [handle, number]),
    ):
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


@cache
def _load(module: str) -> int | None:
    handle: int | None = (
        _libbpf().btf__load_vmlinux_btf()
        if module == "vmlinux"
        else _libbpf().btf__load_module_btf(module.encode(), _load("vmlinux"))
    )
    return handle


@dataclass(frozen=True)
class Member:
    name: str
    type: Type
    first_bit: int
    bits: int
    """0 unless it is a bit field."""


class Type:
    """A struct btf_type, past its typedefs and qualifiers."""

    def __init__(self, types: int, type_id: int) -> None:
        self._types = types
        self._words = _libbpf().btf__type_by_id(types, type_id)
        while self.kind in QUALIFIERS:
            self._words = _libbpf().btf__type_by_id(types, self._words[2])

    def _text(self, offset: int) -> str:
        return str(_libbpf().btf__name_by_offset(self._types, offset).decode())

    def _entries(self, words_each: int) -> Iterator[list[int]]:
        for index in range(self._words[1] & 0xFFFF):
            yield self._words[3 + index * words_each : 3 + (index + 1) * words_each]

    @property
    def kind(self) -> int:
        return int(self._words[1] >> 24 & 0x1F)

    @property
    def name(self) -> str:
        return self._text(self._words[0])

    @property
    def target(self) -> Type:
        """What a pointer points to, or a function's prototype."""
        return Type(self._types, self._words[2])

    @property
    def scalar(self) -> str:
        """The C type that holds it, or nothing if it may not fit one register."""
        if self.kind == POINTER:
            return "u64"
        if self.kind in (INT, ENUM, ENUM64) and self._words[2] <= 8:
            is_signed = self._words[3] & INT_IS_SIGNED if self.kind == INT else self._words[1] >> 31
            return f"{'s' if is_signed else 'u'}{8 * self._words[2]}"
        return ""

    def __str__(self) -> str:
        if self.kind == POINTER:
            return f"{self.target} *"
        return f"struct {self.name}" if self.kind == STRUCT else self.scalar or "void"

    def members(self, first_bit: int = 0) -> Iterator[Member]:
        """With those of its anonymous structs and unions."""
        for name, type_id, place in self._entries(3) if self.kind in (STRUCT, UNION) else ():
            bits, offset = divmod(place, 1 << 24) if self._words[1] >> 31 else (0, place)
            member = Member(self._text(name), Type(self._types, type_id), first_bit + offset, bits)
            yield from [member] if member.name else member.type.members(member.first_bit)

    def parameters(self) -> dict[str, Type]:
        """A function's leading ones, for as long as each takes one register."""
        found = {}
        for name, type_id in self.target._entries(2):
            if not name or not Type(self._types, type_id).scalar:
                break
            found[self._text(name)] = Type(self._types, type_id)
        return found


@cache
def find_type(name: str, kind: int) -> Type | None:
    """Look in the kernel, and then in its modules."""
    for module in sorted((path.name for path in KERNEL_TYPES.iterdir()), key="vmlinux".__ne__):
        types = _load(module)
        if types and (found := _libbpf().btf__find_by_name_kind(types, name.encode(), kind)) > 0:
            return Type(types, found)
    return None
