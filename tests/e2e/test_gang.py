"""A gang on one machine: its environment, how it fails and restarts, and its exit status."""

import json
import os
import signal

import psutil
import pytest

from gangs import Ranks, failure_report, reasons
from harness import PYTHON, is_alive, messages
from standins import standin


@pytest.fixture
def ranks(drover):
    return Ranks(drover)


def run_gang(drover, script, *flags, size=2, **options):
    return drover("run", "--gang", "-n", size, *flags, "--", "sh", "-c", script, **options)


def environments(drover, *flags, size=2, **options):
    output = run_gang(drover, "env", *flags, size=size, **options).stdout
    return [dict(line.split("=", 1) for line in messages(output, f"main:{index}"))
            for index in range(size)]


def test_ranks_get_torchruns_variables(drover):
    found = environments(drover, "--max-restarts", 4, env={"TORCHELASTIC_USE_AGENT_STORE": "True"})
    for rank, variables in zip("01", found):
        assert variables.items() >= {
            "RANK": rank, "LOCAL_RANK": rank, "ROLE_RANK": rank, "ROLE_NAME": "default",
            "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "ROLE_WORLD_SIZE": "2",
            "GROUP_RANK": "0", "NODE_RANK": "0", "GROUP_WORLD_SIZE": "1",
            "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": found[0]["MASTER_PORT"],
            "TORCHELASTIC_RESTART_COUNT": "0", "TORCHELASTIC_MAX_RESTARTS": "4",
            "TORCHELASTIC_RUN_ID": found[0]["TORCHELASTIC_RUN_ID"],
            "TORCH_NCCL_ASYNC_ERROR_HANDLING": "1"}.items()
        assert variables.get("TORCHELASTIC_USE_AGENT_STORE", "False") == "False"


@pytest.mark.parametrize("flags, masks", [
    ("", ["0,1", "0,1"]),
    ("--gpus 1 --gpu-ids 1,3", ["1,3", "1,3"]),
    ("--gpus 2", ["0,1", "2,3"]),
    ("--gpus 0.5", ["0", "1"]),
])
def test_the_cards_that_ranks_see(drover, flags, masks):
    found = environments(drover, *flags.split(), env=standin("cards=4"))
    assert [variables["CUDA_VISIBLE_DEVICES"] for variables in found] == masks


def test_json_logs_carry_the_rank(drover):
    output = run_gang(drover, "echo $RANK", "--log-format", "json", "--nodes", 2, "--node-rank", 1,
                      "--master-addr", "127.0.0.1").stdout
    records = [json.loads(line) for line in output.splitlines()]
    assert sorted((each["index"], each["rank"], each["message"]) for each in records) == [
        (0, 2, "2"), (1, 3, "3")]


@pytest.mark.parametrize("script, flags, status", [
    ("exit 0", "", 0),
    ("[ $RANK = 0 ] || exit 7", "", 7),
    ("[ $RANK = 1 ] && exit 7; exec sleep infinity", "", 7),
    ("[ $RANK = 1 ] && kill -KILL $$; exec sleep infinity", "", 128 + signal.SIGKILL),
    ("[ $RANK = 1 ] && kill -TERM $$; exec sleep infinity", "", 128 + signal.SIGTERM),
    ("exit 7", "--max-restarts 2", 7),
    ("exec sleep infinity", "--ready notify --start-timeout 50ms", 128 + signal.SIGTERM),
    ("trap 'exit 0' TERM; echo up; sleep infinity & wait",
     "--ready log:up --health watchdog --health-timeout 50ms --health-interval 10ms", 1),
])
def test_exit_status(drover, script, flags, status):
    run_gang(drover, script, *flags.split(), status=status)


@pytest.mark.parametrize("program, status", [("./absent", 127), ("./plain", 126)])
def test_a_command_that_cannot_start(drover, program, status):
    drover.write("plain", "")
    assert program in drover("run", "--gang", "-n", 2, "--", program, status=status).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_gang_that_is_cut_short_is_no_success(drover, ranks, number):
    daemon = drover.start(*ranks.flags, "--", ranks.command)
    ranks.wait_for("started", 2)
    (drover.folder / "finish.0").touch()
    daemon.wait_for_state("finished", "main:0")
    assert daemon.stop(number) == 128 + number
    assert ranks.events()[2:] == ["TERM", "saved"]


def test_a_gang_that_has_finished_was_not_cut_short(drover):
    daemon = drover.start(config={"pools": {
        "train": {"command": "true", "gang": True, "workers": 2},
        "serve": {"command": "sleep infinity", "workers": 1, "after": ["train"]}}})
    daemon.wait_for_state("ready", "serve")
    assert daemon.stop() == 0


def test_a_gang_is_not_restarted_unless_asked(drover):
    assert messages(run_gang(drover, "echo ran; exit 7", status=7).stdout) == ["ran"] * 2


def test_a_restart_of_the_gang_counts_once_however_many_ranks_failed(drover):
    output = run_gang(drover, "echo $TORCHELASTIC_RESTART_COUNT $DROVER_RESTARTS; exit 7",
                      "--max-restarts", 2, size=3, status=7).stdout
    assert messages(output) == ["0 0"] * 3 + ["1 1"] * 3 + ["2 2"] * 3


def test_ranks_that_had_finished_run_again_with_the_rest(drover, ranks):
    daemon = drover.start(*ranks.flags, "--max-restarts", 1, "--", ranks.command)
    ranks.wait_for("started", 2)
    (drover.folder / "finish.0").touch()
    daemon.wait_for_state("finished", "main:0")
    os.kill(daemon.worker("main:1")["pid"], signal.SIGKILL)
    ranks.wait_for("started", 4)
    (drover.folder / "finish").touch()
    assert daemon.wait() == 0


def test_the_others_may_save_before_the_gang_restarts(drover, ranks):
    hold = drover.write("hold", "")
    daemon = drover.start(*ranks.flags, "--max-restarts", 1, "--", ranks.command)
    ranks.wait_for("started", 2)
    os.kill(daemon.worker("main:1")["pid"], signal.SIGKILL)
    ranks.wait_for("TERM", 1)
    assert daemon.worker("main:1")["pid"] is None and not daemon.status()["healthy"]
    hold.unlink()
    ranks.wait_for("started", 4)
    assert ranks.events()[2:] == ["TERM", "saved", "started", "started"]
    assert reasons(daemon) == ["gang", "signal"]
    assert [rank for rank, _ in failure_report(daemon.stderr)] == [1]


def test_a_rank_that_does_not_stop_is_killed_at_the_timeout(drover):
    script = """[ $RANK = 0 ] && trap '' TERM && touch deaf && exec sleep infinity
                until [ -e deaf ]; do sleep 0.02; done; exit 7"""
    assert "killing" in run_gang(drover, script, "--stop-timeout", "50ms", status=7).stderr


BROKEN_PIPE = """
import os, sys, time, traceback
if os.environ["RANK"] == "0":
    open("link").read()
    while sys.argv[1] == "1" and os.path.exists(f"/proc/{open('pid.1').read()}"):
        time.sleep(0.005)
    print("ConnectionResetError: the peer has gone", file=sys.stderr, flush=True)
    os._exit(5)
with open("link", "w"):
    try:
        {}["learning_rate"]
    except KeyError:
        traceback.print_exc()
while sys.argv[1] == "0" and os.path.exists(f"/proc/{open('pid.0').read()}"):
    time.sleep(0.005)
os._exit(6)
"""


@pytest.mark.parametrize("first", [0, 1])
def test_the_report_has_every_failed_rank_in_order_with_its_stderr(drover, first):
    os.mkfifo(drover.folder / "link")
    drover.write("rank.py", BROKEN_PIPE)
    result = run_gang(drover, f"printf $$ >pid.$RANK; exec {PYTHON} rank.py {first}", status=None)
    report = failure_report(result.stderr)
    assert sorted(rank for rank, _ in report) == [0, 1]
    assert "the peer has gone" in dict(report)[0]
    assert "Traceback" in dict(report)[1] and "KeyError: 'learning_rate'" in dict(report)[1]
    assert report[0][0] == first and result.returncode == 5 + first


def test_the_report_has_a_rank_that_raised_but_was_slow_to_exit(drover):
    script = """[ $RANK = 0 ] && until [ -e raised ]; do sleep 0.02; done && exit 5
                echo KeyError >&2; touch raised; exec sleep infinity"""
    report = failure_report(run_gang(drover, script, status=5).stderr)
    assert [rank for rank, _ in report] == [0, 1] and "KeyError" in report[1][1]


def test_a_frozen_rank_restarts_the_gang_and_generations_never_overlap(drover):
    # Each rank leaves a helper that holds its generation's lock, as a data loader holds a card.
    script = """[ $DROVER_RESTARTS = 0 ] || flock -ns lock.0.0 flock -ns lock.0.1 true ||
                    echo overlap
                setsid flock lock.$DROVER_RESTARTS.$RANK sh -c 'echo locked; sleep infinity' &
                while :; do touch beat.$RANK; sleep 0.05; done"""
    daemon = drover.start("--gang", "-n", 2, "--max-restarts", 1, "--ready", "log:locked",
                          "--health", "file:beat.{index}", "--health-interval", "50ms",
                          "--health-timeout", "2s", "--", "sh", "-c", script)
    before = [worker["pid"] for worker in daemon.wait_for_state("ready")]
    os.kill(before[1], signal.SIGSTOP)
    daemon.wait_for_output("locked$", 4)
    assert reasons(daemon) == ["gang", "health"]
    assert "overlap" not in daemon.stdout and not any(map(is_alive, before))


MASTER = """
import os, socket
address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
server = socket.create_server(address)
client = socket.create_connection(address)
server.accept()[0].close()
if os.fork() == 0:
    os.setsid()
    os.read(os.pipe()[0], 1)
print("bound", address[1])
raise SystemExit(7)
"""


def test_each_generation_can_bind_the_master_port(drover):
    """Although the last left a connection in TIME_WAIT, and a child that held the listener."""
    drover.write("master.py", MASTER)
    output = run_gang(drover, f"[ $RANK = 1 ] || exec {PYTHON} master.py", "--max-restarts", 2,
                      "--backoff", "1ms", status=7).stdout
    assert messages(output) == [messages(output)[0]] * 3


@pytest.mark.parametrize("command", ["start", "stop", "restart"])
def test_one_rank_cannot_be_changed_alone(drover, ranks, command):
    daemon = drover.start(*ranks.flags, "--", ranks.command)
    before = [worker["pid"] for worker in daemon.wait_for_state("ready")]
    assert "gang" in daemon(command, "main:1", status=2).stderr
    assert daemon.pids() == before


def test_one_rank_can_be_looked_at_and_signalled(drover):
    daemon = drover.start("--gang", "-n", 2, "--ready", "log:up", "--", "sh", "-c",
                          "trap 'echo poked' USR2; echo up; while :; do sleep 0.02; done")
    daemon.wait_for_state("ready")
    daemon("signal", "USR2", "main:1")
    daemon.wait_for_output("poked$")
    assert messages(daemon("logs", "main:1").stdout) == ["up", "poked"]
    assert messages(daemon.stdout, "main:0") == ["up"]
    assert daemon.worker("main:1")["env"]["RANK"] == "1"


@pytest.mark.parametrize("commands, size", [
    (["stop main", "start main"], 2), (["restart main"], 2),
    (["scale main 3"], 3), (["scale main 1"], 1), (["scale main 0", "scale main 2"], 2),
])
def test_a_gang_changes_as_one(drover, ranks, commands, size):
    daemon = drover.start(*ranks.flags, "--", ranks.command)
    ranks.wait_for("started", 2)
    for command in commands:
        daemon(*command.split())
    ranks.wait_for("started", 2 + size)
    assert sorted(ranks.events()[2:6]) == ["TERM", "TERM", "saved", "saved"]
    workers = daemon.wait_for_state("ready", count=size)
    assert [psutil.Process(worker["pid"]).environ()["WORLD_SIZE"] for worker in workers] \
        == [str(size)] * size


def test_a_gang_ages_as_one(drover, ranks):
    drover.start("--gang", "-n", 2, "--ready", "exec:[ $(grep -c started events) -ge 2 ]",
                 "--max-age", "1s", "--", ranks.command)
    ranks.wait_for("started", 4)
    assert sorted(ranks.events()[2:6]) == ["TERM", "TERM", "saved", "saved"]


def test_reload_leaves_a_gang_alone_replaces_it_whole_or_takes_it_back(drover, ranks):
    pool = {"command": [ranks.command], "gang": True, "workers": 2, "ready": "after:300ms",
            "stable_after": "1ms"}
    daemon = drover.start(config={"pools": {"main": pool}})
    ranks.wait_for("started", 2)
    before = daemon.pids()
    daemon("reload")
    assert daemon.pids() == before

    daemon.write_config({"pools": {"main": {**pool, "worker_env_map": [{}, {"RATE": 2}]}}})
    daemon("reload")
    ranks.wait_for("started", 4)
    assert not set(daemon.pids()) & set(before)

    daemon.write_config({"pools": {"main": {
        **pool, "ready": "notify",
        "command": ["sh", "-c", "[ $RANK = 0 ] && exec sleep infinity; echo typo >&2; exit 1"]}}})
    assert "typo" in daemon("reload", status=1).stderr
    ranks.wait_for("started", 6)
    assert [worker["command"] for worker in daemon.wait_for_state("ready")] == [[ranks.command]] * 2


def test_a_gang_that_gave_up_can_be_started_by_hand(drover, ranks):
    daemon = drover.start(config={"pools": {
        "main": {"command": [ranks.command], "gang": True, "workers": 2, "ready": "after:1ms"},
        "other": {"command": "sleep infinity", "workers": 1}}})
    ranks.wait_for("started", 2)
    os.kill(daemon.worker("main:0")["pid"], signal.SIGKILL)
    daemon.wait_for_workers(lambda worker: worker["state"] == "failed", "main")
    daemon("start", "main")
    ranks.wait_for("started", 4)
