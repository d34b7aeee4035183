"""The text of `drover status`, and the progress line of commands that wait."""

import json
import os
import re
import signal
import socket
import threading

import pytest

from harness import IS_ROOT, PYTHON, wait_until
from standins import standin
from terminal import HOSTILE, terminal

IDLE = {"command": "sleep 600", "ready": "after:1ms"}
CRASHING = {"command": "echo first >&2; echo '  second' >&2; exit 7", "workers": 1,
            "backoff": ["10m"]}
HOLDING = "import time; block = b'x' * (64 << 20); print('holding'); time.sleep(600)"


def show(daemon, *target, columns=None, status=None):
    return daemon("status", *target, env={"COLUMNS": columns}, status=status).stdout


def rows(text):
    """The table's cells by title, for each worker."""
    heading, *lines = (re.split(r"  +", line) for line in text.split("\n\n")[1].splitlines())
    return {line[0]: dict(zip(heading, line, strict=True)) for line in lines}


def test_each_worker_has_a_row_with_what_the_json_says(drover):
    daemon = drover.start("-n", 2, "--gpus", 0.5, "--cpus", 0.25, "--memory", "256M", "--ready",
                          "after:1ms", "--", "sleep", 600, env=standin("cards=2"))
    workers = daemon.wait_for_state("ready", count=2)
    text = show(daemon, status=0)
    assert text.startswith("Healthy: 2 ready")
    for worker, row in zip(workers, rows(text).values(), strict=True):
        assert re.fullmatch(r"[\d.]+[KM]/256M", row.pop("MEMORY"))
        assert re.fullmatch(r"\d+s", row.pop("UPTIME"))
        assert row == {"WORKER": f"main:{worker['index']}", "STATE": "ready", "RESTARTS": "0",
                       "PID": str(worker["pid"]), "GPUS": f"{worker['gpus'][0]} (0.5)",
                       "CPUS": "0.25"}


def test_memory_in_use_covers_the_whole_tree(drover):
    script = drover.write("hold.py", HOLDING)
    line = f"(setsid {PYTHON} {script} &); {PYTHON} {script}; true"
    daemon = drover.start("-n", 1, "--", "sh", "-c", line)
    daemon.wait_for_output(r"\| holding", count=2)
    assert 128 << 20 < daemon.worker()["memory_used"] < 192 << 20
    assert re.match(r"1[2-9]\d[.\d]*M/", rows(show(daemon))["main:0"]["MEMORY"])


def test_use_is_unknown_from_another_pid_namespace(drover):
    unshare = ["unshare", "--pid", "--kill-child", "--mount-proc",
               *([] if IS_ROOT else ["--map-root-user"])]
    if drover("version", prefix=unshare, status=None).returncode != 0:
        pytest.skip("pid namespaces are not allowed here")
    daemon = drover.start("-n", 1, "--ready", "after:1ms", "--", "sleep", 600)
    daemon.wait_for_state("ready")
    assert rows(daemon("status", prefix=unshare).stdout)["main:0"]["MEMORY"].startswith("-/")


def test_trouble_is_explained(drover):
    daemon = drover.start(config={"pools": {
        "db": CRASHING, "api": {**IDLE, "workers": 2, "after": ["db"]},
        "big": {**IDLE, "workers": 1, "resources": {"licence": 1}}}})
    daemon.wait_for_state("backoff", "db")
    text = show(daemon, status=1)
    assert text.startswith("Not healthy: 1 backoff, 3 waiting")
    assert re.search(r"^db:0  exited with code 7, \d+s ago; next try in (9|10)m", text, re.M)
    assert "api:0-1  waits for pool db" in text
    assert re.search(r"^big:0  .*licence", text, re.M)
    assert rows(text)["api:0"]["PID"] == rows(text)["big:0"]["MEMORY"] == "-"
    assert "licence" in show(daemon, "big:0", status=1)


def test_the_card_says_why_it_died(drover):
    drover.write("secrets.env", "TOKEN=hunter2\n")
    daemon = drover.start(config={"pools": {
        "db": {**CRASHING, "env": {"MODE": "a b"}, "env_files": ["secrets.env"]}}})
    daemon.wait_for_state("backoff")
    card = show(daemon, "db:0", status=1)
    for pattern in (r"\Adb:0 backoff", r"^Last exit +exited with code 7$", r"^Reason +exit$",
                    r"^When +\d+s ago, at 2\S+Z$", r"^Next try +in (9|10)m",
                    r"^Last stderr  first\n {15}second$", "MODE='a b'", r"TOKEN=\*\*\*"):
        assert re.search(pattern, card, re.M), card
    assert "hunter2" not in card


@pytest.mark.parametrize("target", ["other", "main:9", "main:x"])
def test_an_unknown_target_is_bad_usage(drover, target):
    daemon = drover.start("-n", 1, "--", "sleep", 600)
    result = daemon("status", target, status=2)
    assert not result.stdout and "drover: " in result.stderr


def test_hundreds_fold_but_their_trouble_does_not(drover):
    daemon = drover.start(config={"pools": {"many": {**IDLE, "workers": 200, "backoff": ["10m"]}}})
    workers = daemon.wait_for_state("ready", count=200)
    os.kill(workers[77]["pid"], signal.SIGKILL)
    daemon("stop", "many:150")
    daemon.wait_for_workers(lambda worker: worker["last_exit"], "many:77")
    for columns in (80, 160):
        text = show(daemon, columns=columns)
        assert len(text.splitlines()) < 15 and max(map(len, text.splitlines())) <= columns
        table = rows(text)
        assert table["many:0-76,78-149,151-199"]["STATE"] == "198 ready"
        assert table["many:150"]["STATE"] == "stopped" and "many:77" in table
        assert "many:77  was ended by signal KILL" in text
    assert len(rows(show(daemon, "many"))) == 200


def test_a_batch_shows_its_jobs(drover):
    drover.write("jobs", "true\nfalse\nsleep 600\ntrue\n")
    daemon = drover.start("-n", 1, "jobs", command="batch")
    daemon.wait_for_workers(lambda worker: worker.get("job") == 3 and worker["pid"])
    text = show(daemon)
    assert "\nJobs: 1 of 4 done, 1 failed\n" in text and rows(text)["main:0"]["JOB"] == "3"


def test_dropped_logs_show(drover):
    with open("/dev/full", "wb") as full:
        daemon = drover.start("-n", 1, "--", "sh", "-c", "echo lost; sleep 600", stdout=full)
    wait_until(lambda: daemon.status()["dropped_log_bytes"], "a drop")
    assert re.search(r"^Logs dropped: \d+B", show(daemon), re.M)


def answer_once(listener, report):
    with listener.accept()[0] as connection:
        connection.recv(4096)
        connection.sendall(b"D 0 0 %d\n%sX 1 0 0\n" % (len(report), report))


def test_stuck_and_leaving_workers_show(drover, folder):
    """No process outlives KILL on demand, so this report comes from a mock."""
    worker = {"pool": "api", "state": "stopping", "leaving": True}
    report = {"name": "mock", "pid": 1, "uptime": 5, "workers": [
        {**worker, "index": 0, "stuck": True}, {**worker, "index": 1}]}
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "drover.sock"))
        listener.listen()
        threading.Thread(target=answer_once, args=(listener, json.dumps(report).encode()),
                         daemon=True).start()
        text = drover("status", status=1).stdout
    assert [row["STATE"] for row in rows(text).values()] == ["stuck", "leaving"]
    assert "api:0  has outlived KILL" in text


def test_control_characters_are_spelled_out(drover):
    pool = {**CRASHING, "command": ["sh", "-c", f"printf '{HOSTILE}x' >&2; exit 1", "\033[H"],
            "env": {"TITLE": "\033]0;x\007"}}
    daemon = drover.start(config={"pools": {
        "bad": pool, "lost": {**CRASHING, "command": ["\033[2J\r"]}}})
    daemon.wait_for_workers(lambda worker: worker["last_exit"], count=2)
    for command in (["status"], ["status", "bad:0"], ["status", "lost:0"], ["top"],
                    ["restart", "lost"], ["plan", "--config", daemon.path("json")]):
        result = daemon(*command, status=None)
        text = result.stdout + result.stderr
        assert r"\x1b[" in text and text.replace("\n", "").isprintable(), command


def test_a_rollout_shows_one_line_of_progress_and_clears_it(drover):
    gate = drover.write("gate.1", "")
    drover.write("gate.0", "")
    daemon = drover.start("-n", 2, "--ready", "exec:test -e gate.{index}", "--stable-after", "1ms",
                          "--", "sleep", 600)
    daemon.wait_for_state("ready", count=2)
    gate.unlink()
    with terminal(daemon, columns=30) as shell:
        shell.type("drover restart main")
        shell.wait_for(r"main\n■+·+ 1/2  main:1 .*\n\n")
        gate.touch()
        assert "■" not in shell.wait_for(r"main\nrestart main: 2 workers")
    assert daemon("restart", "main:0").stderr == ""
