"""Gangs under a real Slurm, whose two nodes are two slurmd on the guest's loopback."""

import re
import subprocess
from pathlib import Path

import psutil
import pytest

from harness import messages, read_lines, wait_until
from system import numbers, run

SBATCH_SCRIPT = Path(__file__).parent / "examples/slurm/gang.sbatch"
PATIENCE = 120
NODES = ["n1", "n2"]
SLURM_CONF = """
ClusterName=vm
SlurmctldHost=vm(127.0.0.1)
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd-%n
SlurmdPidFile=/run/slurmd-%n.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=64
MessageTimeout=60
NodeName=n[1-2] NodeHostname=vm NodeAddr=127.0.0.1 Port=[17001-17002] \
    Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1500
PartitionName=all Nodes=ALL Default=YES
"""

# It saves and exits 0 when it is told to stop, which must not pass for success.
RANK = """#!/bin/sh
trap 'echo $RANK >>saved; exit 0' USR1 TERM
echo $RANK >>started
while :; do sleep 1 & wait; done
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    """Left running: this guest boots for these checks alone."""
    # getaddrinfo(AI_ADDRCONFIG) fails while 127.0.0.1 is the only address.
    run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")
    Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF)
    Path("/etc/slurm/cgroup.conf").write_text("ConstrainCores=yes\nConstrainRAMSpace=yes\n")
    Path("/var/spool/slurmctld").mkdir(exist_ok=True)
    run("systemctl", "start", "munge")
    run("systemd-run", "slurmctld", "-D")
    for node in NODES:
        run("systemd-run", "-pDelegate=yes", "slurmd", "-D", "-N", node)
    wait_until(lambda: subprocess.getoutput("sinfo -ho '%D %t'") == "2 idle", "idle nodes",
               PATIENCE)


def srun(drover, flags, *arguments, **options):
    """Runs a gang in a step. Each node's drover has its own socket, as on two machines."""
    return drover("run", "--gang", *arguments, prefix=["srun", *flags.split()], timeout=PATIENCE,
                  env={"DROVER_SOCKET": None}, **options)


class Job:
    """The example's batch script, submitted."""

    def __init__(self, drover, *command):
        self.folder = drover.folder
        self.id = run("sbatch", "--parsable", f"--chdir={self.folder}", SBATCH_SCRIPT, *command)

    def field(self, name):
        return re.search(rf"\b{name}=(\S+)", run("scontrol", "show", "job", self.id))[1]

    def wait_for_state(self, state):
        try:
            wait_until(lambda: self.field("JobState") == state, state, PATIENCE)
        finally:
            print(*read_lines(self.folder / f"slurm-{self.id}.out"), sep="\n")

    def ranks_in(self, name):
        return sorted(map(int, read_lines(self.folder / name)))

    def wait_for_ranks(self):
        wait_until(lambda: self.ranks_in("started") == [0, 1, 2, 3], "all ranks", PATIENCE)


def test_ranks_know_their_place_and_stay_within_the_step(drover):
    report = drover.write("report", """#!/bin/sh
        cpus() { sed -n 's/^Cpus_allowed_list:\\s*//p' /proc/$1/status; }
        echo $RANK $SLURMD_NODENAME $LOCAL_RANK $WORLD_SIZE $MASTER_ADDR:$MASTER_PORT \
            $OMP_NUM_THREADS $DROVER_MEMORY $(cpus self) $(cpus $SLURM_TASK_PID)
        """, 0o755)
    result = srun(drover, "-N2 -c4 --mem=200M", "-n", 2, "--pin", "cores", "--", report)
    ranks = sorted(line.split() for line in messages(result.stdout))
    assert [rank[:7] for rank in ranks] == [
        [str(rank), NODES[rank // 2], str(rank % 2), "4", "n1:29500", "2", str(100 << 20)]
        for rank in range(4)]
    for first, second in (ranks[:2], ranks[2:]):
        step_cpus = numbers(first[8])
        assert len(step_cpus) == 4
        assert sorted(numbers(first[7]) + numbers(second[7])) == step_cpus


def test_more_memory_than_the_step_has_is_refused(drover):
    result = srun(drover, "-N2 --mem=200M", "-n", 2, "--memory", "150M", "--", "true", status=3)
    assert "memory" in result.stderr


def test_a_failing_rank_fails_the_step(drover):
    result = srun(drover, "-N2", "-n", 2, "--max-restarts", 5, "--", "sh", "-c",
                  "echo started; [ $RANK != 3 ] || { echo no data >&2; exit 7; }", status=7)
    assert messages(result.stdout) == ["started"] * 4
    assert re.search(r"rank 3: .*code 7.*\n.*no data", result.stderr)


def test_several_tasks_on_a_node_are_refused(drover):
    assert "--ntasks-per-node=1" in srun(drover, "-N2 -n4", "--", "true", status=2).stderr


def test_the_batch_script_runs_a_rank_for_each_cpu(drover):
    job = Job(drover, "sh", "-c", "echo $RANK >>started")
    job.wait_for_state("COMPLETED")
    assert job.ranks_in("started") == [0, 1, 2, 3]


def test_a_failing_rank_ends_the_job_on_all_nodes(drover):
    job = Job(drover, "sh", "-c", "[ $RANK = 3 ] && exit 7; exec sleep 9999")
    job.wait_for_state("FAILED")
    assert not [process for process in psutil.process_iter(["cmdline"])
                if process.info["cmdline"] == ["sleep", "9999"]]


def test_near_the_time_limit_ranks_save_and_the_job_is_requeued(drover):
    # Like the DDP example, no rank leaves before all have saved.
    rank = RANK.replace("exit 0", "until [ $(wc -l <saved) = 4 ]; do sleep 1; done; exit 0")
    job = Job(drover, drover.write("rank", rank, 0o755))
    job.wait_for_ranks()
    run("scancel", "--batch", "--signal=USR1", job.id)
    job.wait_for_state("PENDING")
    assert job.field("Restarts") == "1"
    run("scancel", job.id)
    assert job.ranks_in("saved") == [0, 1, 2, 3]


def test_a_step_that_is_told_to_stop_is_no_success(drover):
    job = Job(drover, drover.write("rank", RANK, 0o755))
    job.wait_for_ranks()
    run("scancel", "--signal=TERM", f"{job.id}.0")
    job.wait_for_state("FAILED")
