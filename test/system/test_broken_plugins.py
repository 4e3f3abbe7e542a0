"""A file that is no usable component costs one warning, unless it was asked for by name."""
from pathlib import Path

import pytest

from harness import SOURCE, messages, run
from plugins import components, kit_flags, on_path
from standing import Dvm

FILE = Path("plugins/muster_mca_odls_faulty.so")


def build(*flags, file=FILE):
    file.parent.mkdir(exist_ok=True)
    run("cc", "-shared", "-fPIC", "-o", file, SOURCE / "test/programs/faulty_plugin.c", *flags)


def cut_short():
    build()
    FILE.write_bytes(FILE.read_bytes()[:5000])


def lacking_a_library():
    build(file=Path("libgone.so"))
    build("-L.", "-Wl,--no-as-needed", "-lgone")
    Path("libgone.so").unlink()


FAULTS = {
    "text": (lambda: FILE.write_text("This is no library.\n" * 10), "invalid ELF header"),
    "empty": (FILE.touch, "too short"),
    "cut short": (cut_short, "cut short"),
    "no symbol": (lambda: build("-DSYMBOL=other"), "lacks the symbol muster_mca_odls_faulty_component"),
    "other ABI": (lambda: build("-DABI=99"), "ABI version 99"),
    "other interface": (lambda: build("-DINTERFACE=7"), "odls interface version 7"),
    "missing function": (lambda: build("-DUNDEFINED"), "undefined symbol: function_of_no_library"),
    "missing library": (lacking_a_library, "libgone.so"),
    "aborts": (lambda: build("-DON_LOAD=abort()"), "crashes"),
}


def assert_harmless_unless_named(muster, cause, env=None):
    options = on_path(FILE.parent)
    done = muster.run(*options, "-n", 2, "echo", "ran", env=env)
    assert done.stdout == "ran\nran\n"
    [warning] = done.stderr.splitlines()
    assert str(FILE) in warning and cause in warning

    faulty = components(muster, "odls", *options, env=env)["faulty"]
    assert faulty["state"] == "failed" and cause in faulty["reason"]
    assert muster.run(*options, "--mca", "odls", "^faulty", "true", env=env).stderr == ""
    refused = muster.run(*options, "--mca", "odls", "faulty,fork", "echo", "ran", env=env, status=2)
    assert cause in refused.stderr and refused.stdout == ""


@pytest.mark.parametrize("fault", FAULTS)
def test_a_file_that_does_not_load(muster, fault):
    make, cause = FAULTS[fault]
    FILE.parent.mkdir()
    make()
    assert_harmless_unless_named(muster, cause)


def test_a_component_that_throws(muster, stage):
    FILE.parent.mkdir()
    run("c++", *kit_flags(stage), "-shared", "-fPIC", "-o", FILE, SOURCE / "test/programs/throwing_plugin.cpp")
    assert_harmless_unless_named(muster, "no licence server")
    assert_harmless_unless_named(muster, "no licence file", env={"THROW_ON_LOAD": 1})


def test_many_hosts_give_one_warning(muster, hosts):
    build("-DABI=99")
    done = muster.run(*on_path(FILE.parent), "--mca", "odls_faulty_priority", 5, "-H", hosts(3), "echo", "ran")
    assert done.stdout == "ran\n" * 3
    assert done.stderr.count("ABI version 99") == 1


def build_hanging(framework="odls"):
    """Returns the file to which each attempt to load it adds a line."""
    attempts = Path(f"{framework}.attempts").absolute()
    build(f'-DON_LOAD=system("echo >> {attempts}"); for (;;) pause()', "-include", "unistd.h",
          file=FILE.with_name(f"muster_mca_{framework}_faulty.so"))
    return attempts


def test_files_that_hang_are_named_and_left_out(muster, file_server):
    attempts = [build_hanging(framework) for framework in ("odls", "pmi", "ras")]
    build(file=file_server.backing / "far.so")
    FILE.with_name("muster_mca_grpcomm_faulty.so").symlink_to(file_server.path / "far.so")
    file_server.freeze()
    done = muster.run(*on_path(FILE.parent), "-n", 1, "echo", "ran")
    assert done.stdout == "ran\n"
    assert sorted(warning.split()[3] for warning in messages(done)) == ["grpcomm", "odls", "pmi", "ras"]
    assert done.stderr.count("did not load within") == 4
    assert [file.read_text() for file in attempts] == ["\n"] * 3


def test_a_serving_daemon_tries_no_file(muster, hosts):
    attempts = build_hanging("pmi")
    dvm = Dvm(muster, "test")
    started = dvm("start", "-H", hosts(1), *on_path(FILE.parent))
    assert "muster_mca_pmi_faulty.so" in started.stderr
    assert attempts.read_text() == "\n\n"
    assert dvm("run", "hostname").stdout == "n1\n"
    assert attempts.read_text() == "\n\n"
    dvm("stop")


def test_checking_parameters_loads_only_the_components_that_they_name(muster, dvm):
    mark = Path("loaded").absolute()
    build(f'-DON_LOAD=fopen("{mark}", "w")', file=FILE.with_name("muster_mca_plm_faulty.so"))
    parameters = ["--mca", "plm_rsh_agent", "ssh", "--mca", "plm_slurm_priority", 1]
    dvm("run", *on_path(FILE.parent), *parameters, "true")
    assert not mark.exists()
    muster("info", *on_path(FILE.parent))
    assert mark.exists()
