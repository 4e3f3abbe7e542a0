"""Help, the man page, the reference pages and completion all come from the declarations."""
import re
import shlex

import pytest

import harness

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
