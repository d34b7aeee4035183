"""Input past a limit is refused, and input at it is read, within a cap on memory and CPU time."""

import json
import re
import resource
import subprocess

import pytest

from harness import BUILD, ROOT

MIB = 1 << 20
UNITS = {"": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30, "ms": 1, "s": 1000}
LIMITS = {name: int(number) << int(shift or 0) for name, number, shift in re.findall(
    r"LIMIT_(\w+) = (\d+)(?: << (\d+))?,", (ROOT / "include/drover/base/limits.h").read_text())}


def capped(memory=384 * MIB):
    """Options for `drover`. AddressSanitizer reserves terabytes, so it gets no cap on memory."""
    sanitized = b"__asan_init" in (BUILD / "drover").read_bytes()

    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60) if sanitized else (10, 10))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    return {"preexec_fn": apply, "timeout": 100}


def numbered(count, value, prefix="n"):
    return {f"{prefix}{number}": value for number in range(count)}


def config(top=None, **keys):
    return {"config": {"pools": {"a": {"command": "work", "workers": 1, **keys}}, **(top or {})}}


def with_ignored(value):
    """`$schema` may hold anything, so the JSON reader is all that this meets."""
    return {"config": '{"pools": {"a": {"command": "work"}}, "$schema": %s}' % value}


def dotenv(text):
    return {**config(env_files=["env"]), "env": text}


def machine(**keys):
    return {"machine": {"cpus": 4, **keys}}


def plan(drover, files, **options):
    for name, content in {**config(), **machine(), **files}.items():
        drover.write(name, content if isinstance(content, str) else json.dumps(content))
    return drover("plan", "--json", "--config", "config", "--machine", "machine", **options,
                  **capped())


# The limit, the files for a given amount, and what the refusal says.
CASES = [
    ("FILE_SIZE", lambda n: {"config": json.dumps(config()["config"]).ljust(n)}, "limit of 16M"),
    ("FILE_SIZE", lambda n: {"machine": '{"cpus": 1}'.ljust(n)}, "limit of 16M"),
    ("FILE_SIZE", lambda n: dotenv("\n" * n), "limit of 16M"),
    ("JSON_DEPTH", lambda n: with_ignored("[" * (n - 1) + "]" * (n - 1)), "limit of 64 levels"),
    ("JSON_VALUES", lambda n: with_ignored("[%s]" % ("0," * (n - 5))), "limit of 1000000 values"),
    ("JSON_VALUES", lambda n: with_ignored(json.dumps(numbered(n - 5, 0))), "1000000 values"),
    ("VALUE_LENGTH", lambda n: config(command="a" + " " * (n - 2) + "b"), "limit of 128K"),
    ("VALUE_LENGTH", lambda n: config(command=('"`' * n)[:n]), "limit of 128K"),
    ("VALUE_LENGTH", lambda n: config(command=["a", "{" * n]), "limit of 128K"),
    ("VALUE_LENGTH", lambda n: config(env={"A": "a" * n}), "env.A: the value is longer"),
    ("VALUE_LENGTH", lambda n: dotenv("\nA=" + "a" * n), "env:2: more than the limit of 131072"),
    ("VARIABLE_NAME_LENGTH", lambda n: config(env={"A" * n: 1}), "limit of 256 bytes"),
    ("VARIABLE_NAME_LENGTH", lambda n: dotenv("A" * n + "=1"), "limit of 256 bytes"),
    ("VARIABLES", lambda n: config(env=numbered(n, 1, "A" * 250)), "limit of 4096 variables"),
    ("VARIABLES", lambda n: dotenv("=1\n".join(numbered(n, 1, "A" * 250)) + "=1"),
     "limit of 4096 variables"),
    ("POOLS", lambda n: {"config": {"pools": numbered(n, {"command": "a"})}}, "limit of 256 pools"),
    ("NAME_LENGTH", lambda n: {"config": {"pools": {"a" * n: {"command": "a"}}}}, "use 1 to 64"),
    ("WORKERS", lambda n: config(workers=n), "to 100000"),
    ("WORKERS", lambda n: config(workers="auto", worker_env_map=[{"A": 1}] * n),
     "limit of 100000 workers"),
    ("WORKERS", lambda n: config({"resources": {"r": n}, "overcommit": {"cpus": 1000}},
                                 workers="auto", cpus="1m", resources={"r": 1}),
     "more than 100000 workers"),
    ("LIST_ITEMS", lambda n: config(inherit_env=["*A" * 20] * n), "limit of 4096 items"),
    ("LIST_ITEMS", lambda n: config({"overrides": numbered(n, {"resources": numbered(200, 1)})}),
     "limit of 4096 overrides"),
    ("RESOURCES", lambda n: config({"resources": numbered(n, 1)}, resources=numbered(n, 1)),
     "limit of 256 resources"),
    ("WORKERS_PER_GPU", lambda n: {**config(workers="auto", workers_per_gpu=n), **machine(gpus=1)},
     "to 10000"),
    ("PATTERN_LENGTH", lambda n: config(ready="log:" + "." * n), "limit of 1024 bytes"),
    ("CPUS", lambda n: {**config(workers="auto", pin="cores"), **machine(cpus=n)}, "at most 8192"),
    ("NODES", lambda n: machine(nodes=[{"id": i, "cores": [[i]]} for i in range(n)]),
     "at most 1024"),
    ("GPUS", lambda n: {**config(workers="auto", gpus=1), **machine(gpus=n)}, "to 1024"),
]


@pytest.mark.parametrize("limit, files, message", CASES, ids=[case[0] for case in CASES])
def test_the_limit_is_accepted_and_one_more_is_refused(drover, limit, files, message):
    plan(drover, files(LIMITS[limit]), stdout=subprocess.DEVNULL)
    assert message in plan(drover, files(LIMITS[limit] + 1), status=2).stderr


def test_a_full_file_of_the_smallest_values_is_refused(drover):
    files = {"config": "[" + "0," * (LIMITS["FILE_SIZE"] // 2 - 1) + "]"}
    assert "limit of 1000000 values" in plan(drover, files, status=2).stderr


@pytest.mark.parametrize("flag", ["--config", "--machine"])
def test_a_file_without_an_end_is_refused(drover, flag):
    command = ["--", "work"] if flag == "--machine" else []
    result = drover("plan", flag, "/dev/zero", *command, status=2, **capped())
    assert "larger than the limit of 16M" in result.stderr


@pytest.mark.parametrize("pattern", [
    "((a{999}){999}){999}", "a{1,32767}", "a" + "+" * 60, r"(\b|\B|^|$)" * 60,
], ids=range(4))
def test_a_pattern_that_would_take_long_to_compile_is_refused(drover, pattern):
    result = plan(drover, config(ready=f"log:{pattern}"), status=2)
    assert re.search("pools.a.ready: .*(limit of 250ms|Memory exhausted)", result.stderr)


def test_back_references_are_refused(drover):
    result = plan(drover, config(ready=r"log:(.*)(.*)\1\2x"), status=2)
    assert "no back-references" in result.stderr


def test_a_job_line_at_the_limit_runs_and_a_longer_one_does_not(drover):
    line = "true ".ljust(LIMITS["JOB_LINE"], "a")
    drover("batch", "--gpus", 0, drover.write("jobs", line))
    result = drover("batch", drover.write("jobs", line + "a"), status=2, **capped())
    assert "jobs:1: the line is longer than the limit of 100K" in result.stderr


def test_a_job_list_of_too_many_lines_is_refused(drover):
    jobs = drover.write("jobs", "\n" * LIMITS["JOB_LINES"] + "true\n")
    assert "longer than the limit" in drover("batch", jobs, status=2, **capped()).stderr


@pytest.mark.parametrize("limit, name, cause", [
    ("JOB_LIST_SIZE", "jobs", "larger than the limit of 512M"),
    ("JOURNAL_SIZE", "done", "too large|larger than the limit"),
])
def test_a_huge_file_of_a_batch_is_refused_unread(drover, folder, limit, name, cause):
    drover.write("jobs", "true\n")
    with open(folder / name, "a") as file:
        file.truncate(LIMITS[limit] + 1)
    result = drover("batch", "--gpus", 0, "--journal", "done", "jobs", status=2, **capped())
    assert re.search(cause, result.stderr)


def test_the_page_has_every_limit_with_its_value():
    rows = re.findall(r"\| ([\d,]+) ?(\w*) \|.*`LIMIT_(\w+)` \|$",
                      (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert {name: int(number.replace(",", "")) * UNITS[unit]
            for number, unit, name in rows} == LIMITS
    header = (ROOT / "include/drover/base/limits.h").read_text()
    assert len(re.findall(r"LIMIT_\w+ =", header)) == len(LIMITS)


def test_workers_times_variables_are_limited(drover):
    files = config(workers=LIMITS["WORKERS"], env=numbered(LIMITS["VARIABLES"], 1))
    assert "limit of 256M" in plan(drover, files, status=2).stderr


def test_a_log_pattern_takes_long_lines_in_linear_time(drover):
    lines = "head -c 20000000 /dev/zero | tr '\\0' x; printf '\\nx\\0 is ready\\n'; exec sleep 1000"
    daemon = drover.start("-n", 1, "--ready", "log:^never|x.*ready$", "--command", lines,
                          stdout=subprocess.DEVNULL, preexec_fn=capped(1 << 30)["preexec_fn"])
    daemon.wait_for_state("ready")
    assert "closes no group" in drover("plan", "--ready", "log:1) ok", "--", "a", status=2).stderr
