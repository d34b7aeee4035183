"""`drover run`: what workers get, restarts, stops, signals and exit codes."""

import os
import re
import signal
import time
from pathlib import Path

import psutil
import pytest

from harness import free_port, is_alive, messages, needs_root, read_lines, wait_until
from standins import standin

SLEEP = ["--", "sleep", "infinity"]
AT_ONCE = ["--ready", "after:1ms", "--stable-after", "1ms"]


def shell(script):
    return ["--", "sh", "-c", script]


def trapping(traps):
    """A script that sets traps, says "up" and waits."""
    return f"{traps}; echo up; while :; do sleep 0.02; done"


def start_trapping(drover, traps, *flags, workers=1, **options):
    daemon = drover.start("-n", workers, *flags, *shell(trapping(traps)), **options)
    daemon.wait_for_output(r"\| up$", count=workers)
    return daemon


def variables(result, worker):
    return dict(line.split("=", 1) for line in messages(result.stdout, worker))


# What workers get

def test_the_env_map_sets_the_count_and_each_workers_values(drover):
    result = drover("run", "--worker-env-map",
                    '{0: {"CUDA_VISIBLE_DEVICES": 0}, 1: {"CUDA_VISIBLE_DEVICES": 1}}', "--", "env")
    assert messages(result.stdout).count("DROVER_WORKERS=2") == 2
    assert [variables(result, f"main:{index}")["CUDA_VISIBLE_DEVICES"]
            for index in range(2)] == ["0", "1"]


def test_workers_get_the_planned_environment(drover):
    pool = ["-n", 2, "-e", "SHARD={index}", "--", "env"]
    result = drover("run", *pool)
    for worker in drover.json("plan", *pool)["workers"]:
        assert worker["env"].items() <= variables(result, f"main:{worker['index']}").items()


def test_workers_start_with_clean_descriptors_and_signals(drover):
    result = drover("run", "-n", 1, "--log-format", "raw", *shell(
        "readlink /proc/self/fd/0; ls /proc/$$/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"),
        input="not for workers", prefix=["env", "--ignore-signal=PIPE", "--block-signal=ALRM"])
    assert result.stdout.split() == ["/dev/null", "0", "1", "2",
                                     "SigBlk:", "0" * 16, "SigIgn:", "0" * 16]


# GPUs

HAS_DRIVER = Path("/dev/nvidiactl").exists()
PRINT_CARD = shell("echo card $CUDA_VISIBLE_DEVICES")


def cards(output):
    """By worker index."""
    return [card for _, card in sorted(re.findall(r"main:(\d) \| card (.*)", output))]


@pytest.mark.parametrize("flags, mask, expected", [
    (["--workers-per-gpu", 2], None, ["0", "0", "1", "1", "2", "2"]),
    (["--workers-per-gpu", 2], "2", ["2", "2"]),
    ([], None, ["0", "1", "2"]),
    (["--gpus", 3], None, ["0,1,2"]),
    (["--gpus", 0, "-n", 1], None, ["-1"]),
])
def test_each_worker_gets_its_cards(drover, flags, mask, expected):
    result = drover("run", *flags, *PRINT_CARD,
                    env={**standin("cards=3"), "CUDA_VISIBLE_DEVICES": mask})
    assert cards(result.stdout) == expected


@pytest.mark.parametrize("env", [
    pytest.param({}, id="absent", marks=pytest.mark.skipif(HAS_DRIVER, reason="has a real driver")),
    pytest.param(standin("init=34"), id="stub"),
    pytest.param(standin("init=100"), id="no-cards"),
])
def test_without_gpus_workers_use_cpus_unless_they_need_a_card(drover, env):
    assert cards(drover("run", "-n", 2, *PRINT_CARD, env=env).stdout) == ["-1", "-1"]
    result = drover("run", "--workers-per-gpu", 2, *PRINT_CARD, env=env, status=3)
    assert "gpu" in result.stderr.lower() and result.stdout == ""


@pytest.mark.parametrize("flags", [[], ["--workers-per-gpu", 2]])
@pytest.mark.parametrize("driver, cause", [
    ("init=803", "mismatch"), ("init=804", "mismatch"), ("init=999", "nvidia-uvm"),
    ("hang", "did not answer"), ("crash", "crashed"),
])
def test_a_failing_driver_is_an_error_and_never_a_cpu_run(drover, flags, driver, cause):
    timeout = "300ms" if driver == "hang" else None
    result = drover("run", *flags, *PRINT_CARD, status=3,
                    env={**standin(f"cards=2; {driver}"), "DROVER_GPU_TIMEOUT": timeout})
    assert cause in result.stderr and result.stdout == ""


def test_a_pool_without_gpus_does_not_ask_the_driver(drover):
    result = drover("run", "-n", 1, "--gpus", 0, *PRINT_CARD,
                    env={**standin("hang"), "DROVER_GPU_TIMEOUT": "1h"})
    assert cards(result.stdout) == ["-1"]


@pytest.mark.parametrize("command, arguments, status", [
    ("run", PRINT_CARD, 0), ("run", ["--gang", *PRINT_CARD], 143), ("batch", ["jobs"], 143)])
def test_it_can_be_stopped_while_the_driver_hangs(drover, command, arguments, status):
    def probes():
        return [each for each in psutil.Process(daemon.pid).children(recursive=True)
                if each.name().startswith("drover-gpu")]

    drover.write("jobs", "true\n")
    daemon = drover.start(*arguments, command=command, wait=False,
                          env={**standin("hang"), "DROVER_GPU_TIMEOUT": "1h"})
    hanging = wait_until(probes, "the probe")
    assert daemon.stop() == status
    wait_until(lambda: not any(is_alive(each.pid) for each in hanging), "the probe to end")


def test_run_waits_for_a_driver_that_is_not_ready(drover):
    driver = drover.write("driver", "cards=2; init=802")
    daemon = drover.start(*PRINT_CARD, env={**standin(""), "STANDIN_GPUS_FILE": driver})
    daemon.wait_for_output("not ready")
    drover.write("next", "cards=2").replace(driver)
    assert daemon.wait() == 0
    assert cards(daemon.stdout) == ["0", "1"]


def test_a_worker_killed_ten_times_keeps_its_index_card_and_port(drover):
    port = free_port(4)
    daemon = drover.start(
        "--workers-per-gpu", 2, "--port", port, "--restart", "on-failure", "--backoff", "1ms",
        *shell("echo $$ $DROVER_WORKER $CUDA_VISIBLE_DEVICES $PORT; exec sleep infinity"),
        env=standin("cards=2"))
    for count in range(1, 11):
        pids = daemon.wait_for_output(r"main:2 \| (\d+)", count=count)
        os.kill(int(pids[-1]), signal.SIGKILL)
    assert daemon.wait_for_output(r"main:2 \| \d+ (.*)", count=11) == [f"2 1 {port + 2}"] * 11
    assert [worker["restarts"] for worker in daemon.workers()] == [0, 0, 10, 0]


# Exit codes

@pytest.mark.parametrize("command, status", [
    (["true"], 0),
    (["sh", "-c", "exit 7"], 7),
    (["sh", "-c", "kill -KILL $$"], 128 + signal.SIGKILL),
    (["sh", "-c", "kill -TERM $$"], 128 + signal.SIGTERM),
    (["no-such-program"], 127),
    (["/etc/passwd"], 126),
])
def test_run_exits_as_its_worker_did(drover, command, status):
    drover("run", "-n", 1, "--backoff", "1ms", "--", *command, status=status)


def test_the_first_to_give_up_decides_the_status_and_the_rest_run_on(drover):
    daemon = drover.start("-n", 2, "--restart", "never", *shell(
        "[ {index} = 1 ] && exit 5; until [ -e go ]; do sleep 0.01; done; exit 6"))
    daemon.wait_for_state("failed", "main:1")
    assert is_alive(daemon.worker("main:0")["pid"])
    drover.write("go", "")
    assert daemon.wait() == 5


def test_giving_up_after_an_exit_of_0_is_status_1(drover):
    drover("run", "-n", 1, "--ready", "log:never", "--start-timeout", "300ms", "--max-restarts", 0,
           *shell(trapping("trap 'exit 0' TERM")), status=1)


@pytest.mark.parametrize("flags, status, cause", [
    (["--wokers", 2], 2, "--workers"),
    (["--memory", 512], 2, "unit"),
    (["--worker-env-map", '{"0": {}, "2": {}}'], 2, "worker"),
    (["--cpus", 8000], 3, "cpu"),
    (["--memory", "900T"], 3, "memory"),
])
def test_what_cannot_run_starts_no_worker(drover, flags, status, cause):
    result = drover("run", *flags, "--", "touch", "started", status=status)
    assert cause in result.stderr.lower()
    assert not (drover.folder / "started").exists()


def test_run_goes_on_when_its_workers_were_stopped_by_hand(drover):
    daemon = drover.start("-n", 1, *AT_ONCE, *SLEEP)
    daemon("stop", "main")
    assert daemon.worker()["state"] == "stopped"
    daemon("start", "main")
    assert is_alive(daemon.worker()["pid"])


# Restarts

@pytest.mark.parametrize("flags, code, starts", [
    ([], 7, 4),
    ([], 0, 1),
    (["--max-restarts", 0], 7, 1),
    (["--max-restarts", 5], 7, 6),
    (["--restart", "never"], 7, 1),
    (["--restart", "always", "--max-restarts", 1], 7, 2),
])
def test_restarts_that_come_to_an_end(drover, flags, code, starts):
    result = drover("run", "-n", 1, "--backoff", "1ms", *flags,
                    *shell(f"echo $DROVER_RESTARTS; exit {code}"), status=code)
    assert messages(result.stdout) == [str(count) for count in range(starts)]


@pytest.mark.parametrize("pool, code", [
    ({}, 7),
    ({"restart": "always"}, 0),
    ({"restart": "always", "max_restarts": 1}, 0),
])
def test_restarts_without_end(drover, pool, code):
    daemon = drover.start(config={"pools": {"main": {
        "command": f"echo up; exit {code}", "workers": 1, "backoff": ["1ms"], **pool}}})
    daemon.wait_for_output(r"\| up$", count=10)
    assert daemon.stop() == 0


def test_the_delays_are_taken_in_turn(drover):
    daemon = drover.start("-n", 1, "--backoff", "1ms", "--backoff", "1ms", "--backoff", "1h",
                          *shell("echo up; exit 7"))
    daemon.wait_for_output(r"\| up$", count=3)
    (worker,) = daemon.wait_for_state("backoff")
    assert (worker["last_exit"]["reason"], worker["last_exit"]["code"]) == ("exit", 7)
    assert daemon.stop() == 0
    assert messages(daemon.stdout) == ["up"] * 3


def test_a_stable_worker_is_restarted_without_delay(drover):
    daemon = drover.start("-n", 1, *AT_ONCE, "--backoff", "1h", *SLEEP)
    daemon.wait_for_state("ready")
    os.kill(daemon.worker()["pid"], signal.SIGKILL)
    (worker,) = daemon.wait_for_workers(lambda each: each["restarts"] == 1 and each["pid"])
    assert worker["last_exit"]["reason"] == "signal"


def test_a_worker_recovers_when_its_database_is_back(drover):
    daemon = drover.start("-n", 1, "--restart", "on-failure", "--ready", "log:connected",
                          "--backoff", "1ms", "--backoff", "10ms",
                          *shell("cat database || exit 1; exec sleep infinity"))
    daemon.wait_for_workers(lambda worker: worker["restarts"] > 8)
    drover.write("database", "connected\n")
    daemon.wait_for_state("ready")
    assert daemon.status()["healthy"]


# Stopping

@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_a_signal_stops_every_worker_with_term(drover, name):
    daemon = start_trapping(drover, "trap 'echo stopped; exit 3' TERM", workers=2)
    assert daemon.stop(signal.Signals[name]) == 0
    assert messages(daemon.stdout).count("stopped") == 2


def test_the_stop_signal_can_be_chosen(drover):
    daemon = start_trapping(drover, "trap 'echo quit; exit' QUIT", "--stop-signal", "QUIT")
    assert daemon.stop() == 0
    assert messages(daemon.stdout) == ["up", "quit"]


def test_a_stop_waits_for_a_checkpoint(drover):
    daemon = start_trapping(drover, "trap 'sleep 2; echo saved; exit' TERM")
    assert daemon.stop() == 0
    assert messages(daemon.stdout) == ["up", "saved"]


def test_a_worker_that_will_not_stop_is_killed_at_the_timeout(drover):
    daemon = start_trapping(drover, "trap '' TERM", "--stop-timeout", "100ms")
    (pid,) = daemon.pids()
    assert daemon.stop() == 0
    assert not is_alive(pid)


def test_a_second_interrupt_kills(drover):
    daemon = start_trapping(drover, "trap '' TERM", "--stop-timeout", "1h")
    daemon.send_signal(signal.SIGINT)
    (worker,) = daemon.wait_for_state("stopping")
    assert daemon.stop(signal.SIGINT) == 0
    assert not is_alive(worker["pid"])


def test_a_pool_stops_before_those_it_comes_after(drover):
    def pool(linger, *after):
        traps = f"trap 'sleep {linger}; echo {{pool}} >>order; exit' TERM"
        return {"command": trapping(traps), "workers": 1, "ready": "log:up", "after": after}

    daemon = drover.start(config={"pools": {
        "queue": pool(0.1, "store"), "store": pool(0), "web": pool(0.3, "queue")}})
    daemon.wait_for_state("ready")
    assert daemon.stop() == 0
    assert read_lines(drover.folder / "order") == ["web", "queue", "store"]


def test_a_workers_children_get_no_signal_until_it_has_exited(drover):
    drover.write("child.sh", trapping("trap 'echo child stopped; exit' TERM"))
    daemon = drover.start("-n", 1, *shell(
        "trap 'sleep 0.3; echo drained; exit' TERM; sh child.sh & wait"))
    daemon.wait_for_output(r"\| up$")
    assert daemon.stop() == 0
    assert messages(daemon.stdout) == ["up", "drained", "child stopped"]


# Other signals

@pytest.mark.parametrize("name", ["USR1", "USR2"])
def test_user_signals_go_to_every_worker(drover, name):
    daemon = start_trapping(drover, f"trap 'echo got it' {name}", workers=3)
    daemon.send_signal(signal.Signals[f"SIG{name}"])
    assert sorted(daemon.wait_for_output(r"main:(\d) \| got it", count=3)) == ["0", "1", "2"]


def test_under_nohup_a_hangup_is_ignored(drover):
    daemon = start_trapping(drover, "trap 'echo got it' USR1", prefix=["nohup"])
    daemon.send_signal(signal.SIGHUP)
    daemon.send_signal(signal.SIGUSR1)
    daemon.wait_for_output("got it")
    assert daemon.worker()["state"] in ("starting", "ready")


def test_a_hangup_reloads_a_config_file(drover):
    def config(workers):
        return {"pools": {"main": {"command": "sleep infinity", "workers": workers,
                                   "ready": "after:1ms", "stable_after": "1ms"}}}

    daemon = drover.start(config=config(1))
    daemon.wait_for_state("ready")
    daemon.write_config(config(2))
    daemon.send_signal(signal.SIGHUP)
    assert len(daemon.wait_for_state("ready", count=2)) == 2


# As PID 1

# The shell leaves drover a child that it did not start, as `docker exec` can.
AS_INIT = ["unshare", "--pid", "--kill-child", "--mount-proc",
           "sh", "-c", 'sleep 301 & exec "$@"', "sh"]


@needs_root
def test_as_pid_1_it_reaps_orphans_and_stops_on_term(drover):
    daemon = start_trapping(drover, "trap 'echo stopped; exit' TERM", prefix=AS_INIT)
    (init,) = psutil.Process(daemon.pid).children()
    (orphan,) = [child for child in init.children() if child.name() == "sleep"]
    orphan.kill()
    wait_until(lambda: not orphan.is_running(), "the orphan to be reaped")
    init.terminate()
    assert daemon.wait() == 0
    assert messages(daemon.stdout) == ["up", "stopped"]


@needs_root
def test_as_pid_1_it_exits_as_its_worker_did(drover):
    drover("run", "-n", 1, "--restart", "never", *shell("exit 7"), prefix=AS_INIT, status=7)


# At rest and at scale

def waits_without_timeout(pid):
    """The fourth argument of epoll_wait and epoll_pwait is the timeout."""
    call = Path(f"/proc/{pid}/syscall").read_text().split()
    return len(call) > 4 and call[4].endswith("ffffffff")


def test_an_idle_daemon_never_wakes(drover):
    daemon = drover.start("-n", 4, *AT_ONCE, *SLEEP)
    daemon.wait_for_state("ready")
    wait_until(lambda: waits_without_timeout(daemon.pid), "the daemon to have no timer")
    family = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children(recursive=True)]

    def switches():
        return [psutil.Process(thread.id).num_ctx_switches()
                for process in family for thread in process.threads()]

    def sleeps_through():
        before = switches()
        time.sleep(2)
        return switches() == before

    # The first try may still see the last client leave.
    assert sleeps_through() or sleeps_through()


def test_a_thousand_workers_start_and_stop(drover):
    daemon = drover.start("-n", 1000, *SLEEP, prefix=["prlimit", "--nofile=1024:"])
    pids = {worker["pid"] for worker in daemon.wait_for_state("ready", count=1000)}
    assert len(pids) == 1000 and all(map(is_alive, pids))
    assert daemon.stop() == 0
    assert not any(map(is_alive, pids))
