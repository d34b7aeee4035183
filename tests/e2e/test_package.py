"""What ships beside the program: schema, completions, man pages, the .deb, and a build from git."""

import json
import os
import shutil
import subprocess

import jsonschema
import pytest

from harness import BUILD, ROOT, install, make_deb, messages

SCHEMA = json.loads((ROOT / "conf/drover.schema.json").read_text())


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("part, name", [
    ("schema", "drover.schema.json"), ("bash", "drover.bash"), ("zsh", "drover.zsh")])
def test_generated_files_follow_the_option_tables(part, name):
    assert output(BUILD / "drover-describe", part) == (ROOT / "conf" / name).read_text(), (
        "renew it with `ninja describe`")


def pool(**keys):
    return {"pools": {"api": {"command": "true", **keys}}}


@pytest.mark.parametrize("config, valid", [
    ({**pool(), "reserve": {"cpus": 0.1, "memory": "10%"}, "overrides": {"a": {"cpus": 1}}}, True),
    (pool(command=["true"], workers="auto", cpus="500m", pin="cores", backoff=[0, "1s"]), True),
    (pool(inherit_env=False, env={"A": 1}, with_gpu={"env": {"B": None}}, gang=True), True),
    (pool(worker=1), False), (pool(pin="socket"), False), (pool(nice=40), False),
    (pool(with_gpu={"cpus": 1}), False), ({**pool(), "workers": 1}, False),
])
def test_the_schema_and_drover_agree(drover, config, valid):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(config) == valid
    drover("plan", "--config", drover.write("c.json", config), status=0 if valid else 2)


def complete_in_bash(line, env):
    script = (f'source {ROOT}/conf/drover.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
              '_drover; echo "${COMPREPLY[@]}"')
    return output("bash", "-c", script, "bash", *line.split(" "), env=env).split()


def test_bash_completes_commands_flags_values_and_targets(drover):
    daemon = drover.start("-n", 2, "--", "sleep", 1000)
    env = {"PATH": f"{BUILD}:/usr/bin:/bin", "DROVER_SOCKET": str(daemon.socket)}
    assert complete_in_bash("drover st", env) == ["start", "status", "stop"]
    assert complete_in_bash("drover run --workers-", env) == ["--workers-per-gpu"]
    assert complete_in_bash("drover plan --pin ", env) == ["cores", "none", "numa"]
    assert complete_in_bash("drover restart m", env) == ["main", "main:0", "main:1"]


ZSH_SESSION = r"""
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; drover() { echo got: \$@; }"
zpty -w shell $'drover pla\t--workers-p\t2 --pin co\t; exit'
zpty -r shell
"""


def test_zsh_completes_commands_flags_and_values(folder):
    shutil.copy(ROOT / "conf/drover.zsh", folder / "_drover")
    assert "got: plan --workers-per-gpu=2 --pin cores" in output(
        "zsh", "-fc", ZSH_SESSION, "zsh", folder, env={"PATH": "/usr/bin:/bin", "TERM": "dumb"})


def test_the_man_pages_list_flags_and_keys(folder):
    install(folder)
    page = (folder / "share/man/man1/drover.1").read_text()
    assert "--workers-per-gpu" in page.replace("\\-", "-") and "@GENERATED@" not in page
    assert "workers_per_gpu" in (folder / "share/man/man5/drover.json.5").read_text()


def test_the_deb_has_all_parts_and_keeps_the_config(folder):
    deb = make_deb(folder)
    files = {line.split()[-1] for line in output("dpkg-deb", "-c", deb).splitlines()}
    assert files >= {"./etc/drover/drover.json", *(f"./usr/{name}" for name in [
        "bin/drover", "libexec/drover/drover-spawner", "lib/systemd/system/drover.service",
        "share/man/man1/drover.1", "share/bash-completion/completions/drover",
        "share/zsh/vendor-completions/_drover", "share/drover/drover.schema.json"])}
    assert output("dpkg-deb", "-I", deb, "conffiles").split() == ["/etc/drover/drover.json"]
    assert "libuv1" in output("dpkg-deb", "-f", deb, "Depends")


@pytest.mark.timeout(600)
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.skipif("DROVER_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(),
                    reason="does not use the sanitized build")
def test_a_clone_builds_with_clang_and_installs_without_root(drover, folder):
    output("git", "clone", "-q", f"file://{ROOT}", folder / "clone")
    drover.drop_root()
    script = ("cmake -S clone -B build -G Ninja -DCMAKE_BUILD_TYPE=Debug && cmake --build build && "
              "cmake --install build --prefix $PWD/prefix && rm -r build")
    output("sh", "-c", script, cwd=folder, **drover.identity,
           env={"PATH": os.defpath, "CC": "clang"})
    drover.program = folder / "prefix/bin/drover"
    assert messages(drover("run", "-n", 2, "--", "echo", "hello").stdout) == ["hello"] * 2
