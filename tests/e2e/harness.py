"""Drives the built drover as a user would. Tests get a `Drover` from the `drover` fixture."""

import json
import os
import pwd
import re
import shutil
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DROVER_BUILD", ROOT / "build")).resolve()
PYTHON = "/usr/bin/python3"
IS_ROOT = os.geteuid() == 0
PATIENCE = 30  # seconds; only a failing test waits this long
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")


def wait_until(condition, what=None, timeout=PATIENCE):
    """Returns the first true value of condition()."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def free_port(count=1):
    """The first of `count` consecutive free ports on loopback."""
    while True:
        sockets = [socket.socket() for _ in range(count)]
        try:
            sockets[0].bind(("127.0.0.1", 0))
            first = sockets[0].getsockname()[1]
            for offset in range(1, count):
                sockets[offset].bind(("127.0.0.1", first + offset))
            return first
        except (OSError, OverflowError):
            continue
        finally:
            for each in sockets:
                each.close()


def is_alive(pid):
    """A zombie is not."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_lines(path):
    """The complete lines of a file that may not exist yet."""
    return path.read_text().split("\n")[:-1] if path.exists() else []


def messages(output, worker=r"\S+"):
    """What one worker ("main:0"), or all, wrote in text logs, without stamps and tags."""
    return re.findall(rf"^\S+Z {worker} +\| ?(.*)$", output, re.MULTILINE)


def install(prefix, destdir=""):
    """Naming the component, which is all there is, spares the build's install_manifest.txt."""
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix, "--component", "Unspecified"],
                   env={**os.environ, "DESTDIR": str(destdir)}, check=True)


def make_deb(folder):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder], check=True)
    shutil.rmtree(folder / "_CPack_Packages")
    return next(folder.glob("*.deb"))


class Drover:
    """Runs drover in a private folder with a clean environment. Arguments may be numbers or
    paths. `env` adds variables (None unsets one), `prefix` is a wrapper such as ["nohup"], and
    other options go to subprocess."""

    def __init__(self, folder):
        self.folder = folder
        self.build = BUILD
        self.program = BUILD / "drover"
        self.daemons = []
        self.errors = []
        self.identity = {}
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "XDG_RUNTIME_DIR": str(folder),
            "DROVER_SOCKET": str(folder / "drover.sock"),
            "ASAN_OPTIONS": f"log_path={folder}/sanitizer",
            "UBSAN_OPTIONS": f"log_path={folder}/sanitizer:print_stacktrace=1",
        }
        # These say which OpenBLAS kernel is safe on this processor.
        self.env.update({name: os.environ[name] for name in os.environ
                         if name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")})

    def write(self, name, content, mode=0o644):
        """Writes text, bytes, or else JSON, to a file in the folder, and returns its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=1)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def drop_root(self):
        """From now on runs drover without root: as nobody, if the tests are run by root."""
        if not IS_ROOT:
            return
        nobody = pwd.getpwnam("nobody")
        self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        if all(path.stat().st_mode & stat.S_IXOTH for path in (BUILD, *BUILD.parents)):
            return
        # The build lies where only root can reach it.
        self.build = self.folder / "build-copy"
        shutil.copytree(BUILD / "tests/standins", self.build / "tests/standins")
        for name in ("drover", "drover-spawner", "drover-gpu-probe"):
            shutil.copy(BUILD / name, self.build)
        self.program = self.build / "drover"

    def popen_options(self, arguments, env=None, prefix=(), **options):
        merged = {**self.env, **(env or {})}
        return {
            "args": [str(word) for word in (*prefix, self.program, *arguments)],
            "env": {name: str(value) for name, value in merged.items() if value is not None},
            "cwd": self.folder,
            **({} if "input" in options else {"stdin": subprocess.DEVNULL}),
            **self.identity,
            **options,
        }

    def __call__(self, *arguments, status=0, timeout=PATIENCE, **options):
        """Runs a command to its end and returns the CompletedProcess. It must exit with `status`,
        unless that is None."""
        __tracebackhide__ = True
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        result = subprocess.run(**self.popen_options(arguments, **options), timeout=timeout,
                                errors="replace")
        self.errors.append(result.stderr or "")
        assert status in (None, result.returncode), (
            f"{result.args} exited {result.returncode}, not {status}\n"
            f"{result.stdout}{result.stderr}")
        return result

    def json(self, command, *arguments, **options):
        """What a command prints with --json."""
        return json.loads(self(command, "--json", *arguments, **options).stdout)

    def start(self, *arguments, config=None, command="run", wait=True, **options):
        """Starts `drover run`, with flags or a config (as for `write`), and waits until its
        control socket exists or it has exited."""
        daemon = Daemon(self, f"d{len(self.daemons)}", command, arguments, config, **options)
        self.daemons.append(daemon)
        if wait:
            wait_until(lambda: daemon.socket.exists() or not daemon.running, "the control socket")
        return daemon

    def close(self):
        """Stops the daemons; fails if one does not stop or a sanitizer has made a report."""
        stuck = [daemon.pid for daemon in self.daemons if not daemon.close()]
        texts = [*self.errors, *(daemon.stderr for daemon in self.daemons),
                 *(path.read_text() for path in self.folder.glob("sanitizer.*"))]
        reports = [text for text in texts if SANITIZER_REPORT.search(text)]
        assert not reports, "\n".join(reports)
        assert not stuck, f"drover {stuck} did not stop on TERM and INT"


class Daemon:
    """A drover in the background, with a socket of its own and its output kept in files."""

    def __init__(self, drover, name, command, arguments, config, env=None, **options):
        self.drover = drover
        self.name = name
        self.socket = drover.folder / f"{name}.sock"
        self.env = {"DROVER_SOCKET": self.socket, **(env or {})}
        if config is not None:
            arguments = ("--config", self.write_config(config), *arguments)
        with open(self.path("out"), "wb") as out, open(self.path("err"), "wb") as err:
            options = {"stdout": out, "stderr": err, "start_new_session": True, **options}
            self.process = subprocess.Popen(
                **drover.popen_options((command, *arguments), self.env, **options))
        self.pid = self.process.pid

    def path(self, suffix):
        return self.drover.folder / f"{self.name}.{suffix}"

    def write_config(self, config):
        """Replaces the config file, as before a reload."""
        return self.drover.write(self.path("json").name, config)

    @property
    def stdout(self):
        return self.path("out").read_text(errors="replace")

    @property
    def stderr(self):
        return self.path("err").read_text(errors="replace")

    @property
    def running(self):
        return self.process.poll() is None

    def __call__(self, *arguments, env=None, **options):
        """Runs a client command against this daemon: daemon("scale", "main", 3)."""
        __tracebackhide__ = True
        return self.drover(*arguments, env={**self.env, **(env or {})}, **options)

    def status(self, *target):
        result = self("status", "--json", *target, status=None)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def workers(self, *target):
        return self.status(*target)["workers"]

    def worker(self, target="main:0"):
        (worker,) = self.workers(target)
        return worker

    def pids(self, *target):
        return [worker["pid"] for worker in self.workers(*target)]

    def wait_for_workers(self, condition, *target, count=None, what=None, **options):
        """Waits until there are workers (`count` of them) and all meet the condition."""
        def all_match():
            workers = self.workers(*target)
            return count in (None, len(workers)) and all(map(condition, workers)) and workers
        return wait_until(all_match, what or f"workers {target} to match", **options)

    def wait_for_state(self, state, *target, **options):
        """Returns the workers once all are in that state."""
        return self.wait_for_workers(lambda worker: worker["state"] == state, *target,
                                     what=f"workers {target} to be {state}", **options)

    def wait_for_output(self, pattern, count=1, **options):
        """Returns re.findall over stdout and stderr once it has at least `count` matches."""
        def matches():
            running = self.running
            found = re.findall(pattern, self.stdout + self.stderr, re.MULTILINE)
            assert running or len(found) >= count, f"drover exited without printing {pattern!r}"
            return len(found) >= count and found
        return wait_until(matches, f"{count} of {pattern!r} in the output", **options)

    def send_signal(self, number):
        self.process.send_signal(number)

    def wait(self, timeout=PATIENCE):
        """The exit status."""
        return self.process.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        return self.wait()

    def close(self):
        """Ends the daemon, more and more firmly. False if it took KILL."""
        for number, patience in ((signal.SIGTERM, 2), (signal.SIGINT, 0.2), (signal.SIGINT, 15),
                                 (signal.SIGKILL, PATIENCE)):
            self.send_signal(number)
            try:
                self.wait(patience)
                break
            except subprocess.TimeoutExpired:
                continue
        # pytest shows this only for a test that failed.
        print(f"--- {self.name} exited {self.process.returncode}; stdout:\n{self.stdout[-4000:]}"
              f"--- stderr:\n{self.stderr[-4000:]}")
        return number != signal.SIGKILL
