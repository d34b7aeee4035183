"""What a worker runs as and within, and workers that cannot be killed."""

import os
import pwd
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from harness import is_alive, messages, needs_root, read_lines, wait_until
from services import config, pool, python, reload, start_ready, wait_for_end
from standins import standin

# Four processes share 40 MiB. Once the file growINDEX exists, each fills 40 MiB of its own.
FAMILY = """
import os, time
shared = b"x" * (40 << 20)
os.fork(), os.fork()
print("up")
while not os.path.exists("grow" + os.environ["DROVER_WORKER"]):
    time.sleep(0.05)
own = b"y" * (40 << 20)
time.sleep(1000)
"""


@pytest.mark.parametrize("key", ["memory", "memory_limit"])
def test_only_the_tree_over_its_memory_limit_restarts(drover, folder, key):
    daemon = start_ready(drover, main=pool(python(FAMILY), workers=2, ready="log:up",
                                           backoff="1h", stable_after="1h", **{key: "120M"}))
    daemon.wait_for_output("up", 8)
    spared, hog = daemon.pids()
    family = psutil.Process(hog).children(recursive=True)
    drover.write("grow1", "")
    assert wait_for_end(daemon, "memory_limit", "main:1")["state"] == "backoff"
    assert not any(is_alive(member.pid) for member in family)
    assert daemon.pids("main:0") == [spared]


def test_a_limit_can_be_lifted_and_set_by_a_reload(drover):
    def hog(limit):
        return pool(python("import time; held = b'x' * (64 << 20); print('up'); time.sleep(1000)"),
                    ready="log:up", memory="32M", memory_limit=limit, stable_after="20s")

    daemon = start_ready(drover, main=hog("none"))
    daemon.wait_for_workers(lambda worker: worker["uptime"] > 1.2)
    assert "memory" in reload(daemon, 1, main=hog("32M")).stderr
    assert daemon.worker()["state"] == "ready"


def test_directory_umask_nice_and_rlimits_apply(drover, folder):
    (folder / "app").mkdir()
    daemon = start_ready(drover, main=pool(
        "pwd; umask; nice; ulimit -Sn; ulimit -Hn; ulimit -c; echo up; exec sleep infinity",
        ready="log:up", directory="app", umask="027", nice=19,
        rlimits={"nofile": "100:200", "core": 0}))
    daemon.wait_for_output("up$")
    assert messages(daemon.stdout) == [str(folder / "app"), "0027", "19", "100", "200", "0", "up"]


@pytest.mark.parametrize("flags, cause", [
    (["--directory", "missing"], "missing"), (["--user", "root"], "root"),
    (["--nice", "-20"], "nice"), (["--rlimits", "nofile=unlimited"], "limit"),
])
def test_what_cannot_be_applied_runs_nothing(drover, folder, flags, cause):
    drover.drop_root()
    result = drover("run", "-n", 1, "--max-restarts", 0, *flags, "--", "touch", folder / "ran",
                    status=None)
    assert result.returncode != 0 and cause in result.stderr
    assert not (folder / "ran").exists()


@needs_root
def test_user_brings_its_groups_and_home_and_probes_run_as_it(drover, folder):
    folder.chmod(0o777)
    daemon = drover.start(config=config(main=pool(
        "echo up >/dev/stdout; exec sleep infinity", user="nobody",
        ready="exec:echo $(id -u) $SECRET >probe")), env={"SECRET": "hidden"}, extra_groups=[4])
    process = psutil.Process(daemon.wait_for_state("ready")[0]["pid"])
    daemon.wait_for_output("up$")
    nobody = pwd.getpwnam("nobody")
    assert (set(process.uids()), set(process.gids())) == ({nobody.pw_uid}, {nobody.pw_gid})
    assert f"Groups:\t{nobody.pw_gid} \n" in Path(f"/proc/{process.pid}/status").read_text()
    environment = wait_until(process.environ)
    assert [environment.get(name) for name in ("HOME", "USER", "LOGNAME", "SECRET")] == [
        nobody.pw_dir, "nobody", "nobody", None]
    assert read_lines(folder / "probe") == [str(nobody.pw_uid)]


# All that it does as root is to wait, which puts it out of reach of an unprivileged drover.
UNREACHABLE = r"""
#include <unistd.h>
int main(void) {
    if (setuid(0) != 0) return 77;
    alarm(100);
    return write(1, "up\n", 3) != 3 || pause();
}
"""


@pytest.fixture
def unreachable(drover, folder):
    drover.drop_root()
    program = folder / "unreachable"
    subprocess.run(["cc", "-x", "c", "-o", program, "-"], input=UNREACHABLE, text=True, check=True)
    os.chown(program, 0, drover.identity["group"])
    program.chmod(0o4750)
    with subprocess.Popen([program], stdout=subprocess.PIPE, **drover.identity) as trial:
        works = trial.stdout.readline()
        trial.kill()
    if not works:
        pytest.skip("setuid programs have no effect here")
    return program


@needs_root
def test_a_stuck_worker_keeps_its_card_until_it_is_gone(drover, unreachable):
    daemon = drover.start(env=standin("cards=1", build=drover.build), config=config(
        old=pool([str(unreachable)], gpus=1, ready="log:up", stop_timeout="50ms"),
        new=pool(workers=0, gpus=1)))
    (worker,) = daemon.wait_for_state("ready")
    try:
        assert "stuck" in daemon("scale", "old", 0, status=1).stderr
        stuck = daemon.worker("old:0")
        assert (stuck["state"], stuck["stuck"]) == ("stopping", True)
        assert not daemon.status()["healthy"]
        assert "stuck" in daemon("scale", "new", 1, status=1).stderr
        assert not any(daemon.pids("new"))
    finally:
        os.kill(worker["pid"], signal.SIGKILL)
    wait_until(lambda: not daemon.workers())
    daemon("scale", "new", 1)
    assert daemon.worker("new:0")["gpus"] == [0]
