"""The installed systemd unit, with the config file in /etc."""

import json
import shutil
from pathlib import Path

import pytest

from harness import is_alive, read_lines, wait_until
from system import assert_as_planned, run

CONFIG = Path("/etc/drover/drover.json")
DROP_INS = Path("/run/systemd/system/drover.service.d")


class Unit:
    def start(self, config=None, settings=()):
        if config is not None:
            CONFIG.write_text(json.dumps(config))
        (DROP_INS / "check.conf").write_text("\n".join(["[Service]", *settings, ""]))
        run("systemctl", "daemon-reload")
        run("systemctl", "start", "drover")

    def show(self, name):
        return run("systemctl", "show", "--value", "-p", name, "drover")

    def ready_workers(self):
        def all_ready():
            status = json.loads(run("sh", "-c", "drover status --json || test $? = 1"))
            return all(each["state"] == "ready" for each in status["workers"]) and status["workers"]
        return wait_until(all_ready, "the unit's workers")

    def stop_cleanly(self):
        run("systemctl", "stop", "drover")
        assert (self.show("ActiveState"), self.show("Result")) == ("inactive", "success")


@pytest.fixture
def unit():
    installed = CONFIG.read_bytes()
    DROP_INS.mkdir()
    yield Unit()
    run("systemctl", "stop", "drover")
    print(run("journalctl", "-n", "40", "-u", "drover"))
    CONFIG.write_bytes(installed)
    shutil.rmtree(DROP_INS)


def test_it_starts_as_installed(unit):
    unit.start()
    assert unit.show("ActiveState") == "active"
    assert json.loads(run("drover", "status", "--json"))["healthy"]
    unit.stop_cleanly()


def test_it_plans_within_the_quota_and_the_memory_limit(unit):
    unit.start({"pools": {"web": {"command": "sleep infinity"}}},
               ["CPUQuota=250%", "MemoryMax=600M"])
    workers = unit.ready_workers()
    assert [(worker["threads"], worker["memory"]) for worker in workers] == [(1, 300 << 20)] * 2
    for worker in workers:
        assert worker["cpu_list"] == list(range(8))
        assert_as_planned(worker["pid"], worker)
        assert b"NOTIFY_SOCKET" not in Path(f"/proc/{worker['pid']}/environ").read_bytes()
    unit.stop_cleanly()


def test_a_stop_lets_workers_save_and_leaves_nothing(unit, folder):
    command = ("trap 'kill -0 $! && echo saved >>saved; exit' TERM;"
               " setsid sleep infinity & echo $! >>helpers; wait")
    unit.start({"pools": {"web": {"command": command, "workers": 2, "directory": str(folder)}}})
    wait_until(lambda: len(read_lines(folder / "helpers")) == 2)
    pids = [worker["pid"] for worker in unit.ready_workers()]
    unit.stop_cleanly()
    assert read_lines(folder / "saved") == ["saved"] * 2
    assert not any(map(is_alive, [*pids, *map(int, read_lines(folder / "helpers"))]))


def test_a_bad_config_fails_the_start_and_is_not_retried(unit):
    with pytest.raises(AssertionError, match="control process exited"):
        unit.start({"pools": {"web": {"comand": "true"}}})
    assert (unit.show("ExecMainStatus"), unit.show("ActiveState")) == ("2", "failed")
