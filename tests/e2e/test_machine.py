"""`drover machine`, and its JSON as the input of `plan`."""

import os
import random
import socket

import pytest

from planning import GIB, large_machine
from standins import standin


def test_this_machine_is_what_the_process_may_use(drover):
    cpu = max(os.sched_getaffinity(0))
    machine = drover.json("machine", prefix=["taskset", "-c", cpu])
    assert machine["host"] == socket.gethostname()
    assert [core for node in machine["nodes"] for core in node["cores"]] == [[cpu]]
    assert 0 < machine["cpus"] <= 1 and machine["memory"] > 0


def test_the_tree_folds_what_is_alike(drover):
    result = drover("machine", "--machine", drover.write("machine.json", large_machine()))
    assert result.stdout.splitlines() == [
        "large: 64 CPUs, 256G of memory, 4 GPUs",
        "├─ node 0       64G      8 cores × 2 threads       CPUs 0-7,32-39",
        "│  └─ GPUs 0-1  2 × 80G  NVIDIA H100               0000:10:00.0, 0000:11:00.0",
        "├─ node 1       64G      8 cores × 2 threads       CPUs 8-15,40-47",
        "│  └─ GPUs 2-3  2 × 80G  NVIDIA H100               0000:12:00.0, 0000:13:00.0",
        "└─ nodes 2-3    2 × 64G  8 cores × 2 threads each  CPUs 16-31,48-63",
    ]


def test_notes_go_to_stderr_and_into_the_json(drover):
    env = standin("cards=1; cards=1,lost")
    (note,) = drover.json("machine", env=env)["notes"]
    result = drover("machine", env=env)
    assert note in result.stderr and note not in result.stdout


def test_a_failing_driver_is_not_shown_as_no_gpus(drover):
    env = standin("cards=1; init=803")
    assert "GPUs unknown" in drover("machine", env=env, status=3).stdout
    assert drover("machine", "--json", env=env, status=3).stdout == ""


def test_a_full_disk_is_an_error(drover):
    with open("/dev/full", "w") as full:
        assert "standard output" in drover("machine", stdout=full, status=1).stderr


def test_closed_standard_descriptors_do_no_harm(drover):
    result = drover("machine", "--json", env=standin("cards=2"),
                    prefix=["sh", "-c", 'exec "$@" <&- 2>&-', "sh"])
    assert result.stdout.count('"uuid"') == 2


def random_machine(rng):
    cpus = iter(rng.sample(range(200), 200))
    ids = sorted(rng.sample(range(10), rng.randint(1, 4)))
    nodes = [{"id": id, "memory": rng.choice([0, 8, 64]) * GIB,
              "cores": [[next(cpus) for _ in range(rng.randint(1, 2))]
                        for _ in range(rng.randint(id == ids[0], 6))]} for id in ids]
    listed = sum(len(core) for node in nodes for core in node["cores"])
    gpus = [{"index": index, "name": rng.choice(["A100", 'T4 "é"']), "node": rng.choice([-1, *ids]),
             "memory": rng.choice([None, 16 * GIB, 80 * GIB]), "busy": rng.random() < 0.3,
             "exclusive": rng.random() < 0.1} for index in rng.sample(range(9), rng.randint(0, 5))]
    return {"cpus": rng.choice([listed, listed, listed - 0.5]), "nodes": nodes, "gpus": gpus,
            "memory": rng.choice([None, 7 * GIB + 1, 200 * GIB])}


def random_flags(rng):
    choices = [["-n 1", "-n 3", "-n 7"], ["--cpus 0.5", "--cpus 2"], ["--memory 3G"],
               ["--gpus 0", "--gpus 1", "--gpus 0.25", "--gpu-memory 10G"],
               ["--pin cores", "--pin none"], ["--strategy pack"]]
    return " ".join(rng.choice(each) for each in choices if rng.random() < 0.4).split()


def assert_same_plans(drover, rng, *source, **options):
    saved = drover.write("saved.json", drover("machine", "--json", *source, **options).stdout)
    assert drover("machine", "--json", "--machine", saved).stdout == saved.read_text()
    for _ in range(3):
        arguments = [*random_flags(rng), "--", "work"]
        first = drover("plan", "--json", *source, *arguments, status=None, **options)
        assert first.returncode in (0, 3), first.stderr
        second = drover("plan", "--json", "--machine", saved, *arguments, status=first.returncode)
        assert second.stdout == first.stdout


@pytest.mark.parametrize("seed", range(15))
def test_a_described_machine_read_back_gives_the_same_plan(drover, seed):
    rng = random.Random(seed)
    assert_same_plans(drover, rng, "--machine", drover.write("machine.json", random_machine(rng)))


@pytest.mark.parametrize("seed, cards", enumerate([
    "cards=0", "cards=3", "cards=1,used=8000,processes=1; cards=1; cards=1,mode=3",
    "cards=1,mig=3; cards=1,memory=0; cards=1,lost"]))
def test_this_machine_read_back_gives_the_same_plan(drover, seed, cards):
    assert_same_plans(drover, random.Random(seed), env=standin(cards))
