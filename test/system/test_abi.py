"""Today's headers and library still have all that code for an earlier release relies on. See test/abi/README.md."""
import re

import pytest

from abi import ABI, RELEASES, Interface
from harness import run
from plugins import in_parallel


def test_layouts_and_vtables_are_unchanged(stage):
    folders = [stage / "include", *(ABI / release for release in RELEASES)]
    present, *released = in_parallel(lambda folder: Interface(folder).facts(), folders)
    # The facts are really found.
    assert {"muster::Process: int _ZNK6muster7Process3pidEv in slot 3", "muster::Exit: int signal at 4",
            "muster::Schedule: local = 1", "muster::LaunchStep: connection = 3", "muster_jobhook: int priority at 24",
            "extension muster.regions.1"} <= set.union(*released)
    broken = [f"{release}: {fact}" for release, facts in zip(RELEASES, released) for fact in sorted(facts - present)]
    assert broken == []


@pytest.mark.parametrize("release", RELEASES)
def test_libmuster_has_each_symbol_in_its_version(stage, release):
    exported = run("nm", "--dynamic", "--defined-only", stage / "lib/libmuster.so.0").stdout.split()
    promised = (ABI / release / "symbols.txt").read_text().split()
    assert promised and [symbol for symbol in promised if symbol not in exported] == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_sources_of_plugins_and_programs_still_compile(stage, release):
    """As one unit, since most of the time goes to the headers."""
    sources = sorted((ABI / release).glob("*/*.cpp"))
    includes = "".join(line for source in sources for line in re.findall("#include .*\n", source.read_text()))
    parts = "".join(f'namespace part_{number} {{\n#include "{source}"\n}}\n' for number, source in enumerate(sources))
    folders = [stage / "include", ABI, *{source.parent for source in sources}]
    run("c++", "-std=c++20", "-fsyntax-only", *(f"-I{folder}" for folder in folders), "-xc++", "-",
        input=includes + parts)


def test_a_plugin_that_knows_no_kinds_sees_the_same_error_and_passes_its_kind_on(stage):
    run("c++", "-std=c++20", f"-I{ABI / '0.1.0'}", "-shared", "-fPIC", "-o", "plugin.so", ABI / "error_plugin.cpp")
    run("c++", "-std=c++20", f"-I{stage / 'include'}", "-o", "host", ABI / "error_host.cpp", "-ldl")
    assert run("./host", "./plugin.so").stdout == "n1: gone|gone|wait|7|plugin: n1: gone, kind kept\n"
