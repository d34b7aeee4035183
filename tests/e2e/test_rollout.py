"""Rolling restarts and reloads, the halt, and the way back."""

import pytest

from harness import PYTHON, free_port, is_alive, read_lines
from services import Load, config, get, pool, reload, shared_server, start_ready, states
from standins import standin

# Notes its start and its end in the file `life`.
DIARIST = ("exec sh -c 'trap \"echo -{index} >>life; exit\" TERM; echo +{index} >>life; echo up;"
           " sleep infinity & wait'")


def diarist(**keys):
    return pool(DIARIST, **{"workers": 2, "ready": "log:up", **keys})


def life_during(daemon, *command):
    path = daemon.drover.folder / "life"
    path.write_text("")
    daemon(*command)
    return " ".join(read_lines(path))


OVERLAP, REPLACE = "+0 -0 +1 -1", "-0 +0 -1 +1"


@pytest.mark.parametrize("keys, order", [
    ({}, REPLACE),
    ({"rollout": "overlap"}, OVERLAP),
    ({"listen": "unix:s"}, OVERLAP),
    ({"listen": "unix:s", "rollout": "replace"}, REPLACE),
    ({"listen": "unix:s", "port": 8000}, REPLACE),
    ({"listen": "unix:s", "gpu_memory": "10G"}, REPLACE),
    ({"listen": "unix:s", "gpu_memory": "10G", "gpus": 0.1}, REPLACE),
    ({"listen": "unix:s", "gpu_memory": "5G"}, OVERLAP),
], ids=str)
def test_workers_overlap_only_where_they_can(drover, keys, order):
    daemon = drover.start(config=config(web=diarist(**keys)), env=standin("cards=2"))
    cards = [worker["gpus"] for worker in daemon.wait_for_state("ready")]
    assert life_during(daemon, "restart", "web") == order
    daemon.write_config(config(web=diarist(**keys, env={"RELEASE": 2})))
    assert life_during(daemon, "reload") == order
    assert [worker["gpus"] for worker in daemon.workers()] == cards


def test_one_worker_can_be_restarted(drover):
    daemon = start_ready(drover, web=diarist())
    assert life_during(daemon, "restart", "web:1") == "-1 +1"


def test_a_reload_touches_only_what_changed(drover):
    def pools(value, **others):
        return {"same": pool(), "web": pool(workers=2, worker_env_map=[{}, {"A": value}]), **others}

    daemon = start_ready(drover, **pools(1, old=pool()))
    before = daemon.pids()
    daemon("reload")
    assert daemon.pids() == before
    reload(daemon, **pools(2, new=pool()))
    assert [(worker["pool"], worker["state"]) for worker in daemon.workers()] == [
        ("same", "ready"), ("web", "ready"), ("web", "ready"), ("new", "ready")]
    assert list(map(is_alive, before)) == [True, True, False, False]


def test_a_port_is_free_before_its_next_worker_starts(drover):
    def server(port):
        return pool([PYTHON, "-m", "http.server", "-b", "127.0.0.1", "{port}"], workers=2,
                    port=port, ready="log:Serving")

    port = free_port(3)
    daemon = start_ready(drover, web=server(port))
    for first in (port, port + 1):
        reload(daemon, renamed=server(first))
        assert "d0.json" in get(first) and "d0.json" in get(first + 1)


def test_a_changed_dotenv_file_is_a_change(drover):
    drover.write("web.env", "A=1")
    daemon = start_ready(drover, web=diarist(env_files=["web.env"]))
    drover.write("web.env", "A=2")
    assert life_during(daemon, "reload") == REPLACE


def test_slow_starters_are_reloaded_under_load_without_a_gap(drover):
    port = free_port()
    daemon = start_ready(drover, web=shared_server(port, workers=2))
    old = daemon.pids()
    with Load(port) as load:
        daemon.write_config(config(web=shared_server(port, workers=2, env={"LOAD_TIME": 2})))
        daemon("reload", "--no-wait")
        while "activity" in (status := daemon.status()):
            assert [worker["state"] for worker in status["workers"]].count("ready") >= 2
            load.fresh_answers()
        assert not set(map(int, load.fresh_answers())) & set(old)


def test_a_bad_file_changes_nothing(drover):
    def licensed(count):
        return {"resources": {"licence": count},
                **config(web=pool(workers=2, resources={"licence": 1}))}

    daemon = drover.start(config=licensed(2))
    before = [worker["pid"] for worker in daemon.wait_for_state("ready")]
    for content, status, cause in (
            ('{"pools": {\n\n"web": }}', 2, "d0.json:3"), ("", 2, "d0.json"),
            (config(web=pool(wokers=3)), 2, "workers"),
            (config(web=pool(user="no one")), 2, "user"), (licensed(1), 3, "licence")):
        daemon.write_config(content)
        assert cause in daemon("reload", status=status).stderr
        assert daemon.pids() == before
    daemon.path("json").unlink()
    daemon("reload", status=2)
    daemon("scale", "web", 1)
    assert daemon.pids() == before[:1]


@pytest.mark.parametrize("rollout", ["overlap", "replace"])
def test_a_late_failure_takes_the_changed_workers_back(drover, rollout):
    def release(number):
        return pool("test $RELEASE.{index} = 2.1 && echo bad shard >&2 && exit 1;"
                    " echo up; exec sleep infinity",
                    workers=3, ready="log:up", rollout=rollout, env={"RELEASE": number})

    daemon = start_ready(drover, web=release(1))
    before = daemon.pids()
    assert "bad shard" in reload(daemon, 1, web=release(2), added=pool()).stderr
    workers = daemon.workers()
    assert [(each["env"]["RELEASE"], each["state"]) for each in workers] == [("1", "ready")] * 3
    assert list(map(is_alive, before)) == [False, rollout == "overlap", True]
    daemon("restart", "web")
    assert {worker["env"]["RELEASE"] for worker in daemon.workers()} == {"1"}


def test_a_command_that_does_not_exist_halts_a_reload(drover):
    daemon = start_ready(drover, web=pool(workers=2))
    second = daemon.pids()[1]
    assert "missing" in reload(daemon, 1, web=pool(["./missing"], workers=2)).stderr
    assert states(daemon) == ["ready"] * 2 and is_alive(second)


def test_an_auto_pool_shrinks_first_to_make_room(drover):
    def pools(**others):
        fill = diarist(workers="auto", resources={"licence": 1}, cpus=0.1)
        return {"resources": {"licence": 2}, **config(fill=fill, **others)}

    daemon = drover.start(config=pools())
    daemon.wait_for_state("ready", count=2)
    daemon.write_config(pools(new=diarist(workers=1, resources={"licence": 1}, cpus=0.1)))
    assert life_during(daemon, "reload").split()[0] == "-1"
    assert states(daemon) == ["ready"] * 2


SAVER = "trap 'sleep 0.5; echo saved >>saved; exit' TERM; echo up; sleep infinity & wait"
DEAF = "trap '' TERM; echo up; exec sleep infinity"


@pytest.mark.parametrize("command", [["stop", "web"], ["reload"], ["scale", "web", 0]], ids=str)
@pytest.mark.parametrize("script, timeout, saved", [(SAVER, "30s", ["saved"]), (DEAF, "100ms", [])],
                         ids=["saves", "is killed"])
def test_stop_timeout_holds(drover, folder, command, script, timeout, saved):
    daemon = start_ready(drover, web=pool(script, ready="log:up", stop_timeout=timeout))
    (old,) = daemon.pids()
    daemon.write_config(config(web=pool(stop_timeout="10ms" if saved else "1h")))
    daemon(*command)
    assert not is_alive(old)
    assert read_lines(folder / "saved") == saved
    daemon.stop()
