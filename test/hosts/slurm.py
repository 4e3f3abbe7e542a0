"""A real, private Slurm on the test hosts: the controller on the head, and one node on each host."""
import os
import stat
import subprocess

import testhosts

FOLDER = testhosts.ROOT / "slurm"
CONFIGURATION = FOLDER / "slurm.conf"


def _add_gpus(count: int) -> None:
    """Slurm asks no more of a GPU than a device file."""
    for number in range(count):
        os.mknod(FOLDER / f"gpu{number}", stat.S_IFCHR | 0o666, os.stat("/dev/null").st_rdev)
    (FOLDER / "gres.conf").write_text(f"Name=gpu File={FOLDER}/gpu[0-{count - 1}]\n")


def _configure(nodes: list[str], cpus: int, gpus: int) -> None:
    settings = {
        "ClusterName": "test", "SlurmctldHost": testhosts.HEAD, "SlurmUser": "root",
        "AuthInfo": f"socket={FOLDER}/munge.socket", "StateSaveLocation": FOLDER / "state",
        "SlurmdSpoolDir": FOLDER / "spool-%n", "SlurmdPidFile": FOLDER / "%n.pid", "SlurmdLogFile": FOLDER / "%n.log",
        "SlurmctldPidFile": FOLDER / "controller.pid", "SlurmctldLogFile": FOLDER / "controller.log",
        "ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/none", "MpiDefault": "none",
        "SelectType": "select/cons_tres", "SelectTypeParameters": "CR_CPU", "MailProg": "/bin/true",
        "TaskProlog": FOLDER / "prolog", "TmpFS": FOLDER / "spool-%n",  # PMIx needs one for each node
        "SlurmdParameters": "config_overrides",  # to claim more CPUs than there are
        # Only the backfill scheduler starts heterogeneous jobs.
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,bf_interval=1",
        "MessageTimeout": 60, "ReturnToService": 2,
        "GresTypes": "gpu", "NodeName": f"{','.join(nodes)} CPUs={cpus} Gres=gpu:{gpus}",
        "PartitionName": "all Nodes=ALL Default=YES",
    }
    CONFIGURATION.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    (FOLDER / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (FOLDER / "prolog").touch(0o755)
    (FOLDER / "prolog").write_text(f"#!/bin/sh\necho export TMPDIR={testhosts.tmpdir('$SLURMD_NODENAME')}\n"
                                   "echo export FROM_PROLOG=$SLURMD_NODENAME\n"
                                   '[ "$SLURMD_NODENAME" = n1 ] || echo unset ONLY_ON_N1\n')
    (FOLDER / "munge.key").touch(0o600)
    (FOLDER / "munge.key").write_bytes(os.urandom(128))


def all_idle() -> bool:
    states = subprocess.run(["sinfo", "--noheader", "--format=%T"], env={"SLURM_CONF": str(CONFIGURATION)},
                            capture_output=True, text=True).stdout
    return states.split() == ["idle"]


def start(nodes: list[str], cpus: int, gpus: int) -> None:
    """Returns once the nodes take jobs. Clients need SLURM_CONF set to CONFIGURATION. It needs root."""
    FOLDER.mkdir()
    _configure(nodes, cpus, gpus)
    _add_gpus(gpus)
    files = " ".join(f"--{kind}-file={FOLDER}/munge.{kind}" for kind in ("key", "pid", "seed"))
    testhosts.serve(testhosts.HEAD, "munged", f"munged --foreground --force --socket={FOLDER}/munge.socket {files}")
    testhosts.wait_until((FOLDER / "munge.pid").exists, "munged")
    testhosts.serve(testhosts.HEAD, "slurmctld", f"env SLURM_CONF={CONFIGURATION} slurmctld -D -c")
    testhosts.wait_until((FOLDER / "state/clustername").exists, "slurmctld")
    for node in nodes:
        testhosts.serve(node, "slurmd", f"env SLURM_CONF={CONFIGURATION} slurmd -D")
    testhosts.wait_until(all_idle, f"Slurm's nodes (see {FOLDER})")
