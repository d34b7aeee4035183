"""One supervisor, running on tmpfs, as seen from outside."""

import contextlib
import ctypes
import os
import select
import signal
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

RECORD = struct.Struct("qq")
PATIENCE = 120
PR_SET_CHILD_SUBREAPER = 36


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/dev/shm") as name:
        yield Path(name)


def words(command):
    return [str(word) for word in command]


def environment(*extras):
    merged = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    for extra in extras:
        merged.update(extra)
    return {name: str(value) for name, value in merged.items()}


def timed(command, env=None, statuses=(0,)):
    """Milliseconds that a command takes, its output going nowhere."""
    command, env = words(command), environment(env or {})
    quiet = [(os.POSIX_SPAWN_OPEN, output, os.devnull, os.O_WRONLY, 0) for output in (1, 2)]
    began = time.monotonic_ns()
    pid = os.posix_spawnp(command[0], command, env, file_actions=quiet)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in statuses, f"{command[:9]} exited {status}"
    return (time.monotonic_ns() - began) / 1e6


def thread_totals(pids, field):
    """Of /proc/PID/schedstat: 0 is nanoseconds on a CPU, 2 is times that it was given one."""
    return sum(
        int(path.read_text().split()[field])
        for pid in pids
        for path in Path(f"/proc/{pid}/task").glob("*/schedstat")
    )


class Session:
    """Starts the peer, and waits for its workers' reports. Times are the workers' own."""

    def __init__(self, peer, count, command, env=None):
        # Whatever a supervisor leaves behind falls to this process, which ends it.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        self.peer = peer
        os.mkfifo(peer.folder / "fifo")
        self.fifo = os.open(peer.folder / "fifo", os.O_RDWR | os.O_NONBLOCK)
        self.env = environment(peer.env, env or {}, {"BENCH_FIFO": peer.folder / "fifo"})
        command = words(command)
        output = (os.POSIX_SPAWN_OPEN, 1, peer.folder / "output", os.O_WRONLY | os.O_CREAT, 0o600)
        began = time.monotonic_ns()
        self.pid = os.posix_spawnp(
            command[0],
            command,
            self.env,
            setsid=True,
            file_actions=[output, (os.POSIX_SPAWN_DUP2, 1, 2)],
        )
        try:
            self.workers = dict(self.reports(count))
        except BaseException:
            self.close()
            raise
        self.start_ms = (max(self.workers.values(), default=began) - began) / 1e6

    def reports(self, count):
        """Looks only now and then, so as to take little from what is measured."""
        data, deadline = b"", time.monotonic() + PATIENCE
        while len(data) < count * RECORD.size:
            if time.monotonic() > deadline or os.waitpid(self.pid, os.WNOHANG)[0]:
                raise RuntimeError((self.peer.folder / "output").read_text()[-2000:])
            time.sleep(0.02)
            with contextlib.suppress(BlockingIOError):
                data += os.read(self.fifo, count * RECORD.size - len(data))
        return list(RECORD.iter_unpack(data))

    def own_pids(self):
        return [
            child.pid
            for child in psutil.Process().children(recursive=True)
            if child.pid not in self.workers and child.status() != psutil.STATUS_ZOMBIE
        ]

    def memory_mib(self):
        return sum(psutil.Process(pid).memory_full_info().pss for pid in self.own_pids()) / 2**20

    def crash_ms(self):
        """Kills the oldest worker."""
        victim = next(iter(self.workers))
        began = time.monotonic_ns()
        os.kill(victim, signal.SIGKILL)
        ((pid, replaced),) = self.reports(1)
        del self.workers[victim]
        self.workers[pid] = replaced
        return (replaced - began) / 1e6

    def ask_ms(self, command):
        return timed(command, self.env, statuses=(0, 1))

    def wakeups(self, seconds):
        pids = self.own_pids()
        before = thread_totals(pids, 2)
        time.sleep(seconds)
        return thread_totals(pids, 2) - before

    def stop_ms(self):
        """Until the last worker has ended."""
        ends = [os.pidfd_open(pid) for pid in self.workers]
        began = time.monotonic_ns()
        self.peer.stop(self.pid)
        for end in reversed(ends):
            waiting = select.poll()
            waiting.register(end)
            assert waiting.poll(PATIENCE * 1000)
        elapsed = (time.monotonic_ns() - began) / 1e6
        for end in ends:
            os.close(end)
        return elapsed

    def close(self):
        while children := psutil.Process().children(recursive=True):
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
            for child in psutil.Process().children():
                os.waitpid(child.pid, 0)
        os.close(self.fifo)


@contextlib.contextmanager
def running(make_peer, count, logs=False, env=None):
    time.sleep(0.1)  # the kernel is still clearing up after the last one
    with scratch() as folder:
        peer = make_peer(folder)
        with contextlib.closing(Session(peer, count, peer.prepare(count, logs), env)) as session:
            yield session


def flood(make_peer, size, line=100):
    """MB/s of a worker's output, and the supervisor's CPU seconds for each GB of it."""
    with running(make_peer, 1, True, {"BENCH_BYTES": size, "BENCH_LINE": line}) as session:
        ((pid, ended),) = session.reports(1)
        cpu = thread_totals(session.own_pids(), 0)
        return size * 1e3 / (ended - session.workers[pid]), cpu / size


def version_of(python, module):
    return subprocess.check_output(
        [python, "-c", f"import {module}; print({module}.__version__)"], text=True
    ).strip()
