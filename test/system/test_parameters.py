"""Parameters and `muster info`, through the installed program."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import Muster
from plugins import FRAMEWORKS, components, parameters


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def own_copy(stage, tmp_path):
    """An installation whose system files a test may write."""
    shutil.copytree(stage, tmp_path / "copy", symlinks=True)
    return Muster(tmp_path / "copy/bin/muster")


def test_each_source_beats_the_weaker_ones(own_copy, tmp_path):
    name, options, env = "grpcomm_ring_priority", [], {}

    def in_force():
        found = parameters(own_copy, *options, env=env)[name]
        return found["value"], found["source"], found["place"]

    assert in_force()[1:] == ("default", None)
    file = write(tmp_path / "copy/etc/muster-mca-params.conf", f"# site\n{name} = 1\n")
    assert in_force() == ("1", "system file", f"{file}:2")
    file = write(Path.home() / ".muster/mca-params.conf", f"{name}=2")
    assert in_force() == ("2", "user file", f"{file}:1")
    options += ["--tune", write(Path("tune"), f"--mca {name} 3")]
    assert in_force() == ("3", "tune file", "tune:1")
    env[f"MUSTER_MCA_{name}"] = 4
    assert in_force() == ("4", "environment", f"MUSTER_MCA_{name}")
    options += ["--mca", name, 5]
    assert in_force() == ("5", "command line", None)
    file = write(tmp_path / "copy/etc/muster-mca-params-override.conf", f"{name} = 6")
    assert in_force() == ("6", "override file", f"{file}:1")


def test_settings_travel_but_a_hosts_override_file_wins_there(own_copy, hosts, tmp_path):
    names = hosts(2)
    etc = tmp_path / "copy/etc"
    etc.mkdir(exist_ok=True)
    hosts.change("n2", f"mount -t tmpfs none {etc} && echo odls_base_verbose=0 >{etc}/muster-mca-params-override.conf")
    logged = own_copy.run("-H", names, "--mca", "odls_base_verbose", 40, "true").stderr
    assert "[n1 odls] rank 0" in logged
    assert "[n2 odls]" not in logged


@pytest.mark.sanitize
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_tune_file_from_windows_reaches_remote_ranks(muster, hosts, encoding):
    Path("tune").write_bytes('btl\t= "self,tcp" # fast\r\n-x KEPT\r\n-x "MADE=é 1"'.encode(encoding))
    done = muster.run("-H", hosts(1), "--env-none", "--tune", "tune", "--mca", "pml", "ob1", "/usr/bin/printenv",
                      "OMPI_MCA_btl", "OMPI_MCA_pml", "KEPT", "MADE",
                      env={"KEPT": "yes", "OMPI_MCA_btl": None})
    assert (done.stdout, done.stderr) == ("self,tcp\nob1\nyes\né 1\n", "")


@pytest.mark.parametrize("name, value, advice", [
    ("grpcomm_ring_priorty", "1", "did you mean 'grpcomm_ring_priority'?"),
    ("grpcomm", "rign", "did you mean 'ring'?"),
    ("grpcomm", "ring,^rcd", "'^ring,rcd'"),
    ("runtime_fan_out", "12abc", "not an integer"),
    ("runtime_fan_out", "0", "1 to 65536"),
    ("plm_rsh_no_tree_spawn", "ture", "did you mean 'true'?"),
    ("rmaps_base_mapping_policy", "cor3", "--mca rmaps_base_mapping_policy: expected one of"),
    ("transport_tcp_port_range", "9-8", "--mca transport_tcp_port_range: '9-8' is not a range of ports"),
    ("transport_tcp_if_exclude", "10.0.0.0/99", "not a subnet"),
    ("rmaps_base_no_oversubscribe", "1", "the opposite value"),
    ("plm_base_timeout", "1 fortnight", "not a duration"),
])
def test_a_wrong_parameter_starts_nothing(muster, name, value, advice):
    assert advice in muster.run("--mca", name, value, "touch", "started", status=2).stderr
    assert not Path("started").exists()


def test_an_unknown_name_elsewhere_warns_once_with_its_place(muster, hosts):
    write(Path("tune"), "\nodls_frok_priority = 1\n")
    done = muster.run("-H", hosts(2), "--tune", "tune", "--mca", "grpcom", "ring", "printenv", "OMPI_MCA_grpcom",
                      env={"MUSTER_MCA_runtime_fanout": 2})
    assert done.stdout == "ring\nring\n"
    assert re.findall(r"warning: (.*?): [a-z]+ .*did you mean '(\w+)'", done.stderr) == [
        ("tune:2: odls_frok_priority", "odls_fork_priority"), ("MUSTER_MCA_runtime_fanout", "runtime_fan_out"),
        ("--mca grpcom", "grpcomm")]


def test_a_bad_value_or_file_is_refused_with_its_place(muster):
    assert "MUSTER_MCA_runtime_fan_out" in muster.run("true", env={"MUSTER_MCA_runtime_fan_out": "x"}, status=2).stderr
    assert "tune:2" in muster.run("--tune", write(Path("tune"), "\nruntime_fan_out = x"), "true", status=2).stderr
    for path, cause in [("absent", "No such file"), ("/dev/zero", "limit"), ("/bin/true", "not a text file")]:
        assert cause in muster.run("--tune", path, "true", status=2).stderr


def test_open_mpis_launcher_variables_count(muster, hosts):
    agent = write(Path("agent").absolute(), '#!/bin/sh\necho "$1" >>logins\nexec ssh "$@"\n')
    agent.chmod(0o755)
    env = {"OMPI_MCA_plm_rsh_agent": agent, "OMPI_MCA_orte_keep_fqdn_hostnames": "true", "OMPI_MCA_plm": "rsh",
           "OMPI_MCA_orte_default_hostfile": write(Path("hostfile"), "".join(f"{n} slots=1\n" for n in hosts.names(2)))}
    done = muster.run("printenv", "MUSTER_SIZE", env=env)
    assert (done.stdout, done.stderr) == ("2\n2\n", "")
    assert sorted(Path("logins").read_text().split()) == ["n1", "n2"]


@pytest.mark.parametrize("env, options, expected", [
    ({"OMPI_MCA_rmaps_base_mapping_policy": "node"}, "", "a b a"),
    ({"OMPI_MCA_rmaps_base_mapping_policy": "node"}, "--map-by slot", "a a b"),
    ({"OMPI_MCA_rmaps_base_mapping_policy": "node", "OMPI_MCA_orte_launch": 1}, "", "a a b"),
    ({"PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}, "-n 6", "a a a b b b"),
    ({"MUSTER_MCA_rmaps_base_ranking_policy": "node"}, "", "a b a"),
    ({"MUSTER_MCA_rmaps_base_ranking_policy": "node"}, "--map-by seq -n 2", "a b"),
    ({"OMPI_MCA_hwloc_base_binding_policy": "core"}, "--mca plm_rsh_disable_qrsh 1", "a:0 a:1 b:0"),
])
def test_parameters_give_the_default_placement(muster, env, options, expected):
    done = muster.run("--dry-run", "--json", "--topology", "core:8 pu:1", "-H", "a:2,b:2", "-n", 3, *options.split(),
                      "true", env=env)
    places = [rank["host"] + (f":{rank['pus']}" if rank["pus"] else "") for rank in json.loads(done.stdout)["ranks"]]
    assert (" ".join(places), done.stderr) == (expected, "")


@pytest.mark.parametrize("env, short, whole", [
    ({"MUSTER_MCA_rmaps_base_ranking_policy": "node"}, "se", "seq"),
    ({"OMPI_MCA_hwloc_base_cpu_list": "0"}, "rank:file=ranks", "rankfile:file=ranks"),
    ({"I_MPI_PERHOST": "1"}, "no", "node"),
])
def test_a_default_treats_an_abbreviated_mapping_as_the_whole_word(muster, env, short, whole):
    write(Path("ranks"), "rank 0=a slot=1\n")

    def ranks(mapping):
        return json.loads(muster.run("--dry-run", "--json", "--topology", "core:8 pu:1", "-H", "a:2,b:2",
                                     "--map-by", mapping, "true", env=env).stdout)["ranks"]
    assert ranks(short) == ranks(whole)


def test_an_outer_launcher_s_variables_do_not_reach_the_ranks_as_parameters(muster):
    assert "hnp_uri" not in muster.run("-n", 1, "env", env={"OMPI_MCA_orte_hnp_uri": "1.0;tcp://n9"}).stdout


def test_a_launcher_variable_that_muster_lacks_warns(muster):
    warning, = muster.run("-n", 1, "true", env={"OMPI_MCA_orte_daemon_cores": "0"}).stderr.splitlines()
    assert "OMPI_MCA_orte_daemon_cores" in warning and warning.endswith("with --cpu-list")


@pytest.mark.sanitize
def test_info_says_the_same_in_all_three_forms(muster):
    options = ["--all", "--mca", "grpcomm_ring_priority", 77, "--mca", "plm_rsh_agent", "a:b"]
    listed = json.loads(muster("info", "--json", *options).stdout)
    lines = muster("info", "--parsable", *options).stdout.splitlines()
    text = muster("info", *options).stdout
    assert [framework["name"] for framework in listed["frameworks"]] == FRAMEWORKS
    for one in listed["parameters"]:
        assert one["help"] and 1 <= one["level"] <= 9
        assert f"mca:{one['framework']}:{one['component']}:param:{one['name']}:level:{one['level']}" in lines
        assert f"\n  {one['name']} = " in text
    assert "mca:grpcomm:ring:param:grpcomm_ring_priority:value:77" in lines
    assert "mca:grpcomm:ring:param:grpcomm_ring_priority:source:command line" in lines
    assert 'mca:plm:ssh:param:plm_ssh_agent:value:"a:b"' in lines
    assert 'mca:odls:fork:version:"component:1.0.0"' in lines


def test_info_narrows_by_component_and_level(muster):
    assert {one["component"] for one in parameters(muster, "--param", "plm", "ssh").values()} == {"ssh"}
    assert {one["level"] for one in parameters(muster, "--level", 2).values()} == {1, 2}
    changed = muster("info", "--mca", "odls", "fork", env={"MUSTER_MCA_runtime_cgroups": None}).stdout
    assert re.findall(r"\n  (\w+) = ", changed) == ["odls"]
    assert "did you mean 'grpcomm'?" in muster("info", "--param", "grpcom", "all", status=2).stderr
    assert "did you mean 'ring'?" in muster("info", "--param", "grpcomm", "rign", status=2).stderr


def test_info_tells_why_a_component_serves_or_not(muster):
    def standing(framework, name, *options, **more):
        found = components(muster, framework, *options, **more)[name]
        return f"{found['state']}: {found['reason']}"

    in_slurm = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "n1", "SLURM_TASKS_PER_NODE": 1}
    assert standing("ras", "hosts") == "selected: highest priority"
    assert re.match("declined: .*Slurm", standing("ras", "slurm"), re.IGNORECASE)
    assert standing("ras", "hosts", env=in_slurm) == "outranked: lower priority than slurm"
    assert standing("ras", "slurm", "--mca", "ras", "^slurm") == "excluded: ras is '^slurm', from the command line"
    assert standing("grpcomm", "ring", "--mca", "grpcomm_ring_priority", 999) == "available: highest priority"
