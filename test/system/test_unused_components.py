"""A component whose parameter is set either serves or is named."""
import json
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import SOURCE, WORK, messages, only_message, run, sorted_lines
from plugins import build_template, in_parallel, kit_flags, on_path, own_site
from standing import Dvm

WRAPPED = ["--mca", "odls_wrap_command", "env W=1"]
SHOW = ["sh", "-c", "echo $(hostname) ${W-bare}"]


@pytest.fixture(scope="module")
def folder(stage):
    """It has odls/wrap, the odls and plm templates as `mine`, and in hooks/ the hook `probe`."""
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        in_parallel(lambda framework: build_template(stage, framework, "mine", name), ["odls", "plm"])
        run("c++", *kit_flags(stage), "-shared", "-fPIC", "-o", f"{name}/muster_mca_odls_wrap.so",
            SOURCE / "contrib/odls/wrap/wrap.cpp")
        Path(name, "hooks").mkdir()
        run("cc", f"-I{stage}/include", "-DNAME=probe", "-DPRIORITY=1", "-shared", "-fPIC",
            "-o", f"{name}/hooks/muster_mca_jobhook_probe.so", SOURCE / "test/programs/probe_hook.c")
        yield Path(name)


@pytest.fixture
def uneven(hosts, folder):
    """The options for three hosts, of which only n1 has the plugins."""
    names = hosts(3, slots=1)
    for host in ("n2", "n3"):
        hosts.change(host, f"mount -t tmpfs none {folder}")
    return [*on_path(folder), "-H", names]


def user_file(text):
    (Path.home() / ".muster").mkdir(exist_ok=True)
    (Path.home() / ".muster/mca-params.conf").write_text(text)


def test_the_hosts_that_lack_a_plugin_are_named_once(muster, uneven):
    done = muster.run(*uneven, *WRAPPED, "--mca", "runtime_fan_out", 1, *SHOW)
    assert sorted_lines(done) == ["n1 1", "n2 bare", "n3 bare"]
    warning = only_message(done)
    assert "'wrap' is not used on hosts n[2-3], despite --mca odls_wrap_command: it is not installed" in warning
    checked = muster("check", "--json", *uneven, *WRAPPED)
    assert only_message(checked) == warning
    assert json.loads(checked.stdout)["warnings"] == [warning.removeprefix("muster: warning: ")]

    assert muster.run(*uneven, "true").stderr == muster("check", *uneven).stderr == ""
    done = muster.run(*uneven, "true", env={"MUSTER_MCA_odls_wrap_command": "env"})
    assert "n[2-3], despite MUSTER_MCA_odls_wrap_command" in only_message(done)
    user_file("odls_wrap_command = env")
    assert "mca-params.conf:1: odls_wrap_command" in only_message(muster.run(*uneven, "true"))


def test_a_plm_is_missed_only_on_the_hosts_that_start_daemons(muster, uneven):
    options = [*uneven, "--mca", "plm_mine_priority", 90]
    assert muster.run(*options, "true").stderr == ""
    done = muster.run(*options, "--mca", "runtime_fan_out", 1, "true")
    assert "the plm component 'mine' is not used on host n2," in only_message(done)


def test_a_job_on_a_dvm_hears_of_its_own_parameters_only(muster, uneven):
    dvm = Dvm(muster, "test")
    dvm("start", *uneven)
    try:
        assert "'wrap' is not used on hosts n[2-3]" in only_message(dvm("run", *uneven[:3], *WRAPPED, "true"))
        assert dvm("run", "true").stderr == ""
    finally:
        dvm("stop")


def test_the_warning_does_not_wait_for_the_end_of_the_job(muster, uneven):
    job = muster.start("run", *uneven, *WRAPPED, "sh", "-c", "until [ -e go ]; do sleep 0.02; done")
    job.wait_for("is not used on hosts n[2-3]", stream="stderr")
    Path("go").touch()
    job.finish()


@pytest.mark.parametrize("command", [["run", "true"], ["check"]])
@pytest.mark.parametrize("options, words", [
    (["--mca", "odls", "mine,wrap", *WRAPPED], "'mine' is not used on hosts n[1-2], despite --mca odls: 'wrap' outr"),
    (["--mca", "odls_mine_priority", 90, *WRAPPED], "despite --mca odls_wrap_command: 'mine' outranks it"),
    (["--mca", "odls_mine_label", "x"], "despite --mca odls_mine_label: 'fork' outranks it"),
    (["--mca", "odls", "fork", *WRAPPED], "it is excluded, since odls is 'fork', from the command line"),
    (["--mca", "odls_wrap_ranks", 0], "it declines: odls_wrap_command is not set"),
    (["--mca", "jobhook", "^wrap", "--wrap", "env"], "the jobhook component 'wrap' is not used"),
    (["--mca", "plm_mine_priority", 9], "the plm component 'mine' is not used, despite --mca plm_mine_priority"),
    (["--mca", "plm_slurm_srun", "other"], "it declines: not inside a Slurm job"),
])
def test_a_component_that_loses_is_named(muster, hosts, folder, command, options, words):
    assert words in only_message(muster(command[0], *on_path(folder), *options, "-H", hosts(2), *command[1:]))


@pytest.mark.parametrize("options", [
    ["--mca", "odls", "wrap,fork", *WRAPPED],
    ["--mca", "odls_fork_priority", 0, "--mca", "odls_wrap_command", ""],
    ["--mca", "transport", "tcp", "--mca", "transport_verbs_port", 1, "--mca", "grpcomm_ring_max_members", 4],
])
def test_what_loses_by_design_is_not(muster, stage, hosts, folder, options):
    site = own_site(stage, "plm_slurm_args = -v\nodls_wrap_ranks = 0\n")
    user_file("plm_mine_priority = 9\npmi_pmix_timeout = 50\npmi = simple\n")
    assert site.run(*on_path(folder), *options, "-H", hosts(2), "true").stderr == ""


def test_a_host_that_has_only_the_built_in_one_is_named(muster, stage, hosts):
    Path("patched").mkdir()
    shutil.copy(stage / "lib/muster/muster_mca_grpcomm_ring.so", "patched")
    names = hosts(2)
    hosts.change("n2", f"mount -t tmpfs none {Path('patched').absolute()}")
    warning = only_message(muster.run(*on_path("patched"), "--mca", "grpcomm_ring_max_members", 4, "-H", names, "true"))
    assert "on host n2" in warning and "the built-in one is used in its place" in warning


def failures(checked):
    return [(row["hosts"], row["failed_step"], row["detail"]) for row in json.loads(checked.stdout)["results"]
            if row["failed_step"]]


def test_check_names_the_hosts_that_lack_a_hook(muster, folder, uneven):
    uneven += on_path(folder / "hooks")
    checked = muster("check", *uneven, "--mca", "jobhook_probe_on", "n1")
    assert "the jobhook component 'probe' is not used on hosts n[2-3]" in only_message(checked)
    checked = muster("check", "--json", *uneven, "--mca", "jobhook_base_required", "probe", status=125)
    [(names, step, detail)] = failures(checked)
    assert (names, step) == (["n2", "n3"], "components") and "the required jobhook 'probe'" in detail
    assert messages(checked) == []


def test_check_fails_where_a_job_would_be_refused(muster, uneven):
    [(names, step, detail)] = failures(muster("check", "--json", *uneven, "--mca", "odls", "mine", status=125))
    assert (names, step) == (["n2", "n3"], "components") and "no odls component 'mine'" in detail
    checked = muster("check", "--json", "-H", "n1", "--mca", "jobhook_base_required", "probe", status=125)
    assert [names for names, _, _ in failures(checked)] == [["head", "n1"]]


def test_a_plugin_that_was_installed_after_the_dvm_had_started_is_named(dvm, folder):
    shutil.copytree(folder / "hooks", Path.home() / ".muster/components")
    done = dvm("run", "--probe-act", "refuse", "--probe-in", "job_submitted", "--private-tmp", "-n", 1, "true")
    assert [line.split()[2] for line in messages(done)] == ["--probe-act:", "--probe-in:"]
    assert "start the DVM again" in done.stderr
