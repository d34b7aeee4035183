"""Measures drover beside its peers, and prints Markdown tables of medians."""

import argparse
import contextlib
import json
import os
import random
import re
import resource
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from peers import DROVER, SUPERVISORS, WORKER, Drover, Supervisord, Torchrun
from session import Session, flood, running, scratch, timed, version_of, words
from table import Table

NUMPY_WORKER = Path(__file__).resolve().parents[2] / "docs/examples/numpy/worker.py"
# The default `ready` is a second, and runit waits before it restarts a younger worker.
AGE = 1.2


def drover_with(*flags):
    return lambda folder: Drover(folder, *flags)


def measure_life(table, peer, count, options, first_round):
    with running(peer, count) as session:

        def add(row, *values):
            table.add(row.format(f"{count:,}"), peer.name, *values)

        add("Start {} workers, ms", session.start_ms)
        time.sleep(AGE)
        if count > 8:
            add("Memory at {}, MiB", session.memory_mib())
        if count == 100 and first_round:
            add(f"Idle wake-ups in {options.idle} s", session.wakeups(options.idle))
        if count == 100 and session.peer.status():
            add("Status of {}, ms", *(session.ask_ms(session.peer.status()) for _ in range(3)))
        if count == 100:
            add("Stop {}, ms", session.stop_ms())
        else:
            add("Crash to replacement at {}, ms", *(session.crash_ms() for _ in range(5)))


def beside_peers(options):
    table = Table(
        "Measure",
        {
            "Start": "runit",
            "Stop": "runit",
            "Crash to replacement at 8": "runit",
            "Crash": "s6",
            "Memory at 100,": "runit",
            "Memory": "supervisord",
            "Status": "supervisord",
            "Stamped": "s6",
        },
    )
    peers = [peer for peer in SUPERVISORS if peer.is_present() and peer.name not in options.without]
    for count in [8, 100] if options.quick else [8, 100, 1000]:
        for turn in range(options.rounds):
            for peer in peers:
                measure_life(table, peer, count, options, turn == 0)
    for _ in range(options.rounds):
        for peer in filter(lambda peer: peer.stamps_logs, peers):
            rate, cpu = flood(peer, options.log_size)
            table.add("Stamped logs, MB/s", peer.name, rate)
            table.add("Stamped logs, CPU s per GB", peer.name, cpu)
    return table


def gang(options):
    table = Table("A gang of 8", {"": "torchrun"})
    peers = {
        "drover": drover_with("--gang"),
        **(
            {"torchrun": Torchrun}
            if Torchrun.is_present() and "torchrun" not in options.without
            else {}
        ),
    }
    for _ in range(options.rounds):
        for name, peer in peers.items():
            with running(peer, 8) as session:
                table.add("Start, ms", name, session.start_ms)
                table.add("Memory, MiB", name, session.memory_mib())
    return table


def most_workers():
    """10,000, or as many as the limit on descriptors allows both drover and this program."""
    return min(10_000, (resource.getrlimit(resource.RLIMIT_NOFILE)[1] - 100) // 3 // 500 * 500)


def measure_growth(table, count):
    with scratch() as folder:

        def write_config(release):
            pool = {
                "command": [str(WORKER)],
                "workers": count,
                "backoff": 0,
                "ready": "after:0",
                "stable_after": 0,
                "env": {"RELEASE": release},
            }
            (folder / "c.json").write_text(json.dumps({"pools": {"main": pool}}))

        def add(row, milliseconds):
            table.add(row, f"{count:,}", milliseconds * 1000 / count)

        def roll(row, *command):
            """The workers' reports have to be taken meanwhile."""
            began = time.monotonic_ns()
            client = subprocess.Popen(
                words([DROVER, *command]), env=session.env, stdout=subprocess.DEVNULL
            )
            session.workers = dict(session.reports(count))
            assert client.wait() == 0
            add(row, (max(session.workers.values()) - began) / 1e6)

        write_config(1)
        with contextlib.closing(
            Session(Drover(folder), count, [DROVER, "run", "-c", folder / "c.json"])
        ) as session:
            add("start", session.start_ms)
            add("status", session.ask_ms([DROVER, "status"]))
            add("status --json", session.ask_ms([DROVER, "status", "--json"]))
            roll("restart", "restart", "main")
            add("reload, unchanged", session.ask_ms([DROVER, "reload"]))
            write_config(2)
            roll("reload, all changed", "reload")
            add("stop", session.stop_ms())


def growth(options):
    table = Table("µs for each worker")
    for _ in range(options.rounds):
        for count in [100] if options.quick else [100, 1000, most_workers()]:
            measure_growth(table, count)
    return table


def big_machine(folder):
    nodes = [
        {
            "id": node,
            "memory": 2**39,
            "cores": [[node * 32 + core, 512 + node * 32 + core] for core in range(32)],
        }
        for node in range(16)
    ]
    gpus = [{"index": card, "memory": 80 * 2**30, "node": card // 4} for card in range(64)]
    (folder / "big.json").write_text(
        json.dumps({"cpus": 1024, "memory": 2**43, "nodes": nodes, "gpus": gpus})
    )
    return folder / "big.json"


def planning(options):
    table = Table("On 1,024 CPUs and 64 GPUs, ms")
    with scratch() as folder:
        for count in [8, 1000, 10_000]:
            for form in [[], ["--json"]]:
                command = [
                    DROVER,
                    "plan",
                    *form,
                    "--machine",
                    big_machine(folder),
                    "-n",
                    count,
                    "--",
                    "true",
                ]
                table.add(
                    " ".join(["plan", *form]),
                    f"{count:,} workers",
                    *(timed(command) for _ in range(options.rounds)),
                )
    return table


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def scrape_ms(port):
    time.sleep(0.2)
    began = time.monotonic_ns()
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/metrics"
    ).read()
    return (time.monotonic_ns() - began) / 1e6


def commands(options):
    table = Table("Command, ms")
    for count in [8] if options.quick else [8, 1000]:
        port, column, rounds = free_port(), f"{count:,} workers", range(options.rounds)
        lines = {"BENCH_BYTES": 1, "BENCH_LINE": 100}
        with running(
            drover_with("--metrics", port, "--ready", "after:1ms", "--stable-after", 0),
            count,
            env=lines,
        ) as session:
            time.sleep(AGE)
            for command in [
                "machine",
                "status",
                "status --json",
                "status main:0",
                "top",
                "logs",
                "logs -n 10000",
            ]:
                table.add(
                    command, column, *(session.ask_ms([DROVER, *command.split()]) for _ in rounds)
                )
            table.add("GET /metrics", column, *(scrape_ms(port) for _ in rounds))
            for command in ["status", "status --json"]:
                session.ask_ms([DROVER, "restart", "--no-wait", "main"])
                table.add(
                    f"{command}, during a rollout",
                    column,
                    *(session.ask_ms([DROVER, *command.split()]) for _ in rounds),
                )
    return table


def log_forms(options):
    table = Table("Logs to a file, MB/s")
    for _ in range(options.rounds):
        for line in [10, 100, 10_000]:
            for form in ["text", "json", "raw"]:
                size = options.log_size // (10 if line == 10 else 1)
                table.add(
                    form,
                    f"{line:,}-byte lines",
                    flood(drover_with("--log-format", form), size, line)[0],
                )
    return table


def neighbour(options):
    table = Table("Crash to replacement, ms")
    for row, size in [("beside a silent worker", 1), ("beside a flooding worker", 2**50)]:
        flooder = json.dumps([{"BENCH_BYTES": size, "BENCH_LINE": 100}])
        peer = drover_with("--worker-env-map", flooder, "--log-max-size", "50M", "--log-keep", 0)
        with running(peer, 2, logs=True) as session:
            time.sleep(0.1)
            with contextlib.suppress(BlockingIOError):
                os.read(session.fifo, 4096)
            quiet = json.loads(
                subprocess.run(
                    [DROVER, "status", "--json", "main:1"], env=session.env, capture_output=True
                ).stdout
            )
            session.workers = {quiet["workers"][0]["pid"]: 0}
            times = [session.crash_ms() for _ in range(options.rounds * 10)]
            table.add(row, "median", *times)
            table.add(row, "worst", max(times))
    return table


def batch(options):
    count = 100 if options.quick else 10_000
    table = Table("Batch", {"": "parallel"})
    slots = len(os.sched_getaffinity(0))
    with scratch() as folder:
        jobs, env = folder / "jobs", {
            "DROVER_SOCKET": folder / "drover.sock",
            "HOME": folder,
            "SHELL": "/bin/sh",
            "PARALLEL_SHELL": "/bin/sh",
        }
        jobs.write_text("".join(f"/bin/true {number}\n" for number in range(count)))
        runners = {
            "xargs -P": ["xargs", "-a", jobs, "-d", "\n", "-P", slots, "-n", 1, "sh", "-c"],
            "drover": [DROVER, "batch", jobs],
            "drover --journal": [DROVER, "batch", "--journal", folder / "done", jobs],
            "parallel": ["parallel", "--will-cite", "-j", slots, "-a", jobs],
        }
        for _ in range(min(3, options.rounds)):
            (folder / "done").unlink(missing_ok=True)
            for name, command in runners.items():
                table.add(f"{count:,} trivial jobs, ms", name, timed(command, env))
        chance = random.Random(1)
        jobs.write_text(
            "".join(f"{WORKER} --seed {chance.getrandbits(64)}\n" for _ in range(count * 100))
        )
        for _ in range(options.rounds):
            for name in ["drover", "drover --journal"]:
                with scratch() as place, contextlib.closing(
                    Session(Drover(place), 1, runners[name])
                ) as session:
                    listed = f"{count * 100:,} lines ({jobs.stat().st_size / 2**20:.0f} MiB)"
                    table.add(f"First job of {listed}, ms", name, session.start_ms)
                    table.add("Memory then, MiB", name, session.memory_mib())
    return table


def products_per_second(python, supervisor, count):
    with scratch() as folder:
        (folder / "meet").mkdir()
        worker = [python, "-u", NUMPY_WORKER, folder / "meet", count]
        peer = supervisor(folder)
        command = (
            peer.prepare(count, False, " ".join(words(worker)))
            if supervisor is Supervisord
            else [DROVER, "run", "-n", count, "--log-dir", folder, "--", *worker]
        )
        with contextlib.closing(Session(peer, 0, command)):
            for _ in range(600):
                time.sleep(0.2)
                rates = re.findall(
                    r"products/s: (\d+)", "".join(path.read_text() for path in folder.glob("*.log"))
                )
                if len(rates) == count:
                    return sum(map(int, rates))
    raise TimeoutError("the numpy workers did not report")


def numpy_gain(options):
    table = Table("numpy, 256×256 products/s", {"": "supervisord"})
    for python in ["/usr/bin/python3", *options.python]:
        for count in [2] if options.quick else [2, 8]:
            row = f"numpy {version_of(python, 'numpy')}, {count} workers, products/s"
            for _ in range(min(3, options.rounds)):
                for supervisor in [Drover, Supervisord]:
                    table.add(row, supervisor.name, products_per_second(python, supervisor, count))
    return table


PARTS = {
    part.__name__: part
    for part in [
        beside_peers,
        gang,
        growth,
        planning,
        commands,
        log_forms,
        neighbour,
        batch,
        numpy_gain,
    ]
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="only show that it still runs")
    parser.add_argument("--without", action="append", default=[], metavar="PEER")
    parser.add_argument(
        "--python", action="append", default=[], help="another Python with numpy and threadpoolctl"
    )
    options = parser.parse_args()
    options.rounds, options.idle, options.log_size = (
        (1, 1, 10**6) if options.quick else (5, 10, 2 * 10**8)
    )
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    model = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    print(f"{len(os.sched_getaffinity(0))} CPUs ({model}), Linux {os.uname().release}")
    for name in options.parts or PARTS:
        PARTS[name](options).print()


if __name__ == "__main__":
    main()
