"""Strategies of the user's: exec:COMMAND."""

import json

import pytest

from harness import ROOT, is_alive, wait_until
from planning import plan, variable
from standins import standin

MACHINE = {"cpus": 8, "memory": "32G", "gpus": 2}
EXAMPLE = ROOT / "docs/examples/strategy"


def test_it_reads_the_proposal_and_its_answer_is_the_pool(drover, folder):
    (folder / "home").mkdir()
    drover.write("home/answer", [{"CUDA_VISIBLE_DEVICES": 1, "PART": part} for part in "abc"])
    pool = {"command": "work", "gpus": 1, "directory": "home"}
    proposal = plan(drover, MACHINE, pools={"p": pool})["workers"]
    result = plan(drover, MACHINE,
                  pools={"p": {**pool, "strategy": "exec:cat >>question; cat answer"}})
    assert json.loads((folder / "home/question").read_text()) == {
        "machine": drover.json("machine", "--machine", "machine.json"), "pool": "p",
        "workers": proposal}
    assert variable(result, "PART") == ["a", "b", "c"]
    assert [worker["gpus"] for worker in result["workers"]] == [[1]] * 3


def test_each_pool_has_its_own(drover):
    pools = {name: {"command": "work", "strategy": f"exec:echo '[{{\"FROM\": \"{name}\"}}]'"}
             for name in "ab"}
    assert variable(plan(drover, MACHINE, pools=pools), "FROM") == ["a", "b"]


def test_it_need_not_read_a_large_question(drover):
    assert len(plan(drover, {"cpus": 512}, "--strategy", "exec:echo [{}]")["workers"]) == 1


def test_it_sees_this_machines_cards(drover, folder):
    drover("plan", "--gpus", 0, "--strategy", "exec:cat >question; echo [{}]", "--", "work",
           env=standin("cards=2"))
    assert len(json.loads((folder / "question").read_text())["machine"]["gpus"]) == 2


@pytest.mark.parametrize("line, words", [
    ("echo [{}]; echo out of $((6 * 7)) >&2; exit 7", ["code 7", "out of 42"]),
    ("kill -SEGV $$", ["SEGV"]),
    ("./absent", ["127", "not found"]),
    ("true", ["printed nothing", "worker env map"]),
    ("echo thinking; echo [{}]", ["its output:1", "worker env map"]),
    ("echo '{1: {}}'", ["its output"]),
    ("echo [1]", ["its output"]),
    ("yes", ["more than 16M"]),
    (r"printf '\033[2J' >&2; false", [r"\x1b[2J"]),
])
def test_a_failure_exits_2_and_says_why(drover, line, words):
    result = drover("plan", "--strategy", f"exec:{line}", "--", "work", status=2)
    assert [word for word in ["pool main: strategy", *words] if word not in result.stderr] == [], \
        result.stderr
    assert result.stdout == ""


def test_one_that_hangs_is_killed(drover, folder):
    result = drover("plan", "--strategy", "exec:echo $$ >pid; exec sleep 600", "--", "work",
                    env={"DROVER_STRATEGY_TIMEOUT": "1s"}, status=2)
    assert "timed out after 1s" in result.stderr and "DROVER_STRATEGY_TIMEOUT" in result.stderr
    wait_until(lambda: not is_alive(int((folder / "pid").read_text())), "the strategy to end")


def test_a_bad_timeout_is_named(drover):
    result = drover("plan", "--strategy", "exec:echo [{}]", "--", "work",
                    env={"DROVER_STRATEGY_TIMEOUT": "soon"}, status=2)
    assert "DROVER_STRATEGY_TIMEOUT" in result.stderr


def test_the_example_fills_unlike_cards(drover):
    result = drover.json("plan", "--config", EXAMPLE / "drover.json",
                         "--machine", EXAMPLE / "machine.json")
    assert variable(result, "CUDA_VISIBLE_DEVICES") == ["0", "0", "1"]
    assert variable(result, "MODEL") == ["large", "large", "small"]
