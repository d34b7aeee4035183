"""Holds the #include lines to the layers of the design."""

import re

import pytest

from harness import ROOT

# What a folder may include, besides base/ and itself: another folder, or one header of it.
STRUCTS = {"config/config.h", "machine/machine.h"}
BELOW_DAEMON = {"config", "machine", "schedule", "supervise", "process", "planner", "logs",
                "control"}
STANDS_ON = {
    "base": set(),
    "config": set(),
    "machine": set(),
    "schedule": STRUCTS,
    "supervise": STRUCTS | {"schedule"},
    "spawner": set(),
    "process": STRUCTS | {"schedule/plan.h", "spawner/protocol.h"},
    "planner": {"config", "machine", "schedule", "process", "control/report.h"},
    "logs": {"config/config.h"},
    "control": STRUCTS | {"schedule/plan.h", "supervise/supervisor.h"},
    "daemon": BELOW_DAEMON,
    "cli": BELOW_DAEMON | {"daemon"},
}

# The folders that may include each library's headers.
LIBRARIES = {
    r"uv\.h": {"process", "planner", "logs", "daemon", "cli"},
    r"hwloc\b.*": {"machine"},
}

PURE = ["schedule", "supervise"]
IMPURE = re.compile(r"<(?:unistd|fcntl|dirent|time|sys/(?!param)\w+)\.h>|drover/base/file\.h"
                    r"|\b(?:getenv|fopen|f?printf|f?puts|clock_gettime|rand|random)\(")


def sources(layer):
    return sorted([*ROOT.glob(f"src/{layer}/**/*.[ch]"), *ROOT.glob(f"include/drover/{layer}/*.h")])


def includes(layer):
    return [(str(path.relative_to(ROOT)), header) for path in sources(layer)
            for header in re.findall(r'^#\s*include\s*["<](.*)[">]', path.read_text(), re.M)]


def is_allowed(layer, header):
    if ".." in header:
        return False
    if header.startswith("drover/"):
        header = header.removeprefix("drover/")
        return bool({header, header.split("/")[0]} & {"base", layer, *STANDS_ON[layer]})
    return all(layer in users for name, users in LIBRARIES.items() if re.fullmatch(name, header))


def test_the_table_has_every_folder():
    folders = {path.name for path in (*ROOT.glob("src/*"), *ROOT.glob("include/drover/*"))}
    assert folders <= set(STANDS_ON)


@pytest.mark.parametrize("layer", STANDS_ON)
def test_a_layer_includes_only_what_it_stands_on(layer):
    assert [each for each in includes(layer) if not is_allowed(layer, each[1])] == []


@pytest.mark.parametrize("layer", PURE)
def test_a_pure_layer_has_no_input_output_or_clock(layer):
    assert [(path.name, found) for path in sources(layer)
            for found in IMPURE.findall(path.read_text())] == []
