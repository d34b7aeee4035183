"""Crashes, commands and floods of output leave nothing behind. DROVER_SOAK sets the crashes."""

import itertools
import os

import psutil
import pytest

from harness import wait_until
from services import config, pool

CRASHES = int(os.environ.get("DROVER_SOAK", 1500))
ALLOWED_GROWTH = 1 << 20  # the allocator's and the log buffers' ups and downs

# Each leaves a helper in a session of its own, and half a line.
CRASHER = """
case {index} in 0) setsid sleep 300 & ;; esac
echo about to crash >&2; printf 'half a line'
case {index} in [01]) exit 7 ;; *) kill -KILL $$ ;; esac
"""
FLOOD = "yes $(printf %0100d 0) | head -c 1000000; exec sleep infinity"


def definition(version):
    return {**config(crash=pool(CRASHER, workers=4, ready="notify", backoff="1ms", cpus="10m"),
                     flood=pool(FLOOD, cpus="10m", env={"VERSION": version}),
                     steady=pool(workers=2, ready="exec:true", health="exec:true", cpus="10m",
                                 listen="unix:steady.sock", env={"VERSION": version})),
            "log_dir": "logs", "log_max_size": "1M", "log_keep": 1}


def crashes(daemon):
    return sum(worker["restarts"] for worker in daemon.workers("crash"))


def churn(daemon, count):
    """Gives commands until there have been so many more crashes. Returns the rounds of them."""
    daemon("start", "crash", "--no-wait")
    goal = crashes(daemon) + count
    for rounds in itertools.count(1):
        daemon.write_config(definition(rounds))
        for command in (("reload",), ("scale", "steady", 4), ("restart", "flood"),
                        ("logs", "-n", 100), ("restart", "steady:0"), ("scale", "steady", 2)):
            daemon(*command)
        if crashes(daemon) >= goal:
            daemon("stop", "crash")
            return rounds


def footprint(daemon):
    """Descriptors, and resident memory, of the daemon and of its spawner, once all is at rest."""
    main = psutil.Process(daemon.pid)

    def at_rest():
        try:
            names = sorted(process.name() for process in main.children(recursive=True))
        except psutil.NoSuchProcess:
            return False
        return names == ["keeper"] * 3 + ["sleep"] * 3 + ["spawner"]

    wait_until(at_rest, "no process but the three workers, their keepers and the spawner")
    both = main, *main.children()
    return [each.num_fds() for each in both], [each.memory_info().rss for each in both]


@pytest.mark.timeout(120 + CRASHES // 20)
def test_soak(drover):
    daemon = drover.start(config=definition(0))
    daemon.wait_for_state("ready", "steady")
    churn(daemon, CRASHES // 5)
    descriptors, memory = footprint(daemon)
    rounds = churn(daemon, CRASHES)
    # A probe or a client may be passing through.
    wait_until(lambda: footprint(daemon)[0] <= descriptors, f"{descriptors} descriptors again")
    descriptors_after, memory_after = footprint(daemon)
    print(f"{crashes(daemon)} crashes, {rounds} rounds of commands; descriptors {descriptors} -> "
          f"{descriptors_after}, memory {memory} -> {memory_after}")
    assert memory_after[1] <= memory[1] + (16 << 10)
    # AddressSanitizer holds freed memory back, and looks for leaks itself.
    if b"libasan" not in drover.program.read_bytes():
        assert memory_after[0] <= memory[0] + ALLOWED_GROWTH
    assert daemon.stop() == 0
