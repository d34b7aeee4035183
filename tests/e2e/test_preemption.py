"""`preempt_check`: workers save and wait, at no cost, until the check fails again."""

import os
import signal

import pytest

from gangs import Ranks, reasons
from harness import needs_root, read_lines, wait_until


@pytest.fixture
def ranks(drover):
    return Ranks(drover)


def start(drover, ranks, *flags, check="./check"):
    return drover.start(*ranks.flags, "--preempt-check", check, "--preempt-interval", "20ms",
                        *flags, "--", ranks.command)


def config(ranks, **keys):
    return {"command": [ranks.command], "gang": True, "workers": 2, "ready": "after:1ms",
            "stable_after": "1ms", "preempt_check": ["./check"], "preempt_interval": "20ms", **keys}


@pytest.mark.parametrize("saved_status", [0, 75])
@pytest.mark.parametrize("gang", [True, False])
def test_workers_save_wait_and_resume_without_spending_restarts(drover, ranks, gang, saved_status):
    daemon = drover.start(config={"pools": {"main": config(
        ranks, gang=gang, max_restarts=0, env={"SAVED_STATUS": saved_status})}})
    for generation in (1, 2):
        ranks.wait_for("started", 2 * generation)
        notice = drover.write("preempt", "")
        daemon.wait_for_state("waiting")
        ranks.wait_for_more_checks()
        assert sorted(ranks.events()[-4:]) == ["USR1", "USR1", "saved", "saved"]
        assert reasons(daemon) == ["preempted"] * 2
        notice.unlink()
    ranks.wait_for("started", 6)
    (drover.folder / "finish").touch()
    assert daemon.wait() == 0


def test_the_restarts_are_still_there_for_a_failure(drover, ranks):
    daemon = start(drover, ranks, "--max-restarts", 1)
    ranks.wait_for("started", 2)
    notice = drover.write("preempt", "")
    daemon.wait_for_state("waiting")
    notice.unlink()
    for started in (4, 6):
        ranks.wait_for("started", started)
        os.kill(daemon.worker("main:0")["pid"], signal.SIGKILL)
    assert daemon.wait() == 128 + signal.SIGKILL


def test_nothing_is_launched_while_the_check_is_true_from_the_start(drover, ranks):
    notice = drover.write("preempt", "")
    daemon = start(drover, ranks)
    ranks.wait_for_more_checks()
    assert [(each["state"], each["last_exit"]) for each in daemon.workers()] \
        == [("waiting", None)] * 2
    notice.unlink()
    ranks.wait_for("started", 2)


def test_nor_in_a_pool_that_a_reload_adds(drover, ranks):
    other = {"command": "sleep infinity", "workers": 1, "ready": "after:1ms", "stable_after": "1ms"}
    daemon = drover.start(config={"pools": {"other": other}})
    drover.write("preempt", "")
    daemon.write_config({"pools": {"other": other, "main": config(ranks)}})
    daemon("reload")
    ranks.wait_for_more_checks()
    assert [(each["state"], each["last_exit"]) for each in daemon.workers("main")] \
        == [("waiting", None)] * 2


def test_ranks_resume_only_when_all_have_saved(drover, ranks):
    hold = drover.write("hold", "")
    daemon = start(drover, ranks, "--stop-timeout", "1ms")
    ranks.wait_for("started", 2)
    notice = drover.write("preempt", "")
    ranks.wait_for("USR1", 2)
    notice.unlink()
    daemon.wait_for_output("the preemption is over")
    hold.unlink()
    ranks.wait_for("started", 4)
    assert ranks.events()[4:] == ["saved", "saved", "started", "started"]


def test_the_signal_and_the_timeout_can_be_chosen(drover, ranks):
    drover.write("hold", "")
    daemon = start(drover, ranks, "--preempt-signal", "TERM", "--preempt-timeout", "1s")
    ranks.wait_for("started", 2)
    drover.write("preempt", "")
    workers = daemon.wait_for_state("waiting")
    assert ranks.events()[2:] == ["TERM", "TERM"]
    assert [worker["last_exit"]["signal"] for worker in workers] == [signal.SIGKILL] * 2
    assert reasons(daemon) == ["preempted"] * 2


def test_a_preempted_gang_that_is_stopped_was_cut_short(drover, ranks):
    daemon = start(drover, ranks)
    ranks.wait_for("started", 2)
    drover.write("preempt", "")
    daemon.wait_for_state("waiting")
    assert "preemption" in daemon("start", "main", status=1).stderr
    assert daemon.stop() == 128 + signal.SIGTERM


def test_a_gang_stopped_by_hand_does_not_resume(drover, ranks):
    daemon = start(drover, ranks)
    ranks.wait_for("started", 2)
    notice = drover.write("preempt", "")
    daemon.wait_for_state("waiting")
    daemon("stop", "main")
    notice.unlink()
    daemon.wait_for_output("the preemption is over")
    assert [worker["state"] for worker in daemon.workers()] == ["stopped"] * 2


def test_only_the_pool_with_the_check_is_preempted(drover, ranks):
    daemon = drover.start(config={"pools": {
        "main": config(ranks), "other": {"command": "sleep infinity", "workers": 1}}})
    (other,) = daemon.wait_for_state("ready", "other")
    drover.write("preempt", "")
    daemon.wait_for_state("waiting", "main")
    assert daemon.pids("other") == [other["pid"]]
    assert set(read_lines(drover.folder / "checks")) == {"main"}


@pytest.mark.parametrize("keys", [{"preempt_check": "false"}, {"preempt_check": None}])
def test_a_reload_applies_a_changed_check_at_once(drover, ranks, keys):
    drover.write("preempt", "")
    daemon = drover.start(config={"pools": {"main": config(ranks, preempt_interval="1h")}})
    daemon.wait_for_output("preempted$")
    daemon.wait_for_state("waiting")
    pool = {key: value for key, value in config(ranks, **keys).items() if value is not None}
    daemon.write_config({"pools": {"main": pool}})
    daemon("reload")
    daemon.wait_for_state("ready")


@pytest.mark.parametrize("check, complaint", [
    ("./absent", "absent"),
    ("echo >>checks; ./absent", "absent"),
    ("echo >>checks; kill -KILL $$", "KILL"),
    ("echo >>checks; yes", "too much"),
])
def test_a_broken_check_preempts_nobody_and_is_named_once(drover, ranks, check, complaint):
    daemon = start(drover, ranks, check=check)
    ranks.wait_for("started", 2)
    daemon.wait_for_output(f"preempt_check .*{complaint}")
    if "checks" in check:
        ranks.wait_for_more_checks()
    assert daemon.stderr.count("preempt_check") == 1
    assert ranks.events() == ["started"] * 2


def test_a_check_that_is_killed_does_not_end_the_preemption(drover, ranks):
    daemon = start(drover, ranks, check="[ -e crash ] && echo >>checks && kill $$; ./check")
    ranks.wait_for("started", 2)
    drover.write("preempt", "")
    daemon.wait_for_state("waiting")
    drover.write("crash", "")
    ranks.wait_for_more_checks()
    assert ranks.events().count("started") == 2


@needs_root
def test_the_check_runs_as_the_pools_user_in_its_folder(drover):
    (drover.folder / "work").mkdir()
    (drover.folder / "work").chmod(0o777)
    drover.start("-n", 1, "--user", "nobody", "--directory", "work", "--preempt-check",
                 "id -un >>who; false", "--", "sleep", "infinity")
    assert wait_until(lambda: read_lines(drover.folder / "work/who"))[0] == "nobody"
