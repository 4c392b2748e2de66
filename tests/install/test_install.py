"""`cmake --install` into a prefix of its own, used from outside the checkout."""

import os
import re
import shlex

import pytest

from testbed import BUILD, ROOT, run

PROGRAMS = ["afxdp-pingpong", "latency-breakdown", "latency-drill", "wirelat"]
COMPLETE = """
. "$0/share/bash-completion/completions/$1"
COMP_WORDS=("$0/bin/$1" "${@:2}") COMP_CWORD=$(($# - 1))
_wirelat "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "a prefix"
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def helps(*command):
    """Yields the words and the help of a command, and of every command below it."""
    text = run(*command, "--help").stdout
    yield command[1:], text
    listed = text.partition("Subcommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield from helps(*command, name)


def complete(prefix, *words):
    done = run("bash", "-c", COMPLETE, prefix, *words)
    assert done.stderr == ""
    return done.stdout.split()


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_runs_and_each_option_is_in_its_page_and_completion(prefix, program):
    page = (prefix / f"share/man/man1/{program}.1").read_text().replace("\\-", "-")
    sections = page.split(".SH \\&")
    for section, (words, text) in zip(sections, helps(prefix / "bin" / program), strict=True):
        options = set(re.findall(r"^  (?:-\w(?: [A-Z]+)?, ?)?(--[\w-]+)", text, re.MULTILINE))
        assert "--help" in options
        assert set(re.findall(r"\\fB(--[\w-]+)", section)) | {"--help"} >= options
        assert set(complete(prefix, program, *words, "--")) >= options


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("wirelat po", ["port"]),
        ("wirelat port rel", ["release"]),
        ("wirelat port bind lo", ["lo"]),
        ("wirelat doctor -i lo", ["lo"]),
        ("wirelat tune --profile ''", ["latency", "throughput"]),
        ("wirelat tune --profile = l", ["latency"]),
        ("afxdp-pingpong ping --json --engine x", ["xsk", "xdp"]),
        ("afxdp-pingpong ping --count ''", []),
        ("latency-drill --port ''", []),
    ],
)
def test_completion(prefix, line, offered):
    assert complete(prefix, *shlex.split(line)) == offered


def test_nothing_leads_back_to_the_checkout(prefix):
    for file in filter(os.path.isfile, prefix.rglob("*")):
        assert file.resolve().is_relative_to(prefix)
        if file.read_bytes().startswith(b"\x7fELF"):
            assert f"{ROOT}/" not in run("readelf", "--dynamic", file).stdout.replace(str(file), "")
        elif "doc" not in file.parts:
            assert os.fsencode(f"{ROOT}/") not in file.read_bytes()


def test_the_preload_library_lies_as_it_does_in_the_build(prefix):
    library = next(BUILD.glob("lib/**/libwirelat-preload.so"))
    assert (prefix / library.relative_to(BUILD)).exists()


def test_the_drills_probe_has_its_headers(prefix):
    probe = next(prefix.rglob("drill/probe.c"))
    (header,) = re.findall(r'#include "(.*)"', probe.read_text())
    assert '#include "' not in (probe.parents[2] / header).read_text()


def test_the_unit_names_the_installed_program(prefix):
    unit = (prefix / "lib/systemd/system/latency-breakdown.service").read_text()
    command = shlex.split(re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1])
    assert command[:2] == [f"{prefix}/bin/latency-breakdown", "serve"]


def test_the_driver_and_the_packages_have_the_programs_version(prefix):
    version = run(prefix / "bin/wirelat", "--version").stdout.split()[1]
    source = prefix / f"src/wirelat_82574-{version}"
    assert f"PACKAGE_VERSION={version}\n" in (source / "dkms.conf").read_text()
    assert (ROOT / "debian/changelog").read_text().startswith(f"wirelat ({version})")
    for name in re.findall(r"(wirelat_(?!82574)\w+)\.o", (source / "Kbuild").read_text()):
        assert (source / f"{name}.c").exists()


def test_the_library_exports_its_header_and_no_more(prefix):
    declared = re.findall(r"(wirelat_\w+)\(", (prefix / "include/wirelat.h").read_text())
    library = next(prefix.rglob("libwirelat.so"))
    exported = run("nm", "--dynamic", "--defined-only", "--just-symbols", library).stdout.split()
    assert set(exported) == set(declared)


def assert_reaches_the_library(*command):
    done = run(*command, "no-such-nic", check=False)
    assert done.returncode == 1
    assert "no-such-nic" in done.stderr


def test_the_example_builds_by_pkg_config(prefix, tmp_path):
    folder = next(prefix.rglob("wirelat.pc")).parent
    flags = run("env", f"PKG_CONFIG_PATH={folder}", "pkg-config", "--cflags", "--libs", "wirelat")
    source = prefix / "share/doc/wirelat/examples/echo.c"
    run("cc", source, "-o", tmp_path / "echo", *shlex.split(flags.stdout))
    assert_reaches_the_library("env", f"LD_LIBRARY_PATH={folder.parent}", tmp_path / "echo")


def test_the_example_builds_by_cmake(prefix, tmp_path):
    source = prefix / "share/doc/wirelat/examples"
    run("cmake", "-S", source, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    assert_reaches_the_library(tmp_path / "wirelat-echo")
