"""What `drover machine` makes of drivers and cards, through the real loading code."""

import os

import pytest

from standins import standin, standin_uuid

with_and_without_nvml = pytest.mark.parametrize("nvml", [True, False])


@pytest.fixture
def look(drover):
    return lambda description, nvml=True, **env: drover.json(
        "machine", env={**standin(description, nvml), **env})


def indices(machine):
    return [gpu["index"] for gpu in machine["gpus"]]


def notes(machine):
    return "\n".join(machine.get("notes", []))


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a driver")
def test_no_driver_is_no_gpus(drover):
    assert drover.json("machine")["gpus"] == []


@pytest.mark.parametrize("description", ["", "init=34", "init=100"])
def test_a_driver_without_cards_is_no_gpus(look, description):
    assert look(description)["gpus"] == []


@with_and_without_nvml
def test_cards_are_in_pci_order_whatever_the_driver_prints(look, nvml):
    gpus = look("cards=1,name=Tesla T4; cards=1,speed=9,memory=81920; noise", nvml)["gpus"]
    fields = ("index", "uuid", "name", "memory", "pci")
    assert [tuple(gpu[field] for field in fields) for gpu in gpus] == [
        (0, standin_uuid(0), "Tesla T4", 16 << 30, "00d0:10:00.0"),
        (1, standin_uuid(1), "NVIDIA Stand-in", 80 << 30, "00d0:11:00.0")]


@with_and_without_nvml
@pytest.mark.parametrize("mask, order, expected", [
    ("0", None, [3]),
    ("0", "PCI_BUS_ID", [0]),
    ("2,1", "PCI_BUS_ID", [1, 2]),
    ("1,9,2", "PCI_BUS_ID", [1]),
    (standin_uuid(2)[:12], None, [2]),
    ("1,1", None, []),
    ("-1", None, []),
    ("", None, []),
])
def test_an_inherited_mask_is_honoured(look, nvml, mask, order, expected):
    machine = look("cards=3; cards=1,speed=9", nvml,
                   CUDA_VISIBLE_DEVICES=mask, CUDA_DEVICE_ORDER=order)
    assert indices(machine) == expected


@pytest.mark.parametrize("fault, nvml", [
    ("lost", True), ("gap", True), ("broken", True), ("broken", False),
    ("mode=2", True), ("mode=2", False)])
def test_a_bad_card_is_named_and_hides_no_other(look, fault, nvml):
    machine = look(f"cards=1; cards=1,{fault}; cards=1,memory=0; cards=1", nvml)
    assert indices(machine) == [0, 2, 3]
    assert not machine["gpus"][1].get("memory")
    assert "GPU 1 " in notes(machine)


def test_two_bad_cards_do_not_taint_the_one_between(look):
    assert indices(look("cards=1,lost; cards=1; cards=1,broken")) == [1]


@with_and_without_nvml
def test_a_card_that_breaks_the_driver_can_be_masked(look, nvml):
    assert indices(look("cards=1,fatal; cards=2", nvml, CUDA_VISIBLE_DEVICES="2")) == [2]


def test_a_failing_nvml_is_done_without(look):
    assert indices(look("cards=2; nvml_init=999")) == [0, 1]


def test_cards_in_use_and_exclusive_ones_are_marked(look):
    gpus = look("cards=1,used=400; cards=1,used=4000; cards=1,processes=1,mode=3")["gpus"]
    assert [(gpu.get("busy", False), gpu.get("exclusive", False)) for gpu in gpus] == [
        (False, False), (True, False), (True, True)]


@pytest.mark.parametrize("mask, nvml, expected", [
    (None, True, [(0, 0), (1, 1), (1, 2), (1, 3)]),
    (None, False, [(0, 0), (1, 1)]),
    ("0", True, [(0, 0)]),
    ("1", True, [(1, 1), (1, 2), (1, 3)]),
    (f"{standin_uuid(1, 3)},{standin_uuid(1, 2)}", True, [(1, 2), (1, 3)]),
])
def test_mig_instances_stand_for_their_card(look, mask, nvml, expected):
    gpus = look("cards=1; cards=1,mig=3", nvml, CUDA_VISIBLE_DEVICES=mask)["gpus"]
    assert [(gpu["index"], gpu["uuid"], gpu.get("mig", False)) for gpu in gpus] == [
        (card, standin_uuid(card, instance), instance > 0) for card, instance in expected]


@pytest.mark.parametrize("mask", [None, "0"])
@pytest.mark.parametrize("fault, cause", [
    ("init=802", "not ready"), ("init=803", "mismatch"), ("init=804", "cuda-compat"),
    ("init=999", "nvidia-uvm"), ("init=4321", "4321"), ("crash", "crashed")])
def test_a_failing_driver_is_an_error_with_its_cause(drover, fault, cause, mask):
    env = {**standin(f"cards=2; {fault}"), "CUDA_VISIBLE_DEVICES": mask}
    result = drover("machine", env=env, status=3)
    assert cause in result.stdout + result.stderr


def test_a_failing_driver_does_not_matter_where_no_gpu_is_wanted(look):
    assert look("cards=2; init=803", CUDA_VISIBLE_DEVICES="")["gpus"] == []


def test_a_damaged_library_is_an_error(drover, folder):
    drover.write("libcuda.so.1", "not a library")
    result = drover("machine", env={"LD_LIBRARY_PATH": folder}, status=3)
    assert "cannot load the NVIDIA driver" in result.stdout + result.stderr
