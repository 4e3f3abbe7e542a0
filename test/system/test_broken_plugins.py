"""A file that is no usable component costs one warning, unless it was asked for by name."""
from pathlib import Path

import pytest

from harness import SOURCE, run
from plugins import components, kit_flags, on_path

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


def test_checking_parameters_loads_only_the_components_that_they_name(muster):
    mark = Path("loaded").absolute()
    build(f'-DON_LOAD=fopen("{mark}", "w")', file=FILE.with_name("muster_mca_plm_faulty.so"))
    muster.run(*on_path(FILE.parent), "--mca", "plm_rsh_agent", "ssh", "--mca", "plm_slurm_priority", 1, "true")
    assert not mark.exists()
    muster("info", *on_path(FILE.parent))
    assert mark.exists()
