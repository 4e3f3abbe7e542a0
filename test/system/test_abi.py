"""Plugins built against the frozen headers of test/abi/frozen still work."""
import re
from pathlib import Path

from harness import SOURCE, run
from plugins import in_parallel, on_path

FROZEN = SOURCE / "test/abi/frozen"
STABLE = ["odls", "grpcomm", "transport"]


def test_plugins_of_the_first_release_load_and_keep_their_contract(muster, stage, hosts, program):
    def build_and_check(framework):
        module = f"muster_mca_{framework}_plugin_name.so"
        run("c++", "-std=c++20", f"-I{FROZEN}", "-shared", "-fPIC", "-o", module, FROZEN / f"{framework}.cpp")
        run(stage / "lib/muster/muster-contract", module)

    in_parallel(build_and_check, STABLE)
    done = muster.run(*on_path("."), "--mca", "odls", "plugin_name", "--mca", "grpcomm", "plugin_name",
                      "-H", hosts(2), program("mpi_hello", "mpich"))
    assert done.stdout == "size 2\n"


def layouts(include_folder):
    """The size of each of Muster's classes and the entries of its vtable, as GCC lays them out."""
    dump = Path(f"{include_folder.name}.class")
    source = "".join(f"#include <muster/{header.name}>\n" for header in (FROZEN / "muster").iterdir())
    run("g++", "-std=c++20", f"-I{include_folder}", "-fsyntax-only", f"-fdump-lang-class={dump}", "-xc++", "-",
        input=source)
    text = dump.read_text()
    return dict(re.findall(r"^(Class muster::[\w:]+)\n(.*)", text, re.MULTILINE)
                + re.findall(r"^(Vtable for muster::[\w:]+)\n((?:.+\n)+)", text, re.MULTILINE))


def test_no_frozen_class_has_changed_its_size_or_its_vtable(stage):
    frozen, present = in_parallel(layouts, [FROZEN, stage / "include"])
    assert {"Vtable for muster::Context", "Class muster::Command"} <= set(frozen)
    assert {name: present.get(name) for name in frozen} == frozen
