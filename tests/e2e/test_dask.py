"""The Dask example under drover, with a real scheduler on loopback."""

import os
import signal
import subprocess

import pytest

from gangs import EXAMPLES
from harness import PYTHON, free_port, wait_until

PATIENCE = 120

# Loaded by each worker: from its third task on, worker 0 waits for as long as `hold` exists.
HOLDING = """
import itertools, os, pathlib, threading, time
sleep, calls = threading.Event().wait, itertools.count(1)

def held_sleep(seconds):
    if seconds == 0.1 and os.environ["DROVER_WORKER"] == "0" and next(calls) >= 3:
        pathlib.Path("held").touch()
        while os.path.exists("hold"):
            sleep(0.01)
    sleep(seconds)

time.sleep = held_sleep
"""


@pytest.mark.timeout(4 * PATIENCE)
def test_workers_have_the_planned_size_and_a_computation_outlives_one(drover):
    port = free_port()
    config = (EXAMPLES / "dask/drover.json").read_text().replace("8786", str(port))
    hold = drover.write("hold", "")
    daemon = drover.start(config=config, env={
        "TMPDIR": drover.folder,
        "DASK_DISTRIBUTED__WORKER__PRELOAD": [str(drover.write("holding.py", HOLDING))]})
    planned = drover.json("plan", "--config", daemon.path("json"))["workers"][1:]
    daemon.wait_for_state("ready", timeout=PATIENCE)

    command = [PYTHON, EXAMPLES / "dask/compute.py", f"tcp://127.0.0.1:{port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=drover.env) as client:
        try:
            wait_until((drover.folder / "held").exists, "worker 0 to be in a task", PATIENCE)
            os.kill(daemon.worker("workers:0")["pid"], signal.SIGKILL)
            hold.unlink()
            *sizes, total = client.communicate(timeout=PATIENCE)[0].splitlines()
        finally:
            client.kill()

    assert sorted(sizes) == [
        f"workers-{index}: {planned[index]['threads']} threads, {planned[index]['memory']} bytes"
        for index in range(2)]
    assert total == f"sum: {sum(number * number for number in range(100))}"
    daemon.wait_for_workers(lambda worker: (worker["state"], worker["restarts"]) == ("ready", 1),
                            "workers:0", timeout=PATIENCE)
    assert daemon.stop() == 0
