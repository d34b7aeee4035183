"""ready, health, start_timeout, after and max_age."""

import os
import signal

import pytest

from harness import free_port, is_alive, read_lines, wait_until
from services import config, needs_ipv6, pool, python, start_ready, states, wait_for_end
from standins import standin

# Gives every sign of life, but only while the file goodINDEX exists.
WORKER = """
import http.server, os, pathlib, socket, sys, time
index, port = os.environ["DROVER_WORKER"], int(os.environ["PORT"])
host = os.environ.get("HOST", "127.0.0.1")
good = pathlib.Path("good" + index).exists

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if good() and self.path == "/up/" + index else 503)
        self.end_headers()
        time.sleep(0.005)
        self.wfile.write(b"fine")

class Server(http.server.HTTPServer):
    address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    timeout = 0.02

server = None
print("alive")
while True:
    if good() or sys.argv[1].startswith("http"):
        server = server or Server((host, port), Handler)
        server.handle_request()
    else:
        server = server and server.server_close()
        time.sleep(0.02)
    if good():
        print("loaded 12 layers", file=sys.stderr)
        pathlib.Path("beat" + index).touch()
    if "NOTIFY_SOCKET" in os.environ:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"STATUS=up\\nREADY=1\\nWATCHDOG=1" if good() else b"STATUS=READY=1",
                           os.environ["NOTIFY_SOCKET"].replace("@", "\\0"))
"""
ASKED = ["tcp", "http:/up/{index}", "exec:test -e good{index} -a $DROVER_WORKER = {index}"]


def probed(key, probe, **keys):
    return pool([*python(WORKER), probe], **{"workers": 2, "port": free_port(2),
                                             "ready": "log:alive", key: probe, **keys})


@pytest.mark.parametrize("probe", ["notify", "log:^loaded [0-9]+ layers$", *ASKED])
def test_each_worker_is_ready_when_its_own_probe_says_so(drover, probe):
    daemon = drover.start(config=config(main=probed("ready", probe)))
    daemon.wait_for_output("alive$", 2)
    drover.write("good1", "")
    daemon.wait_for_state("ready", "main:1")
    assert states(daemon) == ["starting", "ready"]
    drover.write("good0", "")
    daemon.wait_for_state("ready")


@needs_ipv6
def test_a_server_on_ipv6_loopback_is_found(drover):
    drover.write("good0", "")
    daemon = start_ready(drover, main=probed("ready", "http:/up/0", workers=1, env={"HOST": "::1"}))
    assert daemon.status()["healthy"]


def test_ready_after_a_time_needs_the_worker_to_last(drover):
    daemon = drover.start(config=config(quick=pool(), slow=pool(ready="after:5m")))
    daemon.wait_for_state("ready", "quick")
    assert states(daemon, "slow") == ["starting"]


@pytest.mark.parametrize("probe", ["watchdog", "file:beat{index}", *ASKED])
def test_only_the_worker_without_signs_of_health_is_restarted(drover, folder, probe):
    for name in ("good0", "good1"):
        drover.write(name, "")
    daemon = start_ready(drover, main=probed("health", probe, health_interval="100ms",
                                             health_timeout="1.5s"))
    spared, sick = daemon.pids()
    (folder / "good1").unlink()
    wait_for_end(daemon, "health", "main:1")
    assert not is_alive(sick)
    daemon.wait_for_workers(lambda worker: worker["uptime"] > 2.5, "main:0")
    assert daemon.pids("main:0") == [spared]
    if probe.startswith("http"):
        assert "its last probe: HTTP/1.0 503" in daemon.stderr


@pytest.mark.parametrize("probe", ["file:beat{index}", "tcp"])
def test_an_interval_beyond_the_timeout_costs_no_healthy_worker(drover, probe):
    drover.write("good0", "")
    daemon = start_ready(drover, main=probed("health", probe, workers=1, health_interval="1h",
                                             health_timeout="1s"))
    (worker,) = daemon.wait_for_workers(lambda each: each["last_exit"] or each["uptime"] > 2.5)
    assert worker["last_exit"] is None


def test_a_frozen_server_is_restarted(drover):
    drover.write("good0", "")
    daemon = start_ready(drover, main=probed("health", "http:/up/0", workers=1,
                                             health_interval="50ms", health_timeout="1s"))
    os.kill(daemon.worker()["pid"], signal.SIGSTOP)
    wait_for_end(daemon, "health")


def test_a_probe_that_hangs_is_killed_with_its_children(drover, folder):
    daemon = start_ready(drover, main=pool(health="exec:sleep infinity & echo $! >>probes; wait",
                                           health_timeout="600ms", restart="never"), other=pool())
    wait_until(lambda: read_lines(folder / "probes"))
    wait_for_end(daemon, "health")
    wait_until(lambda: not any(is_alive(int(pid)) for pid in read_lines(folder / "probes")))


@pytest.mark.parametrize("probe, cause", [
    ("tcp", "its last probe: connection refused"),
    ("exec:echo no >&2; echo not yet >&2; exit 3", "its last probe: exited with code 3: not yet"),
    ("notify", "not ready after"),
])
def test_a_worker_that_is_not_ready_in_time_is_restarted(drover, probe, cause):
    daemon = drover.start(config=config(main=pool(ready=probe, port=free_port(),
                                                  start_timeout="500ms")))
    wait_for_end(daemon, "start_timeout")
    daemon.wait_for_workers(lambda worker: worker["restarts"] > 0)
    daemon.wait_for_output(cause)


@pytest.mark.parametrize("answer, cause",
                         [("b'SSH-2.0-server\\r\\n'", "not HTTP"), ("b''", "reset")])
def test_an_answer_that_is_not_http_is_not_ready(drover, answer, cause):
    server = f"""
import os, socket
listener = socket.create_server(("127.0.0.1", int(os.environ["PORT"])))
while True:
    with listener.accept()[0] as connection:
        connection.recv(4096)
        connection.sendall({answer})
"""
    daemon = drover.start(config=config(main=pool(python(server), ready="http:/", port=free_port(),
                                                  start_timeout="1s")))
    daemon.wait_for_output(f"its last probe: .*{cause}")


def test_a_pool_waits_until_those_before_it_are_ready_or_finished(drover):
    daemon = drover.start(config=config(
        web=pool(after=["db", "migrate"]), db=pool(ready="exec:test -e open"),
        migrate=pool("until test -e done; do sleep 0.02; done", ready="notify")))
    drover.write("open", "")
    daemon.wait_for_state("ready", "db")
    assert "migrate" in daemon.worker("web:0")["waiting"]
    drover.write("done", "")
    daemon.wait_for_state("ready", "web")


def test_a_pool_fails_with_the_one_it_waits_for(drover, folder):
    path = drover.write("pools.json", config(
        db=pool("exit 7", ready="notify", max_restarts=1), web=pool("touch ran", after=["db"]),
        proxy=pool("touch ran", after=["web"])))
    drover("run", "--config", path, status=7)
    assert not (folder / "ran").exists()


def test_workers_load_in_turn_on_a_card_and_in_parallel_across_cards(drover):
    daemon = drover.start(config=config(main=pool(
        workers=4, workers_per_gpu=2, ready="exec:test -e open{index}")), env=standin("cards=2"))
    wait_until(lambda: states(daemon) == ["starting", "waiting", "starting", "waiting"])
    drover.write("open2", "")
    wait_until(lambda: states(daemon) == ["starting", "waiting", "ready", "starting"])


def test_old_workers_are_recycled_one_at_a_time(drover, folder):
    daemon = drover.start(config=config(main=pool(
        "trap 'echo down >>life; exit' TERM; echo up >>life; echo up; sleep infinity & wait",
        workers=3, ready="log:up", max_age="1s", max_restarts=0)))
    first = [worker["pid"] for worker in daemon.wait_for_state("ready")]
    wait_until(lambda: len(read_lines(folder / "life")) >= 9 and not any(map(is_alive, first)))
    assert read_lines(folder / "life")[:9] == ["up"] * 3 + ["down", "up"] * 3
