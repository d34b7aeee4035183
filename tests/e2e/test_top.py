"""`drover top`, in a real terminal and without one."""

import json
import re
import signal

import psutil
import pytest

from harness import wait_until
from standins import standin
from terminal import HOSTILE, terminal

RUNNING = r"^main:0 +ready .*[■·] \d\.\d\d/"


def start(drover, workers=2, *flags, **options):
    daemon = drover.start("-n", workers, "--ready", "after:1ms", *flags, "--", "sleep", 600,
                          **options)
    daemon.wait_for_state("ready", count=workers)
    return daemon


def frame(daemon, **env):
    return json.loads(daemon("top", "--json", env=env, status=None).stdout)["workers"]


def test_without_a_terminal_it_prints_one_frame(drover):
    text = start(drover)("top").stdout
    assert text.count("Healthy: 2 ready") == 1 and "\033" not in text
    assert re.search(RUNNING, text, re.M)


def test_without_a_daemon_it_says_so(drover):
    assert "is it running?" in drover("top", status=4).stderr


@pytest.mark.parametrize("child", ["{}", "({} &) | cat"], ids=["waited for", "orphaned"])
def test_cpu_use_counts_children_that_have_exited(drover, child):
    burst = child.format("dd if=/dev/zero of=/dev/null bs=1M count=20 status=none")
    daemon = drover.start("-n", 1, "--", "sh", "-c", f"while :; do {burst}; done")
    daemon.wait_for_workers(lambda worker: worker["pid"])
    wait_until(lambda: frame(daemon)[0]["cpus_used"] > 0.04, "CPU use")


def test_gpu_use_is_that_of_the_workers_own_processes(drover):
    daemon = start(drover, 3, "--gpus", 1, env=standin("cards=3"))
    pid = daemon.pids()[0]
    env = standin(f"cards=1,pid={pid},used=4096,load=40,processes=2; cards=1; cards=1,processes=1")
    assert [(worker["gpus_used"], worker["gpu_memory_used"]) for worker in frame(daemon, **env)
            ] == [(0.4, 4 << 30), (0, 0), (None, None)]
    assert re.search(r"^main:0 .* ■{4}·{6} 0.40/1 +■{3}·{7} 4G/16G$",
                     daemon("top", env=env).stdout, re.M)


def test_a_mig_instance_has_only_its_memory_measured(drover):
    daemon = start(drover, 1, "--gpus", 1, env=standin("cards=1,mig=2"))
    (worker,) = frame(daemon, **standin(f"cards=1,mig=2,pid={daemon.pids()[0]},used=1024"))
    assert (worker["gpus_used"], worker["gpu_memory_used"]) == (None, 1 << 30)


@pytest.mark.parametrize("env", [standin("cards=1", nvml=False), standin("cards=1; nvml_init=9"),
                                 standin("cards=1,lost")])
def test_gpu_use_is_unknown_without_an_answer_from_nvml(drover, env):
    (worker,) = frame(start(drover, 1, "--gpus", 1, env=standin("cards=1")), **env)
    assert (worker["gpus_used"], worker["gpu_memory_used"]) == (None, None)


def test_it_redraws_scrolls_and_follows_resizes(drover):
    daemon = start(drover, 60)
    with terminal(daemon) as shell:
        shell.type("drover top")
        shell.wait_for(RUNNING)
        for key, shown in (("Down", "2-21"), ("NPage", "22-41"), ("End", "41-60"), ("j", "41-60"),
                           ("Up", "40-59"), ("Home", "1-20"), ("G", "41-60")):
            shell.press(key)
            shell.wait_for(f"^{shown} of 60")
        shell.wait_for(r"^main:59 .*0\.00/")
        shell.tmux("resize-window", "-x", 160, "-y", 40)
        shell.wait_for(r"^main:24 .*·{20}(.*\n)+25-60 of 60")
        shell.tmux("resize-window", "-x", 20, "-y", 3)
        shell.tmux("resize-window", "-x", 80, "-y", 24)
        daemon("scale", "main", 1)
        assert "main:1" not in shell.wait_for(r"Healthy: 1 ready(.*\n)+q quits")


def top_process(shell):
    (process,) = psutil.Process(int(shell.fact("pane_pid"))).children()
    return process


@pytest.mark.parametrize("end, words", [
    (lambda shell, daemon: shell.press("q"), "status 0"),
    (lambda shell, daemon: shell.press("C-c"), r"^\$ *$"),
    (lambda shell, daemon: top_process(shell).terminate(), "status 143"),
    (lambda shell, daemon: daemon.stop(), r"instance \S+ has ended\nstatus 4"),
], ids=["q", "Ctrl-C", "TERM", "the daemon ends"])
def test_it_gives_the_terminal_back(drover, end, words):
    daemon = start(drover)
    with terminal(daemon) as shell:
        usual = shell.settings()
        shell.type("drover top; echo status $?")
        shell.wait_for(RUNNING)
        assert shell.settings() != usual
        end(shell, daemon)
        assert "WORKER" not in shell.wait_for(words)
        assert shell.settings() == usual


def test_it_can_be_suspended_and_resumed(drover):
    with terminal(start(drover)) as shell:
        usual = shell.settings()
        for command in ("drover top", "fg"):
            shell.type(command)
            shell.wait_for(RUNNING)
            shell.press("C-z")
            shell.wait_for(r"Stopped.*\n\$ *$")
            assert shell.settings() == usual
        shell.type("fg; echo status $?")
        shell.wait_for(RUNNING)
        shell.press("q")
        shell.wait_for("status 0")


def test_ctrl_c_works_while_the_daemon_does_not_answer(drover):
    daemon = start(drover)
    with terminal(daemon) as shell:
        shell.type("drover top")
        shell.wait_for(RUNNING)
        daemon.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: top_process(shell).connections("unix"), "top to ask")
            shell.press("C-c")
            shell.wait_for(r"^\$ *$")
        finally:
            daemon.send_signal(signal.SIGCONT)


def test_control_characters_do_not_disturb_the_terminal(drover):
    daemon = drover.start(config={"pools": {
        "loud": {"command": f"printf '{HOSTILE}' >&2; exit 1", "workers": 1, "backoff": ["10m"]},
        "lost": {"command": ["\033]0;owned\007\033[2J"], "workers": 1, "backoff": ["10m"]}}})
    daemon.wait_for_workers(lambda worker: worker["last_exit"], count=2)
    with terminal(daemon, columns=160, rows=40) as shell:
        usual = shell.settings()
        shell.type("drover status loud:0; drover top; echo over")
        assert shell.wait_for(r"^lost:0 .*\\x1b\]0;owned").startswith("Not healthy")
        shell.press("q")
        shell.wait_for(r"^loud:0 backoff(.*\n)+Last stderr +\\x1b\[2J(.*\n)+over")
        assert shell.settings() == usual
