"""drover batch: jobs, their shares, the journal, and what a user sees."""

import json
import os
import pty
import random
import re
import resource
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from harness import PYTHON, ROOT, is_alive, messages, read_lines, wait_until
from standins import standin

HEADER = "drover journal 1\n"


def job_list(drover, jobs):
    lines = [job if isinstance(job, str) else json.dumps(job) for job in jobs]
    return drover.write("jobs.txt", "".join(f"{line}\n" for line in lines))


def batch(drover, jobs, *flags, **options):
    """The summary of a batch that has run to its end."""
    return drover.json("batch", *flags, job_list(drover, jobs), **options)


def start(drover, jobs, *flags, **options):
    return drover.start(*flags, job_list(drover, jobs), command="batch", **options)


def ran(drover):
    return read_lines(drover.folder / "ran")


def gated(name):
    """A job that runs until the file `go` exists."""
    return f"echo {name} >> began; until [ -e go ]; do sleep 0.01; done; echo {name} >> ran"


def wait_for_jobs(drover, count):
    wait_until(lambda: len(read_lines(drover.folder / "began")) >= count, f"{count} jobs to begin")


def test_jobs_run_once_each_in_order(drover):
    summary = batch(drover, [f"echo {number} >> ran" for number in range(30)], "-n", 1)
    assert ran(drover) == [str(number) for number in range(30)]
    assert (summary["total"], summary["done"], summary["failures"]) == (30, 30, [])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("through", ["file", "pipe", "redirection"])
def test_lists_as_people_save_them(drover, ending, through):
    lines = [
        "\ufeff# a sweep",
        "",
        "  echo a >> ran\t",
        "   # no job",
        '{ "echo" b; echo c; } >> ran',
        '{"command": ["sh", "-c", "echo $X >> ran"], "env": {"X": "é"}, "cpus": "0.5",}',
    ]
    text = ending.join(lines)
    with open(drover.write("my jobs.txt", text)) as file:
        options = {"file": {}, "pipe": {"input": text}, "redirection": {"stdin": file}}[through]
        drover("batch", "-n", 1, "my jobs.txt" if through == "file" else "-", **options)
    assert ran(drover) == ["a", "b", "c", "é"]


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"command": "true"', "never closed"),
        ('{"cpus": 1}', "command"),
        ('{"command": "true", "cpu": 1}', '"cpus"'),
        ('{"command": "true", "gpus": 1.5}', "gpus"),
        ("{command: true}", "command"),
        ("echo a \\", "backslash"),
        ("x" * 200_000, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_line_is_reported_before_anything_runs(drover, line, cause):
    path = job_list(drover, ["echo a >> ran", "", line])
    result = drover("batch", "--journal", "done", path, status=2)
    assert "jobs.txt:3" in result.stderr and cause in result.stderr
    assert ran(drover) == [] and not (drover.folder / "done").exists()


def test_a_list_in_utf16_is_named_as_such(drover):
    path = drover.write("jobs.txt", "true\n".encode("utf-16"))
    assert "UTF-16" in drover("batch", path, status=2).stderr


def test_a_malformed_line_ends_a_stream(drover):
    result = drover("batch", "-", input="echo a >> ran\n{oops}\necho b >> ran\n", status=2)
    assert "standard input:2" in result.stderr and ran(drover) == ["a"]


def test_jobs_start_while_a_stream_is_open(drover):
    daemon = drover.start("-", command="batch", stdin=subprocess.PIPE)
    daemon.process.stdin.write(b"echo a >> ran\necho b")
    daemon.process.stdin.flush()
    wait_until(lambda: ran(drover) == ["a"])
    daemon.process.stdin.write(b" >> ran")
    daemon.process.stdin.close()
    assert daemon.wait() == 0 and ran(drover) == ["a", "b"]


def test_an_empty_list_is_done(drover):
    assert batch(drover, ["# nothing"])["total"] == 0


@pytest.mark.parametrize("flags", [["--gang"], ["--restart", "always"], ["-n", 0]])
def test_flags_that_make_no_sense_for_jobs_are_refused(drover, flags):
    assert "batch" in drover("batch", *flags, job_list(drover, ["true"]), status=2).stderr


def test_the_summary_lists_each_failure_with_its_reason_and_stderr(drover):
    jobs = [
        "true",
        "echo oops >&2; exit 3",
        "kill -SEGV $$",
        {"command": "true", "cpus": 9999},
        {"command": ["/no/such"]},
        "echo noise",
    ]
    summary = batch(drover, jobs, status=1)
    assert (summary["done"], summary["failed"]) == (2, 4)
    assert [
        (job["line"], job["reason"], job["code"], job["signal"]) for job in summary["failures"]
    ] == [
        (2, "exit", 3, None),
        (3, "signal", None, 11),
        (4, "not_run", None, None),
        (5, "spawn", 127, None),
    ]
    assert "oops" in summary["failures"][0]["stderr"]
    text = drover("batch", "jobs.txt", status=1)
    assert re.search(r"^job 2 exited with code 3\n  echo oops.*\n    oops$", text.stderr, re.M)
    assert "2 done, 4 failed" in text.stderr and messages(text.stdout) == ["noise"]


def test_only_retries_run_a_job_again(drover):
    jobs = ["echo $DROVER_RESTARTS >> ran; [ $DROVER_RESTARTS = 2 ]"]
    batch(drover, jobs, status=1)
    batch(drover, jobs, "--retries", 1, "--backoff", 0, status=1)
    batch(drover, jobs, "--retries", 5, "--backoff", 0)
    assert ran(drover) == ["0", "0", "1", "0", "1", "2"]


def machine(cpus):
    return ["--name", "b", "--overrides", json.dumps({"b": {"cpus": cpus, "memory": "1G"}})]


def test_a_job_has_its_slots_share_or_what_it_states(drover):
    report = "echo $DROVER_JOB $OMP_NUM_THREADS {memory_mb} $DROVER_WORKERS $A >> ran"
    batch(
        drover,
        [report, {"command": report, "cpus": 1, "memory": "100M", "env": {"A": "job"}}],
        *machine(2),
        "--threads-per-cpu",
        3,
        "-n",
        1,
        "-e",
        "A=pool",
    )
    assert ran(drover) == ["1 6 1024 1 pool", "2 3 100 1 job"]


def test_workers_sets_how_many_run_at_once(drover):
    daemon = start(drover, [gated(number) for number in range(9)], "-n", 5)
    wait_for_jobs(drover, 5)
    assert [worker["job"] for worker in daemon.workers()] == [1, 2, 3, 4, 5]
    assert daemon.status()["batch"] == {"total": 9, "running": 5, "done": 0, "failed": 0}
    assert "only be stopped" in daemon("scale", "main", 2, status=2).stderr
    drover.write("go", "")
    assert daemon.wait() == 0 and len(ran(drover)) == 9


def test_without_workers_the_ledger_does(drover):
    daemon = start(
        drover,
        [{"command": gated(n), "cpus": 0.25} for n in range(6)],
        *machine(1),
        "--env-files",
        drover.write("env", "A=1"),
    )
    wait_for_jobs(drover, 4)
    assert len(daemon.workers()) == 4


def test_gpus_auto_gives_a_job_one_card_at_most(drover):
    batch(drover, ["echo $CUDA_VISIBLE_DEVICES >> ran"], "-n", 1, env=standin("cards=4"))
    assert ran(drover) == ["0"]


def test_a_job_may_ask_for_cards_that_the_pool_does_not(drover):
    show = "echo $CUDA_VISIBLE_DEVICES >> ran"
    batch(
        drover, [show, {"command": show, "gpus": 2}], "-n", 1, "--gpus", 0, env=standin("cards=2")
    )
    assert ran(drover) == ["-1", "0,1"]


def test_a_job_never_runs_on_fewer_cards_than_it_states(drover):
    jobs = [{"command": "true", "gpus": 2}]
    summary = batch(drover, jobs, "-e", "CUDA_VISIBLE_DEVICES=1", env=standin("cards=2"), status=1)
    assert summary["failures"][0]["reason"] == "not_run"


def spans(drover):
    """Each time a job began: all that were running then, as {job: cards}."""
    running = {}
    for line in ran(drover):
        sign, job, cards = line.split()
        if sign == "+":
            running[int(job)] = cards.split(",")
            yield dict(running)
        else:
            del running[int(job)]


SPAN = (
    "echo + $DROVER_JOB $CUDA_VISIBLE_DEVICES >> ran; sleep 0.0$((DROVER_JOB % 4)); "
    "echo - $DROVER_JOB $CUDA_VISIBLE_DEVICES >> ran"
)


def test_twenty_jobs_on_two_cards_never_put_three_on_one(drover):
    batch(drover, [SPAN] * 20, "--workers-per-gpu", 2, env=standin("cards=2"))
    moments = list(spans(drover))
    assert len(moments) == 20 and set().union(*moments) == set(range(1, 21))
    for running in moments:
        load = Counter(card for cards in running.values() for card in cards)
        assert set(load) <= {"0", "1"} and max(load.values()) <= 2


def test_mixed_sizes_overdraw_nothing_and_starve_nobody(drover):
    chance = random.Random(7)
    jobs = [
        {
            "command": SPAN,
            "gpus": chance.choice([0.25, 0.5]),
            "cpus": chance.choice([0.125, 0.25]),
            "resources": {"licence": chance.choice([0, 1])},
        }
        for _ in range(80)
    ]
    jobs[10] = {"command": SPAN, "gpus": 2, "cpus": 1, "resources": {"licence": 2}}
    batch(drover, jobs, *machine(1), "--provide", "licence=2", env=standin("cards=2"))
    moments = list(spans(drover))
    for running in moments:
        for card in "01":
            assert (
                sum(min(1, jobs[job - 1]["gpus"]) for job in running if card in running[job]) <= 1
            )
        assert sum(jobs[job - 1]["cpus"] for job in running) <= 1
        assert sum(jobs[job - 1]["resources"]["licence"] for job in running) <= 2
    assert [11 in running for running in moments].index(True) < 30


def test_a_smaller_job_passes_one_that_waits(drover):
    jobs = [
        {"command": gated(name), "cpus": cpus} for name, cpus in [("a", 0.5), ("b", 1), ("c", 0.5)]
    ]
    start(drover, jobs, *machine(1))
    wait_for_jobs(drover, 2)
    assert sorted(read_lines(drover.folder / "began")) == ["a", "c"]


def test_each_job_has_a_log_of_its_own(drover):
    batch(drover, ["echo one", "", "echo two >&2"], "-n", 1, "--log-dir", "logs")
    logs = {path.name: messages(path.read_text()) for path in (drover.folder / "logs").iterdir()}
    assert logs == {"job.1.log": ["one"], "job.3.log": ["two"]}


def test_the_first_interrupt_lets_running_jobs_end(drover):
    daemon = start(drover, [gated(number) for number in range(5)], "-n", 2, "--journal", "done")
    wait_for_jobs(drover, 2)
    daemon.send_signal(signal.SIGINT)
    daemon.wait_for_output("no more jobs")
    drover.write("go", "")
    assert daemon.wait() == 130 and sorted(ran(drover)) == ["0", "1"]
    assert "2 done, 0 failed, 3 not run" in daemon.stderr
    assert len(read_lines(drover.folder / "done")) == 3


@pytest.mark.parametrize(
    "signals, status", [((signal.SIGINT, signal.SIGINT), 130), ((signal.SIGTERM,), 143)]
)
def test_a_job_that_is_stopped_is_not_done_even_if_it_exits_0(drover, signals, status):
    daemon = start(drover, [f"trap 'exit 0' TERM; {gated('a')}"], "--journal", "done")
    wait_for_jobs(drover, 1)
    for number in signals:
        daemon.send_signal(number)
        daemon.wait_for_output("no more jobs|stopping")
    assert daemon.wait() == status and (drover.folder / "done").read_text() == HEADER


def test_stop_ends_one_job_or_the_whole_batch(drover):
    daemon = start(drover, [gated(number) for number in range(4)], "-n", 1)
    wait_for_jobs(drover, 1)
    daemon("stop", "main:0")
    wait_for_jobs(drover, 2)
    daemon("stop", "main")
    assert daemon.wait() == 1 and "0 done, 2 failed, 2 not run" in daemon.stderr


def test_a_terminal_shows_progress_below_the_output(drover):
    master, terminal = pty.openpty()
    daemon = start(
        drover,
        ["true", "false", gated("a")],
        "-n",
        1,
        stdout=terminal,
        stderr=terminal,
        env={"TERM": "xterm"},
    )
    os.close(terminal)
    screen = b""
    while not re.search(rb"1/3 done, 1 running, 1 failed, \d+s left", screen):
        screen += os.read(master, 4096)
    drover.write("go", "")
    while b"2 done, 1 failed" not in screen:
        screen += os.read(master, 4096)
    os.close(master)
    assert daemon.wait() == 1 and b"left" not in screen.rpartition(b"\r\x1b[K")[2]


def test_the_journal_resumes_an_edited_list(drover):
    jobs = ["echo a >> ran", "echo b >> ran; false", "echo a >> ran"]
    batch(drover, jobs, "-n", 1, "--journal", "done", status=1)
    summary = batch(
        drover,
        ["echo new >> ran", "echo b >> ran", *["  echo a >> ran"] * 3],
        "-n",
        1,
        "--journal",
        "done",
    )
    assert ran(drover) == ["a", "b", "a", "new", "b", "a"]
    assert (summary["skipped"], summary["done"]) == (2, 3)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text + b"1\techo twice >> ran",
        lambda text: text + b"\0" * 40 + b"\n\n",
    ],
    ids=["clean", "edited-on-windows", "torn", "zeros"],
)
def test_a_journal_of_version_1_opens_whole(drover, saved):
    drover.write("done", saved((ROOT / "tests/samples/journal-1.done").read_bytes()))
    jobs = [
        "echo one >> ran",
        "echo twice >> ran",
        "echo twice >> ran",
        '{"command": "echo café >> ran", "cpus": 0.5}',
    ]
    assert batch(drover, jobs, "--journal", "done")["skipped"] == 3
    assert batch(drover, jobs, "--journal", "done")["skipped"] == 4
    assert ran(drover) == ["twice"]


@pytest.mark.parametrize("length", range(0, len(HEADER) + 4, 4))
def test_a_journal_torn_at_its_beginning_is_mended(drover, length):
    drover.write("done", (HEADER + "1\ttrue\n")[:length])
    assert batch(drover, ["true"], "--journal", "done")["done"] == 1
    assert (drover.folder / "done").read_text() == HEADER + "1\ttrue\n"


@pytest.mark.parametrize(
    "content, cause",
    [("my thesis", "not a drover journal"), ("drover journal 2\n", "later version")],
)
def test_another_file_is_not_taken_for_a_journal(drover, content, cause):
    path = drover.write("done", content)
    result = drover("batch", "--journal", path, job_list(drover, ["echo a >> ran"]), status=2)
    assert cause in result.stderr and path.read_text() == content and ran(drover) == []


def test_two_batches_cannot_use_one_journal(drover):
    start(drover, [gated("a")], "--journal", "done")
    assert "another batch" in drover("batch", "--journal", "done", "jobs.txt", status=2).stderr


def recorded(drover):
    return {line.split()[2] for line in read_lines(drover.folder / "done")[1:]}


def test_after_kills_at_random_moments_no_recorded_job_is_repeated(drover):
    chance = random.Random(3)
    jobs = [f"echo {number} >> ran" for number in range(400)]
    for _ in range(6):
        before, seen = recorded(drover), len(ran(drover))
        goal = min(400, seen + chance.randrange(1, 40))
        daemon = start(drover, jobs, "-n", 3, "--journal", "done", wait=False)
        wait_until(lambda: len(ran(drover)) >= goal or not daemon.running)
        daemon.stop(signal.SIGKILL)
        assert not before & set(ran(drover)[seen:])
    before, seen = recorded(drover), len(ran(drover))
    batch(drover, jobs, "--journal", "done")
    assert not before & set(ran(drover)[seen:])
    assert set(ran(drover)) == recorded(drover) == {str(number) for number in range(400)}


def test_a_full_disk_ends_the_batch_and_the_same_command_completes_it(drover):
    jobs = [f"echo {number} >> ran" for number in range(60)]
    result = drover(
        "batch",
        "-n",
        1,
        "--journal",
        "done",
        job_list(drover, jobs),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert "cannot write to the journal" in result.stderr and len(ran(drover)) < 30
    before, seen = recorded(drover), len(ran(drover))
    batch(drover, jobs, "--journal", "done")
    assert before and not before & set(ran(drover)[seen:]) and len(recorded(drover)) == 60


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_records_are_synced(drover):
    drover(
        "batch",
        "--journal",
        "done",
        job_list(drover, ["true"]),
        env={"LSAN_OPTIONS": "detect_leaks=0"},
        prefix=["strace", "-fyo", "trace", "-e", "trace=write,fdatasync"],
    )
    calls = re.findall(r"(\w+)\(\d+<\S+/done>", (drover.folder / "trace").read_text())
    assert calls[:4] == ["write", "fdatasync", "write", "fdatasync"]


def test_a_million_lines_start_in_memory_proportional_to_their_size(drover):
    path = drover.write("jobs.txt", "".join(f"{gated(number)}\n" for number in range(1_000_000)))
    daemon = drover.start("-n", 1, path, command="batch")
    wait_for_jobs(drover, 1)
    assert daemon.status()["batch"]["total"] == 1_000_000
    with open(f"/proc/{daemon.pid}/status") as status:
        resident = int(re.search(r"VmRSS:\s+(\d+)", status.read())[1]) * 1024
    sanitized = b"libasan" in drover.program.read_bytes()
    assert resident < path.stat().st_size * (8 if sanitized else 2)


def test_nothing_of_a_job_outlives_it(drover):
    batch(drover, [f"setsid {PYTHON} -c 'import signal; signal.pause()' & echo $! >> ran"])
    assert not is_alive(int(ran(drover)[0]))
