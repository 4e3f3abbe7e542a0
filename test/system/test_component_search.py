"""Where components are found, and which file of a name wins."""
import re
import shutil
from pathlib import Path

from harness import only_message, sorted_lines
from plugins import build_template, components, on_path, own_site, parameters


def copy_built_in(stage, name, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return str(Path(shutil.copy(stage / f"lib/muster/muster_mca_{name}.so", folder)).absolute())


def test_a_users_path_adds_to_the_sites(stage, hosts):
    build_template(stage, "odls", "ours", "sites")
    copy_built_in(stage, "grpcomm_ring", "sites")
    users = copy_built_in(stage, "grpcomm_ring", "users")
    site = own_site(stage, f"mca_base_component_path = {Path('sites').absolute()}\nodls_ours_priority = 90\n")
    done = site.run(*on_path("users"), "-H", hosts(2), "printenv", "STARTED_BY")
    assert (done.stdout, done.stderr) == ("ours\nours\n", "")
    assert components(site, "grpcomm", *on_path("users"))["ring"]["file"] == users


def test_a_supplied_component_replaces_the_built_in_one(muster, stage, hosts):
    file = build_template(stage, "odls", "fork", Path.home() / ".muster/components")
    assert muster.run("-H", hosts(2), "printenv", "STARTED_BY").stdout == "fork\nfork\n"
    fork = components(muster, "odls")["fork"]
    assert (fork["file"], fork["built_in"], fork["replaces_installed"]) == (str(file), False, True)
    assert muster("info").stdout.count("replaces the built-in") == 1
    assert "mca:odls:fork:replaces_installed:true" in muster("info", "--parsable").stdout


def test_the_installed_folder_under_another_name_replaces_nothing(muster, stage):
    assert components(muster, "odls", *on_path(f"{stage}/lib/muster/"))["fork"]["built_in"]


def test_a_host_that_has_only_the_built_in_hook_is_named(muster, stage, hosts):
    names = hosts(2, slots=1)
    copy_built_in(stage, "jobhook_wrap", "patched")
    hosts.change("n2", f"mount -t tmpfs none {Path('patched').absolute()}")
    done = muster.run(*on_path(Path("patched").absolute()), "--wrap", "env", "-H", names, "true")
    assert re.search("'wrap' is not used on host n2.*the built-in one is used", only_message(done))


def test_a_replacement_finds_the_installed_helpers(muster, stage, hosts, program):
    file = copy_built_in(stage, "pmi_pmix", "patched")
    assert components(muster, "pmi", *on_path("patched"))["pmix"]["file"] == file
    assert muster.run(*on_path("patched"), "-H", hosts(2), program("mpi_hello", "openmpi")).stdout == "size 2\n"


def test_a_replacement_that_does_not_load_is_named_and_the_built_in_one_serves(muster, hosts):
    Path("muster_mca_odls_fork.so").write_text("This is no library.\n" * 10)
    done = muster.run(*on_path("."), "-H", hosts(2), "echo", "ran")
    assert done.stdout == "ran\nran\n"
    assert re.search("muster_mca_odls_fork.so.*invalid ELF header; going on with the installed one", only_message(done))
    fork = components(muster, "odls", *on_path("."))["fork"]
    assert (fork["state"], fork["built_in"], fork["replaces_installed"]) == ("selected", True, False)
    assert "invalid ELF header" in fork["failed_replacement"]


def test_without_preloading_the_installed_files_carry_an_mpi_job(muster, stage, hosts, program, mpi):
    def loaded_on_hosts(*options):
        # A rank's parent is its daemon.
        script = f'{program("mpi_hello", mpi)} && grep -o "muster_mca_.*so" /proc/$PPID/maps >maps.$(hostname); true'
        done = muster.run(*options, "--wrap", "env", "-H", hosts(3, slots=1), "sh", "-c", script)
        assert (sorted_lines(done), done.stderr) == (["size 3"], "")
        return [set(Path(f"maps.{host}").read_text().split()) for host in hosts.names(3)]

    assert loaded_on_hosts() == [set()] * 3
    needed = ["odls_fork", "pmi_pmix", "pmi_simple", "transport_tcp", "grpcomm_direct", "jobhook_wrap"]
    for files in loaded_on_hosts("--mca", "mca_base_preload", 0):
        assert files >= {f"muster_mca_{name}.so" for name in needed}


def test_without_preloading_every_built_in_has_a_file_that_loads(muster, stage):
    def facts(*options):
        lines = muster("info", "--parsable", *options).stdout.splitlines()
        return [line for line in lines if ":file:" not in line and "mca_base_preload" not in line], lines

    linked, _ = facts()
    loaded, lines = facts("--mca", "mca_base_preload", 0)
    assert loaded == linked
    files = {line.rpartition("/")[2] for line in lines if ":file:" in line}
    assert files == {file.name for file in (stage / "lib/muster").glob("muster_mca_*.so")}


def test_a_parameters_option_is_no_name_of_it(muster):
    wrap = parameters(muster)["jobhook_wrap_command"]
    assert (wrap["options"], wrap["synonyms"]) == (["--wrap"], [])
    assert "; option --wrap\n" in muster("info", "--param", "jobhook", "wrap").stdout
    assert muster.run("-n", 1, "sh", "-c", "echo ${W-bare}", env={"MUSTER_MCA_--wrap": "env W=1"}).stdout == "bare\n"
    assert "--wrap" not in muster.run("--mca", "wrap-ranks", 0, "-n", 1, "true").stderr
