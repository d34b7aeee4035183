"""What the tests of gangs, preemption and clusters share."""

import re
import shutil

from harness import ROOT, read_lines, wait_until

EXAMPLES = ROOT / "docs/examples"

# Notes its start and its end in `events`. On TERM or USR1 it takes until `hold` is gone to save.
RANK = """#!/bin/sh
save() {
    echo "$1 $RANK" >>events
    while [ -e hold ]; do sleep 0.02; done
    echo "saved $RANK" >>events
    exit ${SAVED_STATUS:-0}
}
trap 'save TERM' TERM
trap 'save USR1' USR1
echo "started $RANK" >>events
until [ -e finish ] || [ -e finish.$RANK ]; do sleep 0.02; done
"""

CHECK = """#!/bin/sh
echo $DROVER_POOL >>checks
test -e preempt
"""


class Ranks:
    """A command for a gang, ./check for its `preempt_check`, and a look at what both have done."""

    def __init__(self, drover):
        self.folder = drover.folder
        self.command = str(drover.write("rank", RANK, 0o755))
        drover.write("check", CHECK, 0o755)
        self.flags = ["--gang", "-n", 2, "--ready", "after:1ms", "--stable-after", "1ms"]

    def events(self):
        return [line.split()[0] for line in read_lines(self.folder / "events")]

    def wait_for(self, event, count):
        wait_until(lambda: self.events().count(event) >= count, f"{count} of {event}")

    def wait_for_more_checks(self):
        count = len(read_lines(self.folder / "checks"))
        wait_until(lambda: len(read_lines(self.folder / "checks")) >= count + 3, "more checks")


def reasons(daemon):
    return [worker["last_exit"]["reason"] for worker in daemon.workers()]


def failure_report(stderr):
    """The (rank, all that is said of it) of the last report, in its order."""
    report = stderr.rpartition("the gang failed")[2]
    parts = re.split(r"\brank (\d+): (?=\S+:\d+ )", report)[1:]
    return list(zip(map(int, parts[::2]), parts[1::2]))


def copy_example(drover, name):
    shutil.copytree(EXAMPLES / name, drover.folder, dirs_exist_ok=True)
