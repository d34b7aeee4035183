"""The DDP example under drover, with real PyTorch and gloo on loopback."""

import os
import re
import signal

import pytest

from gangs import EXAMPLES, copy_example, failure_report, reasons
from harness import PYTHON, Drover, free_port, is_alive, messages

PATIENCE = 240  # each generation imports torch
SHORT = ["--steps", "40", "--save-every", "10"]
TRAIN = [PYTHON, EXAMPLES / "ddp/train.py", *SHORT]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

pytestmark = pytest.mark.timeout(3 * PATIENCE)

# Runs the example unchanged, but keeps rank 1 in its 15th step for as long as `hold` exists.
HOLDING = """
import itertools, os, runpy, sys, time, torch
step, calls = torch.optim.SGD.step, itertools.count(1)

def held_step(*arguments):
    if next(calls) == 15 and os.environ["RANK"] == "1" and os.path.exists("hold"):
        print("held")
        while os.path.exists("hold"):
            time.sleep(0.01)
    return step(*arguments)

torch.optim.SGD.step = held_step
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def weights(output):
    return re.findall(r"finished with weights (\w+)", output)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """The weights that each rank ends with."""
    drover = Drover(tmp_path_factory.mktemp("ddp"))
    result = drover("run", "--gang", "-n", 2, "--", *TRAIN, env=LOOPBACK, timeout=PATIENCE)
    drover.close()
    first, second = weights(result.stdout)
    assert first == second
    return [first, second]


def test_a_killed_rank_and_a_preemption_do_not_change_the_weights(drover, undisturbed):
    copy_example(drover, "ddp")
    drover.write("holding.py", HOLDING)
    drover.write("bin/python3", f'#!/bin/sh\nexec {PYTHON} holding.py "$@" {" ".join(SHORT)}\n',
                 0o755)
    hold = drover.write("hold", "")
    daemon = drover.start("--config", "drover.json", env={
        **LOOPBACK, "PATH": f"{drover.folder}/bin:{drover.env['PATH']}"})

    daemon.wait_for_output("held$", timeout=PATIENCE)
    first_generation = daemon.pids()
    os.kill(first_generation[1], signal.SIGKILL)
    daemon.wait_for_workers(lambda worker: worker["restarts"] == 1, timeout=PATIENCE)
    assert not any(map(is_alive, first_generation))

    daemon.wait_for_output("held$", 2, timeout=PATIENCE)
    notice = drover.write("preempt", "")
    daemon.wait_for_state("stopping")
    hold.unlink()
    daemon.wait_for_state("waiting", timeout=PATIENCE)
    assert reasons(daemon) == ["preempted"] * 2
    notice.unlink()

    assert daemon.wait(PATIENCE) == 0
    assert re.findall(r"rank 0 of 2: training from step (\d+)", daemon.stdout) == ["0", "10", "25"]
    assert weights(daemon.stdout) == undisturbed


def test_two_drovers_as_two_nodes_train_like_one(drover, undisturbed):
    port = free_port()
    nodes = [drover.start("--gang", "-n", 1, "--nodes", 2, "--node-rank", node, "--master-addr",
                          "127.0.0.1", "--master-port", port, "--", *TRAIN, env=LOOPBACK)
             for node in (1, 0)]
    assert [node.wait(PATIENCE) for node in nodes] == [0, 0]
    assert messages(nodes[0].stdout)[0] == "rank 1 of 2: training from step 0"
    assert weights(nodes[0].stdout + nodes[1].stdout) == undisturbed


def test_a_rank_that_raises_is_reported_with_its_traceback(drover):
    (drover.folder / "beats.0").mkdir()
    result = drover("run", "--gang", "-n", 2, "--", *TRAIN, "--heartbeat", "beats.{index}/beat",
                    env=LOOPBACK, timeout=PATIENCE, status=None)
    assert result.returncode != 0
    cause = dict(failure_report(result.stderr))[1]
    assert "train.py" in cause and "FileNotFoundError" in cause
