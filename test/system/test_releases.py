"""The plugins, programs, files and command lines of each release mean what they did. See test/abi/README.md."""
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from abi import ABI, RELEASES
from harness import run
from plugins import parameters

TRANSCRIPTS = sorted(str(file.parent.relative_to(ABI)) for file in ABI.glob("*/*/transcript"))
# A command, and its output. That ends before a blank line, a comment or the next command.
STEP = re.compile(r"^(\$ .*\n(?:> .*\n)*)((?:[^$#\n].*\n)*)", re.MULTILINE)
# The encoding, the byte-order mark and the line ending.
FORMS = [("utf-8", "\ufeff", "\r\n"), ("utf-8", "", "\r"),
         *((f"utf-{bits}-{order}", mark, "\r\n" if mark else "\n")
           for bits in (16, 32) for order in ("le", "be") for mark in ("\ufeff", ""))]
# By an option's first name or by its operand. Any other operand gets a 1.
SAMPLE_VALUES = {"--output": "tag", "--runtime-options": "recoverable", "--binding": "core", "FILE": "/dev/null",
                 "NAME": "a", "NAME,...": "a,b", "NAME[=VALUE]": "a=1", "SIZE": "1G"}


@pytest.fixture
def replay(stage, hosts, program):
    """Runs a folder's transcript in the working directory, and returns the text with today's output in it."""
    hosts(4)

    def replay_folder(folder):
        variables = {"PATH": f"{stage}/bin:{ABI}/bin:{os.environ['PATH']}", "PREFIX": stage, "ABI": ABI,
                     "SDK": f"-I{(ABI / folder).parent}", "LC_ALL": "C"}

        def replay_step(step):
            typed, recorded = step.groups()
            command = re.sub("(?m)^[$>] ", "", typed)
            if "MPI_HELLO" in command:
                variables["MPI_HELLO"] = program("mpi_hello", "mpich")
            done = run("bash", "-o", "pipefail", "-c", command, env=variables, status=None)
            print(typed + done.stderr, end="")
            output = done.stdout + (f"[status {done.returncode}]\n" if done.returncode != 0 else "")
            if command.endswith("| fields\n") and not is_recording(folder) and has_all_fields(output, recorded):
                output = recorded
            return typed + output
        return STEP.sub(replay_step, transcript_of(folder))
    return replay_folder


def transcript_of(folder):
    return (ABI / folder / "transcript").read_text("utf-8")


def is_recording(folder):
    return folder.startswith(f"{os.environ.get('MUSTER_TEST_RECORD')}/")


def has_all_fields(output, recorded):
    """Each line has a field's path and type. A field that was null may have any type, and a list may have items."""
    patterns = [re.escape(line.removesuffix(" null")) + "[ .]" if line.endswith(" null") else re.escape(line) + "$"
                for line in recorded.splitlines()]
    return "[status" not in output and all(re.search(f"(?m)^{pattern}", output) for pattern in patterns)


@pytest.mark.parametrize("folder", TRANSCRIPTS)
def test_the_transcript_repeats(replay, folder):
    shutil.copytree(ABI / folder, ".", dirs_exist_ok=True)
    replayed = replay(folder)
    if is_recording(folder):
        (ABI / folder / "transcript").write_text(replayed, "utf-8")
    assert replayed.splitlines() == transcript_of(folder).splitlines()


@pytest.mark.parametrize("encoding, mark, line_ending", FORMS)
@pytest.mark.parametrize("folder", [folder for folder in TRANSCRIPTS if folder.endswith("/files")])
def test_files_mean_the_same_in_each_encoding(replay, folder, encoding, mark, line_ending):
    for file in (ABI / folder).iterdir():
        Path(file.name).write_text(mark + file.read_text("utf-8"), encoding, newline=line_ending)
    assert replay(folder).splitlines() == transcript_of(folder).splitlines()


def uses_of(option):
    """The words of "-n, -np N" in each spelling, and with each choice of an operand such as "all|none"."""
    names = re.findall(r"(?:^|, )(-[^ ,]+)", option)
    operands = option.split()[len(names):]

    def value_for(operand):
        return SAMPLE_VALUES.get(names[0]) or SAMPLE_VALUES.get(operand) or ("1" if operand[0].isupper() else operand)
    choices = itertools.product(*(operand.split("|") for operand in operands))
    return [[name, *map(value_for, choice)] for choice in choices for name in names]


@pytest.mark.parametrize("release", RELEASES)
def test_each_option_is_accepted_by_its_commands(muster, release):
    rows = [line.split(": ", 1) for line in (ABI / release / "options.txt").read_text().splitlines()]
    verbs = {verb for places, _ in rows for verb in places.split(", ")} - {"all"}
    assert "run" in verbs
    for verb in sorted(verbs):
        words = [word for places, option in rows if places == "all" or verb in places.split(", ")
                 for use in uses_of(option) for word in use]
        # --help is among them, so the whole line is parsed and nothing is started.
        assert muster(verb, *words).stdout


@pytest.mark.parametrize("release", RELEASES)
def test_each_parameter_is_accepted_by_each_name_and_keeps_its_type_and_default(muster, stage, release):
    def is_built(name):
        return not name.startswith("transport_verbs_") or (stage / "lib/muster/muster_mca_transport_verbs.so").exists()

    rows = [json.loads(line) for line in (ABI / release / "parameters.txt").read_text().splitlines()]
    unset, spellings = parameters(muster), {}
    for name, kind, default, choices, synonyms, deprecated_synonyms in rows:
        if is_built(name):
            assert (name, unset[name]["type"], unset[name]["default"]) == (name, kind, default)
            assert set(choices) <= set(unset[name]["choices"])
            spellings[name] = [name, *synonyms, *deprecated_synonyms]

    for turn in range(max(map(len, spellings.values()))):
        given = {name: names[turn] for name, names in spellings.items() if turn < len(names)}
        found = parameters(muster, *(word for name in given for word in ("--mca", given[name], unset[name]["default"])))
        assert [given[name] for name in given if found[name]["source"] != "command line"] == []
