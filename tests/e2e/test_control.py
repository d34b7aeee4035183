"""The commands that talk to a running drover."""

import json
import signal
import subprocess

import pytest

from harness import PATIENCE, is_alive, messages, read_lines, wait_until
from services import config, pool, start_ready, states

COMMANDS = [["status"], ["logs"], ["reload"], ["start", "a"], ["stop", "a"], ["restart", "a"],
            ["scale", "a", 1], ["signal", "HUP", "a"]]
GATED = "exec:test ! -e closed"


def test_stop_and_start_touch_only_their_target(drover):
    daemon = start_ready(drover, web=pool(workers=2), other=pool())
    before = daemon.pids()
    daemon("stop", "web:1")
    assert not is_alive(before[1])
    assert states(daemon) == ["ready", "stopped", "ready"]
    assert daemon.worker("web:1")["last_exit"]["reason"] == "stopped"
    daemon("start", "web")
    assert states(daemon) == ["ready"] * 3
    assert daemon.pids()[::2] == before[::2]


def test_start_reports_a_worker_that_fails_and_status_is_then_1(drover):
    daemon = start_ready(drover, web=pool(
        "test -e broken && echo no database >&2 && exit 9; echo up; exec sleep infinity",
        ready="log:up", restart="never"), other=pool())
    daemon("status", "--json")
    daemon("stop", "web")
    drover.write("broken", "")
    assert "no database" in daemon("start", "web", status=1).stderr
    assert daemon.worker("web:0")["last_exit"]["code"] == 9
    assert not json.loads(daemon("status", "--json", status=1).stdout)["healthy"]
    daemon("status", "--json", "other")


def test_signal_reaches_only_its_target(drover):
    daemon = start_ready(drover, web=pool(
        "trap 'echo hup' HUP; trap 'echo usr' USR2; echo up;"
        " sleep infinity & while :; do wait; done", workers=2, ready="log:up"))
    daemon("signal", "SIGHUP", "web:1")
    daemon.wait_for_output("hup$")
    daemon("signal", "usr2", "web")
    daemon.wait_for_output("usr$", 2)
    assert messages(daemon.stdout, "web:0") == ["up", "usr"]


@pytest.mark.parametrize("arguments, cause", [
    (["stop", "wbe"], "wbe"), (["restart", "web:7"], "7"), (["status", "web:x"], "POOL:INDEX"),
    (["logs", ":0"], "POOL:INDEX"), (["scale", "web:0", 2], "whole pool"),
    (["scale", "web", "many"], "auto"), (["signal", "NOPE", "web"], "NOPE"), (["stop", ""], "POOL"),
])
def test_a_bad_operand_exits_2_and_changes_nothing(drover, arguments, cause):
    daemon = start_ready(drover, web=pool())
    before = daemon.pids()
    assert cause in daemon(*arguments, status=2).stderr
    assert daemon.pids() == before


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_without_a_daemon_a_command_exits_4(drover, arguments):
    assert "drover.sock" in drover(*arguments, status=4).stderr


def test_changes_report_in_json(drover):
    daemon = start_ready(drover, a=pool())
    for arguments in COMMANDS[2:-1]:
        report = json.loads(daemon(*arguments, "--json").stdout)
        assert (report["ok"], report["status"]) == (True, 0) and report["message"]
    report = json.loads(daemon("stop", "--json", "b", status=2).stdout)
    assert (report["ok"], report["status"]) == (False, 2)


def in_background(daemon, *arguments):
    return subprocess.Popen(**daemon.drover.popen_options(
        arguments, daemon.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))


def test_logs_shows_the_past_and_follows_until_drover_ends(drover):
    daemon = start_ready(drover, web=pool(
        "trap 'echo bye; exit' TERM; seq 3; sleep infinity & wait", workers=2, ready="log:3"))
    wait_until(lambda: messages(daemon("logs", "web:1").stdout, "web:1")[-1:] == ["3"])
    assert "web:0" not in daemon("logs", "web:1").stdout
    assert len(daemon("logs", "-n", 2).stdout.splitlines()) == 2
    assert json.loads(daemon("logs", "--json", "-n", 1, "web:0").stdout)["index"] == 0
    with open("/dev/full", "w") as full:
        assert "No space" in daemon("logs", stdout=full, status=1).stderr

    follower = in_background(daemon, "logs", "-f", "web:0")
    assert follower.stdout.readline()
    daemon.stop()
    assert "bye" in follower.communicate(timeout=PATIENCE)[0]
    assert follower.returncode == 0


@pytest.fixture
def rolling(drover):
    """A daemon whose restart of web cannot go on while the file `closed` exists, and its client."""
    daemon = start_ready(drover, web=pool(workers=2, ready=GATED), other=pool())
    drover.write("closed", "")
    client = in_background(daemon, "restart", "web")
    daemon.wait_for_state("starting", "web:0")
    yield daemon, client
    client.kill()
    client.communicate()


def test_commands_queue_behind_a_rollout(rolling, folder):
    daemon, client = rolling
    daemon("scale", "--no-wait", "other", 3)
    last = in_background(daemon, "scale", "other", 2)
    assert daemon.status()["activity"] == "restart"
    assert len(daemon.workers("other")) == 1
    (folder / "closed").unlink()
    assert (client.wait(PATIENCE), last.wait(PATIENCE)) == (0, 0)
    assert states(daemon) == ["ready"] * 4


def test_stop_works_during_a_rollout_and_halts_it(rolling):
    daemon, client = rolling
    daemon("stop", "web")
    assert client.wait(PATIENCE) == 1
    assert states(daemon) == ["stopped", "stopped", "ready"]


def test_term_during_a_rollout_answers_its_client(rolling):
    daemon, client = rolling
    assert daemon.stop() == 0
    assert client.wait(PATIENCE) == 1
    assert "stopping" in client.stdout.read()


def test_a_killed_daemon_is_exit_4_to_its_client(rolling):
    daemon, client = rolling
    daemon.stop(signal.SIGKILL)
    assert client.wait(PATIENCE) == 4


def test_a_rollout_outlives_its_client(rolling, folder):
    daemon, client = rolling
    old = daemon.worker("web:1")["pid"]
    client.kill()
    (folder / "closed").unlink()
    daemon.wait_for_workers(lambda worker: worker["state"] == "ready" and worker["pid"] != old)


def test_stop_without_waiting_returns_while_the_worker_drains(drover, folder):
    daemon = drover.start(config=config(web=pool(
        "trap 'until test -e go; do sleep 0.02; done; exit' TERM;"
        " echo >up; sleep infinity & wait")))
    wait_until(lambda: read_lines(folder / "up"))
    daemon("stop", "--no-wait", "web")
    assert states(daemon) == ["stopping"]
    drover.write("go", "")
    daemon.wait_for_state("stopped")
