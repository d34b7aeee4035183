"""Machines read from files with --machine."""

import json
import random
import re
import subprocess

import pytest

from harness import ROOT

CAPTURES = ROOT.parent / "shared" / "machines"
EXPECTED = json.loads((CAPTURES / "expected.json").read_text()) if CAPTURES.is_dir() else {}


@pytest.fixture(scope="module")
def export():
    """Two packages, each a node of 1 GiB with two cores of two CPUs."""
    return subprocess.check_output(
        ["lstopo-no-graphics", "-i", "pack:2 [numa(memory=1073741824)] core:2 pu:2", "--of", "xml"],
        text=True)


@pytest.fixture
def read(drover):
    return lambda text, **options: drover.json(
        "machine", "--machine", drover.write("machine", text), **options)


def cores(machine):
    return [core for node in machine["nodes"] for core in node["cores"]]


def places(machine):
    return [{"pci": gpu["pci"], "node": gpu["node"]} for gpu in machine["gpus"]]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_captured_machine_gives_its_cpus_cores_and_gpus(read, name):
    machine = read((CAPTURES / name).read_text())
    assert sorted(sum(cores(machine), [])) == EXPECTED[name]["usable_cpus"]
    assert len(cores(machine)) == EXPECTED[name]["cores"]
    assert places(machine) == EXPECTED[name]["gpus"]
    assert read(machine) == machine


def test_an_export_gives_nodes_cores_and_memory(read, export):
    machine = read(export)
    assert (machine["cpus"], machine["memory"], machine["gpus"]) == (8, 2 << 30, [])
    assert [node["cores"] for node in machine["nodes"]] == [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]
    assert read(machine) == machine


def test_neither_the_way_it_was_saved_nor_hwloc_variables_matter(read, export):
    assert read("\ufeff\r\n" + export.replace("\n", "\r\n")) == read(export)
    assert read(export, env={"HWLOC_SYNTHETIC": "pu:3", "HWLOC_THISSYSTEM": 1,
                             "HWLOC_THISSYSTEM_ALLOWED_RESOURCES": 1}) == read(export)


def test_the_allowed_sets_are_honoured(read, export):
    export = re.sub(r'allowed_cpuset="\w+"', 'allowed_cpuset="0x00000016"', export)
    machine = read(re.sub(r'allowed_nodeset="\w+"', 'allowed_nodeset="0x00000002"', export))
    assert cores(machine) == [[1], [2], [4]]
    assert machine["memory"] == 1 << 30


def test_only_nvidia_display_devices_are_gpus(read, export):
    devices = [("0302", "10de", "b7"), ("0680", "10de", "b8"), ("0300", "1a03", "b9"),
               ("0403", "10de", "ba"), ("0300", "10de", "a1")]
    added = "".join(f'<object type="PCIDev" pci_busid="0000:{bus}:00.0" '
                    f'pci_type="{kind} [{vendor}:0001] [0000:0000] a1"/>'
                    for kind, vendor, bus in devices)
    end_of_second_package = export.rindex("</object>", 0, export.rindex("</object>"))
    machine = read(export[:end_of_second_package] + added + export[end_of_second_package:])
    assert places(machine) == [{"pci": "0000:a1:00.0", "node": 1},
                               {"pci": "0000:b7:00.0", "node": 1}]


def test_a_damaged_export_is_refused_or_read_but_never_a_crash(drover, export):
    generator = random.Random(1)
    attributes = re.findall(r' \w+="[^"]*"', export)
    for attribute in generator.sample(attributes, 25):
        path = drover.write("machine.xml", export.replace(attribute, ""))
        assert drover("machine", "--machine", path, status=None).returncode in (0, 2)
    path = drover.write("machine.xml", export[:len(export) // 2])
    assert "machine.xml: " in drover("machine", "--machine", path, status=2).stderr
