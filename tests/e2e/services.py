"""What the tests of a running service share: quick pools, small servers and a steady load."""

import http.client
import socket
import threading

import pytest

from harness import PYTHON, wait_until

# Answers each request on the pool's socket with its pid, and finishes the one in hand on TERM.
SHARED_SERVER = """
import os, select, signal, socket, sys, time
time.sleep(float(os.environ.get("LOAD_TIME", 0)))
listener = socket.socket(fileno=3)
listener.setblocking(False)
stop, wake = os.pipe2(os.O_NONBLOCK)
signal.set_wakeup_fd(wake)
signal.signal(signal.SIGTERM, lambda *_: None)
print("serving", os.environ["LISTEN_FDS"], os.environ["LISTEN_PID"] == str(os.getpid()))
while stop not in select.select([listener, stop], [], [])[0]:
    try:
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n%d" % os.getpid())
    except BlockingIOError:
        pass
"""


def python(source):
    return [PYTHON, "-c", source]


def pool(command="sleep infinity", **keys):
    """One that is ready, stable and restarted at once, unless the keys say otherwise."""
    return {"command": command, "workers": 1, "ready": "after:10ms", "stable_after": "50ms",
            "backoff": "10ms", **keys}


def shared_server(listen, **keys):
    return pool(python(SHARED_SERVER), listen=listen, ready="log:^serving 1 True$", **keys)


def config(**pools):
    return {"pools": pools}


def start_ready(drover, **pools):
    """A daemon with these pools, all of whose workers are ready."""
    daemon = drover.start(config=config(**pools))
    daemon.wait_for_state("ready")
    return daemon


def reload(daemon, status=0, **pools):
    __tracebackhide__ = True
    daemon.write_config(config(**pools))
    return daemon("reload", status=status)


def states(daemon, *target):
    return [worker["state"] for worker in daemon.workers(*target)]


def wait_for_end(daemon, reason, target="main:0"):
    """The worker, once a run of it has ended for that reason."""
    return daemon.wait_for_workers(
        lambda worker: (worker["last_exit"] or {}).get("reason") == reason, target)[0]


def get(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/")
        response = connection.getresponse()
        assert response.status == 200
        return response.read().decode()
    finally:
        connection.close()


class Load:
    """Two clients that send requests to a port on loopback for as long as the `with` block lasts.
    It fails if any request does."""

    def __init__(self, port):
        self.port = port
        self.answers = []
        self.failures = []
        self.over = threading.Event()
        self.clients = [threading.Thread(target=self.ask) for _ in range(2)]

    def ask(self):
        while not self.over.wait(0.005):
            try:
                self.answers.append(get(self.port))
            except Exception as failure:
                self.failures.append(failure)

    def fresh_answers(self):
        """The different answers among the next few that were asked for from now on."""
        first = len(self.answers) + len(self.clients)
        wait_until(lambda: len(self.answers) > first + 20 or self.failures, "more answers")
        return set(self.answers[first:])

    def __enter__(self):
        for client in self.clients:
            client.start()
        self.fresh_answers()
        return self

    def __exit__(self, *_):
        self.over.set()
        for client in self.clients:
            client.join()
        assert not self.failures


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        return True
    except OSError:
        return False


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="needs IPv6 on loopback")
