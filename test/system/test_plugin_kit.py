"""Components as a stranger builds them: from the installed files alone."""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, WORK, Muster, run
from plugins import FRAMEWORKS, STRICT, components, in_parallel, kit_environment, on_path, parameters


@pytest.fixture(scope="module")
def workshop(stage):
    """A folder with a moved installation, and a project built by it for each framework and for odls/wrap."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        shutil.copytree(stage, folder / "moved", symlinks=True)
        for framework in FRAMEWORKS:
            (folder / framework).mkdir()
            run(folder / "moved/bin/muster", "new", framework, "mine", cwd=folder / framework)
        (folder / "wrap").mkdir()
        for file in ("Makefile", "wrap.cpp"):
            shutil.copyfile(SOURCE / "contrib/odls/wrap" / file, folder / "wrap" / file)
        in_parallel(lambda project: make(folder, project), [*folder.glob("*/mine"), folder / "wrap"])
        yield folder


@pytest.fixture
def moved(workshop):
    return Muster(workshop / "moved/bin/muster")


def make(workshop, project, *targets):
    # A project of `muster new` must find its installation without help.
    unaided = {"PKG_CONFIG_PATH": None} if project.name == "mine" else {}
    return run("make", "-C", project, *targets, env={**kit_environment(workshop / "moved"), **unaided})


@pytest.mark.parametrize("project", [f"{framework}/mine" for framework in FRAMEWORKS] + ["wrap"])
def test_a_project_passes_its_contract(workshop, project):
    done = make(workshop, workshop / project, "check")
    assert re.search(r"PASSED  \] [1-9]", done.stderr)
    assert str(workshop / "moved") in done.stdout


def test_the_contract_fails_a_component_that_breaks_it(workshop, stage):
    done = run(stage / "lib/muster/muster-contract", workshop / "wrap/muster_mca_odls_wrap.so",
               "--mca", "odls_wrap_command", "env -u CONTRACT", status=1)
    assert "FAILED  ] odls_hands_over_arguments_environment" in done.stderr


@pytest.mark.parametrize("framework", ["grpcomm", "ras", "plm", "rmaps", "odls"])
def test_a_new_component_carries_an_mpi_job(moved, workshop, hosts, program, framework):
    policy = ["--map-by", "mine"] if framework == "rmaps" else []
    done = moved.run(*on_path(workshop / framework / "mine"), *policy, "--mca", f"{framework}_mine_priority", 1000,
                     "--mca", f"{framework}_base_verbose", 10, "-H", hosts(3, slots=1), program("mpi_hello", "openmpi"))
    assert done.stdout == "size 3\n"
    assert ("allgather by mine" if framework == "grpcomm" else "chose mine") in done.stderr


def test_a_plugins_parameters_are_listed_and_checked(moved, workshop):
    options = on_path(workshop / "odls/mine")
    assert parameters(moved, *options)["odls_mine_label"]["default"] == "mine"
    assert "did you mean 'odls_mine_label'?" in moved.run(*options, "--mca", "odls_mine_lable", "x", "true",
                                                          status=2).stderr
    done = moved.run(*options, "--mca", "odls", "mine", "-n", 1, "printenv", "STARTED_BY",
                     env={"MUSTER_MCA_odls_mine_label": "me"})
    assert done.stdout == "me\n"


def test_the_search_path_adds_to_the_installed_folder(moved, workshop):
    project = workshop / "odls/mine"
    make(workshop, project, "install")
    assert components(moved, "odls")["mine"]["file"] == f"{Path.home()}/.muster/components/muster_mca_odls_mine.so"
    found = components(moved, "odls", *on_path(workshop / "wrap", os.path.relpath(project)))
    assert set(found) == {"fork", "mine", "wrap"}
    assert Path(found["mine"]["file"]).parent.samefile(project)
    assert "cannot search" in moved.run(*on_path("nowhere"), "true").stderr


@pytest.mark.parametrize("framework", ["odls", "grpcomm"])
def test_a_component_that_a_host_lacks_is_named_with_that_host(moved, workshop, hosts, program, framework):
    names, project = f"head,{hosts(2)}", workshop / framework / "mine"
    hosts.change("n2", f"mount -t tmpfs none {project}")
    done = moved.run(*on_path(project), "--mca", framework, "mine", "-H", names, program("mpi_hello", "mpich"),
                     status=125)
    assert re.search(f"n2 has no {framework} component 'mine'|mine: host n2 does not have it", done.stderr)


def test_wrap_starts_the_chosen_ranks_under_its_command(moved, workshop, hosts):
    options = on_path(workshop / "wrap")
    assert components(moved, "odls", *options)["wrap"]["reason"] == "odls_wrap_command is not set"
    options += ["--mca", "odls_wrap_command", "env 'HOW=under $cover'"]
    done = moved.run(*options, "--mca", "odls_wrap_ranks", "0,2-3", "-H", hosts(2, slots=3),
                     "sh", "-c", "echo $MUSTER_RANK$HOW")
    assert sorted(done.stdout.splitlines()) == ["0under $cover", "1", "2under $cover", "3under $cover", "4", "5"]
    refused = moved.run(*options, "--mca", "odls_wrap_ranks", "3-1", "true", status=2)
    assert "--mca odls_wrap_ranks: '3-1'" in refused.stderr


def test_cmake_builds_and_tests_a_project(workshop):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    run("cmake", "-S", workshop / "ras/mine", "-B", "built", f"-DCMAKE_PREFIX_PATH={workshop}/moved",
        env={"CXXFLAGS": STRICT})
    run("cmake", "--build", "built")
    run("ctest", "--test-dir", "built", "--no-tests=error")


@pytest.mark.parametrize("framework, name, cause", [
    ("grpcom", "mine", "did you mean 'grpcomm'?"), ("odls", "../up", "cannot be the name"),
    ("odls", "my-own", "cannot be the name"), ("odls", "base", "meaning"), ("odls", "taken", "exists")])
def test_new_refuses_without_writing(muster, framework, name, cause):
    Path("taken").mkdir()
    assert cause in muster("new", framework, name, status=2).stderr
    assert list(Path().rglob("*")) == [Path("taken")]


def test_the_commands_of_the_guide(stage):
    guide = (SOURCE / "docs/plugins.md").read_text().split("\n## ")[1]
    script = "\n".join(re.findall(r"^    \$ (.*)", guide, re.MULTILINE))
    hook = re.search("```c\n(.*?)```", guide, re.DOTALL)[1]
    assert hook.count("\n") == 10
    Path("greeter.c").write_text(hook)
    done = run("sh", "-ec", script,
               env={"PATH": f"{stage}/bin:{os.environ['PATH']}", "PREFIX": stage, "CFLAGS": STRICT})
    shown = re.findall(r"^    ([^$].*)", guide.replace(hook, ""), re.MULTILINE)
    assert shown and all(line in done.stdout.splitlines() for line in shown)
