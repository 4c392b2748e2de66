"""Test frames, each of which names what verdict.bpf.c is to do with it."""

import random
import struct
from enum import IntEnum

ETHERTYPE = 0x88B5
MACS = {"a": bytes.fromhex("020000000001"), "b": bytes.fromhex("020000000002")}
SIZES = (60, 61, 128, 777, 1513, 1514)
WRAPPER_LEN = 32


class Request(IntEnum):
    PASS = 0
    DROP = 1
    ABORT = 2
    REFLECT = 3
    FORWARD = 4
    SOCKET = 5
    UNWRAP = 6
    MISDIRECT = 7
    BOUNCE = 8
    BOUNCE_ONWARD = 9
    FLIP_LAST_BYTE = 10


def frame(request: Request, size: int = 60, to: str = "b") -> bytes:
    """Return a frame from the other host, with a payload unlike any other's."""
    sender = "a" if to == "b" else "b"
    header = MACS[to] + MACS[sender] + struct.pack("!HB", ETHERTYPE, request)
    return header + random.randbytes(size - len(header))


def mixed_frames(request: Request, count: int, to: str = "b") -> list[bytes]:
    return [frame(request, SIZES[n % len(SIZES)], to) for n in range(count)]


def turned_around(data: bytes) -> bytes:
    return data[6:12] + data[:6] + data[12:]
