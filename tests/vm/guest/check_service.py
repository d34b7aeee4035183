"""Operating the installed unit: reloads, cgroups, socket units, other users and stuck workers."""

import json
import os
import signal
import socket
from pathlib import Path

import psutil
import pytest

from check_unit import CONFIG, unit  # noqa: F401
from harness import is_alive, read_lines, wait_until
from system import run

SOCKET_UNIT = Path("/run/systemd/system/web.socket")
ANSWER_WITH_PID = """
import os, socket
listener = socket.socket(fileno=3)
while True:
    with listener.accept()[0] as connection:
        connection.sendall(str(os.getpid()).encode())
"""


@pytest.fixture
def service(request):
    return request.getfixturevalue("unit")


def pool(command="sleep infinity", **keys):
    return {"command": command, "workers": 2, "ready": "after:200ms", "stable_after": "3s", **keys}


def workers():
    return json.loads(run("sh", "-c", "drover status --json || test $? = 1"))["workers"]


def cgroup_of(pid):
    return Path("/sys/fs/cgroup" + read_lines(Path(f"/proc/{pid}/cgroup"))[-1].removeprefix("0::"))


def test_systemctl_reload_rolls_and_a_bad_release_fails_it(service):
    service.start({"pools": {"web": pool(env={"RELEASE": 1})}})
    old = [worker["pid"] for worker in service.ready_workers()]
    wait_until(lambda: service.show("StatusText") == "2 ready")
    main = service.show("MainPID")

    CONFIG.write_text(json.dumps({"pools": {"web": pool(env={"RELEASE": 2})}}))
    run("systemctl", "reload", "drover")
    new = [worker["pid"] for worker in workers()]
    assert [psutil.Process(pid).environ()["RELEASE"] for pid in new] == ["2", "2"]
    assert not any(map(is_alive, old))

    for text in ("{", json.dumps({"pools": {"web": pool("false", rollout="overlap")}})):
        CONFIG.write_text(text)
        with pytest.raises(AssertionError, match="Job for drover.service failed"):
            run("systemctl", "reload", "drover")
        assert [worker["pid"] for worker in workers()] == new
        assert (service.show("ActiveState"), service.show("MainPID")) == ("active", main)
    service.stop_cleanly()


def test_a_worker_over_its_limit_is_restarted_alone(service, folder):
    hog = "while ! rm grow{index} 2>/dev/null; do sleep 0.2; done; tail /dev/zero & sleep infinity"
    service.start({"pools": {"web": pool(hog, memory="48M", directory=str(folder))}})
    before = service.ready_workers()
    (folder / "grow1").touch()
    wait_until(lambda: workers()[1]["restarts"] == 1, timeout=90)
    spared, restarted = service.ready_workers()
    assert restarted["last_exit"]["reason"] == "oom"
    assert (spared["pid"], spared["last_exit"]) == (before[0]["pid"], None)

    os.kill(restarted["pid"], signal.SIGKILL)
    wait_until(lambda: workers()[1]["restarts"] == 2)
    assert workers()[1]["last_exit"]["reason"] == "signal"
    service.stop_cleanly()


def test_each_worker_has_a_cgroup_with_its_weight_and_limit(service):
    service.start({"pools": {"big": pool(workers=1, cpus=3, memory_limit="64M"),
                             "small": pool(workers=1, cpus=0.5)}})
    big, small = [cgroup_of(worker["pid"]) for worker in service.ready_workers()]
    assert big.parent == small.parent == Path("/sys/fs/cgroup/system.slice/drover.service")
    assert [read_lines(each / "cpu.weight") for each in (big, small)] == [["300"], ["50"]]
    assert [read_lines(each / "memory.max") for each in (big, small)] == [["67108864"], ["max"]]
    run("drover", "stop", "big")
    assert not big.exists()
    service.stop_cleanly()


def test_a_killed_drover_is_started_again_with_its_cgroups(service):
    service.start({"pools": {"web": pool(memory_limit="64M")}})
    old = [worker["pid"] for worker in service.ready_workers()]
    os.kill(int(service.show("MainPID")), signal.SIGKILL)
    wait_until(lambda: service.show("NRestarts") == "1" and service.show("SubState") == "running")
    limits = [read_lines(cgroup_of(each["pid"]) / "memory.max") for each in service.ready_workers()]
    assert limits == [["67108864"]] * 2
    assert not any(map(is_alive, old))


def test_a_unit_without_root_has_cgroups_and_reloads(service, monkeypatch):
    monkeypatch.setenv("DROVER_SOCKET", "/run/pools/drover.sock")
    service.start({"pools": {"web": pool(workers=1)}},
                  ["User=nobody", "RuntimeDirectory=pools",
                   f"Environment=DROVER_SOCKET={os.environ['DROVER_SOCKET']}"])
    CONFIG.write_text(json.dumps({"pools": {"web": pool(workers=1, memory_limit="64M")}}))
    run("systemctl", "reload", "drover")
    assert read_lines(cgroup_of(workers()[0]["pid"]) / "memory.max") == ["67108864"]
    service.stop_cleanly()


def test_connections_to_a_socket_unit_survive_a_restart(service):
    SOCKET_UNIT.write_text("[Socket]\nListenStream=127.0.0.1:8000\nService=drover.service\n")
    try:
        server = pool(["python3", "-c", ANSWER_WITH_PID], listen="systemd:web", workers=1)
        service.start({"pools": {"web": server}}, ["[Unit]", "Requires=web.socket",
                                                   "After=web.socket"])
        with socket.create_connection(("127.0.0.1", 8000), 60) as connection:
            old = int(connection.recv(64))
        run("drover", "stop", "web")
        with socket.create_connection(("127.0.0.1", 8000), 60) as connection:
            run("systemctl", "restart", "drover")
            assert int(connection.recv(64)) == workers()[0]["pid"] != old
    finally:
        run("systemctl", "stop", "web.socket")
        SOCKET_UNIT.unlink()


def test_another_users_worker_has_neither_the_socket_nor_roots_environment(service, folder):
    folder.chmod(0o777)
    command = ("drover stop --socket /run/drover/drover.sock web; echo $? >status;"
               " exec sleep infinity")
    service.start({"pools": {"web": pool(command, workers=1, user="nobody",
                                         directory=str(folder))}}, ["Environment=SECRET=hidden"])
    assert wait_until(lambda: read_lines(folder / "status")) == ["4"]
    (worker,) = service.ready_workers()
    assert "SECRET" in psutil.Process(int(service.show("MainPID"))).environ()
    process = psutil.Process(worker["pid"])
    assert process.username() == process.environ()["USER"] == "nobody"
    assert not {"SECRET", "NOTIFY_SOCKET", "INVOCATION_ID"} & process.environ().keys()


def test_the_watchdog_is_fed_and_a_long_drain_outlasts_the_stop_timeout(service, folder):
    command = "trap 'sleep 12; echo saved >saved; exit' TERM; sleep infinity & echo >up; wait"
    service.start({"pools": {"web": pool(command, workers=1, directory=str(folder))}},
                  ["TimeoutStopSec=5", "WatchdogSec=20"])
    wait_until((folder / "up").exists)
    service.ready_workers()
    fed = service.show("WatchdogTimestampMonotonic")
    wait_until(lambda: service.show("WatchdogTimestampMonotonic") != fed)
    service.stop_cleanly()
    assert read_lines(folder / "saved") == ["saved"]


@pytest.fixture
def freezer(folder):
    """A cgroup of the v1 freezer, in which even KILL waits for the thaw."""
    root = folder / "freezer"
    root.mkdir()
    run("mount", "-t", "cgroup", "-o", "freezer", "freezer", root)
    (root / "ice").mkdir()
    yield root / "ice"
    (root / "ice/freezer.state").write_text("THAWED")
    wait_until(lambda: not read_lines(root / "ice/tasks"))
    (root / "ice").rmdir()
    run("umount", root)


def test_a_frozen_worker_is_stuck_until_it_thaws(drover, freezer):
    daemon = drover.start(config={"pools": {"web": pool(workers=1, stop_timeout="200ms")}})
    (old,) = daemon.wait_for_state("ready")
    (freezer / "cgroup.procs").write_text(str(old["pid"]))
    (freezer / "freezer.state").write_text("FROZEN")
    wait_until(lambda: read_lines(freezer / "freezer.state") == ["FROZEN"])
    assert "stuck" in daemon("stop", "web", status=1).stderr
    daemon("start", "--no-wait", "web")
    (stuck,) = daemon.workers()
    assert (stuck["state"], stuck["stuck"], stuck["pid"]) == ("stopping", True, old["pid"])
    (freezer / "freezer.state").write_text("THAWED")
    assert daemon.wait_for_state("ready")[0]["pid"] != old["pid"]
