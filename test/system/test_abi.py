"""Plugins and applications built against the frozen headers of test/abi still work."""
import re

import abi
from harness import SOURCE, run
from plugins import in_parallel, on_path

FROZEN = SOURCE / "test/abi/frozen"
FROZEN_HOOKS = SOURCE / "test/abi/frozen-0.2"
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


def test_all_that_compiled_plugins_and_applications_rely_on_is_unchanged(stage):
    source = "".join(f"#include <muster/{header.name}>\n" for header in sorted((FROZEN / "muster").iterdir()))
    source += "template class muster::Result<>; template class muster::Request<>;"
    frozen, present = in_parallel(lambda folder: abi.Interface(source, folder), [FROZEN, stage / "include"])
    promised = frozen.facts()
    assert {"muster::Process: int _ZNK6muster7Process3pidEv in slot 3", "muster::Exit: int signal at 4",
            "muster::Schedule: local = 1"} <= promised
    assert sorted(promised - present.facts()) == []

    header = (FROZEN / "muster/world.hpp").read_text().splitlines()
    lines = {number for number, line in enumerate(header, 1) if "MUSTER_EXPORT" in line and line[0] != "#"}
    linked = frozen.symbols_declared_at("muster::World", lines)
    exported = run("nm", "--dynamic", "--defined-only", stage / "lib/libmuster.so.0").stdout.split()
    assert len(linked) == len(lines)
    assert [symbol for symbol in linked if f"{symbol}@@MUSTER_1" not in exported] == []


def test_the_first_hook_still_works_and_its_structures_have_only_grown(muster, stage):
    module = "muster_mca_jobhook_plugin_name.so"
    run("cc", f"-I{FROZEN_HOOKS}", "-shared", "-fPIC", "-o", module, FROZEN_HOOKS / "jobhook.c")
    run(stage / "lib/muster/muster-contract", module)
    assert muster.run(*on_path("."), "--plugin_name-label", "old", "-n", 1, "printenv", "HOOKED_BY").stdout == "old\n"

    source = "#include <stddef.h>\n#include <stdint.h>\nnamespace muster {\n#include <muster/jobhook.h>\n}"
    frozen, present = (abi.Interface(source, folder).facts() for folder in (FROZEN_HOOKS, stage / "include"))
    assert "muster::muster_jobhook: int priority at 24" in frozen
    grown = re.compile(r"muster::muster_(?!limit)\w+: \d+ bytes in")
    assert [fact for fact in frozen - present if not grown.match(fact)] == []
