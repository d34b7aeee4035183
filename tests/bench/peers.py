"""How each supervisor is configured, started, asked and stopped, at its best settings."""

import json
import os
import shutil
import signal
import time
from pathlib import Path

BUILD = Path(os.environ.get("DROVER_BUILD", "build")).resolve()
DROVER = BUILD / "drover"
WORKER = BUILD / "tests/bench-worker"


class Peer:
    """`prepare` returns the command line. With `logs`, stamped output goes to a file."""

    program = ""
    stop_signal = signal.SIGTERM
    stamps_logs = True

    @classmethod
    def is_present(cls):
        return bool(shutil.which(cls.program))

    def __init__(self, folder):
        self.folder = folder
        self.env = {}

    def status(self):
        return None

    def stop(self, pid):
        os.kill(pid, self.stop_signal)


class Floor(Peer):
    name = "floor"
    program = str(BUILD / "tests/bench-floor")

    def prepare(self, count, logs):
        if logs:
            return ["sh", "-c", f"{WORKER} | cat > {self.folder}/log"]
        return [self.program, count, WORKER]

    def stop(self, pid):
        os.killpg(pid, signal.SIGTERM)


class Drover(Peer):
    name = "drover"
    program = str(DROVER)

    def __init__(self, folder, *flags):
        super().__init__(folder)
        self.flags = flags
        self.env = {"DROVER_SOCKET": folder / "drover.sock"}

    def prepare(self, count, logs):
        files = ["--log-dir", self.folder / "log", "--log-max-size", "1G"] if logs else []
        return [
            DROVER,
            "run",
            "-n",
            count,
            "--restart",
            "always",
            "--backoff",
            0,
            *files,
            *self.flags,
            "--",
            WORKER,
        ]

    def status(self):
        return [DROVER, "status"]


class ServiceFolders(Peer):
    def make_services(self, count, logger):
        self.services = [self.folder / "services" / str(index) for index in range(count)]
        for service in self.services:
            service.mkdir(parents=True)
            (service / "run").symlink_to(WORKER)
            (service / "notification-fd").write_text("3\n")
            if logger:
                (service / "log/main").mkdir(parents=True)
                (service / "log/main/config").write_text("s0\n")
                (service / "log/run").write_text(f"#!/bin/sh\nexec {logger} ./main\n")
                (service / "log/run").chmod(0o755)
        # runsvdir sleeps a second on a folder that has just changed.
        os.utime(self.folder / "services", (time.time() - 10,) * 2)
        return self.folder / "services"


class Runit(ServiceFolders):
    name = "runit"
    program = "runsvdir"
    stop_signal = signal.SIGHUP

    def prepare(self, count, logs):
        return [self.program, self.make_services(count, logs and "svlogd -tt -b 65536")]

    def status(self):
        return ["sv", "status", *self.services]


class S6(ServiceFolders):
    name = "s6"
    program = "s6-svscan"

    def prepare(self, count, logs):
        # s6 waits a second before it restarts a service that has not said that it is ready.
        self.env = {"BENCH_READY": 1}
        return [
            self.program,
            "-c",
            2 * count + 2,
            self.make_services(count, logs and "s6-log s268435455 T"),
        ]

    def status(self):
        return ["sh", "-c", 'for each; do s6-svstat "$each"; done', "sh", *self.services]


class Supervisord(Peer):
    name = program = "supervisord"
    stamps_logs = False

    def prepare(self, count, logs, command=WORKER):
        (self.folder / "conf").write_text(
            f"""
[supervisord]
nodaemon=true
silent=true
minfds={count * 5 + 100}
logfile={self.folder}/own.log
pidfile={self.folder}/pid
childlogdir={self.folder}
[unix_http_server]
file={self.folder}/socket
[supervisorctl]
serverurl=unix://{self.folder}/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[program:worker]
command={command}
numprocs={count}
process_name=%(process_num)d
startsecs=0
"""
        )
        return [self.program, "-c", self.folder / "conf"]

    def status(self):
        return ["supervisorctl", "-c", self.folder / "conf", "status"]


class Pm2(Peer):
    name = "pm2"
    program = "pm2-runtime"
    stop_signal = signal.SIGINT

    def prepare(self, count, logs):
        self.env = {
            "PM2_HOME": self.folder,
            "PM2_DISCRETE_MODE": "true",
            "PM2_DISABLE_VERSION_CHECK": "true",
        }
        (self.folder / "touch").touch()  # or it asks its makers for the latest version
        app = {
            "script": str(WORKER),
            "interpreter": "none",
            "exec_mode": "fork",
            "instances": count,
            "pmx": False,
            "vizion": False,
            "treekill": False,
            "time": logs,
            "out_file": str(self.folder / "log"),
        }
        (self.folder / "apps.json").write_text(json.dumps({"apps": [app]}))
        return [self.program, "start", self.folder / "apps.json"]

    def status(self):
        return ["pm2", "jlist"]


class Circus(Peer):
    name = "circus"
    program = "circusd"

    def prepare(self, count, logs):
        self.endpoint = f"ipc://{self.folder}/control"
        stream = (
            f"stdout_stream.class = FileStream\nstdout_stream.filename = {self.folder}/log\n"
            "stdout_stream.time_format = %Y-%m-%dT%H:%M:%S\n"
        )
        (self.folder / "circus.ini").write_text(
            f"""
[circus]
check_delay = 0.1
endpoint = {self.endpoint}
pubsub_endpoint = ipc://{self.folder}/events
[watcher:worker]
cmd = {WORKER}
numprocesses = {count}
copy_env = true
{stream if logs else ""}"""
        )
        return [self.program, self.folder / "circus.ini"]

    def status(self):
        return ["circusctl", "--endpoint", self.endpoint, "status"]


class Torchrun(Peer):
    name = program = "torchrun"

    @classmethod
    def is_present(cls):
        """Debian 12's does not start."""
        return shutil.which(cls.program) not in (None, "/usr/bin/torchrun", "/bin/torchrun")

    def prepare(self, count, logs):
        return [
            self.program,
            "--nproc-per-node",
            count,
            "--master-addr",
            "127.0.0.1",
            "--no-python",
            WORKER,
        ]


SUPERVISORS = [Floor, Drover, Runit, S6, Supervisord, Pm2, Circus]
