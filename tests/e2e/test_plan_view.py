"""How `drover plan` looks."""

import fcntl
import os
import pty
import re
import struct
import termios

import pytest

from harness import ROOT
from planning import large_machine

CAPTURES = sorted(path for path in (ROOT.parent / "shared/machines").glob("*-*"))


def show(drover, *flags, machine=None, **options):
    path = drover.write("machine.json", machine or large_machine())
    return drover("plan", "--machine", path, *flags, **options).stdout


def on_terminal(drover, columns, env):
    """The plan as a terminal of that width receives it."""
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with open(reader, "rb", buffering=0) as screen:
        show(drover, "-n", 1, "--", "work", machine={"cpus": 2}, stdout=terminal, env=env)
        os.write(terminal, b"END")
        text = b""
        while not text.endswith(b"END"):
            text += screen.read(4096)
        os.close(terminal)
    return text.decode()


def test_it_shows_who_shares_what_and_what_is_idle(drover):
    config = drover.write("pools.json", {"pools": {
        "api": {"command": "serve", "workers": 2, "gpus": 0.5, "cpus": 4, "strategy": "pack"},
        "etl": {"command": "load", "workers": 1, "cpus": 2, "memory": "4G"}}})
    text = show(drover, "--config", config)
    assert re.search(r"^api +2 workers", text, re.M)
    assert re.search(r"^etl:0 +2 +2 +4G ", text, re.M)
    assert re.search(r"GPU 0 .* ■{10} +api:0-1$", text, re.M)
    assert re.search(r"GPUs 2-3 .* ·{10} +idle$", text, re.M)
    assert "10 of 64 CPUs" in text
    assert text.count("CUDA_DEVICE_ORDER=PCI_BUS_ID") == 1
    assert "DROVER_WORKER = 0 (api:0), 1 (api:1)" in text


@pytest.mark.parametrize("columns", [40, 80, 160])
@pytest.mark.parametrize("flags", ["-n 2", "-n 500 --port 8000", "-n 500 --gpus 0 --pin cores"])
def test_it_fits_the_width_and_stays_short(drover, columns, flags):
    lines = show(drover, *flags.split(), "--", "work", "x" * 200, env={"COLUMNS": columns})
    assert max(map(len, lines.splitlines())) <= columns
    assert len(lines.splitlines()) < 70


@pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.name)
def test_captured_machines_fit_the_width(drover, capture):
    for command in (["machine"], ["plan", "-n", 2], ["plan", "-n", 500]):
        rest = ["--", "work"] if command[0] == "plan" else []
        text = drover(*command, "--machine", capture, *rest, env={"COLUMNS": 80}).stdout
        assert max(map(len, text.splitlines())) <= 80


def test_colour_is_only_for_a_terminal_that_wants_it(drover):
    assert "\x1b[" in on_terminal(drover, 50, {})
    plain = on_terminal(drover, 50, {"NO_COLOR": "1"})
    assert "\x1b" not in plain and max(map(len, plain.splitlines())) <= 50
    assert "\x1b" not in show(drover, "--", "work")


def test_control_characters_are_spelled_out(drover):
    text = "\x1b[2J\a"
    machine = {"cpus": 1, "host": text, "gpus": [{"index": 0, "name": text}], "notes": [text]}
    shown = show(drover, "-e", f"A={text}", "--", text, machine=machine) + drover.errors[-1]
    assert shown.count(r"\x1b[2J\x07") == 5 and "\x1b" not in shown
