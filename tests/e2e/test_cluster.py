"""Gangs across nodes, with a drover for each node on this machine, and the Kubernetes example."""

import json
import re
import signal

import psutil
import pytest
import yaml

from gangs import EXAMPLES, Ranks
from harness import messages, needs_root

NODE_1 = {"PET_NNODES": 2, "PET_NODE_RANK": 1, "PET_MASTER_ADDR": "127.0.0.1"}
DOCKERFILE = (EXAMPLES / "kubernetes/Dockerfile").read_text()
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1])


@pytest.fixture
def ranks(drover):
    return Ranks(drover)


def start_preemptible(drover, ranks):
    return drover.start(*ranks.flags, "--preempt-check", "./check", "--preempt-interval", "20ms",
                        "--", ranks.command, env=NODE_1)


@pytest.mark.parametrize("status", [0, 7])
def test_a_node_leaves_restarts_to_the_engine(drover, status):
    result = drover("run", "--gang", "-n", 2, "--restart", "always", "--max-restarts", 5, "--",
                    "sh", "-c", f"echo $RANK; exit {status}", env=NODE_1, status=status)
    assert sorted(messages(result.stdout)) == ["2", "3"]


def test_a_failed_gang_ends_the_nodes_other_pools(drover):
    config = drover.write("node.json", {"pools": {
        "train": {"command": "exit 7", "gang": True, "workers": 2},
        "monitor": {"command": "sleep infinity", "workers": 1}}})
    drover("run", "--config", config, env=NODE_1, status=7)


def test_a_preempted_node_exits_75(drover, ranks):
    daemon = start_preemptible(drover, ranks)
    ranks.wait_for("started", 2)
    drover.write("preempt", "")
    assert daemon.wait() == 75
    assert ranks.events().count("saved") == 2


def test_also_if_the_check_clears_while_its_ranks_save(drover, ranks):
    hold = drover.write("hold", "")
    daemon = start_preemptible(drover, ranks)
    ranks.wait_for("started", 2)
    notice = drover.write("preempt", "")
    ranks.wait_for("USR1", 2)
    notice.unlink()
    ranks.wait_for_more_checks()
    hold.unlink()
    assert daemon.wait() == 75
    assert ranks.events().count("started") == 2


def test_a_node_that_is_preempted_from_the_start_launches_nothing(drover, ranks):
    drover.write("preempt", "")
    daemon = start_preemptible(drover, ranks)
    assert daemon.wait() == 75
    assert "started" not in daemon.stderr


def test_one_node_cannot_be_scaled(drover, ranks):
    daemon = drover.start(*ranks.flags, "--", ranks.command, env=NODE_1)
    assert "same count" in daemon("scale", "main", 3, status=2).stderr


def test_a_node_without_its_rank_starts_nothing(drover):
    result = drover("run", "--gang", "--", "echo", "ran", env={**NODE_1, "PET_NODE_RANK": None},
                    status=2)
    assert "PET_NODE_RANK" in result.stderr and not result.stdout


@pytest.fixture
def manifest():
    """The Service, the Job, and its container."""
    service, job = yaml.safe_load_all((EXAMPLES / "kubernetes/job.yaml").read_text())
    return service, job, job["spec"]["template"]["spec"]["containers"][0]


def test_each_pod_of_the_indexed_job_finds_its_ranks_and_pod_0(drover, manifest):
    service, job, container = manifest
    name, spec = job["metadata"]["name"], job["spec"]
    assert spec["completionMode"] == "Indexed" and spec["completions"] == spec["parallelism"]
    assert service["spec"]["clusterIP"] == "None"
    assert service["spec"]["selector"] == {"job-name": name}
    assert spec["template"]["spec"]["subdomain"] == service["metadata"]["name"]

    flags = container["args"][:container["args"].index("--")]
    lines = [line for pod in range(spec["completions"]) for line in messages(drover(
        *ENTRYPOINT[1:], *flags, "--", "sh", "-c", "echo $RANK/$WORLD_SIZE $MASTER_ADDR",
        env={"JOB_COMPLETION_INDEX": pod}).stdout)]
    assert sorted(lines) == [f"{rank}/4 {name}-0.{service['metadata']['name']}"
                             for rank in range(4)]


@needs_root
def test_the_entrypoint_as_pid_1_lets_ranks_save_on_term(drover, ranks):
    assert ENTRYPOINT[0] == "drover"
    daemon = drover.start(*ENTRYPOINT[2:], "-n", 2, "--", ranks.command, command=ENTRYPOINT[1],
                          prefix=["unshare", "--pid", "--kill-child", "--mount-proc"])
    if "unshare:" in daemon.stderr:
        pytest.skip(daemon.stderr)
    ranks.wait_for("started", 2)
    psutil.Process(daemon.pid).children()[0].terminate()
    assert daemon.wait() == 128 + signal.SIGTERM
    assert ranks.events().count("saved") == 2
