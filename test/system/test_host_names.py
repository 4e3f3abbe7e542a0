"""One host under several names, and what a host file's lines count for."""
import json
from pathlib import Path

import pytest

from harness import sorted_lines

NO_SSH = "--mca", "plm_ssh_agent", "/bin/false"
WHERE = "sh", "-c", "echo $(hostname) $MUSTER_LOCAL_RANK"


@pytest.fixture
def on_n1(muster, hosts):
    """Runs Muster on n1, which knows further names."""
    hosts(2)
    Path("hosts").write_text(Path("/etc/hosts").read_text() + "10.77.0.1 n1.test alias\n10.77.0.2 n2.test other\n"
                             "10.77.0.3 n1.elsewhere\n10.77.0.2 m2\n10.77.0.3 m3\n10.77.0.1 m2 m3\n")
    hosts.change("n1", f"mount --bind {Path.cwd()}/hosts /etc/hosts")

    def run(line, **options):
        return hosts.run("n1", f"cd {Path.cwd()}; {line.replace('muster', str(muster.path), 1)}", **options)
    return run


def test_this_host_is_known_by_all_its_names(on_n1):
    result = on_n1("muster run --mca plm_ssh_agent false -H 10.77.0.1,alias,n1.test,[fd77::1],n1-v6,n1 "
                   "printenv MUSTER_LOCAL_SIZE")
    assert result.stdout == "6\n" * 6
    assert "n1.elsewhere" in on_n1("muster run --mca plm_ssh_agent false -H n1.elsewhere true", status=125).stderr


@pytest.mark.parametrize("second", ["n2.test", "other", "10.77.0.2"])
def test_another_host_under_two_names_is_one(on_n1, second):
    assert sorted_lines(on_n1(f"muster run -H n2:1,{second}:1 printenv MUSTER_LOCAL_RANK")) == ["0", "1"]


@pytest.mark.parametrize("names, expected", [("m2,m3", "m2 m3"), ("n2,n3,^other", "n3"), ("n1,n2,^10.77.0.1", "n2"),
                                             ("n1,n1.elsewhere,^n1", "n1.elsewhere")])
def test_names_are_told_apart_and_excluded_by_all_their_addresses(on_n1, names, expected):
    """m2 and m3 have one of n1's addresses beside their own."""
    result = on_n1(f"muster run --dry-run --json --topology pu:1 -H {names} true")
    assert " ".join(rank["host"] for rank in json.loads(result.stdout)["ranks"]) == expected


def test_a_dvm_keeps_the_names_that_it_was_started_with(on_n1):
    assert on_n1("m=muster; $m start -H n2,other; $m run --dvm default -H other hostname; $m stop").stdout == "n2\n"


def test_grow_and_drain_know_a_dvm_s_hosts_under_other_names(on_n1):
    result = on_n1("m=muster; $m start -H n1,n2; $m grow -H other,10.77.0.1; $m hosts --json >grown; "
                   "$m drain -H 10.77.0.2; $m hosts --json >drained; $m stop")
    tables = [json.loads(Path(name).read_text()) for name in ("grown", "drained")]
    assert [[host["host"] for host in table["hosts"]] for table in tables] == [["n1", "n2"], ["n1"]]
    assert "the DVM has hosts n[1-2] already" in result.stderr


def test_an_allocation_s_host_is_excluded_under_either_of_two_names(on_n1):
    Path("nodes").write_text("n1\nn2\n")
    assert on_n1("PBS_NODEFILE=nodes muster run -H ^other,^n2 hostname").stdout == "n1\n"


def test_a_dvm_knows_this_host_by_a_new_name(on_n1):
    assert on_n1("m=muster; $m start -H n1,n2; $m run --dvm default -H alias hostname; $m stop").stdout == "n1\n"


def test_an_allocation_s_long_name_for_this_host_needs_no_login(muster):
    Path("nodes").write_text("head.cluster\n" * 2)
    assert sorted_lines(muster.run(*NO_SSH, *WHERE, env={"PBS_NODEFILE": "nodes"})) == ["head 0", "head 1"]


def ask_a_silent_name_server(hosts, sources):
    Path("nsswitch").write_text(f"hosts: {sources}\n")
    Path("resolver").write_text("nameserver 10.77.0.2\noptions timeout:30 attempts:5\n")
    hosts.change("n1", f"cd {Path.cwd()}; mount --bind nsswitch /etc/nsswitch.conf; "
                       "mount --bind resolver /etc/resolv.conf")
    hosts.firewall("n2", "udp dport 53 counter drop")


def test_a_name_server_that_is_silent_holds_up_no_job(on_n1, hosts):
    """A job that names no host does not even ask."""
    ask_a_silent_name_server(hosts, "dns")
    assert on_n1("muster run -n 1 hostname").stdout == "n1\n"
    assert "packets 0 " in hosts.run("n2", "nft list ruleset").stdout
    assert on_n1("muster run -H n2 hostname").stdout == "n2\n"
    assert "packets 0 " not in hosts.run("n2", "nft list ruleset").stdout


def test_names_that_get_no_answer_hold_up_no_other_name(on_n1, hosts):
    ask_a_silent_name_server(hosts, "files dns")
    result = on_n1("muster run --dry-run --json --topology pu:1 -H 'unknown[1-20],n2,other' true")
    assert [rank["host"] for rank in json.loads(result.stdout)["ranks"]][20:] == ["n2", "n2"]


def hosts_of(muster, *options, env=None):
    result = muster.run("--dry-run", "--json", "--topology", "core:4 pu:1", *options, "true", env=env)
    return " ".join(rank["host"] for rank in json.loads(result.stdout)["ranks"])


@pytest.mark.sanitize
def test_names_that_nobody_knows_are_one_host_only_if_that_is_unambiguous(muster):
    assert hosts_of(muster, "-H", "a,b.x,a.x,b") == "a a b.x b.x"
    assert hosts_of(muster, "-H", "a,a.x,a.y") == "a a.x a.y"
    assert hosts_of(muster, "-H", "a.x,a.y,b,^a") == "b"
    assert hosts_of(muster, "-H", "a.x,h[1-300],a", "-n", 3) == "a.x a.x h1"


def test_a_short_name_finds_an_allocation_s_only_long_one(muster):
    Path("nodes").write_text("a.x\nb.x\nb.y\nc\n")
    env = {"PBS_NODEFILE": "nodes"}
    assert hosts_of(muster, "-H", "a,c.x", env=env) == "a.x c"
    assert "b is not among" in muster.run("-H", "b", "true", env=env, status=2).stderr


@pytest.mark.parametrize("text, expected", [("a\na\nb\nc\nc\n", "a a b c c"), ("a\nb\n", "a a a a b"),
                                            ("a\na\nb slots=auto\n", "a a b b b")])
def test_a_line_is_one_slot_where_a_file_has_a_line_for_each_rank(muster, text, expected):
    Path("hosts").write_text(text)
    assert hosts_of(muster, "-f", "hosts", "-n", 5) == expected
