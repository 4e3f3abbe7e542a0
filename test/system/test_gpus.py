"""Ranks placed by GPU, on the machines of machines.py: as planned, as launched, and among other jobs."""
import json
import os
from pathlib import Path

import pytest

import harness
import machines
from harness import only_message, sorted_lines, until_exists
from standing import Dvm
from testhosts import wait_until

VISIBLE = ["sh", "-c", "echo $MUSTER_RANK $CUDA_VISIBLE_DEVICES"]


@pytest.fixture
def plan(muster):
    def ranks_on(machine, options, **more):
        words = [word for part in options.split(" : ") for word in (*part.split(), "true", ":")][:-1]
        result = muster.run("--dry-run", "--json", "--topology", machines.write(machine), *words, **more)
        return json.loads(result.stdout)["ranks"] if result.returncode == 0 else only_message(result)
    return ranks_on


def brief(ranks):
    """BUSES@CORES for each rank."""
    return " ".join("+".join(gpu[5:7] if gpu.startswith("0000:") else gpu for gpu in rank["gpus"]) + f"@{rank['pus']}"
                    for rank in ranks)


def on(machine, **variables):
    return {"env": {**machines.variables_for(machine), **variables}}


# ---- Plans


@pytest.mark.sanitize
@pytest.mark.parametrize("options, expected", [
    ("--gpus-per-rank 1", "12@12-13 22@14-15 32@8-11 42@4-7"),
    ("--map-by gpu -n 1", "12@12-13"),
    ("-gpus-per-proc 2", "12+22@12-15 32+42@4-11"),
    ("--gpus-per-rank 3", "12+22+32@8-15"),
    ("--map-by ppr:2:gpu", "12@12 12@13 22@14 22@15 32@8-9 32@10-11 42@4-5 42@6-7"),
    ("--map-by gpu:shared -n 5", "12@12 22@14-15 32@8-11 42@4-7 12@13"),
    ("--map-by ppr:3:gpu -n 3", "12@None 12@None 12@None"),
    ("--gpus-per-rank 1 --bind-to none -n 2", "12@None 22@None"),
    ("--gpus-per-rank 1 --bind-to numa", "12@12-15 22@12-15 32@8-11 42@4-7"),
    ("--gpus-per-rank 1 --cpus-per-rank 4", "12@12-15 22@0-3 32@8-11 42@4-7"),
    ("--gpus-per-rank 1 --map-by package -n 2", "42@0-7 12@8-15"),
    ("--gpus-per-rank 1 --cpu-list 4-7 -n 1", "42@4"),
    ("--map-by gpu -n 1 : --gpus-per-rank 0 -n 1", "12@12-13 @None"),
    ("--map-by device=gpu", "12@12 22@13 32@8 42@4"),
    ("--map-by device=gpu:interleave -n 2", "12@12 42@4"),
    ("--map-by DEVICE=GPU:INTERLEAVE=numa,PE=2", "12@12-13 32@8-9 42@4-5 22@14-15"),
    ("--map-by device=gpu:ndev=2 --bind-to package -n 1", "12+22@8-15"),
    ("--map-by device=gpu:shared -n 6", "12@12 22@13 32@8 42@4 12@14 22@15"),
    ("--map-by ppr:2:device=gpu -n 4", "12@12 12@13 22@14 22@15"),
    ("--map-by device=2 -n 2", "32@8 32@9"),
    ("--map-by device=nvml50 -n 1 : -n 1", "32@8 32@9"),
    ("--map-by device=ib65 -n 1", "@4"),
    ("--gpus-per-rank 2 -n 1 : --gpus-per-rank 0 -n 1 : --gpus-per-rank 1", "12+22@12-15 @None 32@8-11 42@4-7"),
    ("--mca runtime_dialect hydra -n 2 -g 2", "12+22@12-15 32+42@4-11"),
    ("--mca runtime_dialect hydra -gpus-per-proc 2", "12+22@12-15 32+42@4-11"),
    ("--mca runtime_dialect ompi4 --gpus-per-rank 1 -n 2", "12@12-13 22@14-15"),
])
def test_ranks_get_gpus_in_pci_order_and_the_cores_beside_them(plan, options, expected):
    assert brief(plan("nvidia", options)) == expected


@pytest.mark.parametrize("machine, options, cards", [
    ("nvidia", "--map-by gpu", ["mlx5_4", "mlx5_3", "mlx5_1", "mlx5_10"]),
    ("amd", "--map-by gpu", ["hsi0", "hsi0", "hsi1", "hsi1"]),
    ("intel", "--map-by gpu", [None, None]),
    ("nvidia", "--map-by device=network -n 3", ["mlx5_0", "mlx5_4", "mlx5_3"]),
    ("nvidia", "--map-by device=mlx5_1 -n 2", ["mlx5_1", "mlx5_1"]),
    ("nvidia", "-n 1", [None]),
])
def test_each_rank_has_the_nearest_card(plan, machine, options, cards):
    assert [rank["nic"] for rank in plan(machine, options)] == cards


@pytest.mark.parametrize("machine, expected", [
    ("amd", "21@12-13 23@14-15 31@4-5 33@6-7"), ("intel", "02@0-3 03@8-11"), ("laptop", "02@0-3")])
def test_only_gpus_that_compute_are_dealt(plan, machine, expected):
    assert brief(plan(machine, "--gpus-per-rank 1")) == expected


@pytest.mark.parametrize("options, hosts", [
    ("-H a,b --gpus-per-rank 2", "aabb"),
    ("-H a:1,b:8 --gpus-per-rank 1", "abbbb"),
    ("-H a,b --gpus-per-rank 1 -n 5", "aaaab"),
    ("-H a,b --gpus-per-rank 1 -N 3", "aaabbb"),
    ("-H a,b --gpus-per-rank 1 -n 4 --map-by node", "abab"),
    ("-H a,b --map-by gpu:span -n 4", "aabb"),
    ("-H a,b --map-by gpu:shared -n 10", "aaaaabbbbb"),
])
def test_gpus_go_with_any_way_to_spread_the_ranks(plan, options, hosts):
    assert "".join(rank["host"] for rank in plan("nvidia", options)) == hosts


@pytest.mark.parametrize("machine, variables, expected", [
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "3,1"}, "22@12-15 42@4-7"),
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "2, 2,7,0"}, "32@8-11"),
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "GPU-3200-beef,GPU-12"}, "12@12-15 32@8-11"),
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "MIG-b,MIG-a"}, "MIG-b@0-7 MIG-a@8-15"),
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "3,MIG-a,GPU-dead,0"}, "42@4-7 MIG-a@0-3,8-15"),
    ("intel", {"ZE_AFFINITY_MASK": "0,1"}, "0@0-7 1@8-15"),
    ("intel", {"ZE_AFFINITY_MASK": "1", "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, "03@8-11"),
    ("amd", {"HIP_VISIBLE_DEVICES": "3"}, "33@4-7"),
    ("intel", {"ZE_AFFINITY_MASK": "1.0,1.1"}, "03@8-9 03@10-11"),
    ("display", {"CUDA_VISIBLE_DEVICES": "5,4"}, "5@0-7 4@8-15"),
])
def test_an_inherited_list_is_the_set_to_deal_from(plan, machine, variables, expected):
    assert brief(plan(machine, "--gpus-per-rank 1", env=variables)) == expected


@pytest.mark.parametrize("machine, options, variables, words", [
    ("nvidia", "-g 1 -n 5", {}, "needs 5 ranks with 1 GPU each, but there is room for 4: head has 4 GPUs"),
    ("nvidia", "-g 3 -n 3 -H a,b", {}, "3 ranks with 3 GPUs each, but there is room for 2: a has 4 GPUs, b has 4"),
    ("nvidia", "-g 1 -N 5", {}, "head would get 5 ranks with 1 GPU each, but there is room for 4"),
    ("nvidia", "-g 1 -n 5 --oversubscribe", {}, "there is room for 4"),
    ("nvidia", "--map-by ppr:2:gpu -n 9", {}, "9 ranks with at most 2 on a GPU, but there is room for 8"),
    ("nvidia", "--map-by ppr:2:gpu -H a:4", {}, "needs 8 ranks, but its hosts have 4 slots"),
    ("nvidia", "-g 1", {"CUDA_VISIBLE_DEVICES": ""}, "head has 0 GPUs (from CUDA_VISIBLE_DEVICES)"),
    ("nvidia", "-g 1", {"CUDA_VISIBLE_DEVICES": "-1"}, "head has 0 GPUs (from CUDA_VISIBLE_DEVICES)"),
    ("nvidia", "-g 1 --cpus-per-rank 5 -n 4", {}, "with 5 cores each (PE=5), but there is room for 3"),
    ("display", "-g 1", {}, "head has 0 GPUs"),
    ("nvidia", "--map-by device=mlx5_9", {}, "head has no mlx5_9"),
    ("nvidia", "--map-by device=gpu:ndev=2 -g 1", {}, "--gpus-per-rank 1 and this NDEV cannot both be followed"),
    ("nvidia", "--map-by device=gpu:interleave=node", {}, "expected package, numa or a cache"),
    ("nvidia", "--map-by core:shared", {}, "but found 'shared'"),
])
def test_a_refusal_gives_the_numbers(plan, machine, options, variables, words):
    assert words in plan(machine, options, env=variables, status=2)


@pytest.mark.parametrize("machine, expected", [("nvidia", "32@8-11 42@4-7"), ("amd", "23@12-15")])
def test_a_list_for_amd_replaces_amd_s_inherited_ones_alone(plan, machine, expected):
    inherited = dict.fromkeys(["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"], "2,3")
    assert brief(plan(machine, "-g 1 -x ROCR_VISIBLE_DEVICES=1", env=inherited)) == expected


def test_the_drawing_has_the_devices_with_the_cores(muster):
    drawing = muster.run("--dry-run", "--topology", machines.write("nvidia"), "-g", 1, "-n", 3, "true").stdout
    rows = [" ".join(line.split()) for line in drawing.splitlines()]
    assert "rank [ 2][ 2][ 2][ 2][ 0][ 0][ 1][ 1]" in rows
    assert rows[-2:] == ["GPU 2 0000:32:00.0 beside cores 8-11 card mlx5_1 rank 2",
                         "GPU 3 0000:42:00.0 beside cores 4-7 card mlx5_10 no rank"]


# ---- Launches


@pytest.mark.sanitize
@pytest.mark.parametrize("options, lists", [
    ("-g 1", ["0 0", "1 0", "2 0", "3 0"]),
    ("-g 2", ["0,1 0,1", "2,3 0,1"]),
    ("-g 1 -n 3 --gpu-visibility first", ["0,1,2 0", "1,0,2 0", "2,0,1 0"]),
    ("--map-by gpu:interleave -n 3 --gpu-visibility all", ["0,3,1 0", "0,3,1 1", "0,3,1 2"]),
    ("-g 2 --gpu-visibility all", ["0,2,1,3 0,2", "0,2,1,3 1,3"]),
    ("--map-by ppr:2:gpu -n 4 --gpu-visibility all", ["0,1 0", "1,0 1", "1,0 0", "0,1 1"]),
    ("-g 1 -n 2 --torch-env", ["0,1 0", "0,1 1"]),
    ("-g 1 -n 2 --jax-env", ["0,1 0", "0,1 1"]),
    ("-g 1 -n 2 --torch-env --gpu-visibility own", ["0 0", "1 0"]),
])
def test_a_rank_sees_the_gpus_that_the_visibility_says(muster, options, lists):
    script = "echo $MUSTER_RANK $CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES $MUSTER_LOCAL_GPUS $MUSTER_GPU_VISIBILITY"
    result = muster.run(*options.split(), "sh", "-c", script, **on("nvidia"))
    assert sorted_lines(result) == [f"{rank} PCI_BUS_ID {seen}" for rank, seen in enumerate(lists)]


@pytest.mark.parametrize("machine, inherited, expected", [
    ("amd", {}, "ROCR_VISIBLE_DEVICES=1"),
    ("amd", dict.fromkeys(["ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"], "2,3"),
     "ROCR_VISIBLE_DEVICES=3"),
    ("display", {"HIP_VISIBLE_DEVICES": "4,6"}, "ROCR_VISIBLE_DEVICES=6"),
    ("intel", {}, "ZE_AFFINITY_MASK=1 ZE_ENABLE_PCI_ID_DEVICE_ORDER=1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE"),
    ("intel", {"ZE_FLAT_DEVICE_HIERARCHY": "FLAT", "ZE_AFFINITY_MASK": "0,3"},
     "ZE_AFFINITY_MASK=3 ZE_FLAT_DEVICE_HIERARCHY=FLAT"),
    ("nvidia", {"CUDA_VISIBLE_DEVICES": "MIG-a,MIG-b"}, "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=MIG-b"),
    ("nvidia", {"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}, "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1"),
])
def test_each_vendor_gets_its_own_variables(muster, machine, inherited, expected):
    script = "[ $MUSTER_RANK = 0 ] || env | grep -E '^(ZE_|NCCL_IB|UCX_NET|[A-Z]*_(VISIBLE_)?DEVICE)'"
    result = muster.run("-g", 1, "-n", 2, "sh", "-c", script, **on(machine, **inherited))
    assert sorted_lines(result) == expected.split()


def test_whole_gpus_are_not_passed_off_as_tiles(muster):
    result = muster.run("-g", 1, "true", status=2, **on("intel", ZE_FLAT_DEVICE_HIERARCHY="FLAT"))
    assert "list the tiles in ZE_AFFINITY_MASK" in result.stderr


@pytest.mark.parametrize("machine, options, expected", [
    ("nvidia", "--map-by device=2 --bind-nic", "NCCL_IB_HCA==mlx5_1 UCX_NET_DEVICES=mlx5_1:1"),
    ("nvidia", "--map-by device=network", "NCCL_IB_HCA==mlx5_0 UCX_NET_DEVICES=mlx5_0:1"),
    ("amd", "-g 1 --bind-nic", "NCCL_SOCKET_IFNAME==hsi0 UCX_NET_DEVICES=hsi0"),
])
def test_a_rank_is_bound_to_its_card(muster, machine, options, expected):
    result = muster.run(*options.split(), "-n", 1, "sh", "-c", "env | grep -E '^(NCCL|UCX_NET)_'", **on(machine))
    assert sorted_lines(result) == expected.split()


@pytest.mark.parametrize("options, words", [
    ("-g 1 --bind-nic", "no fast network card"), ("-n 1 --gpu-visibility first", "do nothing without --gpus-per-rank")])
def test_an_option_that_cannot_be_followed_is_named(muster, options, words):
    assert words in only_message(muster.run(*options.split(), "true", **on("intel")))


def test_a_rank_is_really_bound(muster):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("it needs CPUs 0 and 1")
    script = "echo $CUDA_VISIBLE_DEVICES $(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)"
    result = muster.run("-g", 1, "sh", "-c", script, env={
        "HWLOC_SYNTHETIC": "core:2 pu:1", "HWLOC_COMPONENTS": None, "CUDA_VISIBLE_DEVICES": "5,4"})
    assert sorted_lines(result) == ["4 1", "5 0"]


@pytest.mark.sanitize
def test_each_host_deals_what_it_has(muster, hosts):
    logins = machines.logins(n1=f"HWLOC_XMLFILE={machines.write('nvidia')} CUDA_VISIBLE_DEVICES=1,3",
                             n2="CUDA_VISIBLE_DEVICES=GPU-x", n3="")
    result = muster.run(*logins, "-H", hosts(3), "-g", 1, *VISIBLE, env={"CUDA_VISIBLE_DEVICES": "9"})
    assert sorted_lines(result) == ["0 1", "1 3", "2 GPU-x"]
    assert only_message(result) == "muster: warning: no rank is placed on n3, for lack of a GPU"


def test_gpus_that_the_slots_leave_idle_are_named(muster):
    result = muster.run("-H", "head:3", "-g", 1, *VISIBLE, **on("nvidia"))
    assert len(result.stdout.splitlines()) == 3
    assert "some GPUs of head get no rank, for lack of slots" in only_message(result)


def test_a_list_that_x_gives_holds_on_every_host(muster, hosts):
    result = muster.run(*machines.logins(n1="", n2=""), "-H", hosts(2), "-genv", "CUDA_VISIBLE_DEVICES=4,5", "-g", 1,
                        "-n", 1, *VISIBLE, ":", *VISIBLE)
    assert sorted_lines(result) == ["0 4", "1 5", "2 4", "3 5"]


def test_a_mask_that_x_gives_counts_as_the_host_does(muster, hosts):
    logins = machines.logins(n1=f"HWLOC_XMLFILE={machines.write('intel')} ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE")
    result = muster.run(*logins, "-H", hosts(1), "-x", "ZE_AFFINITY_MASK=1", "-g", 1, "printenv", "ZE_AFFINITY_MASK")
    assert result.stdout == "1\n"


def test_an_mpi_job_fills_the_gpus(muster, hosts, program):
    logins = machines.logins(n1="CUDA_VISIBLE_DEVICES=0,1", n2="CUDA_VISIBLE_DEVICES=0")
    assert muster.run(*logins, "-H", hosts(2), "-g", 1, program("mpi_hello", "openmpi")).stdout == "size 3\n"


def test_a_job_that_asks_for_no_gpu_does_not_look_for_any(muster):
    def reads_pci(*options):
        harness.run("strace", "-f", "-e", "trace=%file", "-o", "calls", muster.path, "run", *options, "true",
                    env={"CUDA_VISIBLE_DEVICES": "0"})
        return "/sys/class/kfd" in Path("calls").read_text()
    assert (reads_pci("--bind-to", "core", "-n", 1), reads_pci("-g", 1)) == (False, True)


# ---- Among other jobs


@pytest.fixture
def gpu_dvm(muster):
    standing = Dvm(muster, "gpus")
    standing("start", **on("nvidia"))
    yield standing
    standing("stop")


def hold(dvm, options):
    """Returns the job's id, and the buses of its GPUs unless it has to wait. It runs until its file exists."""
    job = dvm.detach(*options.split(), "sh", "-c", until_exists("end$MUSTER_JOB"))
    return job, [gpu[5:7] for rank in dvm.jobs()[job]["ranks"] for gpu in rank["gpus"]]


@pytest.mark.sanitize
def test_jobs_hold_their_gpus(gpu_dvm):
    assert [(host["gpus"], host["busy_gpus"]) for host in gpu_dvm.hosts().values()] == [(4, 0)]
    assert hold(gpu_dvm, "-g 1 -n 1") == (1, ["12"])
    assert hold(gpu_dvm, "-g 2 -n 1") == (2, ["32", "42"])
    assert hold(gpu_dvm, "-g 2 -n 1") == (3, [])
    assert gpu_dvm.jobs()[3]["waits_for"] == "it needs 1 rank with 2 GPUs each; other jobs leave room for 0"
    assert gpu_dvm("hosts").stdout.splitlines()[1].split()[-2:] == ["4", "3"]
    assert "0000:32:00.0,0000:42:00.0" in gpu_dvm("ps").stdout

    Path("end1").touch()
    assert gpu_dvm.await_ranks(3, 1)[0]["gpus"] == [machines.address(0x12), machines.address(0x22)]


def test_only_jobs_that_both_ask_share_a_gpu(gpu_dvm):
    assert hold(gpu_dvm, "-g 3 -n 1")[1] == ["12", "22", "32"]
    assert hold(gpu_dvm, "--map-by ppr:2:gpu -n 1")[1] == ["42"]
    assert hold(gpu_dvm, "-g 1 -n 1")[1] == []
    assert hold(gpu_dvm, "--map-by gpu:shared -n 1")[1] == ["42"]
    assert hold(gpu_dvm, "--map-by gpu:shared -n 1")[1] == []


def test_a_job_that_names_a_gpu_has_it_to_itself(gpu_dvm):
    assert hold(gpu_dvm, "--map-by device=2 -n 2")[1] == ["32", "32"]
    assert hold(gpu_dvm, "--map-by device=2:shared -n 1")[1] == []


def test_a_gpu_whose_cores_are_taken_comes_last(gpu_dvm):
    assert [hold(gpu_dvm, "-g 1 -n 1 --cpus-per-rank 4")[1] for _ in range(4)] == [["12"], ["32"], ["42"], ["22"]]


def test_a_submitter_s_list_narrows_a_dvm_s_gpus(gpu_dvm):
    assert sorted_lines(gpu_dvm("run", "-g", 1, *VISIBLE, env={"CUDA_VISIBLE_DEVICES": "3,2"})) == ["0 2", "1 3"]
    result = gpu_dvm("run", "-x", "CUDA_VISIBLE_DEVICES=1", "-g", 2, "true", status=2)
    assert "has 1 GPU (of its 4, by the job's CUDA_VISIBLE_DEVICES)" in result.stderr


def test_a_batch_runs_a_job_on_each_gpu_at_a_time(muster, hosts):
    job = harness.script("job", f"""gpu=$(hostname)-$CUDA_VISIBLE_DEVICES
mkdir $gpu || exit; {until_exists("go")}; rmdir $gpu""")
    Path("jobs").write_text(f"{job}\n" * 30)
    logins = machines.logins(**dict.fromkeys(["n1", "n2"], "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7"))
    batch = muster.start("batch", *logins, "-H", hosts(2), "--gpus-per-rank", 1, "jobs")
    wait_until(lambda: len(list(Path().glob("n?-?"))) == 16, "a job on each GPU")
    Path("go").touch()
    assert batch.finish().stderr == ""
