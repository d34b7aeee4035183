"""Finding an instance, who may talk to it, and clients that misbehave."""

import contextlib
import os
import pwd
import random
import resource
import signal
import socket
import stat
from pathlib import Path

import pytest

from harness import PATIENCE, needs_root, wait_until
from services import config, pool, start_ready, states

SLEEP = ("-n", 1, "--", "sleep", "infinity")
UNSTATED = {"DROVER_SOCKET": None}


@pytest.fixture
def stranger(drover, folder):
    """Runs drover under a uid that has no other instances. Gives its fallback runtime folder."""
    drover.drop_root()
    uid = 100000 + os.getpid()
    drover.identity["user"] = uid
    os.chown(folder, uid, -1)
    del drover.env["DROVER_SOCKET"]
    fallback = Path(f"/tmp/drover-{uid}")
    yield fallback
    for daemon in drover.daemons:
        daemon.close()
    if fallback.exists():
        fallback.rmdir()


def start_named(drover, name, *arguments, **options):
    daemon = drover.start(*arguments, env=UNSTATED, wait=False, **options)
    name = name or f"run-{daemon.pid}"
    wait_until(lambda: drover("status", "--name", name, status=None).returncode in (0, 1))
    return daemon


@needs_root
def test_instances_are_found_by_name(drover, stranger, folder):
    drover("status", status=4)
    first = start_named(drover, None, *SLEEP)
    assert drover.json("status", status=None)["pid"] == first.pid
    assert stat.S_IMODE((folder / "drover").stat().st_mode) == 0o700

    shop = start_named(drover, "shop", "--config", drover.write("shop.json", config(web=pool())))
    start_named(drover, "mine", "--name", "mine", *SLEEP)
    for result in (drover("stop", "main", status=2), drover("status", "--name", "x", status=4)):
        assert all(name in result.stderr for name in (f"run-{first.pid}", "shop", "mine"))
    assert "--name" in drover("run", "--name", "shop", *SLEEP, status=2).stderr
    assert drover.json("status", "--name", "shop", status=None)["pid"] == shop.pid


@needs_root
def test_a_stale_socket_is_passed_over_and_replaced(drover, stranger, folder):
    start_named(drover, "old", "--name", "old", *SLEEP).stop(signal.SIGKILL)
    assert (folder / "drover/old.sock").exists()
    drover("status", status=4)
    other = start_named(drover, None, *SLEEP)
    assert drover.json("status", status=None)["pid"] == other.pid
    assert start_named(drover, "old", "--name", "old", *SLEEP).stop() == 0
    assert not (folder / "drover/old.sock").exists()


@needs_root
def test_without_xdg_the_runtime_folder_is_in_tmp(drover, stranger):
    del drover.env["XDG_RUNTIME_DIR"]
    start_named(drover, "mine", "--name", "mine", *SLEEP)
    assert (stranger / "mine.sock").is_socket()


@needs_root
def test_without_a_private_runtime_folder_it_runs_without_a_socket(drover, stranger):
    stranger.mkdir()
    stranger.chmod(0o777)
    result = drover("run", "-n", 1, "--", "ls", "-A", stranger, "/dev/null",
                    env={"XDG_RUNTIME_DIR": "/nonexistent"})
    assert "no control socket" in result.stderr
    assert "/dev/null" in result.stdout and ".sock" not in result.stdout


def test_a_stated_socket_is_private_and_never_taken_over(drover):
    daemon = drover.start(*SLEEP, umask=0)
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600
    assert "another drover" in drover("run", "--socket", daemon.socket, *SLEEP, status=2).stderr
    assert drover.json("status", "--socket", daemon.socket, status=None)["pid"] == daemon.pid
    notes = drover.write("notes", "kept")
    for path in (notes, "missing/d.sock", "x" * 200):
        assert "--socket" in drover("run", "--socket", path, *SLEEP, status=2).stderr
    assert notes.read_text() == "kept"


@needs_root
@pytest.mark.parametrize("mode", [0o600, 0o666], ids=oct)
def test_another_user_is_refused_whatever_the_mode(drover, mode):
    daemon = start_ready(drover, web=pool())
    daemon.socket.chmod(mode)
    drover.drop_root()
    assert drover.identity["user"] == pwd.getpwnam("nobody").pw_uid
    assert "user and root" in daemon("stop", "web", status=4).stderr
    drover.identity = {}
    assert states(daemon) == ["ready"]


@pytest.fixture
def connect():
    """Opens a raw connection to a daemon and sends it these bytes."""
    with contextlib.ExitStack() as stack:
        def open_one(daemon, sent=b""):
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect(str(daemon.socket))
            connection.settimeout(PATIENCE)
            connection.sendall(sent)
            return connection
        yield open_one


def test_a_full_queue_refuses_clearly_and_stop_still_works(drover, connect):
    daemon = start_ready(drover, web=pool(ready="exec:test ! -e closed"))
    drover.write("closed", "")
    for _ in range(64):
        queued = connect(daemon, b'{"command": "restart", "pool": "web", "no_wait": true}\n')
        assert queued.recv(4) == b"X 0 "
    assert "try again later" in daemon("reload", status=1).stderr
    daemon("stop", "web")
    wait_until(lambda: "activity" not in daemon.status())
    assert states(daemon) == ["stopped"]


def test_garbled_requests_are_refused(drover, connect):
    daemon = start_ready(drover, web=pool())
    before = daemon.pids()
    noise = random.Random(1)
    for request in (
            b"", b"[]", b"{}", b"GET / HTTP/1.0\r", b'{"command": 5}', b'{"command": "stop"}',
            b'{"command": "signal", "pool": "web", "number": 9999}', b"[" * 3000, b"x" * 20000,
            b'{"command": "scale", "pool": "web", "number": 1e99}', b'{"command": "\xff\0"}',
            b'{"command": "stop", "pool": "web", "index": -7}',
            b'{"command": "stop", "pool": "%s"}' % (b"w" * 99),
            *(noise.randbytes(200) for _ in range(20))):
        assert connect(daemon, request + b"\n").recv(4) == b"X 2 ", request
    assert daemon.pids() == before


def test_a_slow_client_delays_nobody_and_is_served(drover, connect):
    daemon = start_ready(drover, web=pool())
    slow = connect(daemon, b'{"command": "st')
    daemon("restart", "web")
    slow.sendall(b'atus"}\n')
    assert b'"healthy": true' in slow.makefile("rb").read()


def test_a_follower_that_does_not_read_slows_no_worker(drover, connect):
    daemon = start_ready(drover, web=pool(
        "until test -e go; do sleep 0.02; done; yes $(seq -s- 99) | head -n 40000; echo over >&2;"
        " until test -e again; do sleep 0.02; done; while echo more; do sleep 0.02; done"))
    follower = connect(daemon, b'{"command": "logs", "follow": true}\n')
    assert follower.recv(1) == b"D"
    drover.write("go", "")
    wait_until(lambda: "| over" in daemon.stderr)
    drover.write("again", "")
    assert any(b"logs were skipped" in line for line in follower.makefile("rb"))


@pytest.mark.parametrize("descriptors", [128, None])
@pytest.mark.parametrize("sent", [b"", b'{"command": "logs", "follow": true}\n'],
                         ids=["silent", "following"])
def test_too_many_clients_cost_only_their_own_connections(drover, connect, sent, descriptors):
    def limit():
        if descriptors:
            resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))

    daemon = drover.start(config=config(web=pool(ready="exec:test -e open"), other=pool()),
                          preexec_fn=limit)
    waiting = connect(daemon, b'{"command": "start", "pool": "web"}\n')
    daemon.wait_for_state("ready", "other")
    crowd = []
    for _ in range(300):
        crowd.append(connect(daemon, sent))
        assert not sent or crowd[-1].recv(1) == b"D"
    daemon("restart", "other")
    assert b"too many clients" in crowd[0].makefile("rb").read()
    drover.write("open", "")
    assert waiting.recv(4) == b"X 0 "
