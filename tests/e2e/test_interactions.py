"""Where one feature could quietly defeat another."""

import pytest

from harness import PYTHON, free_port, messages, read_lines
from standins import standin

QUICK = {"workers": 1, "stable_after": 0, "ready": "after:0"}


def test_a_finished_worker_runs_again_only_if_its_own_work_changed(drover, folder):
    def config(servers, release):
        return {"pools": {"web": {**QUICK, "command": "sleep 1000", "workers": servers},
                          "once": {"workers": 1, "command": "echo $R {threads} >> ran",
                                   "env_files": [drover.write("env", f"R={release}").name]}}}
    daemon = drover.start(config=config(1, "a"))
    daemon.wait_for_state("finished", "once")
    daemon.write_config(config(3, "a"))
    assert "2 workers added, 1 worker replaced" in daemon("reload").stdout
    assert daemon.worker("once:0")["state"] == "finished" and len(read_lines(folder / "ran")) == 1
    daemon.write_config(config(3, "b"))
    daemon("reload")
    assert [line[0] for line in read_lines(folder / "ran")] == ["a", "b"]


def test_an_old_worker_cannot_answer_the_probe_of_its_replacement(drover):
    def config(command, **keys):
        return {"pools": {"web": {**QUICK, "command": command, "port": port, "ready": "tcp",
                                  "rollout": "overlap", **keys}}}
    port = free_port()
    daemon = drover.start(config=config(f"{PYTHON} -m http.server -b 127.0.0.1 {{port}}"))
    daemon.wait_for_state("ready")
    daemon.write_config(config("sleep 1000", start_timeout=0.3))
    assert "not ready" in daemon("reload", status=1).stderr
    assert "will not overlap" in daemon.stderr and daemon.worker("web:0")["state"] == "ready"


def test_a_reload_during_a_preemption_says_that_it_tried_nothing(drover):
    def config(command):
        return {"pools": {"a": {**QUICK, "command": command, "preempt_check": "true"}}}
    daemon = drover.start(config=config("sleep 1000"))
    daemon.wait_for_output("preempted")
    daemon.write_config(config("false"))
    assert "untried" in daemon("reload").stdout


@pytest.mark.parametrize("flags", [["--gpu-model", "a100"], ["--gpu-ids", 0]])
def test_saying_which_cards_is_never_a_run_on_cpus(drover, flags):
    machine = drover.write("m.json", {"cpus": 8})
    plan = drover.json("plan", "--machine", machine, *flags, "--", "work", status=3)
    assert [missing["resource"] for missing in plan["missing"]] == ["gpus"]


@pytest.mark.parametrize("flags, warning", [
    (["-n", 2, "--health", "file:beat"], "share one `health` file"),
    (["--gpu-ids", "0,5"], "`gpu_ids` are not usable"),
    (["--env-files", "env"], 'names "***"'),
])
def test_what_would_not_do_as_meant_gets_a_warning(drover, flags, warning):
    drover.write("env", "CUDA_VISIBLE_DEVICES=hunter2")
    result = drover("plan", *flags, "--", "work", env=standin("cards=2"))
    assert warning in result.stderr and "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("pattern", [
    r"port \d+$", r"^[\w]+[\s][\d.]{2}", r"(?:port|host)\s\D?80", r"[]p][[:lower:]]+ \b8"])
def test_log_patterns_take_the_usual_shorthands(drover, pattern):
    daemon = drover.start("-n", 1, "--ready", f"log:{pattern}", "--command",
                          "echo port 80; exec sleep 1000")
    daemon.wait_for_state("ready")


def test_pwd_follows_the_directory(drover):
    result = drover("run", "-n", 1, "--directory", "/usr", "--", "printenv", "PWD",
                    env={"PWD": "/"})
    assert messages(result.stdout) == ["/usr"]
