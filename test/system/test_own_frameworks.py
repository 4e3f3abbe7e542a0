"""A third party's framework, by the example of contrib/framework/greeting, and files of no framework at all."""
import json
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, WORK, only_message, run, sorted_lines
from plugins import components, kit_environment, kit_flags, on_path, parameters

WELCOME = ["--mca", "odls", "welcome"]
GERMAN = {"LANGUAGE": "de"}


@pytest.fixture(scope="module")
def example(stage):
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        shutil.copytree(SOURCE / "contrib/framework/greeting", name, dirs_exist_ok=True)
        run("make", "-j2", cwd=name, env=kit_environment(stage), timeout=600)
        yield Path(name)


def test_a_plugin_gets_the_component_that_is_chosen(muster, hosts, example):
    options = [*on_path(example), *WELCOME]
    done = muster.run(*options, "--mca", "greeting_english_word", "hi", "-H", hosts(2), "printenv", "GREETING")
    assert sorted_lines(done) == ["hi, rank 0", "hi, rank 1"] and done.stderr == ""

    def greeting(*more):
        return muster.run(*options, *more, "-n", 1, "printenv", "GREETING", env=GERMAN).stdout
    assert greeting() == "hallo, Rang 0\n"
    assert greeting("--mca", "greeting", "^german") == "hello, rank 0\n"
    assert greeting("--mca", "greeting_english_priority", 21) == "hello, rank 0\n"
    refused = muster.run(*options, "--mca", "greeting", "german", "-n", 1, "true", status=2)
    assert "no greeting component can serve (german: LANGUAGE is not de; english: excluded)" in refused.stderr


def test_an_application_gets_all_in_order(muster, hosts, example):
    done = muster.run(*on_path(example), "--mca", "greeting_english_word", "hi", "-H", hosts(1, slots=1),
                      example / "hello", env=GERMAN)
    assert done.stdout == "hallo, Rang 0\nhi, rank 0\n" and done.stderr == ""
    alone = {"MUSTER_MCA_mca_base_component_path": example}
    assert run(example / "hello", env=alone).stdout == "hello, rank 0\n"
    assert run(example / "hello").stdout == ""


def test_a_component_that_crashes_is_named_and_not_its_caller(muster, stage, example):
    source = (example / "german.cpp").read_text().replace('"hallo, Rang "', "(abort(), 0)")
    run("c++", *kit_flags(stage), f"-I{example}", "-shared", "-fPIC", "-o", "muster_mca_greeting_german.so",
        "-xc++", "-", input=source)
    done = muster.run(*on_path(Path.cwd(), example), *WELCOME, "-H", "head", "true", env=GERMAN, status=125)
    assert "the greeting component german crashed" in only_message(done)


def test_its_parameters_are_checked_and_listed(muster, example):
    def refusal(*setting):
        return muster.run(*on_path(example), "--mca", *setting, "true", status=2).stderr
    assert "did you mean 'greeting_english_word'?" in refusal("greeting_english_wrod", "hi")
    assert "has no greeting component 'french'" in refusal("greeting", "french")
    assert "not an integer" in refusal("greeting_base_verbose", "much")

    found = components(muster, "greeting", *on_path(example))
    assert [(name, one["state"]) for name, one in found.items()] == [("german", "declined"), ("english", "available")]
    assert {"greeting", "greeting_base_verbose", "greeting_german_priority", "greeting_english_word"} <= set(
        parameters(muster, *on_path(example)))
    assert "greeting: words a greeting" in muster("info", *on_path(example)).stdout


@pytest.mark.parametrize("framework", ["odl", "btl"])
def test_a_file_of_no_framework_is_named(muster, hosts, framework):
    file = Path(f"muster_mca_{framework}_faulty.so")
    run("cc", "-shared", "-fPIC", "-o", file, SOURCE / "test/programs/faulty_plugin.c")
    done = muster.run(*on_path("."), "--mca", "btl", "self", "-H", hosts(2), "printenv", "OMPI_MCA_btl")
    assert done.stdout == "self\nself\n"
    for words in (only_message(done), only_message(muster("check", *on_path("."), "-H", hosts(2))),
                  muster("info", *on_path(".")).stdout):
        assert file.name in words and f"there is no framework '{framework}'" in words
        assert ("did you mean 'odls'?" in words) == (framework == "odl")
    listed = json.loads(muster("info", "--json", *on_path(".")).stdout)["frameworks"][-1]
    assert (listed["name"], listed["components"][0]["state"]) == (framework, "failed")
