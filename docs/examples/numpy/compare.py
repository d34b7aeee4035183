"""Runs worker.py under drover and then without it, and shows the two side by side.

usage: compare.py [DROVER]

Exits 1 if a worker's BLAS does not use the number of threads in the plan.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

WORKERS = 4
POOL = ["--workers", str(WORKERS), "--gpus", "0", "--restart", "never"]
REPORT = re.compile(r"BLAS threads: (\d+), products/s: (\d+)")
ENVIRONMENT = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}


class Result(NamedTuple):
    threads: int
    rate: int


def worker_command(folder: str) -> list[str]:
    return [sys.executable, str(Path(__file__).with_name("worker.py")), folder, str(WORKERS)]


def start(command: list[str]) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)


def output_of(process: "subprocess.Popen[str]") -> str:
    output = process.communicate()[0]
    if process.returncode != 0:
        sys.exit(f"{output}{process.args!r} exited {process.returncode}")
    return output


def results_in(output: str) -> list[Result]:
    return [Result(int(threads), int(rate)) for threads, rate in REPORT.findall(output)]


def planned_threads(drover: str) -> list[int]:
    pool = [*POOL, "--", *worker_command("FOLDER")]
    print(f"\n$ drover plan {' '.join(POOL)} -- python3 worker.py ...", flush=True)
    print(output_of(start([drover, "plan", *pool])), end="")
    plan = json.loads(output_of(start([drover, "plan", "--json", *pool])))
    return [worker["threads"] for worker in plan["workers"]]


def run_with(drover: str) -> list[Result]:
    print(f"\n$ drover run {' '.join(POOL)} -- python3 worker.py ...", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        output = output_of(start([drover, "run", *POOL, "--", *worker_command(folder)]))
    print(output, end="")
    # In the order of their tags, which follow the time.
    return results_in("\n".join(sorted(line.partition(" ")[2] for line in output.splitlines())))


def run_without() -> list[Result]:
    print(f"\n$ python3 worker.py ... &    # {WORKERS} times, no thread variables", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        workers = [start(worker_command(folder)) for _ in range(WORKERS)]
        output = "".join(map(output_of, workers))
    print(output, end="")
    return results_in(output)


def print_table(planned: list[int], managed: list[Result], bare: list[Result]) -> None:
    row = "{:>6}  {:>7}  {:>7}  {:>10}    {:>7}  {:>10}".format
    print(f"\n{'':8}{' with drover ':-^28}    {' without ':-^19}")
    print(row("worker", "planned", "threads", "products/s", "threads", "products/s"))
    for index, threads in enumerate(planned):
        print(row(index, threads, *managed[index], *bare[index]))
    with_drover, without = (sum(result.rate for result in results) for results in (managed, bare))
    print(row("all", "", "", with_drover, "", without))
    print(f"\nThroughput with drover: {with_drover / max(without, 1):.2f} times that without.")


def main() -> None:
    drover = sys.argv[1] if len(sys.argv) > 1 else "drover"
    planned = planned_threads(drover)
    managed = run_with(drover)
    print_table(planned, managed, run_without())
    if [result.threads for result in managed] != planned:
        sys.exit("The workers' thread counts differ from the plan.")


if __name__ == "__main__":
    main()
