"""The GPU check: each worker asks the driver which card it sees, and that is the planned one."""

import json
import os
import shutil
import subprocess

import pytest

from harness import PYTHON, messages
from standins import standin, standin_uuid

WORKER = """
import ctypes, json, uuid
cuda = ctypes.CDLL("libcuda.so.1")
count, device, seen = ctypes.c_int(), ctypes.c_int(), []
assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
for ordinal in range(count.value):
    raw = ctypes.create_string_buffer(16)
    assert cuda.cuDeviceGet(ctypes.byref(device), ordinal) == 0
    assert cuda.cuDeviceGetUuid_v2(raw, device) == 0
    seen.append(str(uuid.UUID(bytes=raw.raw)))
print(json.dumps(seen))
"""


def nvidia_smi():
    """The UUIDs of each card, or of its MIG instances, by its number."""
    cards = {}
    if shutil.which("nvidia-smi"):
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
        for line in filter(lambda line: "(UUID: " in line, listing.splitlines()):
            if line.startswith("GPU "):
                uuids = cards[int(line.split()[1].rstrip(":"))] = []
            uuids.append(line.split("(UUID: ")[1].rstrip(") "))
    return {index: uuids[1:] or uuids for index, uuids in cards.items()}


def check(drover, env, cards, per_gpu):
    """Returns the numbers of the cards that were used."""
    arguments = ("--workers-per-gpu", per_gpu, "--", PYTHON, drover.write("worker.py", WORKER))
    workers = drover.json("plan", *arguments, env=env)["workers"]
    output = drover("run", *arguments, env=env, timeout=120).stdout
    seen = []
    for worker in workers:
        (line,) = messages(output, f"main:{worker['index']}")
        (uuid,), (index,) = json.loads(line), worker["gpus"]
        assert uuid in [each[len("GPU-"):] for each in cards[index]]
        seen.append(uuid)
    assert {seen.count(uuid) for uuid in seen} == {per_gpu}
    return sorted({worker["gpus"][0] for worker in workers})


def test_workers_see_their_planned_cards_on_a_real_driver(drover):
    cards = nvidia_smi()
    if not cards:
        pytest.skip("needs an NVIDIA card")
    env = {name: os.environ.get(name)
           for name in ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")}
    used = check(drover, env, cards, per_gpu=2)
    assert used == sorted(cards) or env["CUDA_VISIBLE_DEVICES"]


@pytest.mark.parametrize("description, mask, expected", [
    ("cards=1; cards=1,speed=9", None, [0, 1]),
    ("cards=2; cards=1,speed=9", "0,2", [1, 2]),
    ("cards=1,lost; cards=2", None, [1, 2]),
    ("cards=1,gap; cards=2", None, [1, 2]),
    ("cards=1,fatal; cards=1", standin_uuid(1), [1]),
    ("cards=2,mig=2; cards=1", None, [0, 1, 2]),
])
def test_workers_see_their_planned_cards_on_the_standin(drover, description, mask, expected):
    cards = {card: [standin_uuid(card, instance) for instance in range(3)] for card in range(3)}
    env = {**standin(description), "CUDA_VISIBLE_DEVICES": mask}
    assert check(drover, env, cards, per_gpu=2) == expected
