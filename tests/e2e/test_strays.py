"""No descendant outlives its worker, and no other process is touched.

Each worker's helper holds a lock, as an inference engine holds a GPU. Every process that the helper
forks shares it, so the lock is free exactly when the last of them is gone.
"""

import fcntl
import os
import signal

import psutil
import pytest

from harness import PYTHON, is_alive, needs_root, read_lines, wait_until

# It ends by itself when the test's folder goes, so that a failing test leaves nothing either.
HELPER = """
import fcntl, os, signal, sys, time

path, manner = sys.argv[1:]
for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
    signal.signal(number, signal.SIG_IGN)
lock = open(path)
fcntl.flock(lock, fcntl.LOCK_SH)
print("holding", flush=True)
while os.path.exists(path):
    if manner != "hop":
        time.sleep(1)
    elif os.fork():
        os._exit(0)
    else:
        os.setsid()
"""

RUN_HELPER = f"{PYTHON} -S helper.py lock.$DROVER_WORKER"
ESCAPES = {
    "child": f"{RUN_HELPER} stay",
    "setsid": f"setsid --fork {RUN_HELPER} stay",
    "env-i": f"env -i setsid --fork {RUN_HELPER} stay",
    "su": f'su nobody -s /bin/sh -c "setsid --fork {RUN_HELPER} stay"',
    "chain": f"flock --shared lock.0 {'setsid --fork --wait ' * 200}{RUN_HELPER} stay",
    "fork-and-exit": f"{RUN_HELPER} hop",
}

# Worker 0's helper escapes in the manner under test; worker 1's only leaves its session.
WORKER = """
flock --nonblock lock.$DROVER_WORKER echo lock was free || echo lock was taken
if [ $DROVER_WORKER = 0 ]; then {escape} & else {neighbour} & fi
exec sleep infinity
"""

# The hardest process to tell from drover's own: its child, in its group, of its user.
WITH_BYSTANDER = ["sh", "-c", 'sleep 300 & echo $! >>bystanders; exec "$@"', "sh"]


class Pool:
    def __init__(self, drover, escape):
        self.drover = drover
        drover.write("helper.py", HELPER)
        drover.write("worker.sh", WORKER.format(escape=escape, neighbour=ESCAPES["setsid"]))
        self.locks = [drover.write(f"lock.{index}", "") for index in range(2)]
        self.start()

    def start(self):
        self.daemon = self.drover.start("-n", 2, "--stop-timeout", "200ms", "--", "sh", "worker.sh",
                                        prefix=WITH_BYSTANDER)
        self.daemon.wait_for_output("holding", count=2)

    def locks_held(self):
        return [is_locked(path) for path in self.locks]

    def bystanders(self):
        return [int(pid) for pid in read_lines(self.drover.folder / "bystanders")]


def is_locked(path):
    with open(path) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.fixture(params=[
    *(pytest.param((name, True), id=f"{name}-root", marks=needs_root) for name in ESCAPES),
    *(pytest.param((name, False), id=f"{name}-user") for name in ESCAPES if name != "su"),
])
def pool(request, drover):
    escape, as_root = request.param
    if not as_root:
        drover.drop_root()
    pool = Pool(drover, ESCAPES[escape])
    assert pool.locks_held() == [True, True]
    yield pool
    survivors = [pid for pid in pool.bystanders() if is_alive(pid)]
    for pid in survivors:
        os.kill(pid, signal.SIGKILL)
    assert survivors == pool.bystanders()


def test_a_crashed_workers_tree_is_gone_before_its_replacement_starts(pool):
    crashed, neighbour = pool.daemon.pids()
    os.kill(crashed, signal.SIGKILL)
    assert pool.daemon.wait_for_output(r"main:0 \| lock was (\w+)", count=2) == ["free", "free"]
    assert pool.daemon.worker("main:1")["pid"] == neighbour
    assert is_locked(pool.locks[1])


def test_stopping_one_worker_ends_only_its_tree(pool):
    pool.daemon("stop", "main:0")
    assert pool.locks_held() == [False, True]


def test_nothing_is_left_when_drover_has_stopped(pool):
    assert pool.daemon.stop() == 0
    assert pool.locks_held() == [False, False]


def test_nothing_survives_when_drover_is_killed(pool):
    own = {each.pid for each in psutil.Process(pool.daemon.pid).children(recursive=True)}
    pool.daemon.stop(signal.SIGKILL)
    wait_until(lambda: pool.locks_held() == [False, False], "the helpers to end")
    wait_until(lambda: not any(map(is_alive, own - set(pool.bystanders()))), "all else to end")


def test_killed_and_started_again_there_are_exactly_as_many_workers(drover):
    def start():
        daemon = drover.start("-n", 3, "--", "sh", "-c", "echo pid $$; exec sleep infinity",
                              env={"DROVER_SOCKET": drover.folder / "same.sock"}, wait=False)
        return daemon, [int(pid) for pid in daemon.wait_for_output(r"\| pid (\d+)", count=3)]

    daemon, old = start()
    daemon.stop(signal.SIGKILL)
    daemon, new = start()
    wait_until(lambda: not any(map(is_alive, old)), "the first drover's workers to end")
    assert sorted(daemon.pids()) == sorted(new)


def test_killing_drovers_process_group_leaves_nothing(drover):
    daemon = drover.start("-n", 1, "--", "sh", "-c", "setsid sleep 300 & echo pid $!; wait")
    (helper,) = daemon.wait_for_output(r"\| pid (\d+)")
    os.killpg(daemon.pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(int(helper)), "the helper to end")


def test_what_a_finished_worker_leaves_is_killed(drover):
    result = drover("run", "-n", 1, "--log-format", "raw", "--", "sh", "-c",
                    "setsid sleep 300 & echo $!")
    assert not is_alive(int(result.stdout))
