"""When the system fails it, drover carries on or exits with the cause, and leaves no process."""

import contextlib
import glob
import itertools
import json
import os
import re
import signal
import subprocess

import psutil
import pytest

from harness import BUILD, is_alive, needs_root, read_lines, wait_until
from services import config, pool, python, start_ready, wait_for_end

STANDINS = BUILD / "tests/standins"
SHARDS = 4
CAUSE = re.compile("too many open files|temporarily unavailable|no space left|no buffer space|"
                   "input/output error|file too large|table overflow|keeper process died|raise ",
                   re.IGNORECASE)
# Its own search for leaks would meet the faults.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}
FAKETIME = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")


def serve(drover, prefix):
    """A service's start, restart, reload and stop. True if nothing went wrong."""
    def definition(version):
        web = pool([str(drover.folder / "notifier")], listen="unix:web.sock", ready="notify",
                   health="exec:touch probed", health_interval="100ms", stable_after="1ms",
                   stop_timeout="1s", max_restarts=2, env={"VERSION": version})
        return {**config(web=web), "log_dir": "logs"}

    def is_serving():
        result = daemon("status", "--json", status=None)
        return result.returncode == 0 and '"ready"' in result.stdout

    def version_served():
        status = wait_until(lambda: daemon("status", "--json", status=None).stdout, "the status")
        return json.loads(status)["workers"][0]["env"]["VERSION"]

    def carries_on():
        wait_until(lambda: not daemon.running or is_serving(), "a ready worker or an exit")
        return daemon.running

    drover.write("notifier", (STANDINS / "notifier").read_bytes(), 0o755)
    (drover.folder / "probed").unlink(missing_ok=True)
    daemon = drover.start(config=definition(1), prefix=prefix, env=NO_LEAK_CHECK)
    commands = []
    for command in ("restart", "web"), ("reload",):
        if carries_on():
            commands.append(daemon(*command, status=None))
            daemon.write_config(definition(2))
    if not carries_on():
        assert daemon.wait() in (1, 2, 3) and CAUSE.search(daemon.stderr), daemon.stderr
        return False
    went_well = not any(result.returncode for result in commands)
    if went_well:
        wait_until((drover.folder / "probed").exists, "a health probe")
    assert commands[-1].returncode != 0 or version_served() == "2"
    assert daemon.stop() == 0
    for result in commands:
        assert result.returncode == 0 or result.stderr, result
    return went_well


def work(drover, prefix):
    """A batch with a journal, and then the same without faults. True if nothing went wrong."""
    for name in "ran", "journal":
        (drover.folder / name).unlink(missing_ok=True)
    jobs = drover.write("jobs", "".join(f"echo {name} >>ran; echo {name}\n" for name in "abc"))
    arguments = ("batch", "-n", 2, "--journal", "journal", jobs)
    first = drover(*arguments, prefix=prefix, env=NO_LEAK_CHECK, status=None)
    assert first.returncode == 0 or first.returncode in (1, 2, 3) and CAUSE.search(first.stderr), (
        first)
    again = drover(*arguments)
    assert first.returncode != 0 or again.stdout == "", "a job's success was not recorded"
    assert set(read_lines(drover.folder / "ran")) == {"a", "b", "c"}
    return first.returncode == 0


def failing_call(drover, number):
    """The prefix that fails that call, none if it is 0, and waits for every descendant."""
    program = drover.folder / "fail-call"
    if not program.exists():
        drover.write(program.name, (STANDINS / program.name).read_bytes(), 0o755)
        if drover("--version", prefix=[program, 0, "fault"], status=None).returncode == 125:
            pytest.skip("needs seccomp's user notifications")
    return [program, number, "fault"]


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("scenario", [serve, work])
def test_each_call_fails_in_turn(drover, scenario, shard, record_property):
    report = drover.folder / "fault"
    injected = []
    for number in itertools.count(shard + 1, SHARDS):
        try:
            went_well = scenario(drover, failing_call(drover, number))
        finally:
            print("call", number, read_lines(report))
        if not report.exists():
            break
        injected += read_lines(report)
        report.unlink()
    assert went_well and len(injected) > 5
    record_property("faults", len(injected))


def become_sole_user(drover):
    """A limit on processes counts all of a user's, so this user is nobody else's."""
    drover.drop_root()
    drover.identity["user"] = 1_000_000 + os.getpid()
    os.chown(drover.folder, drover.identity["user"], -1)


def limited(drover, limit, value):
    return [*failing_call(drover, 0), "/usr/bin/prlimit", f"--{limit}={value}"]


@pytest.mark.parametrize("scenario", [serve, work])
def test_each_limit_on_descriptors(drover, scenario):
    assert any(scenario(drover, limited(drover, "nofile", value)) for value in range(4, 100))


@needs_root
@pytest.mark.parametrize("scenario", [serve, work])
def test_each_limit_on_processes(drover, scenario):
    become_sole_user(drover)
    assert any(scenario(drover, limited(drover, "nproc", value)) for value in range(3, 20))


@needs_root
@pytest.mark.parametrize("reason, keys", [
    ("memory_limit", {"command": python("import time; held = b'x' * 10**8; time.sleep(300)"),
                      "memory_limit": "20M"}),
    ("health", {"health": "file:beat", "health_timeout": "300ms"}),
])
def test_workers_are_watched_when_no_thread_is_to_be_had(drover, reason, keys):
    become_sole_user(drover)
    daemon = drover.start(config=config(main=pool(**keys)), env=NO_LEAK_CHECK,
                          prefix=["prlimit", "--nproc=6"])
    wait_for_end(daemon, reason)


@pytest.mark.parametrize("spare", range(3))
def test_a_plan_without_descriptors_says_so(drover, spare):
    result = drover("plan", "--", "true", prefix=["prlimit", f"--nofile={4 + spare}"], status=1,
                    env=NO_LEAK_CHECK)
    assert CAUSE.search(result.stderr)


def test_each_limit_on_the_journals_size(drover):
    assert any(work(drover, limited(drover, "fsize", value)) for value in range(2, 500, 5))


def spawner_of(daemon):
    (spawner,) = [child for child in psutil.Process(daemon.pid).children()
                  if child.name() == "spawner" and is_alive(child.pid)]
    return spawner


def kill(*processes):
    for process in processes:
        process.kill()
    wait_until(lambda: not any(is_alive(process.pid) for process in processes), "their deaths")


def stop_leaving_nothing(daemon):
    own = psutil.Process(daemon.pid).children(recursive=True)
    assert daemon.stop() == 0
    wait_until(lambda: not any(is_alive(process.pid) for process in own), "all of it to end")


LOCK_HOLDER = """
flock --nonblock lock.{index} echo lock was free || echo lock was taken
setsid flock lock.{index} setsid --fork --wait sh -c 'echo holding; exec sleep 300' &
exec sleep infinity
"""


@pytest.mark.parametrize("deaths", ["keeper", "spawner,worker", "spawner,keeper", "spawner+keeper",
                                    "keeper+spawner"])
def test_a_tree_is_gone_before_its_replacement_whoever_is_killed(drover, deaths):
    daemon = start_ready(drover, main=pool(LOCK_HOLDER, workers=2))
    daemon.wait_for_output("holding", count=2)
    worker, neighbour = map(psutil.Process, daemon.pids())
    victims = {"worker": worker, "keeper": worker.parent(), "spawner": spawner_of(daemon)}
    for together in deaths.split(","):
        kill(*(victims[name] for name in together.split("+")))
        daemon.status()
    assert daemon.wait_for_output(r"main:0 \| lock was (\w+)", count=2) == ["free", "free"]
    assert daemon.worker("main:1")["pid"] == neighbour.pid
    daemon.wait_for_output("holding", count=3)
    stop_leaving_nothing(daemon)


def test_a_child_from_before_drovers_exec_is_not_taken_for_a_stray(drover):
    daemon = drover.start(config=config(main=pool()),
                          prefix=["sh", "-c", 'sleep 300 & echo $! >bystander; exec "$@"', "sh"])
    (worker,) = daemon.wait_for_state("ready")
    kill(spawner_of(daemon), psutil.Process(worker["pid"]).parent())
    daemon.wait_for_workers(lambda worker: worker["restarts"] == 1)
    bystander = psutil.Process(int(*read_lines(drover.folder / "bystander")))
    assert is_alive(bystander.pid)
    kill(bystander)


@pytest.mark.parametrize("ending", [signal.SIGCONT, signal.SIGKILL], ids=["thawed", "killed"])
def test_launches_that_wait_for_a_frozen_spawner_are_accounted_for(drover, ending):
    daemon = start_ready(drover, main=pool(cpus="1m", memory="1M", memory_limit="none"))
    spawner = spawner_of(daemon)
    spawner.suspend()
    daemon("scale", "main", 200, "--no-wait")
    daemon.wait_for_workers(lambda worker: True, count=200)
    spawner.send_signal(ending)
    if ending == signal.SIGKILL:
        daemon.wait_for_output("scale main failed: .* spawner or keeper process died")
        daemon("scale", "main", 200)
    workers = daemon.wait_for_state("ready", count=200)
    sleepers = [process.pid for process in psutil.Process(daemon.pid).children(recursive=True)
                if process.name() == "sleep"]
    assert sorted(sleepers) == sorted(worker["pid"] for worker in workers)
    stop_leaving_nothing(daemon)


def test_each_job_runs_once_though_spawners_are_killed(drover):
    jobs = drover.write("jobs", "".join(f"echo {number} >>ran\n" for number in range(500)))
    daemon = drover.start("-n", 50, "--retries", 100, jobs, command="batch")
    for done in range(0, 400, 40):
        wait_until(lambda: len(read_lines(drover.folder / "ran")) > done, "more jobs")
        with contextlib.suppress(ValueError, psutil.NoSuchProcess):
            spawner_of(daemon).kill()
    assert daemon.wait() == 0
    assert sorted(map(int, read_lines(drover.folder / "ran"))) == list(range(500))


def test_a_frozen_spawner_does_not_outlast_drover(drover):
    daemon = start_ready(drover, main=pool())
    spawner_of(daemon).suspend()
    stop_leaving_nothing(daemon)


@pytest.mark.parametrize("command", [("restart", "main"), ("reload",), ("scale", "main", 3)],
                         ids=lambda command: command[0])
def test_a_command_is_carried_out_though_its_client_is_killed(drover, command):
    def definition(version):
        return config(main=pool(workers=2, ready="exec:test -e open", env={"VERSION": version}))

    gate = drover.write("open", "")
    daemon = drover.start(config=definition(1))
    old = {worker["pid"] for worker in daemon.wait_for_state("ready")}
    gate.unlink()
    daemon.write_config(definition(2))
    with subprocess.Popen(**drover.popen_options(command, daemon.env)) as client:
        wait_until(lambda: "starting" in [worker["state"] for worker in daemon.workers()])
        client.kill()
    gate.touch()
    new = ("main:2",) if command[0] == "scale" else ()
    daemon.wait_for_workers(lambda worker: worker["state"] == "ready" and worker["pid"] not in old,
                            *new)
    daemon("restart", "main:0")


@pytest.mark.skipif(not FAKETIME, reason="needs libfaketime")
@pytest.mark.parametrize("step", ["+400d", "-400d"])
def test_a_step_of_the_wall_clock_disturbs_nothing(drover, step):
    """Only the daemon's view of the clock is stepped. The ticker's restarts show time passing."""
    def wait_for_ticks(count):
        goal = daemon.worker("ticker:0")["restarts"] + count
        daemon.wait_for_workers(lambda worker: worker["restarts"] >= goal, "ticker")

    def years():
        return set(re.findall(r"^(\d{4})-", daemon.stderr, re.MULTILINE))

    clock = drover.write("clock", "+0\n")
    pools = config(
        beating=pool("while touch beat; do sleep 0.05; done", health="file:beat",
                     health_interval="50ms", health_timeout="10s", max_age="1h", inherit_env=False),
        loading=pool(ready="log:never", start_timeout="1h", inherit_env=False),
        waiting=pool("false", ready="log:never", backoff="1h", inherit_env=False),
        ticker=pool("false", ready="log:never", backoff="50ms", inherit_env=False))
    daemon = drover.start(config=pools, env={
        "LD_PRELOAD": FAKETIME[0], "FAKETIME_TIMESTAMP_FILE": clock, "FAKETIME_NO_CACHE": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1,
        "ASAN_OPTIONS": drover.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
    daemon.wait_for_state("ready", "beating")
    wait_for_ticks(1)
    drover.write("clock.new", step + "\n").replace(clock)
    wait_for_ticks(5)
    assert len(years()) > 1
    assert {worker["pool"]: (worker["state"], worker["restarts"]) for worker in daemon.workers()
            if worker["pool"] != "ticker"} == {
        "beating": ("ready", 0), "loading": ("starting", 0), "waiting": ("backoff", 0)}
    assert 0 < daemon.status()["uptime"] < 3600
