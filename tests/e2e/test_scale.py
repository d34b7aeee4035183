"""scale, and pools that wait for room or for the driver."""

import os

from harness import is_alive
from services import config, pool, reload, start_ready, states
from standins import standin


def test_scaling_up_and_down_moves_nobody(drover):
    daemon = drover.start(config=config(web=pool(workers=2, gpus=0.5, port=8000)),
                          env=standin("cards=2"))
    before = [(worker["pid"], worker["gpus"]) for worker in daemon.wait_for_state("ready")]
    daemon("scale", "web", 3)
    added = daemon.worker("web:2")
    assert (added["state"], added["env"]["PORT"]) == ("ready", "8002")
    daemon("scale", "web", 2)
    daemon("reload")
    assert not is_alive(added["pid"])
    assert [(worker["pid"], worker["gpus"]) for worker in daemon.workers()] == before


def test_auto_fills_the_machine_and_more_is_refused(drover):
    daemon = drover.start(config=config(web=pool(gpus=1)), env=standin("cards=3"))
    daemon("scale", "web", "auto")
    assert sorted(worker["gpus"] for worker in daemon.workers()) == [[0], [1], [2]]
    before = daemon.pids()
    daemon("scale", "web", 4, status=3)
    assert daemon.pids() == before
    daemon("reload")
    assert states(daemon) == ["ready"] * 3


def test_auto_also_shrinks_a_pool_to_what_fits(drover):
    daemon = drover.start("--name", "two", "--overrides", '{"two": {"cpus": 2}}', "-n", 5, "--",
                          "sleep", 1000)
    before = [worker["pid"] for worker in daemon.wait_for_workers(lambda worker: worker["pid"])]
    daemon("scale", "main", "auto")
    assert daemon.pids() == before[:2]


def test_uneven_shares_are_reported_and_a_restart_corrects_them(drover):
    daemon = start_ready(drover, web=pool())
    assert "restart web" in daemon("scale", "web", 2).stdout
    daemon("restart", "web")
    first, second = daemon.workers()
    assert (first["cpus"], first["memory"]) == (second["cpus"], second["memory"])


def test_a_scale_lasts_until_the_count_in_the_file_changes(drover):
    daemon = start_ready(drover, web=pool())
    daemon("scale", "web", 3)
    reload(daemon, web=pool(env={"A": 1}))
    assert states(daemon) == ["ready"] * 3
    reload(daemon, web=pool(workers=2))
    assert states(daemon) == ["ready"] * 2


def test_a_pool_from_the_command_line_comes_back_from_0(drover):
    daemon = drover.start("-n", 2, "--ready", "after:10ms", "--", "sleep", "infinity")
    daemon("scale", "main", 0)
    assert daemon.workers() == []
    daemon("scale", "main", 1)
    assert states(daemon) == ["ready"]


def test_an_added_worker_that_fails_is_taken_away_again(drover):
    daemon = start_ready(drover, web=pool(
        "test {index} = 1 && echo no shard >&2 && exit 1; echo up; exec sleep infinity",
        ready="log:up"))
    before = daemon.pids()
    assert "no shard" in daemon("scale", "web", 2, status=1).stderr
    assert daemon.pids() == before


def test_a_pool_that_does_not_fit_waits_until_a_reload_gives_it_room(drover):
    pools = config(web=pool(), solver=pool(resources={"licence": 1}))
    daemon = drover.start(config=pools)
    daemon.wait_for_state("ready", "web")
    assert "licence" in daemon.worker("solver:0")["waiting"]
    daemon("status", "--json", status=1)
    daemon.write_config({"resources": {"licence": 1}, **pools})
    daemon("reload")
    assert states(daemon) == ["ready"] * 2


def test_a_pool_waits_for_a_late_driver_and_then_starts_on_its_cards(drover):
    driver = drover.write("driver", "cards=2; init=802")
    daemon = drover.start(config=config(web=pool(), model=pool(workers="auto", gpus=1)),
                          env={**standin(None), "STANDIN_GPUS_FILE": driver})
    (web,) = daemon.wait_for_state("ready", "web")
    daemon.wait_for_state("waiting", "model")
    os.replace(drover.write("loaded", "cards=2"), driver)
    workers = daemon.wait_for_state("ready", "model", timeout=60)
    assert [worker["env"]["CUDA_VISIBLE_DEVICES"] for worker in workers] == ["0", "1"]
    assert daemon.pids("web") == [web["pid"]]


def test_a_driver_that_fails_at_a_reload_costs_no_worker(drover):
    driver = drover.write("driver", "cards=2")
    daemon = drover.start(config=config(model=pool(workers="auto", gpus=1)),
                          env={**standin(None), "STANDIN_GPUS_FILE": driver})
    before = [worker["pid"] for worker in daemon.wait_for_state("ready")]
    drover.write("driver", "cards=2; init=999")
    daemon("reload", status=3)
    assert daemon.pids() == before
