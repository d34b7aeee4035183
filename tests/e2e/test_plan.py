"""What `drover plan` decides, and what it refuses."""

import json
import os
import pwd

import pytest

from harness import ROOT
from planning import GIB, plan, variable
from standins import standin

CARDS = "CUDA_VISIBLE_DEVICES"
MIXED = {"cpus": 8, "gpus": [{"index": 0, "name": "Tesla T4"}, {"index": 1, "name": "NVIDIA A100"}]}


def with_gpus(count):
    return {"cpus": 32, "memory": "128G", "gpus": count}


@pytest.mark.parametrize("machine, flags, cards", [
    (with_gpus(2), "--gpus 1", ["0", "1"]),
    (with_gpus(2), "--workers-per-gpu 2", ["0", "0", "1", "1"]),
    (with_gpus(10), "--gpu-ids 2,7,8,9 --gpus 2", ["2,7", "8,9"]),
    (with_gpus(10), "--gpu-ids 2,7,9 --gpus 2", ["2,7"]),
    (with_gpus(1), "--gpus 0.05", ["0"] * 20),
    (MIXED, "--gpu-model a100", ["1"]),
    ({"cpus": 4}, "", ["-1"] * 4),
])
def test_workers_get_their_cards(drover, machine, flags, cards):
    assert variable(plan(drover, machine, *flags.split()), CARDS) == cards


@pytest.mark.parametrize("machine, flags, threads", [
    ({"cpus": 4}, "", [1] * 4),
    ({"cpus": 4}, "-n 1", [4]),
    ({"cpus": 4}, "-n 2", [2, 2]),
    ({"cpus": 2}, "--cpus 500m", [1] * 4),
    ({"cpus": 4}, "-n 1 --threads-per-cpu 2", [8]),
    ({"cpus": 64, "memory": "10G"}, "--memory 4G", [32, 32]),
    ({"cpus": 8}, "--provide licence=2 --resources licence=1", [4, 4]),
])
def test_workers_get_their_threads(drover, machine, flags, threads):
    result = plan(drover, machine, *flags.split())
    assert [worker["threads"] for worker in result["workers"]] == threads
    assert variable(result, "OMP_NUM_THREADS") == [str(count) for count in threads]


def test_a_quota_sets_the_count_and_confines_nobody(drover):
    nodes = [{"id": node, "cores": [[24 * node + cpu] for cpu in range(24)]} for node in (0, 1)]
    result = plan(drover, {"cpus": 2.5, "nodes": nodes})
    assert [worker["cpu_list"] for worker in result["workers"]] == [list(range(48))] * 2
    assert "quota 2.5" in result["pools"][0]["why"]


@pytest.mark.parametrize("machine, flags, resource, amount, words", [
    (with_gpus(2), "-n 3 --gpus 0.6", "gpus", 0.6, "0.6"),
    ({"cpus": 4}, "--gpus 1", "gpus", 1, "GPU"),
    ({"cpus": 8, "memory": "32G"},
     "--reserve cpus=0.1 --reserve memory=10% -n 1 --cpus 8 --memory 1G", "cpus", 0.1, "0.1"),
    ({"cpus": 8}, "--provide ssd=false --resources ssd=true", "ssd", 1, "ssd"),
    ({"cpus": 64, "memory": "4G"}, "--cpus 2 --memory 6G", "memory", 2 * GIB, "2G"),
])
def test_a_shortfall_names_what_is_missing_and_nothing_else(drover, machine, flags, resource,
                                                            amount, words):
    result = plan(drover, machine, *flags.split(), status=3)
    (missing,) = result["missing"]
    assert (missing["pool"], missing["resource"], missing["amount"]) == ("main", resource, amount)
    assert not result["fits"] and result["workers"] == []
    errors = drover.errors[-1]
    assert "main" in errors and words in errors
    assert ("memory" in errors) == (resource == "memory")


def test_a_worker_has_the_fields_of_the_interface(drover):
    result = plan(drover, {"cpus": 4, "memory": "64G", "gpus": 1}, "-n", 2, "--port", 9000)
    worker = result["workers"][1]
    assert worker.pop("env")["PORT"] == "9001"
    assert worker == {"pool": "main", "index": 1, "command": ["work"], "cpus": 2,
                      "cpu_list": [0, 1, 2, 3], "nodes": [0], "memory": 32 * GIB, "gpus": [0],
                      "gpu_fraction": 0.5, "threads": 2, "port": 9001}
    assert result["fits"] and result["missing"] == []


def test_ten_thousand_workers_are_one_document(drover):
    result = plan(drover, {"cpus": 64}, "-n", 10000)
    assert variable(result, "DROVER_WORKER") == [str(index) for index in range(10000)]


def test_text_survives_in_json(drover):
    text = 'a "b" \\ \n\x1b[2J é {not} ${X}, '
    result = plan(drover, {"cpus": 1}, pools={"p": {"command": [text, "["], "env": {"A": text}}})
    assert result["workers"][0]["command"] == [text, "["]
    assert variable(result, "A") == [text]


def test_dotenv_values_are_masked_and_unset_variables_left_out(drover):
    drover.write("all.env", "\ufeffTOKEN=hunter2\r\n")
    for index in range(2):
        drover.write(f"worker_{index}.env", f"OWN_{index}=hunter2\n")
    pool = {"command": "work", "workers": 2, "env_files": ["all.env", "worker_{index}.env"],
            "env": {"GOMAXPROCS": None}}
    result = plan(drover, {"cpus": 2}, pools={"p": pool}, env={"INHERITED": "1"})
    assert variable(result, "TOKEN") == ["***"] * 2
    assert variable(result, "OWN_1") == [None, "***"]
    assert not {"GOMAXPROCS", "INHERITED"} & set(result["workers"][0]["env"])
    text = drover("plan", "--config", "pools.json").stdout
    assert "TOKEN=***" in text and "hunter2" not in text + json.dumps(result)


@pytest.mark.parametrize("flags, words", [
    ("--gpus 1.5", ["gpus", "1.5"]),
    ("--gpus -2", ["gpus", "-2"]),
    ("--wrokers 2", ["--wrokers", "--workers"]),
    ("--memory 512", ["memory", "512M"]),
    ("--machine absent.json", ["absent.json", "No such file"]),
    ("--machine bad.json", ["bad.json:2", "cpu"]),
    ("--env-files absent.env", ["env_files", "absent.env", "No such file"]),
    ("--env-files bad.env", ["bad.env:2"]),
    ("--env-files fifo", ["fifo", "regular file"]),
    ("--user no-such-user", ["pool main", "no-such-user", "create it"]),
    ("--directory absent", ["pool main", "absent", "create it"]),
    ("--directory bad.env", ["bad.env", "Not a directory"]),
])
def test_bad_input_exits_2_with_its_place_and_fix(drover, folder, flags, words):
    drover.write("bad.json", '{"cpus": 2,\n "cpu": 4}')
    drover.write("bad.env", "A=1\nnot an assignment\n")
    os.mkfifo(folder / "fifo")
    result = drover("plan", "--json", *flags.split(), "--", "work", status=2)
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("field", ["pw_name", "pw_uid"])
def test_a_user_can_be_planned_for_without_root(drover, field):
    drover.drop_root()
    user = pwd.getpwnam("daemon")
    result = drover.json("plan", "-n", 1, "--user", getattr(user, field), "--", "work")
    assert variable(result, "HOME") + variable(result, "USER") == [user.pw_dir, "daemon"]


def test_a_described_machine_has_its_own_users_and_directories(drover):
    result = plan(drover, {"cpus": 1}, "--user", "no-such-user", "--directory", "/no/such/folder")
    assert variable(result, "USER") == ["no-such-user"]


@pytest.mark.parametrize("flags, workers", [([], 2), (["--name", "other"], 3),
                                            (["--name", "unlisted"], 8)])
def test_overrides_follow_the_name_or_the_files_stem(drover, flags, workers):
    config = drover.write("fleet.a.json", {
        "pools": {"p": {"command": "work"}},
        "overrides": {"fleet.a": {"cpus": 2}, "other": {"cpus": 3}}})
    machine = drover.write("machine.json", {"cpus": 8})
    result = drover.json("plan", "--config", config, "--machine", machine, *flags)
    assert len(result["workers"]) == workers


def test_a_lost_card_is_named_and_the_others_are_used(drover):
    driver = standin("cards=1; cards=1,lost; cards=1,memory=0; cards=1")
    result = drover("plan", "--json", "--gpus", 1, "--", "work", env=driver)
    assert len(json.loads(result.stdout)["workers"]) == 3
    assert "GPU 1" in result.stderr


@pytest.mark.parametrize("fault, cause", [("hang", "DROVER_GPU_TIMEOUT"), ("crash", "crashed"),
                                          ("init=803", "803"), ("init=802", "ready")])
def test_a_failing_driver_is_never_a_plan_for_cpus(drover, fault, cause):
    env = {**standin(f"cards=1; {fault}"), "DROVER_GPU_TIMEOUT": "200ms" if fault == "hang" else ""}
    result = drover.json("plan", "--", "work", env=env, status=3)
    assert not result["fits"] and result["workers"] == []
    assert cause in drover.errors[-1]


def test_the_driver_is_asked_only_when_a_pool_may_use_gpus(drover):
    env = {**standin("cards=1; hang"), "DROVER_GPU_TIMEOUT": "1h"}
    assert drover.json("plan", "--gpus", 0, "--", "work", env=env)["fits"]


def test_a_card_that_a_dotenv_file_names_has_the_driver_asked(drover):
    drover.write("card.env", f"{CARDS}=1\n")
    result = drover.json("plan", "-n", 1, "--gpus", 0, "--env-files", "card.env", "--", "work",
                         env=standin("cards=2"))
    assert result["workers"][0]["gpus"] == [1]


def test_the_jvm_example_gives_each_worker_its_share(drover):
    machine = drover.write("machine.json", {"cpus": 16, "memory": "40G"})
    result = drover.json("plan", "--config", ROOT / "docs/examples/jvm/drover.json",
                         "--machine", machine)
    assert len(result["workers"]) == 4
    for worker in result["workers"]:
        assert {"-XX:MaxRAM=9216m", "-XX:ActiveProcessorCount=4"} <= set(worker["command"])
