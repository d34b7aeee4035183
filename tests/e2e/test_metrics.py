"""/metrics and /healthz, read by hand, by promtool and by a real Prometheus."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from harness import PATIENCE, free_port, wait_until
from standins import standin

POOL = {"command": "sleep 600", "workers": 2, "ready": "after:1ms", "stable_after": "1ms"}

needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")


def get(port, path="/metrics", method="GET", host="127.0.0.1"):
    """The status and the body, or None if nothing listens."""
    with closing(http.client.HTTPConnection(host, port, timeout=PATIENCE)) as connection:
        try:
            connection.request(method, path)
        except ConnectionRefusedError:
            return None
        response = connection.getresponse()
        return response.status, response.read().decode()


def scrape(port):
    pairs = [line.rsplit(" ", 1) for line in get(port)[1].splitlines() if line[0] != "#"]
    assert len(dict(pairs)) == len(pairs)
    return {series: float(value) for series, value in pairs}


def listening(daemon):
    return [tuple(each.laddr) for each in psutil.Process(daemon.pid).connections("tcp")
            if each.status == psutil.CONN_LISTEN]


def start(drover, pool=POOL, env=None, **keys):
    port = free_port()
    daemon = drover.start(config={"metrics": port, "pools": {"api": pool}, **keys}, env=env)
    daemon.wait_for_state("ready", count=pool["workers"])
    return daemon, port


def test_metrics_follow_the_pool(drover):
    daemon, port = start(drover, {**POOL, "cpus": 0.25, "gpus": 0.5, "resources": {"seat": 1}},
                         standin("cards=1"), resources={"seat": 3})
    assert listening(daemon) == [("127.0.0.1", port)]
    assert get(port, "/healthz") == (200, "healthy\n")
    os.kill(daemon.pids()[0], signal.SIGKILL)
    daemon.wait_for_workers(lambda each: each["restarts"] and each["state"] == "ready", "api:0")
    daemon("stop", "api:1")
    assert get(port, "/healthz")[0] == 503
    series = scrape(port)
    assert series.items() >= {
        "drover_healthy": 0,
        'drover_workers{pool="api",state="ready"}': 1,
        'drover_workers{pool="api",state="stopped"}': 1,
        'drover_restarts_total{pool="api",reason="signal"}': 1,
        'drover_restarts_total{pool="api",reason="exit"}': 0,
        'drover_time_to_ready_seconds_count{pool="api"}': 3,
        'drover_ledger_capacity{resource="named",name="seat"}': 3,
        'drover_ledger_used{resource="named",name="seat"}': 1,
        'drover_ledger_used{resource="cpus",name=""}': 0.25,
        'drover_ledger_used{resource="gpus",name="0"}': 0.5,
        "drover_log_dropped_bytes_total": 0}.items()
    assert series['drover_worker_memory_bytes{pool="api",index="0"}'] > 0
    assert 'drover_worker_memory_bytes{pool="api",index="1"}' not in series


def test_cpu_time_starts_anew_with_each_run(drover):
    line = "[ $DROVER_RESTARTS = 0 ] || exec sleep 600; while :; do :; done"
    daemon, port = start(drover, {**POOL, "workers": 1, "command": line})
    name = 'drover_worker_cpu_seconds_total{pool="api",index="0"}'
    wait_until(lambda: scrape(port)[name] >= 0.3, "CPU time")
    os.kill(daemon.pids()[0], signal.SIGKILL)
    daemon.wait_for_workers(lambda worker: worker["restarts"] and worker["pid"])
    assert scrape(port)[name] < 0.3


def test_other_requests_are_refused(drover):
    _, port = start(drover)
    assert get(port, "/")[0] == 404
    assert get(port, method="POST")[0] == 405
    assert get(port, method="HEAD") == (200, "")
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
    assert scrape(port)["drover_healthy"] == 1


def test_the_library_is_loaded_only_for_metrics(drover):
    daemon = drover.start("-n", 1, "--", "sleep", 600)
    daemon.wait_for_workers(lambda worker: worker["pid"])
    assert "microhttpd" not in Path(f"/proc/{daemon.pid}/maps").read_text()


def test_what_cannot_be_served_is_an_error_before_any_worker_starts(drover, folder):
    drover.write("broken/libmicrohttpd.so.12", "")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, env, cause in (
                (taken.getsockname()[1], {}, "Address already in use"),
                ("unix:metrics.sock", {}, "HOST:PORT"),
                (free_port(), {"LD_LIBRARY_PATH": folder / "broken"}, "install libmicrohttpd")):
            result = drover("run", "--metrics", address, "--", "touch", "ran", env=env, status=2)
            assert "metrics" in result.stderr and cause in result.stderr
    assert not (folder / "ran").exists()


def test_a_reload_moves_removes_and_adds_the_endpoint(drover):
    daemon, _ = start(drover)
    pids, port = daemon.pids(), free_port()
    for host in ("127.0.0.1", "127.0.0.2", None, "127.0.0.1"):
        keys = {"metrics": f"{host}:{port}"} if host else {}
        daemon.write_config({**keys, "pools": {"api": POOL}})
        daemon("reload")
        assert listening(daemon) == ([(host, port)] if host else [])
        assert not host or get(port, host=host)[0] == 200
    assert daemon.pids() == pids


def test_a_failed_reload_changes_nothing(drover):
    daemon, port = start(drover)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, pool, status in ((taken.getsockname()[1], {**POOL, "workers": 3}, 2),
                                      (free_port(), {**POOL, "command": ["./absent"]}, 1)):
            daemon.write_config({"metrics": address, "pools": {"api": pool}})
            daemon("reload", status=status)
            assert listening(daemon) == [("127.0.0.1", port)]
            daemon.wait_for_state("ready", count=2)
            assert scrape(port)["drover_healthy"] == 1


def test_stalled_scrapers_lock_nobody_out(drover):
    daemon, port = start(drover)
    with ExitStack() as stack:
        for number in range(300):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            stalled.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n" + b"\r\n" * (number % 2))
        assert get(port, "/healthz")[0] == get(port)[0] == 200
        daemon("restart", "api")
        assert daemon.stop() == 0


def test_scrapers_at_once_all_get_a_page(drover):
    _, port = start(drover)
    with ThreadPoolExecutor(30) as threads:
        assert all(page["drover_healthy"] for page in threads.map(scrape, [port] * 120))


def test_it_stops_cleanly_amid_scrapes(drover):
    daemon, port = start(drover)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 50)
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert daemon.stop() == 0


def test_the_daemon_sleeps_between_scrapes(drover):
    daemon, port = start(drover)
    scrape(port)
    process = psutil.Process(daemon.pid)

    def sleeps():
        before = process.num_ctx_switches()
        time.sleep(2)
        return process.num_ctx_switches() == before
    wait_until(sleeps, "two seconds without a wake-up")


@needs_prometheus
def test_promtool_accepts_the_page(drover):
    _, port = start(drover, {**POOL, "gpus": 1}, standin("cards=2"), resources={"a.b-c": 1})
    result = subprocess.run(["promtool", "check", "metrics"], input=get(port)[1], text=True,
                            capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@needs_prometheus
def test_prometheus_scrapes_a_running_pool(drover, folder):
    _, port = start(drover)
    config = drover.write("prometheus.yml", {"scrape_configs": [{
        "job_name": "drover", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]})
    web = free_port()
    server = subprocess.Popen(["prometheus", f"--config.file={config}",
                               f"--storage.tsdb.path={folder}/data",
                               f"--web.listen-address=127.0.0.1:{web}"])

    def ready_workers():
        answer = get(web, "/api/v1/query?query=drover_workers%7Bstate=%22ready%22%7D")
        return answer and answer[0] == 200 and json.loads(answer[1])["data"]["result"]
    try:
        (result,) = wait_until(ready_workers, "Prometheus to scrape", timeout=2 * PATIENCE)
    finally:
        server.kill()
        server.wait()
    assert (result["metric"]["pool"], result["value"][1]) == ("api", "2")
