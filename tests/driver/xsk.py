"""An AF_XDP socket with its rings laid bare, so that a scenario can misuse them."""

import ctypes
import errno
import mmap
import select
import socket
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .native import checked, libc

AF_XDP, SOL_XDP = 44, 283
XDP_SHARED_UMEM, XDP_COPY, XDP_ZEROCOPY, XDP_USE_NEED_WAKEUP = 1, 2, 4, 8
XDP_USE_SG, XDP_PKT_CONTD = 16, 1
XDP_MMAP_OFFSETS, XDP_UMEM_REG = 1, 4
SO_BUSY_POLL, SO_INCOMING_NAPI_ID, SO_PREFER_BUSY_POLL = 46, 56, 69

RING_SIZE = 1024
RX_CHUNKS = 512
UNTOUCHED = b"\xa5"

# The socket option, the offset to map and the format of an entry.
RINGS = {
    "rx": (2, 0, "QII"),
    "tx": (3, 0x80000000, "QII"),
    "fill": (5, 0x100000000, "Q"),
    "completions": (6, 0x180000000, "Q"),
}


class Ring:
    def __init__(self, owner: socket.socket, kind: str, size: int = RING_SIZE) -> None:
        option, page_offset, entry_format = RINGS[kind]
        owner.setsockopt(SOL_XDP, option, size)
        layouts = struct.iter_unpack("4Q", owner.getsockopt(SOL_XDP, XDP_MMAP_OFFSETS, 128))
        layout = dict(zip(RINGS, layouts, strict=True))[kind]
        self._producer, self._consumer, self._first, self._flags = layout
        self._entry, self._size = struct.Struct(entry_format), size
        length = self._first + size * self._entry.size
        self.memory = mmap.mmap(owner.fileno(), length, offset=page_offset)

    def _word(self, offset: int) -> ctypes.c_uint32:
        # Unlike struct.pack_into(), this stores all four bytes at once.
        return ctypes.c_uint32.from_buffer(self.memory, offset)

    def _offset(self, position: int) -> int:
        return self._first + position % self._size * self._entry.size

    @property
    def needs_wakeup(self) -> bool:
        return bool(self._word(self._flags).value)

    @property
    def room(self) -> int:
        used = self._word(self._producer).value - self._word(self._consumer).value
        return self._size - used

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

    def __init__(self, chunk: int = 2048, headroom: int = 0, tx_size: int = RING_SIZE) -> None:
        self.chunk = chunk
        self.socket = socket.socket(AF_XDP, socket.SOCK_RAW)
        self.umem = mmap.mmap(-1, (RX_CHUNKS + RING_SIZE) * chunk)
        self.umem[: RX_CHUNKS * chunk] = UNTOUCHED * (RX_CHUNKS * chunk)
        address = ctypes.addressof(ctypes.c_char.from_buffer(self.umem))
        registration = struct.pack("QQIIII", address, len(self.umem), chunk, headroom, 0, 0)
        self.socket.setsockopt(SOL_XDP, XDP_UMEM_REG, registration)
        self.rx = Ring(self.socket, "rx")
        self.tx = Ring(self.socket, "tx", tx_size)
        self.fill = Ring(self.socket, "fill")
        self.completions = Ring(self.socket, "completions")
        self._sent = 0

    def close(self) -> None:
        for ring in (self.rx, self.tx, self.fill, self.completions):
            ring.memory.close()
        self.socket.close()
        self.umem.close()

    def bind(self, ifindex: int, flags: int, queue: int = 0) -> None:
        """Bind, waiting for the kernel to let go of an earlier socket."""
        address = struct.pack("HHIII", AF_XDP, flags, ifindex, queue, 0)
        deadline = time.monotonic() + 10
        while (result := libc.bind(self.socket.fileno(), address, len(address))) < 0:
            if ctypes.get_errno() != errno.EBUSY or time.monotonic() > deadline:
                checked(result)
            time.sleep(0.01)

    @contextmanager
    def second_sender(self, ifindex: int) -> Iterator[Ring]:
        """Yield the TX ring of another socket on this one's UMEM and queue."""
        with socket.socket(AF_XDP, socket.SOCK_RAW) as other:
            ring = Ring(other, "tx")
            address = struct.pack(
                "HHIII", AF_XDP, XDP_SHARED_UMEM, ifindex, 0, self.socket.fileno()
            )
            with ring.memory:
                checked(libc.bind(other.fileno(), address, len(address)))
                yield ring

    def prefer_busy_polling(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, SO_PREFER_BUSY_POLL, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_BUSY_POLL, 20)

    def give(self, count: int) -> None:
        self.fill.produce((n * self.chunk,) for n in range(count))

    def kick_tx(self) -> None:
        self.socket.send(b"", socket.MSG_DONTWAIT)

    def kick_rx(self) -> None:
        checked(libc.recv(self.socket.fileno(), None, 0, socket.MSG_DONTWAIT))

    def queue(self, frames: Iterable[bytes], ring: Ring | None = None) -> list[int]:
        """Put frames on the TX ring without a kick, and return their addresses."""
        entries = []
        for data in frames:
            for start in range(0, len(data), self.chunk):
                piece = data[start : start + self.chunk]
                address = (RX_CHUNKS + self._sent % RING_SIZE) * self.chunk
                self.umem[address : address + len(piece)] = piece
                more = start + self.chunk < len(data)
                entries.append((address, len(piece), XDP_PKT_CONTD if more else 0))
                self._sent += 1
        (ring or self.tx).produce(entries)
        return [address for address, _, _ in entries]

    def send(self, *frames: bytes) -> None:
        self.completions.consume()
        self.queue(frames)
        self.kick_tx()

    def take(self) -> list[bytes]:
        """Return the frames that have arrived, and give their chunks back."""
        entries = self.rx.consume()
        frames, pieces = [], b""
        for address, size, options in entries:
            pieces += self.umem[address : address + size]
            if not options & XDP_PKT_CONTD:
                frames.append(pieces)
                pieces = b""
        self.fill.produce((address,) for address, _, _ in entries)
        return frames

    def receive(self, count: int = 1) -> list[bytes]:
        frames: list[bytes] = []
        while len(frames) < count and select.select([self.socket], [], [], 5)[0]:
            frames += self.take()
        return frames
