"""Writes a program's man page from its --help: man_page.py PROGRAM VERSION PAGE"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = ("afxdp-pingpong", "latency-breakdown", "latency-drill", "wirelat")
# CLI11 starts a description here, even if that leaves a single space before it.
DESCRIPTION_COLUMN = 30


@dataclass
class Help:
    usage: str = ""
    prose: list[str] = field(default_factory=list)
    sections: dict[str, list[str]] = field(default_factory=dict)


def ask(command: list[str]) -> Help:
    text = subprocess.run(
        [*command, "--help"],
        env={**os.environ, "COLUMNS": "1000"},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    ).stdout
    found = Help()
    lines = found.prose
    for line in text.splitlines():
        if line.lower().startswith("usage: "):
            found.usage = " ".join([Path(command[0]).name, *line.split()[2:]])
        elif line.endswith(":") and not line.startswith(" "):
            lines = found.sections.setdefault(line[0].upper() + line[1:-1], [])
        elif line.startswith(" "):
            lines.append(line)
        elif line:
            found.prose.append(line)
    return found


def entries(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each option or subcommand of a section, with its description."""
    for entry in re.split(r"\n(?=  \S)", "\n".join(lines)):
        if gap := re.search(r"(?<=\S)(\s{2,})", entry):
            term, description = entry[: gap.start()], entry[gap.end() :]
        else:
            term, description = entry[:DESCRIPTION_COLUMN], entry[DESCRIPTION_COLUMN:]
        yield term.strip(), " ".join(description.split())


def escaped(text: str) -> str:
    for plain, roff in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", '"': r"\(dq"}.items():
        text = text.replace(plain, roff)
    return r"\&" + re.sub(r"[^\0-\x7f]", lambda wide: rf"\[u{ord(wide[0]):04X}]", text)


def option(term: str, description: str) -> Iterator[str]:
    names, *rules = re.split(r" (?=REQUIRED|Excludes:|Needs:)", re.sub(",(?=-)", ", ", term))
    notes = "".join(f" {rule.capitalize()}." for rule in rules)
    bold = re.sub(r"(?<!\S)-[\w-]+", lambda name: f"\1{name[0]}\2", names)
    yield ".TP"
    yield escaped(bold).replace("\1", r"\fB").replace("\2", r"\fR")
    yield escaped(f"{description.rstrip('.')}.{notes}")


def body(command: list[str], found: Help) -> Iterator[str]:
    """Yield a command's options and examples, and then a section for each of its subcommands."""
    for title, lines in found.sections.items():
        if title == "Subcommands":
            continue
        yield f".SS {escaped(title)}"
        if title.startswith("Example"):
            yield from (".nf", *(escaped(line.strip()) for line in lines), ".fi")
            continue
        for term, description in entries(lines):
            if len(command) == 1 or "--help" not in term:
                yield from option(term, description)

    for name, _ in (
        entries(found.sections["Subcommands"]) if "Subcommands" in found.sections else ()
    ):
        subcommand = [*command, name]
        inner = ask(subcommand)
        yield f".SH {escaped(' '.join(subcommand[1:]).upper())}"
        yield f".B {escaped(inner.usage)}"
        yield from paragraphs(inner)
        yield from body(subcommand, inner)


def paragraphs(found: Help) -> Iterator[str]:
    yield ".PP"
    yield from map(escaped, found.prose)


def page(program: str, version: str) -> Iterator[str]:
    name = Path(program).name
    found = ask([program])
    built = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    summary = found.prose[0].split(". ")[0].rstrip(".")
    yield f'.TH {name.upper()} 1 {time.strftime("%Y-%m-%d", built)} "wirelat {version}"'
    yield from (".nh", ".ad l", ".SH NAME", rf"{name} \- {escaped(summary)}")
    yield from (".SH SYNOPSIS", f".B {escaped(found.usage)}", ".SH DESCRIPTION")
    yield from paragraphs(found)
    yield from body([program], found)
    yield ".SH SEE ALSO"
    yield ",\n".join(f".BR {other} (1)" for other in PROGRAMS if other != name)
    yield from (".PP", "The manual is in share/doc/wirelat, under the prefix of this page.")


if __name__ == "__main__":
    _, program, version, output = sys.argv
    Path(output).write_text("\n".join(page(program, version)) + "\n")
