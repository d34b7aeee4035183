"""Real servers, run from the examples in the docs."""

import shutil
import socket

import pytest

from harness import ROOT, free_port, is_alive, needs_root
from services import Load, get, states

EXAMPLES = ROOT / "docs/examples"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


class Example:
    """A copy of an example that runs on a free port."""

    def __init__(self, drover, name):
        self.folder = shutil.copytree(EXAMPLES / name, drover.folder / name)
        self.port = free_port()
        self.edit("drover.json", ":8000", f":{self.port}")
        self.daemon = drover.start("--config", self.folder / "drover.json",
                                   env={"PYTHONDONTWRITEBYTECODE": 1})
        self.daemon.wait_for_state("ready")

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


def releases(load):
    return {answer.split()[1] for answer in load.fresh_answers()}


@needs("gunicorn")
def test_gunicorn_fails_no_request_through_reload_restart_and_scaling(drover):
    web = Example(drover, "gunicorn")
    with Load(web.port) as load:
        web.edit("drover.json", '"RELEASE": "1"', '"RELEASE": "2"')
        web.daemon("reload")
        assert releases(load) == {"2"}
        before = web.daemon.pids()
        web.daemon("restart", "web")
        assert not any(map(is_alive, before))
        web.daemon("scale", "web", 3)
        while not any("worker 2" in answer for answer in load.fresh_answers()):
            assert states(web.daemon) == ["ready"] * 3
        web.daemon("scale", "web", 1)
        assert load.fresh_answers() == {"release 2 from worker 0\n"}


@needs("gunicorn")
@pytest.mark.parametrize("fault, edits, said_ready", [
    ("raise SystemExit('no ' + 'database')", [], False),
    ("import sys, time; print('no', 'database', file=sys.stderr); time.sleep(1000)",
     [('"ready"', '"start_timeout": "4s", "ready"')], False),
    ("raise ImportError('no ' + 'database')", [('"--preload", ', ""), ('"2s"', '"20s"')], True),
], ids=["exits", "never ready", "ready, then dies"])
def test_a_bad_release_leaves_every_old_gunicorn_serving(drover, fault, edits, said_ready):
    web = Example(drover, "gunicorn")
    before = web.daemon.pids()
    with Load(web.port) as load:
        (web.folder / "bad.py").write_text(fault)
        for old, new in [("app:app", "bad:app"), *edits]:
            web.edit("drover.json", old, new)
        assert "no database" in web.daemon("reload", status=1).stderr
        assert web.daemon.stderr.count("ready after") - web.daemon.stderr.count(
            "not ready after") == 2 + said_ready
        web.edit("drover.json", '"pools":', '"pools"')
        assert "drover.json:2" in web.daemon("reload", status=2).stderr
        assert releases(load) == {"1"}
    assert (web.daemon.pids(), states(web.daemon)) == (before, ["ready"] * 2)


@needs("uvicorn")
def test_uvicorn_serves_from_the_shared_socket(drover):
    api = Example(drover, "uvicorn")
    assert get(api.port) in ("worker 0\n", "worker 1\n")
    api.edit("app.py", 'f"worker', 'f"new worker')
    api.daemon("restart", "api")
    api.daemon("stop", "api:0")
    assert get(api.port) == "new worker 1\n"
    assert api.daemon.stop() == 0


@needs_root
@needs("gunicorn")
def test_the_systemd_example_serves_from_the_socket_it_is_passed(drover):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        daemon = drover.start(
            "--config", EXAMPLES / "systemd/drover.json", stdin=listener,
            prefix=["sh", "-c", 'LISTEN_PID=$$ exec "$@" 3<&0 </dev/null', "sh"],
            env={"LISTEN_FDS": 1, "LISTEN_FDNAMES": "web"})
        daemon.wait_for_state("ready")
        assert get(listener.getsockname()[1]).startswith("Hello world!")


def test_vllm_replicas_get_two_cards_and_a_port_each(drover):
    plan = drover.json("plan", "--config", EXAMPLES / "vllm/drover.json",
                       "--machine", EXAMPLES / "vllm/machine.json")
    assert [(worker["gpus"], worker["command"][-3:]) for worker in plan["workers"]] == [
        ([2 * index, 2 * index + 1], [str(8001 + index), "--tensor-parallel-size", "2"])
        for index in range(4)]
