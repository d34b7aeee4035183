"""What drover tells a service manager, here a datagram socket of the test's own."""

import os
import signal
import socket

import pytest

from harness import PATIENCE
from services import config, pool, reload


class Manager:
    def __init__(self, address):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(address.replace("@", "\0"))
        self.socket.settimeout(PATIENCE)
        self.env = {"NOTIFY_SOCKET": address}

    def until(self, beginning):
        """The assignments up to and with the next that begins so."""
        heard = []
        while not any(line.startswith(beginning) for line in heard):
            heard += self.socket.recv(4096).decode().splitlines()
        return heard


@pytest.fixture(params=["{}/manager", "@{}"], ids=["path", "abstract"])
def manager(request, folder):
    listening = Manager(request.param.format(folder))
    yield listening
    listening.socket.close()


def test_ready_comes_with_the_socket_and_status_follows_the_workers(drover, manager):
    daemon = drover.start(config=config(web=pool(workers=2, ready="exec:test -e open{index}")),
                          env=manager.env, wait=False)
    manager.until("READY=1")
    assert len(daemon.workers()) == 2
    drover.write("open0", "")
    manager.until("STATUS=1 starting, 1 ready")
    drover.write("open1", "")
    assert "WATCHDOG=1" not in manager.until("STATUS=2 ready")


def test_every_reload_ends_with_ready(drover, manager):
    daemon = drover.start(config=config(web=pool()), env=manager.env)
    manager.until("STATUS=1 ready")
    for status, web in ((0, pool(env={"A": 1})), (1, pool("false", ready="notify")), (2, {})):
        reload(daemon, status, web=web)
        assert "RELOADING=1" in manager.until("READY=1")
    daemon.send_signal(signal.SIGHUP)
    assert "RELOADING=1" in manager.until("READY=1")


def test_the_watchdog_is_fed_and_the_stop_extended_while_workers_drain(drover, manager):
    drain = "trap 'until test -e go; do sleep 0.02; done; exit' TERM; env; sleep infinity & wait"
    daemon = drover.start(config=config(web=pool(drain, ready="log:DROVER_POOL")),
                          env={**manager.env, "WATCHDOG_USEC": 150000})
    manager.until("STATUS=1 ready")
    for _ in range(3):
        manager.until("WATCHDOG=1")
    daemon.send_signal(signal.SIGTERM)
    manager.until("STOPPING=1")
    for _ in range(3):
        assert "WATCHDOG=1" in manager.until("EXTEND_TIMEOUT_USEC=")
    drover.write("go", "")
    assert daemon.wait() == 0
    assert "NOTIFY_SOCKET" not in daemon.stdout and "WATCHDOG" not in daemon.stdout


def test_another_processes_watchdog_is_not_fed(drover, manager):
    drover.start(config=config(web=pool(ready="after:500ms")),
                 env={**manager.env, "WATCHDOG_USEC": 30000, "WATCHDOG_PID": os.getpid()})
    assert "WATCHDOG=1" not in manager.until("STATUS=1 ready")


def test_a_bad_config_is_never_ready(drover, manager):
    drover("run", "--config", drover.write("bad.json", "{"), env=manager.env, status=2)
    manager.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.until("READY=1")
