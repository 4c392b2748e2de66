"""The emulated NIC's registers, through the I/O window that the driver does not use."""

import os
import struct

OFFSETS = {
    "CTRL": 0x0000,
    "CTRL_EXT": 0x0018,
    "EITR0": 0x00E8,
    "EITR1": 0x00EC,
    "RDLEN0": 0x2808,
    "RDT0": 0x2818,
    "TCTL": 0x0400,
    "TXDCTL0": 0x3828,
    "TXDCTL1": 0x3928,
    "RFCTL": 0x5008,
    "GCR2": 0x5B64,
}
IOADDR, IODATA = 0, 4


def _access(slot: str, register: str, value: int | None) -> int:
    with open(f"/sys/bus/pci/devices/{slot}/resource2", "r+b", buffering=0) as window:
        os.pwrite(window.fileno(), struct.pack("<I", OFFSETS[register]), IOADDR)
        if value is not None:
            os.pwrite(window.fileno(), struct.pack("<I", value), IODATA)
        return int.from_bytes(os.pread(window.fileno(), 4, IODATA), "little")


def read_register(slot: str, register: str) -> int:
    return _access(slot, register, None)


def write_register(slot: str, register: str, value: int) -> None:
    _access(slot, register, value)
