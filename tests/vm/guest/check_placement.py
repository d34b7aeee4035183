"""On two NUMA nodes, real workers have the affinity, memory policy and environment of the plan."""

from pathlib import Path

import pytest

from system import NODE_CPUS, assert_as_planned, memory_policy

ALL_CPUS = NODE_CPUS[0] | NODE_CPUS[1]
POLICY_CALLS = "set_mempolicy get_mempolicy mbind"


def start(drover, *flags, prefix=()):
    """Returns the daemon and each worker's plan with its pid, having compared the two."""
    pool = [*flags, "--ready", "after:1ms", "--", "sleep", "infinity"]
    plans = drover.json("plan", *pool, prefix=prefix)["workers"]
    daemon = drover.start(*pool, prefix=prefix)
    workers = daemon.wait_for_state("ready", count=len(plans))
    for plan, worker in zip(plans, workers):
        assert_as_planned(worker["pid"], plan)
        plan["pid"] = worker["pid"]
    return daemon, plans


def cpu_sets(workers):
    return [set(worker["cpu_list"]) for worker in workers]


def assert_prefer_their_nodes(workers):
    for worker in workers:
        assert worker["nodes"] == [node for node, cpus in NODE_CPUS.items()
                                   if cpus & set(worker["cpu_list"])]
        assert memory_policy(worker["pid"]) == ("prefer", worker["nodes"])


def test_by_default_workers_are_spread_over_the_nodes(drover):
    _, workers = start(drover, "-n", 2)
    assert cpu_sets(workers) == [NODE_CPUS[0], NODE_CPUS[1]]
    assert [worker["env"]["OMP_NUM_THREADS"] for worker in workers] == ["4", "4"]
    assert_prefer_their_nodes(workers)


def test_pinned_to_cores_each_worker_has_both_siblings(drover):
    _, workers = start(drover, "-n", 4, "--pin", "cores")
    assert sorted(worker["cpu_list"] for worker in workers) == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert_prefer_their_nodes(workers)


def test_unpinned_workers_have_every_cpu(drover):
    _, workers = start(drover, "-n", 2, "--pin", "none", "--numa-memory", "none")
    assert cpu_sets(workers) == [ALL_CPUS, ALL_CPUS]
    assert [memory_policy(worker["pid"]) for worker in workers] == [("default", [])] * 2


@pytest.mark.parametrize("mode, nodes", [("bind", [[0], [1]]), ("bind", [[0, 1]]),
                                         ("interleave", [[0, 1]])])
def test_memory_policy(drover, mode, nodes):
    _, workers = start(drover, "-n", len(nodes), "--numa-memory", mode)
    assert [worker["nodes"] for worker in workers] == nodes
    assert [memory_policy(worker["pid"]) for worker in workers] == [(mode, each) for each in nodes]


def test_under_taskset(drover):
    _, workers = start(drover, "-n", 2, prefix=["taskset", "-c", "2,3,5,6"])
    assert cpu_sets(workers) == [{2, 3}, {5, 6}]
    assert_prefer_their_nodes(workers)


def test_in_a_cpuset(drover):
    cpuset = ["systemd-run", "-q", "--scope", "-pAllowedCPUs=5-7", "-pAllowedMemoryNodes=1"]
    _, workers = start(drover, "--pin", "cores", prefix=cpuset)
    assert sorted(worker["cpu_list"] for worker in workers) == [[5], [6], [7]]
    assert [worker["nodes"] for worker in workers] == [[1]] * 3
    # With one node to take memory from, a policy would change nothing.
    assert [memory_policy(worker["pid"]) for worker in workers] == [("default", [])] * 3


def test_in_a_cpuset_that_allows_only_the_other_nodes_memory(drover):
    cpuset = ["systemd-run", "-q", "--scope", "-pAllowedCPUs=4-7", "-pAllowedMemoryNodes=0"]
    _, (worker,) = start(drover, "-n", 1, "--numa-memory", "bind", prefix=cpuset)
    assert set(worker["cpu_list"]) == NODE_CPUS[1]
    assert memory_policy(worker["pid"]) in [("bind", [0]), ("default", [])]


@pytest.fixture
def cpu_5_offline():
    online = Path("/sys/devices/system/cpu/cpu5/online")
    online.write_text("0")
    yield
    online.write_text("1")


def test_with_a_cpu_offline(cpu_5_offline, drover):
    _, workers = start(drover, "--pin", "cores")
    assert sorted(worker["cpu_list"] for worker in workers) == [[n] for n in sorted(ALL_CPUS - {5})]
    assert_prefer_their_nodes(workers)


def test_workers_start_where_the_memory_policy_calls_are_refused(drover):
    filtered = ["systemd-run", "-q", "--pipe", f"-pSystemCallFilter=~{POLICY_CALLS}",
                "-pSystemCallErrorNumber=EPERM"]
    result = drover("run", "-n", 2, "--numa-memory", "bind", "--log-format", "raw", "--", "grep",
                    "Cpus_allowed_list", "/proc/self/status", prefix=filtered)
    assert sorted(line.split()[1] for line in result.stdout.splitlines()) == ["0-3", "4-7"]
    assert result.stderr.count("memory policies are refused") == 1
