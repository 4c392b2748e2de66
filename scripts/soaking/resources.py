"""What a process holds: memory, descriptors, mappings and BPF objects."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path

from testbed import Process, run

BpfObject = tuple[str, int]

MEMORY = "own memory, kB"
BPF_MEMORY = "BPF memory, kB"


def _descriptor_details(process: Process) -> list[str]:
    details = []
    for descriptor in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            details.append(descriptor.read_text())
    return details


def bpf_objects(process: Process) -> set[BpfObject]:
    found = re.findall(r"^(prog|map|link)_id:\s+(\d+)", "".join(_descriptor_details(process)), re.M)
    return {(kind, int(number)) for kind, number in found}


def still_loaded(objects: set[BpfObject]) -> set[BpfObject]:
    """The kernel does not use an id again for billions of objects."""
    return objects & {
        (kind, entry["id"])
        for kind in ("prog", "map", "link")
        for entry in json.loads(run("bpftool", "--json", kind, "show", check=False).stdout)
        if "id" in entry
    }


def holdings(process: Process) -> dict[str, int]:
    """Resident memory leaves out the rings that it shares, which have a fixed size."""
    folder = Path(f"/proc/{process.pid}")
    status = dict(re.findall(r"^(\w+):\s+(\d+)", (folder / "status").read_text(), re.M))
    details = _descriptor_details(process)
    return {
        MEMORY: int(status["RssAnon"]) + int(status["VmSwap"]),
        BPF_MEMORY: sum(map(int, re.findall(r"memlock:\s+(\d+)", "".join(details)))) // 1024,
        "descriptors": len(details),
        "shared mappings": len(re.findall(r"^\S+ ...s ", (folder / "maps").read_text(), re.M)),
        "threads": int(status["Threads"]),
    }
