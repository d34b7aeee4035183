"""Workers' output arrives whole, and no sink can stop supervision."""

import json
import os
import random
import re
import shutil
import signal
import subprocess

import psutil
import pytest
from harness import PYTHON, messages, read_lines, wait_until

WORKERS = 8
LINES = 1_000_000
COUNTING = ("-n", WORKERS, "--", "seq", LINES)
TICKING = ("-n", 1, "--", "sh", "-c", "while echo tick; do sleep 0.02; done")
TAG = re.compile(rb"^\S+Z main:\d+ \| ", re.MULTILINE)


def numbers():
    return b"".join(b"%d\n" % number for number in range(1, LINES + 1))


def output_of(drover, content, *flags):
    """The bytes on drover's stdout when one worker writes `content`."""
    with open(drover.folder / "output", "w+b") as output:
        drover("run", "-n", 1, *flags, "--", "cat", drover.write("input", content), stdout=output)
        output.seek(0)
        return output.read()


def assert_still_supervised(daemon):
    pid = wait_until(lambda: daemon.worker()["pid"], "a worker")
    os.kill(pid, signal.SIGKILL)
    daemon.wait_for_workers(lambda worker: worker["pid"] not in (None, pid))


def test_a_slow_reader_gets_every_line_in_order(drover):
    daemon = drover.start(*COUNTING, stdout=subprocess.PIPE)
    # awk is slower than drover. It counts each worker's lines, and fails on one out of place.
    check = '$3 != "|" || NF != 4 || $4 != ++seen[$2] { exit 1 } END { print NR }'
    with daemon.process.stdout as pipe:
        count = subprocess.check_output(["awk", check], stdin=pipe)
    assert int(count) == WORKERS * LINES
    assert daemon.wait() == 0


def test_rotation_keeps_every_line_in_order(drover, folder):
    drover("run", "--log-dir", "logs", "--log-max-size", "4M", "--log-keep", 20, *COUNTING,
           timeout=120)
    expected = numbers()
    for index in range(WORKERS):
        files = sorted(folder.glob(f"logs/main.{index}.log*"),
                       key=lambda path: 0 if path.suffix == ".log" else -int(path.suffix[1:]))
        parts = [path.read_bytes() for path in files]
        assert all(part.endswith(b"\n") and len(part) <= 4 << 20 for part in parts)
        assert {path.stat().st_mode & 0o777 for path in files} == {0o640}
        same = b"".join(TAG.sub(b"", part) for part in parts) == expected
        assert same, f"the lines of worker {index} differ"


def test_progress_bars_and_partial_lines_are_tagged(drover):
    output = output_of(drover, b"10%\r20%\r\ndone\nno ending").decode()
    assert messages(output, "main:0") == ["10%", "20%", "done", "no ending"]


def test_a_huge_line_loses_nothing(drover):
    line = "é€x" * 1_700_000
    same = "".join(messages(output_of(drover, line.encode() + b"\n").decode())) == line
    assert same


def test_an_endless_line_takes_bounded_memory(drover):
    script = "while [ ! -e go ]; do sleep 0.01; done; head -c 300M /dev/zero; touch end; sleep 99"
    daemon = drover.start("-n", 1, "--", "sh", "-c", script, stdout=subprocess.DEVNULL,
                          env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    before = psutil.Process(daemon.pid).memory_info().rss
    drover.write("go", "")
    wait_until((drover.folder / "end").exists, "the worker to write it all")
    assert psutil.Process(daemon.pid).memory_info().rss - before < 50 << 20


def test_binary_bytes_pass_in_every_format(drover):
    noise = random.Random(1).randbytes(300_000)
    assert output_of(drover, noise, "--log-format", "raw") == noise
    assert TAG.sub(b"", output_of(drover, noise)).splitlines() == noise.splitlines()
    records = map(json.loads, output_of(drover, noise, "--log-format", "json").splitlines())
    assert [record["message"].replace("\ufffd", "") for record in records] == [
        line.decode(errors="ignore") for line in noise.splitlines()]


def test_last_words_before_a_crash_are_there(drover):
    code = "import os; os.write(2, b'last words'); os.kill(os.getpid(), 9)"
    result = drover("run", "-n", 1, "--restart", "never", "--", PYTHON, "-c", code, status=137)
    assert messages(result.stderr, "main:0") == ["last words"]


def test_a_stalled_reader_stalls_neither_supervision_nor_a_stop(drover):
    daemon = drover.start("-n", 1, "--", "yes", stdout=subprocess.PIPE)
    with daemon.process.stdout as pipe:
        pipe.peek()
        assert_still_supervised(daemon)
        assert daemon.stop() == 0
    assert re.search(r"dropped \d+ bytes", daemon.stderr)


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return open(writer, "wb")


def full_disk():
    return open("/dev/full", "wb")


@pytest.mark.parametrize("sink, cause", [(closed_pipe, "Broken pipe"), (full_disk, "No space")])
def test_a_broken_sink_drops_and_says_so_once(drover, sink, cause):
    with sink() as stdout:
        daemon = drover.start(*TICKING, stdout=stdout)
    daemon.wait_for_output(f"dropping output for stdout: {cause}")
    assert_still_supervised(daemon)
    assert daemon.stop() == 0
    assert daemon.stderr.count("dropping output") == 1
    assert re.search(r"dropped \d+ bytes", daemon.stderr)


def test_a_deleted_log_folder_is_made_anew(drover, folder):
    daemon = drover.start("--log-dir", "logs", *TICKING)
    log = folder / "logs/main.0.log"
    wait_until(lambda: read_lines(log), "the first lines")
    shutil.rmtree(log.parent.rename(folder / "old"))
    wait_until(lambda: read_lines(log), "lines in a new file")
    assert_still_supervised(daemon)


def test_a_planted_link_is_reported_and_not_followed(drover, folder):
    victim = drover.write("logs/victim", "mine\n")
    (folder / "logs/main.0.log").symlink_to(victim)
    result = drover("run", "-n", 1, "--log-dir", "logs", "--", "echo", "hello")
    assert "main.0.log: it is a link" in result.stderr
    assert victim.read_text() == "mine\n"


def test_recent_lines_reach_back_across_a_restart(drover):
    script = "echo run $DROVER_RESTARTS; exec sleep 99"
    daemon = drover.start("-n", 1, "--", "sh", "-c", script)
    daemon.wait_for_output(r"\| run 0")
    assert_still_supervised(daemon)
    daemon.wait_for_output(r"\| run 1")
    assert messages(daemon("logs").stdout) == ["run 0", "run 1"]
    assert messages(daemon("logs", "-n", 1, "main:0").stdout) == ["run 1"]
