"""Every installed component passes its framework's contract suite, loaded from its file as a plugin is."""
import re
from pathlib import Path

import pytest

from harness import SOURCE, run
from plugins import FRAMEWORKS, build_template

# These need what other tests set up: a scheduler or its agent, or a verbs device.
ELSEWHERE = {"plm_slurm", "plm_gridengine", "plm_lsf", "plm_pbs", "transport_verbs"}
COMPONENTS = sorted({f"{folder.parent.name}_{folder.name}" for folder in SOURCE.glob("components/*/*")
                     if folder.is_dir()} - ELSEWHERE)
ALLOCATIONS = {
    "ras_slurm": {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n[1-3]", "SLURM_TASKS_PER_NODE": "2(x2),1"},
    "ras_pbs": {"PBS_NODEFILE": "nodes"},
    "ras_gridengine": {"PE_HOSTFILE": "queues"},
    "ras_lsf": {"LSB_MCPU_HOSTS": "n1 2 n2 1 n1 1"},
}
# Without these, the hooks want no job.
SETTINGS = {"jobhook_script": ["prolog", "true"], "jobhook_tmpdir": ["private", 1], "jobhook_wrap": ["command", "env"],
            "jobhook_jax": ["env", 1], "jobhook_torch": ["env", 1]}


@pytest.mark.sanitize
@pytest.mark.parametrize("component", COMPONENTS)
def test_contract(stage, component):
    Path("nodes").write_text("n1\nn2\nn1\n")
    Path("queues").write_text("n1 2 a@n1\nn2 1 a@n2\nn1 1 b@n1\n")
    folder = stage / "lib/muster"
    setting = SETTINGS.get(component)
    options = ["--mca", f"{component}_{setting[0]}", setting[1]] if setting else []
    done = run(folder / "muster-contract", folder / f"muster_mca_{component}.so", *options,
               env=ALLOCATIONS.get(component))
    assert re.search(r"PASSED  \] [1-9]", done.stderr)


@pytest.mark.parametrize("component", ["ras_pbs", "jobhook_wrap"])
def test_a_component_that_declines_is_not_passed(stage, component):
    folder = stage / "lib/muster"
    done = run(folder / "muster-contract", folder / f"muster_mca_{component}.so", status=77)
    assert "nothing was tested" in done.stderr


def rules_of(framework):
    suite = (SOURCE / f"test/contract/{framework}.cpp").read_text()
    assert not re.search(r"^TEST\(\w+\)", suite, re.MULTILINE), "each test must say its rule"
    return ["".join(re.findall('"(.*?)"', literals))
            for literals in re.findall(r'(?:TEST\(\s*\w+,|CHECK_RULE\()((?:\s*"[^"]*")+)', suite)]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_header_states_the_rules_that_the_suite_enforces(stage, framework):
    name = "jobhook.h" if framework == "jobhook" else f"{framework}.hpp"
    header = (stage / "include/muster" / name).read_text().replace("\n//   ", " ")
    assert set(re.findall("^// - (.*)", header, re.MULTILINE)) == set(rules_of(framework))


ALLGATHER = "  void allgather("
SESSION = "#include <muster/pmi.hpp>\n\nnamespace {\n\nclass Session final : public muster::PmiSession {\n"


@pytest.mark.parametrize("framework, change, test, rule", [
    ("grpcomm", (ALLGATHER, f'void barrier(muster::Group&) override {{ throw muster::Error("no"); }} {ALLGATHER}'),
     "lets_nobody_out", "A barrier that it takes"),
    ("grpcomm", ("/*kind*/, std::uint32_t size) override {", "kind, std::uint32_t size) override {"
                 'if (kind == muster::Collective::barrier) return "no";'), "lets_nobody_out", "It takes barriers"),
    ("grpcomm", ("size <= 64", "size == 1"), "gives_every_member", "It takes barriers"),
    ("pmi", (SESSION, SESSION.replace("pmi.hpp", "pmi_extensions.hpp").replace("Pmi", "ExtendedPmi") +
             "void close(muster::Callback done) override { done(); done(); }"), "says_once", "An ExtendedPmiSession"),
    ("ras", ("return hosts;", "hosts.push_back(hosts[0]); return hosts;"), "names_each", "It names each host once."),
    ("rmaps", ("if (width > 0) {", 'if (offer.topology == nullptr) throw muster::Error("no"); if (width > 0) {'),
     "seats_every_rank", "Where they fit"),
], ids=["barriers_fail", "barriers_are_declined", "groups_are_declined", "closed_twice", "host_twice",
        "topology_unasked"])
def test_a_failing_suite_says_the_rule_in_words(stage, framework, change, test, rule):
    done = run(stage / "lib/muster/muster-contract", build_template(stage, framework, changes=[change]), status=1)
    assert f"FAILED  ] {framework}_{test}" in done.stderr and f"Broken rule: {rule}" in done.stderr
    assert set(re.findall(r"[\w/.]+\.[ch]pp", done.stdout + done.stderr)) == {f"muster/{framework}.hpp"}
