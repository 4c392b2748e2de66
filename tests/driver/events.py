"""The driver's tracepoints, as events.bpf.c logs them."""

import struct
from enum import IntEnum
from typing import NamedTuple

from .native import BpfObject

HEAD_LEN = 24
LAYOUT = struct.Struct(f"QIIII{HEAD_LEN}s")


class Kind(IntEnum):
    TX_FRAME = 0
    DOORBELL = 1
    RX_IRQ = 2
    RX_FRAME = 3


class Event(NamedTuple):
    dev: int
    kind: int
    queue: int
    seq: int
    length: int
    head: bytes

    def shows(self, kind: Kind, data: bytes) -> bool:
        return (self.kind, self.length, self.head) == (kind, len(data), data[:HEAD_LEN])


class EventLog(BpfObject):
    def __init__(self) -> None:
        super().__init__("driver_events")
        for kind in Kind:
            self.attach(kind.name.lower())

    def of_nic_that(self, kind: Kind, data: bytes) -> list[Event]:
        """Return the events so far of the NIC that sent or received this frame."""
        events = [Event(*LAYOUT.unpack(raw)) for raw in self.drain("events", LAYOUT.size)]
        [dev] = [event.dev for event in events if event.shows(kind, data)]
        return [event for event in events if event.dev == dev]
