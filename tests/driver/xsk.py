"""An AF_XDP socket with its rings laid bare, so that a scenario can misuse them."""

import ctypes
import errno
import mmap
import select
import socket
import struct
import time
from collections.abc import Iterable

from .native import checked, libc

AF_XDP, SOL_XDP = 44, 283
XDP_COPY, XDP_ZEROCOPY, XDP_USE_NEED_WAKEUP = 2, 4, 8
XDP_MMAP_OFFSETS, XDP_UMEM_REG = 1, 4
SO_BUSY_POLL, SO_INCOMING_NAPI_ID, SO_PREFER_BUSY_POLL = 46, 56, 69

RING_SIZE = 1024
RX_CHUNKS = 512
UNTOUCHED = b"\xa5"


class Ring:
    def __init__(
        self, fd: int, page_offset: int, layout: tuple[int, ...], entry_format: str
    ) -> None:
        self._producer, self._consumer, self._first, self._flags = layout
        self._entry = struct.Struct(entry_format)
        self.memory = mmap.mmap(fd, self._first + RING_SIZE * self._entry.size, offset=page_offset)

    def _word(self, offset: int) -> ctypes.c_uint32:
        # Unlike struct.pack_into(), this stores all four bytes at once.
        return ctypes.c_uint32.from_buffer(self.memory, offset)

    def _offset(self, position: int) -> int:
        return self._first + position % RING_SIZE * self._entry.size

    @property
    def needs_wakeup(self) -> bool:
        return bool(self._word(self._flags).value)

    def produce(self, entries: Iterable[tuple[int, ...]]) -> None:
        position = self._word(self._producer).value
        for entry in entries:
            self._entry.pack_into(self.memory, self._offset(position), *entry)
            position += 1
        self._word(self._producer).value = position

    def consume(self) -> list[tuple[int, ...]]:
        ready = range(self._word(self._consumer).value, self._word(self._producer).value)
        entries = [self._entry.unpack_from(self.memory, self._offset(n)) for n in ready]
        self._word(self._consumer).value = ready.stop
        return entries


class Xsk:
    """The UMEM's first RX_CHUNKS chunks are for receiving, and the rest for sending."""

    def __init__(self, chunk: int = 2048, headroom: int = 0) -> None:
        self.chunk = chunk
        self.socket = socket.socket(AF_XDP, socket.SOCK_RAW)
        self.umem = mmap.mmap(-1, (RX_CHUNKS + RING_SIZE) * chunk)
        self.umem[: RX_CHUNKS * chunk] = UNTOUCHED * (RX_CHUNKS * chunk)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.umem))
        registration = struct.pack("QQIIII", address, len(self.umem), chunk, headroom, 0, 0)
        self.socket.setsockopt(SOL_XDP, XDP_UMEM_REG, registration)
        self.rx = self._add_ring(0, option=2, page_offset=0, entry_format="QI4x")
        self.tx = self._add_ring(1, option=3, page_offset=0x80000000, entry_format="QI4x")
        self.fill = self._add_ring(2, option=5, page_offset=0x100000000, entry_format="Q")
        self.completions = self._add_ring(3, option=6, page_offset=0x180000000, entry_format="Q")
        self._sent = 0

    def _add_ring(self, number: int, option: int, page_offset: int, entry_format: str) -> Ring:
        self.socket.setsockopt(SOL_XDP, option, RING_SIZE)
        layouts = struct.iter_unpack("4Q", self.socket.getsockopt(SOL_XDP, XDP_MMAP_OFFSETS, 128))
        return Ring(self.socket.fileno(), page_offset, list(layouts)[number], entry_format)

    def close(self) -> None:
        for ring in (self.rx, self.tx, self.fill, self.completions):
            ring.memory.close()
        self.socket.close()
        self.umem.close()

    def bind(self, ifindex: int, flags: int) -> None:
        """Bind to queue 0, waiting for the kernel to let go of an earlier socket."""
        address = struct.pack("HHIII", AF_XDP, flags, ifindex, 0, 0)
        deadline = time.monotonic() + 10
        while (result := libc.bind(self.socket.fileno(), address, len(address))) < 0:
            if ctypes.get_errno() != errno.EBUSY or time.monotonic() > deadline:
                checked(result)
            time.sleep(0.01)

    def prefer_busy_polling(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, SO_PREFER_BUSY_POLL, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_BUSY_POLL, 20)

    def give(self, count: int) -> None:
        self.fill.produce((n * self.chunk,) for n in range(count))

    def kick_tx(self) -> None:
        self.socket.send(b"", socket.MSG_DONTWAIT)

    def kick_rx(self) -> None:
        checked(libc.recv(self.socket.fileno(), None, 0, socket.MSG_DONTWAIT))

    def queue(self, frames: Iterable[bytes]) -> list[int]:
        """Put frames on the TX ring without a kick, and return their addresses."""
        entries = []
        for data in frames:
            address = (RX_CHUNKS + self._sent % RING_SIZE) * self.chunk
            self.umem[address : address + len(data)] = data
            entries.append((address, len(data)))
            self._sent += 1
        self.tx.produce(entries)
        return [address for address, _ in entries]

    def send(self, *frames: bytes) -> None:
        self.completions.consume()
        self.queue(frames)
        self.kick_tx()

    def take(self) -> list[bytes]:
        """Return the frames that have arrived, and give their chunks back."""
        entries = self.rx.consume()
        frames = [self.umem[address : address + size] for address, size in entries]
        self.fill.produce((address,) for address, _ in entries)
        return frames

    def receive(self, count: int = 1) -> list[bytes]:
        frames: list[bytes] = []
        while len(frames) < count and select.select([self.socket], [], [], 5)[0]:
            frames += self.take()
        return frames
