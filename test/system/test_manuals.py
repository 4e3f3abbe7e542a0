"""Help, the man page, the reference pages and completion all come from the declarations."""
import json
import re
import shlex

import pytest

import harness
import machines

COMPLETION = harness.SOURCE / "contrib/completion/muster"


@pytest.mark.parametrize("topic, page", [("man", "docs/muster.1"), ("commands", "docs/commands.md"),
                                         ("completion", "contrib/completion/muster"),
                                         ("launchers", "docs/other-launchers.md"),
                                         ("parameters", "docs/parameter-reference.md")])
def test_the_committed_page_is_up_to_date(muster, topic, page):
    assert muster("describe", topic).stdout == (harness.SOURCE / page).read_text(), "run `make manuals`"


def test_every_command_has_help(muster):
    commands = re.findall(r"^  (\w+) ", muster("--help").stdout, re.MULTILINE)
    assert {"run", "start", "batch", "join", "check", "info", "new"} < set(commands)
    for command in commands:
        text = muster(command, "--help").stdout
        assert text.startswith(f"Usage: muster {command} ") and "--mca" in text
        assert ("--map-by" in text) == (command in ("run", "batch"))
    assert re.fullmatch(r"Muster \d+\.\d+\.\d+\n", muster("--version").stdout)


def section(text, title):
    return text.partition(f"\n{title}:\n")[2].partition("\n\n")[0]


def first_names(text):
    return re.findall(r"^  (-[\w-]+)", text, re.MULTILINE)


def test_the_help_of_run_opens_with_examples_and_the_common_options(muster):
    text = muster.run("--help").stdout
    assert re.findall(r"^(\w[\w ]*):$", text, re.MULTILINE)[:2] == ["Examples", "Common options"]
    opening = text[:text.index("\nPlacement:")].splitlines()
    assert len(opening) <= 36 and max(len(line) for line in section(text, "Examples").splitlines()) <= 100
    common = first_names(section(text, "Common options"))
    assert len(common) == 12 and {"-n", "-H", "-x", "--map-by", "--gpus-per-rank", "--dry-run"} < set(common)


def test_the_help_of_run_lists_each_of_its_options_once(muster):
    rows = re.findall(r"^\| `(-[\w-]+)[^`]*` \| (?:all|run)\b", muster("describe", "commands").stdout, re.MULTILINE)
    assert sorted(first_names(muster.run("--help").stdout)) == sorted(rows)


def test_each_example_in_the_help_places_its_ranks(muster):
    sizes = []
    for example in section(muster.run("--help").stdout, "Examples").splitlines():
        words = shlex.split(example.partition("muster run ")[2], comments=True)
        plan = muster.run("--dry-run", "--json", "--topology", machines.write("nvidia"), *words).stdout
        sizes.append(len(json.loads(plan)["ranks"]))
    assert len(sizes) == 6 and min(sizes) > 1


@pytest.mark.parametrize("topic", ["commands", "launchers", "parameters"])
def test_the_rows_of_a_table_have_equally_many_cells(muster, topic):
    for table in re.findall(r"(?:^\|.*\n)+", muster("describe", topic).stdout, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table


def test_the_command_reference_has_no_empty_cell(muster):
    assert "|  |" not in muster("describe", "commands").stdout


def test_the_man_page_and_the_completion_are_installed(stage):
    assert (stage / "share/man/man1/muster.1").exists()
    for name in "muster", "mpiexec.muster":
        assert "complete -o" in (stage / "share/bash-completion/completions" / name).read_text()


@pytest.mark.parametrize("typed, expected", [
    ("muster st", "start stop stacks"),
    ("muster run --tag", "--tag-output"),
    ("muster batch --res", "--resume --results"),
    ("mpiexec.muster -n 2 --bind-to n", "none numa"),
    ("muster run --mca plm_ssh_age", "plm_ssh_agent"),
    ("muster run --mca grpcomm ^ring,br", "^ring,bruck"),
    ("muster info --param grpcomm ri", "ring"),
    ("muster new tr", "transport"),
    ("muster run -n 2 program --tag", ""),
    ("muster run one : --wdi", "--wdir"),
])
def test_completion(stage, typed, expected):
    words = shlex.join(f"{stage}/bin/{typed}".split())
    script = f'. "$0"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _muster; echo "${{COMPREPLY[@]}}"'
    result = harness.run("bash", "-c", script, COMPLETION)
    assert (result.stdout.strip(), result.stderr) == (expected, "")
