"""What the checks share: systemd, and a look at a worker from outside."""

import subprocess
from pathlib import Path

import psutil

NODE_CPUS = {0: {0, 1, 2, 3}, 1: {4, 5, 6, 7}}


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result.stdout.strip()


def numbers(ranges):
    """The members of a list such as 0-2,5."""
    bounds = [part.split("-") for part in ranges.split(",") if part]
    return [number for ends in bounds for number in range(int(ends[0]), int(ends[-1]) + 1)]


def memory_policy(pid):
    """Such as ("bind", [0, 1])."""
    line = Path(f"/proc/{pid}/numa_maps").read_text().replace("prefer (many)", "prefer")
    mode, _, nodes = line.split()[1].partition(":")
    return mode, numbers(nodes)


def assert_as_planned(pid, plan):
    process = psutil.Process(pid)
    assert process.cpu_affinity() == plan["cpu_list"]
    assert plan["env"].items() <= process.environ().items()
