"""The socket that a pool shares, in each of its forms."""

import os
import pwd
import signal
import socket
import stat

import pytest

from harness import PATIENCE, free_port, needs_root
from services import config, get, needs_ipv6, pool, python, reload, shared_server, start_ready


def served_by(address):
    family = socket.AF_UNIX if isinstance(address, str) else socket.getaddrinfo(*address)[0][0]
    with socket.socket(family) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(address)
        connection.sendall(b"GET /")
        return int(connection.recv(4096).split()[-1])


@pytest.mark.parametrize("form, host", [
    ("{}", "127.0.0.1"), ("localhost:{}", "127.0.0.1"), ("tcp://127.0.0.2:{}", "127.0.0.2"),
    pytest.param("[::1]:{}", "::1", marks=needs_ipv6),
])
def test_tcp(drover, form, host):
    port = free_port()
    daemon = start_ready(drover, web=shared_server(form.format(port), workers=2))
    assert served_by((host, port)) in daemon.pids()
    with pytest.raises(ConnectionRefusedError):
        served_by(("127.0.0.3", port))


@pytest.mark.parametrize("form", ["unix:web.sock", "unix:{}/web.sock", "file://{}/web.sock"])
def test_unix_replaces_a_stale_socket_and_removes_its_own(drover, folder, form):
    path = folder / "web.sock"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    daemon = start_ready(drover, web=shared_server(form.format(folder)))
    assert [served_by(str(path))] == daemon.pids()
    daemon.stop()
    assert not path.exists()


@needs_root
def test_a_unix_socket_has_the_pools_user_and_umask(drover, folder):
    start_ready(drover, web=shared_server("unix:web.sock", user="nobody", umask="007"))
    made, nobody = (folder / "web.sock").stat(), pwd.getpwnam("nobody")
    assert (made.st_uid, made.st_gid) == (nobody.pw_uid, nobody.pw_gid)
    assert stat.S_IMODE(made.st_mode) == 0o770


@pytest.mark.parametrize("form", ["fd://4", "systemd:web", "systemd:web.socket"])
def test_an_inherited_socket_goes_to_its_pool_alone(drover, form):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        activate = "LISTEN_PID=$$ exec \"$@\" 3</dev/null 4<&0 </dev/null"
        daemon = drover.start(
            config=config(web=shared_server(form), other=pool()), stdin=listener,
            prefix=["sh", "-c", activate, "sh"],
            env={"LISTEN_FDS": 2, "LISTEN_FDNAMES": "website.socket:web.socket"})
        address = listener.getsockname()
    daemon.wait_for_state("ready")
    daemon("restart", "web")
    assert [served_by(address)] == daemon.pids("web")
    assert sorted(os.listdir(f"/proc/{daemon.worker('other:0')['pid']}/fd")) == ["0", "1", "2"]


def test_what_cannot_be_listened_on_starts_nothing(drover, folder):
    notes = drover.write("notes", "kept")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address, cause in ((taken.getsockname()[1], "in use"), ("unix:notes", "exists"),
                               ("unix:missing/s", "No such"), ("fd://0", "descriptor"),
                               *((f"fd://{each}", "descriptor") for each in range(3, 16)),
                               ("systemd:web", "systemd passed no")):
            result = drover("run", "--listen", address, "--", "touch", "ran", status=2)
            assert cause in result.stderr
    assert notes.read_text() == "kept" and not (folder / "ran").exists()


def test_connections_wait_while_no_worker_runs(drover):
    port = free_port()
    daemon = start_ready(drover, web=shared_server(port))
    os.kill(daemon.worker("web:0")["pid"], signal.SIGKILL)
    daemon("scale", "web", 0)
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        connection.sendall(b"GET /")
        daemon("scale", "web", 1)
        assert b"200 OK" in connection.recv(4096)


def test_the_socket_blocks_and_has_no_delay(drover):
    look = ("import os, socket, sys; print(os.get_blocking(int(sys.argv[1])),"
            " socket.socket(fileno=3).getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))")
    result = drover("run", "-n", 1, "--log-format", "raw", "--listen", free_port(), "--",
                    *python(look), "{fd}")
    assert result.stdout == "True 1\n"


def test_a_reload_moves_the_socket_only_if_it_succeeds(drover):
    old = free_port(2)
    new = old + 1
    daemon = start_ready(drover, web=shared_server(old))
    before = daemon.pids()
    assert f"keeps 127.0.0.1:{old}" in reload(daemon, 2, web=shared_server(f"0.0.0.0:{old}")).stderr
    reload(daemon, 1, web=pool("false", listen=new, ready="notify"))
    assert [int(get(old))] == before
    with pytest.raises(ConnectionRefusedError):
        get(new)

    reload(daemon, web=shared_server(new))
    assert [int(get(new))] == daemon.pids()
    with pytest.raises(ConnectionRefusedError):
        get(old)
