"""What needs a kernel to itself, in one boot of test/hosts/guest: cgroup v2, the out-of-memory killer, Yama, cores."""
import re
import shlex

import pytest

import mpis
from guest import AS_USER, USER, Guest, until

CGROUP = "/sys/fs/cgroup/session"
HOME = "/home/user"
RUN = "muster run --oversubscribe"
LIMITED = f"{RUN} --mem-per-rank 32M"
OVER_LIMIT = "was killed for passing its memory limit of 32.0M"
WARNING = "what ranks leave running ends only with their daemon"

# `wrapper` stays as its program's parent. `escape` leaves a process that has neither the rank's session nor its mark.
SCRIPTS = {"wrapper": '"$@"\nexit $?',
           "escape": """mkfifo escaped
               setsid prlimit --locks=$(prlimit --locks --output HARD --noheadings --raw) \\
                   sh -c 'echo $$ >escaped; exec sleep 1000' </dev/null >/dev/null 2>&1 &
               read -r pid <escaped; rm escaped; echo $pid >$1""",
           "keep-core": 'cat >"$1"'}


class Session:
    """An unprivileged user's login: a fresh home, and a cgroup that is root's until it is delegated."""

    def __init__(self, guest):
        self.as_root = guest.run
        self.as_root(f"""echo +memory >/sys/fs/cgroup/cgroup.subtree_control
            mkdir {CGROUP}; install -d -o {USER} {HOME}""")

    def __call__(self, commands, status=0, cgroup=CGROUP):
        return self.as_root(f"""echo $$ >{cgroup}/cgroup.procs; cd {HOME}
            HOME={HOME} exec {AS_USER} sh -ec {shlex.quote(commands)}""", status)

    def delegate(self):
        self.as_root(f"cd {CGROUP}; chown {USER} . cgroup.procs cgroup.subtree_control cgroup.threads")

    def set(self, name, value):
        self.as_root(f"echo {shlex.quote(str(value))} >/proc/sys/kernel/{name}")

    def kills(self):
        """How many processes of the session the kernel has killed for memory."""
        return int(re.search(r"^oom_kill (\d+)", self.as_root(f"cat {CGROUP}/memory.events"), re.MULTILINE)[1])

    def close(self):
        self.as_root(f"""echo 1 >{CGROUP}/cgroup.kill
            until grep -q 'populated 0' {CGROUP}/cgroup.events; do sleep 0.05; done
            find {CGROUP} -depth -type d -delete; rm -r {HOME}""")


def install(guest, path):
    guest.run(f"install {guest.bring(path)} /muster/bin")


@pytest.fixture(scope="module")
def guest(stage, program, tmp_path_factory):
    # Little memory, since one test fills it.
    with Guest(tmp_path_factory.mktemp("guest"), stage, mebibytes=256) as machine:
        for name, body in SCRIPTS.items():
            (machine.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        # The usual `mount` is setuid, and belongs to nobody where the tests run in a user namespace.
        machine.run(f"""busybox mount -t cgroup2 none /sys/fs/cgroup
            cd /mnt; install {' '.join(SCRIPTS)} /muster/bin""")
        install(machine, program("lone_rank", "plain", "-g"))
        yield machine


@pytest.fixture
def user(guest):
    session = Session(guest)
    yield session
    session.close()


@pytest.fixture
def owner(user):
    """The same user, to whom the cgroup is delegated."""
    user.delegate()
    return user


def messages(output):
    return [line for line in output.splitlines() if line.startswith("muster: ")]


def then_check_cgroup(commands):
    """Prints a line AS_IT_WAS if the commands have left no trace in the cgroup, and keeps their status."""
    return f"""{commands} || status=$?
        read -r place </proc/$$/cgroup; cd {CGROUP}; read -r controllers <cgroup.subtree_control || :
        echo "shell in $place, controllers [$controllers], children" */; exit $status"""


AS_IT_WAS = "shell in 0::/session, controllers [], children */\n"


def fate_of(name):
    """Shell code that tells of the process whose pid is in the file."""
    return f"read -r pid <{name}; if kill -0 $pid 2>/dev/null; then echo {name} lives; else echo {name} is gone; fi"


# ---- The kernel's killer. It comes first, since the host's is quickest while the guest has cached few files.

PLAIN = "was killed by signal 9 (SIGKILL, Killed)"
CERTAIN = "out of memory, as the kernel has counted in its cgroup"
PROBABLE = "probably out of memory, as the kernel has just counted such a kill on this host"


def check_real_and_plain_kill(user, cause, **place):
    """One daemon sees both. The second rank pauses, since no counter is even read for a job that is over at once."""
    output = user(f"""muster start --dvm standing >/dev/null
        {RUN} --dvm standing -n 1 lone_rank hold 2048 || echo status $?
        {RUN} --dvm standing -n 1 sh -c 'sleep 0.1; kill -9 $$' || echo status $?
        muster stop --dvm standing""", **place)
    real, plain = messages(output)
    assert "rank 0" in real and real.endswith(f": {cause}"), output
    assert "rank 0" in plain and plain.endswith(PLAIN), output
    assert output.count("status 137\n") == 2


def test_the_killer_of_the_whole_host(user):
    user.as_root("echo -memory >/sys/fs/cgroup/cgroup.subtree_control")
    check_real_and_plain_kill(user, PROBABLE)


def test_the_killer_in_a_cgroup_of_roots(user):
    user.as_root(f"echo 96M >{CGROUP}/memory.max")
    check_real_and_plain_kill(user, CERTAIN)
    assert user.kills() == 1


def test_the_killer_in_a_cgroup_further_up(user):
    user.as_root(f"echo 96M >{CGROUP}/memory.max; mkdir {CGROUP}/uncounted")
    check_real_and_plain_kill(user, CERTAIN, cgroup=f"{CGROUP}/uncounted")


def test_an_outer_limit_is_not_taken_for_the_ranks_own(owner):
    owner.as_root(f"echo 96M >{CGROUP}/memory.max")
    output = owner(f"""mkfifo full; lone_rank keep 48 >full & read -r _ <full
        {RUN} --mem-per-rank 80M -n 1 choom -n 1000 lone_rank hold 72""", status=137)
    [message] = messages(output)
    assert message.endswith(f": {CERTAIN}"), output


def test_a_strangers_death_is_not_taken_for_that_of_a_rank_with_a_cgroup(owner):
    owner.as_root(f"echo 96M >{CGROUP}/memory.max")
    output = owner(f"""mkfifo up go
        {LIMITED} -n 1 sh -c 'echo >up; read -r _ <go; kill -9 $$' & job=$!
        read -r _ <up; lone_rank hold 2048 || :
        echo >go; wait $job""", status=137)
    [message] = messages(output)
    assert message.endswith(PLAIN) and owner.kills() == 1, output


# ---- Limits and containment

@pytest.mark.parametrize("wrapper", ["", "wrapper"], ids=["direct", "wrapped"])
def test_a_cgroup_kills_the_rank_that_passes_its_limit(owner, wrapper):
    # The others hold more than the limit between them, and have it all before rank 2 begins.
    output = owner(then_check_cgroup(f"""mkfifo go; : >out
        {LIMITED} -n 2 {wrapper} lone_rank keep 20 : \\
            -n 1 sh -c 'read -r _ <go; exec {wrapper} lone_rank hold 64' >out & job=$!
        {until('[ $(grep -c ready out) = 2 ]')}
        echo >go; cat out; wait $job"""), status=137)
    [message] = messages(output)
    assert "rank 2" in message and message.endswith(OVER_LIMIT), output
    assert output.count("holds 20\n") == 2 and output.endswith(AS_IT_WAS)
    assert owner.kills() > 0


def test_a_cgroup_spares_ranks_below_their_limit(owner):
    output = owner(then_check_cgroup(f"""{LIMITED} -n 2 wrapper sh -c '
        lone_rank hold 24; read -r place </proc/self/cgroup; cat /sys/fs/cgroup/${{place#0::}}/memory.max'"""))
    assert sorted(output.splitlines(True)) == sorted(2 * ["holds 24\n", f"{32 << 20}\n"] + [AS_IT_WAS])
    assert owner.kills() == 0


def test_the_end_of_one_run_leaves_the_limits_of_another(owner):
    output = owner(then_check_cgroup(f"""mkfifo up1 up2 go1 go2
        {LIMITED} -n 1 sh -c 'echo >up1; read -r _ <go1' & first=$!
        read -r _ <up1
        {LIMITED} -n 1 sh -c 'echo >up2; read -r _ <go2; exec lone_rank hold 64' & second=$!
        read -r _ <up2
        echo >go1; wait $first; echo >go2; wait $second"""), status=137)
    [message] = messages(output)
    assert message.endswith(OVER_LIMIT) and output.endswith(AS_IT_WAS), output
    assert owner.kills() > 0


def test_cgroups_that_a_rank_has_made_go_with_its_own(owner):
    assert owner(then_check_cgroup(f"""{LIMITED} -n 1 sh -c '
        read -r place </proc/self/cgroup; mkdir -p /sys/fs/cgroup/${{place#0::}}/inner/most'""")) == AS_IT_WAS


def test_a_cgroup_ends_a_descendant_that_has_shed_the_mark(owner):
    output = owner(then_check_cgroup(f"""muster start --dvm standing >/dev/null
        {RUN} --dvm standing -n 1 escape unconfined; {fate_of("unconfined")}
        {LIMITED} --dvm standing -n 1 escape confined; {fate_of("confined")}
        muster stop --dvm standing >/dev/null"""))
    assert output == "unconfined lives\nconfined is gone\n" + AS_IT_WAS


WITHOUT_MARK = f"""prlimit --pid $$ --locks=1000
    muster start --dvm standing >/dev/null
    {RUN} --dvm standing -n 1 escape stray; {fate_of("stray")}
    {RUN} --dvm standing -n 2 true
    muster stop --dvm standing >/dev/null"""


def test_a_cgroup_stands_in_for_the_mark(owner):
    assert owner(then_check_cgroup(WITHOUT_MARK)) == "stray is gone\n" + AS_IT_WAS


def test_with_neither_mark_nor_cgroup_it_warns_once(user):
    output = user(WITHOUT_MARK)
    [message] = messages(output)
    assert WARNING in message and "stray lives\n" in output


def test_without_delegation_the_limit_holds_by_sampling(user):
    output = user(then_check_cgroup(f"{LIMITED} -n 1 lone_rank keep 20 : -n 1 wrapper lone_rank keep 64"), status=137)
    [message] = messages(output)
    assert "rank 1" in message and f"{OVER_LIMIT}: it held " in message and output.endswith(AS_IT_WAS), output
    assert user.kills() == 0


# ---- Yama

def stacks_of(job, ranks=1, then=""):
    return f""": >out; {RUN} {job} >out & job=$!
        {until(f'[ $(grep -c ready out) = {ranks} ]')}
        muster stacks; {then}
        kill $job; wait $job || :"""


@pytest.fixture
def yama(user):
    user.set("yama/ptrace_scope", 1)
    yield
    user.set("yama/ptrace_scope", 0)


def test_stacks_under_yama(user, yama):
    output = user(stacks_of("-n 1 lone_rank sleep : -n 1 wrapper lone_rank sleep", ranks=2, then="""
        while read -r _ pid; do strace -p $pid || :; done <out"""))
    assert re.search(r"^ranks 0-1 on guest sleep in \w*sleep, from rest \(lone_rank.c:\d+\) < main ", output), output
    assert "note:" not in output
    assert len(re.findall(r"strace: attach: .*Operation not permitted", output)) == 2, "Yama is not in force"


def test_a_stall_of_spinning_ranks_under_yama(guest, user, yama, program):
    install(guest, program("mpi_hang", "mpich", "-g"))
    # The ranks write until both are ready, since a slow MPI_Init would count as a stall too.
    output = user(f""": >out; {RUN} -n 2 --stall-timeout 2 sh -c '
        until [ $(grep -c ready out) = 2 ]; do echo starting; sleep 0.5; done &
        exec mpi_hang sleep' >>out""", status=124)
    [message] = messages(output)
    assert "the job has stalled" in message and "note:" not in output, output
    assert re.search(r"rank 1 on guest, pid \d+, sleeps in nanosleep, from refine \(mpi_hang.c:", output), output


def test_pythons_frames_under_yama(guest, user, yama):
    spy = mpis.CONDA / "py-spy/bin/py-spy"
    if not spy.exists():
        pytest.skip("py-spy is not installed; contrib/install-deps installs it")
    install(guest, spy)
    # One line, so that the frame is the same from the moment that it has said "ready".
    code = "import time\ndef ponder(): print('ready', flush=True); time.sleep(1000)\nponder()"
    output = user(stacks_of(f"-n 1 /usr/bin/python3 -S -c {shlex.quote(code)}"))
    assert "ponder (<string>:2) < <module> (<string>:3)" in output and "note:" not in output, output


def test_yamas_level_2_is_named_as_the_obstacle(user, yama):
    user.set("yama/ptrace_scope", 2)
    output = user(stacks_of("-n 1 lone_rank sleep"))
    assert re.search(r"^rank 0 on guest, pid \d+, \w+\nnote: cannot trace the process: .*ptrace_scope is 2$", output,
                     re.MULTILINE), output


# ---- Core dumps

def crash(user, limit="unlimited"):
    """Returns the rank's pid, and what is said of its core."""
    output = user(f"ulimit -c {limit}; {RUN} -n 1 env lone_rank abort", status=134)
    return re.search(r"pid (\d+), peak memory [^,]*, (.*)", output).groups()


@pytest.mark.parametrize("pattern, uses_pid, name", [
    ("core", 0, "core"),
    ("core", 1, "core.{pid}"),
    (f"{HOME}/%e-%p.%s.%u.%h.%%", 1, f"lone_rank-{{pid}}.6.{USER}.guest.%")], ids=["plain", "uses_pid", "specifiers"])
def test_the_core_is_where_the_message_says(user, pattern, uses_pid, name):
    user.set("core_pattern", pattern)
    user.set("core_uses_pid", uses_pid)
    pid, fate = crash(user)
    path = f"{HOME}/{name.format(pid=pid)}"
    assert fate == f"core dumped to {path}"
    assert user(f"head -c 4 {path}") == "\x7fELF"


def test_a_core_that_goes_to_a_program(user):
    user.set("core_pattern", f"|/muster/bin/keep-core {HOME}/kept.%p")
    user.set("core_pipe_limit", 1)  # With a limit the kernel waits for the program.
    pid, fate = crash(user)
    assert fate == "core handed to keep-core"
    assert user(f"head -c 4 kept.{pid}") == "\x7fELF"


def test_a_core_that_the_limit_forbids(user):
    user.set("core_pattern", "core")
    assert crash(user, limit=0)[1] == "no core dumped (see `ulimit -c`)"
    assert user("ls") == ""
