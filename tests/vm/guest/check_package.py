"""The .deb, on a system without the copy of drover that the other checks use."""

import json
import shutil
from pathlib import Path

import pytest

from harness import read_lines, wait_until
from system import run

CONFIG = Path("/etc/drover/drover.json")


@pytest.fixture
def clean_system():
    others = [Path("/usr/local"), CONFIG.parent]
    for path in others:
        path.rename(path.with_suffix(".aside"))
    yield
    run("dpkg", "--purge", "drover")
    for path in others:
        shutil.rmtree(path, ignore_errors=True)
        path.with_suffix(".aside").rename(path)
    run("systemctl", "daemon-reload")


def test_it_installs_runs_and_keeps_its_config_through_an_upgrade(clean_system, folder):
    (deb,) = Path("/mnt/package").glob("*.deb")
    run("dpkg", "-i", deb)
    assert run("sh", "-c", "systemd-analyze verify drover.service 2>&1") == ""
    config = json.dumps({"pools": {"mine": {
        "command": f"echo {{index}} >> {folder}/began; exec sleep 1000", "workers": 2}}})
    CONFIG.write_text(config)
    run("systemctl", "start", "drover")
    wait_until(lambda: sorted(read_lines(folder / "began")) == ["0", "1"])

    run("dpkg", "-i", deb)
    assert CONFIG.read_text() == config
    assert "no worker had to change" in run("/usr/bin/drover", "reload")
    run("/usr/bin/drover", "scale", "mine", "3")

    run("dpkg", "--remove", "drover")
    assert run("systemctl", "show", "--value", "-p", "ActiveState", "drover") == "inactive"
    assert CONFIG.read_text() == config
