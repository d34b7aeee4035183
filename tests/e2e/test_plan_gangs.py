"""How a gang learns which node it is on."""

import socket

import pytest

from planning import plan, variable

SLURM = {"SLURM_STEP_NUM_NODES": 3, "SLURM_NODEID": 2, "SLURM_STEP_NODELIST": "n[08-09],m1"}
PET = {"PET_NNODES": 2, "PET_NODE_RANK": 1, "PET_MASTER_ADDR": "head", "PET_MASTER_PORT": 23456}


def gang(drover, flags, env):
    return plan(drover, {"cpus": 4}, "--gang", "-n", 2, *flags.split(), env=env)


@pytest.mark.parametrize("flags, env, ranks, rest", [
    ("", SLURM, ["4", "5"], ["6", "n08", "29500"]),
    ("", {**SLURM, **PET}, ["2", "3"], ["4", "head", "23456"]),
    ("--nodes 4 --node-rank 0 --master-addr m --master-port 7000", PET, ["0", "1"],
     ["8", "m", "7000"]),
    ("--nodes 4 --master-addr job-0", {"JOB_COMPLETION_INDEX": 3}, ["6", "7"],
     ["8", "job-0", "29500"]),
])
def test_ranks_follow_the_nodes_identity(drover, flags, env, ranks, rest):
    result = gang(drover, flags, env)
    assert variable(result, "RANK") == ranks
    assert [variable(result, name)[0] for name in ("WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")] \
        == rest


def test_all_nodes_have_one_run_id(drover):
    ids = {value for node in range(3) for value in
           variable(gang(drover, "", {**SLURM, "SLURM_NODEID": node}), "TORCHELASTIC_RUN_ID")}
    assert len(ids) == 1 and all(ids)


def test_each_gang_on_one_node_gets_a_free_port(drover):
    pool = {"command": "train", "gang": True, "workers": 2}
    config = drover.write("gangs.json", {"pools": {"a": pool, "b": pool}})
    result = drover.json("plan", "--config", config)
    assert variable(result, "MASTER_ADDR") == ["127.0.0.1"] * 4
    ports = variable(result, "MASTER_PORT")
    assert ports[0] == ports[1] != ports[2] == ports[3]
    socket.create_server(("127.0.0.1", int(ports[0]))).close()


@pytest.mark.parametrize("flags, env, named", [
    ("--nodes 2 --master-addr m", {}, "node_rank"),
    ("--nodes 2 --node-rank 1", {}, "master_addr"),
    ("", {**PET, "PET_NODE_RANK": 2}, "PET_NODE_RANK"),
    ("", {**PET, "PET_NNODES": "1:4"}, "PET_NNODES"),
    ("", {**SLURM, "SLURM_STEP_NODELIST": "n[1-"}, "SLURM_STEP_NODELIST"),
])
def test_a_missing_or_inconsistent_value_is_named(drover, flags, env, named):
    result = drover("plan", "--gang", *flags.split(), "--", "train", env=env, status=2)
    assert named in result.stderr


def test_a_pool_that_is_no_gang_ignores_the_cluster(drover):
    result = plan(drover, {"cpus": 1}, env={**SLURM, "PET_NNODES": "junk"})
    assert variable(result, "RANK") == [None]
