"""The C libraries that the scenarios call. A process would cost 100 ms under emulation."""

import ctypes
import os
from collections.abc import Iterator
from ctypes import c_int, c_void_p

from testbed import BUILD

XDP_FLAGS_DRV_MODE = 4
BPF_F_XDP_DEV_BOUND_ONLY = 64

libc = ctypes.CDLL(None, use_errno=True)
libbpf = ctypes.CDLL("libbpf.so.1", use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _pointer_from(function: str, *args: object) -> c_void_p:
    call = getattr(libbpf, function)
    call.restype = c_void_p
    pointer = call(*args)
    checked(0 if pointer else -1)
    return c_void_p(pointer)


class BpfObject:
    """A loaded object from build/tests."""

    def __init__(self, name: str, bound_to: int = 0) -> None:
        self._object = _pointer_from("bpf_object__open", bytes(BUILD / "tests" / f"{name}.o"))
        self._links: list[c_void_p] = []
        if bound_to:
            program = _pointer_from("bpf_object__next_program", self._object, None)
            libbpf.bpf_program__set_ifindex(program, bound_to)
            checked(libbpf.bpf_program__set_flags(program, BPF_F_XDP_DEV_BOUND_ONLY))
        checked(libbpf.bpf_object__load(self._object))

    def close(self) -> None:
        for link in self._links:
            libbpf.bpf_link__destroy(link)
        libbpf.bpf_object__close(self._object)

    def _program(self, name: str) -> c_void_p:
        return _pointer_from("bpf_object__find_program_by_name", self._object, name.encode())

    def _map(self, name: str) -> int:
        return checked(libbpf.bpf_object__find_map_fd_by_name(self._object, name.encode()))

    def attach(self, program: str) -> None:
        self._links.append(_pointer_from("bpf_program__attach", self._program(program)))

    def descriptor(self, program: str) -> int:
        return libbpf.bpf_program__fd(self._program(program))

    def set_native_xdp(self, ifindex: int, program: str | None) -> None:
        fd = self.descriptor(program) if program else -1
        checked(libbpf.bpf_xdp_attach(ifindex, fd, XDP_FLAGS_DRV_MODE, None))

    def store(self, name: str, key: int, *value: int) -> None:
        entry = ctypes.byref(c_int(key)), (c_int * len(value))(*value)
        checked(libbpf.bpf_map_update_elem(self._map(name), *entry, ctypes.c_uint64(0)))

    def drain(self, name: str, size: int) -> Iterator[bytes]:
        fd, value = self._map(name), ctypes.create_string_buffer(size)
        while libbpf.bpf_map_lookup_and_delete_elem(fd, None, value) == 0:
            yield value.raw
