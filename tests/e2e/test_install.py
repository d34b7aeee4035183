"""`cmake --install`: where things land, and that they work there."""

import pytest

from harness import ROOT, install, messages

UNDER_PREFIX = ["bin/drover", "libexec/drover/drover-spawner", "libexec/drover/drover-gpu-probe",
                "lib/systemd/system/drover.service"]


def unit_lines(prefix):
    return (prefix / "lib/systemd/system/drover.service").read_text().splitlines()


@pytest.mark.parametrize("prefix", ["/usr", "/usr/local/", "/"])
def test_a_system_prefix_has_its_config_in_etc(folder, prefix):
    install(prefix, folder)
    installed = folder / prefix.strip("/")
    assert all((installed / name).is_file() for name in UNDER_PREFIX)
    assert (folder / "etc/drover/drover.json").read_text() == (
        ROOT / "conf/drover.json").read_text()
    assert f"ExecStart={prefix.rstrip('/')}/bin/drover run --name drover" in unit_lines(installed)


def test_an_existing_config_is_kept(drover, folder):
    config = drover.write("etc/drover/drover.json", "mine")
    install("/usr", folder)
    assert config.read_text() == "mine"


def test_nothing_is_written_outside_a_users_prefix(folder):
    install("/home/me/100% mine", folder)
    prefix = folder / "home/me/100% mine"
    assert all(prefix in path.parents for path in folder.rglob("*") if path.is_file())
    assert ('ExecStart="/home/me/100%% mine/bin/drover" run --name drover'
            ' --config "/home/me/100%% mine/etc/drover/drover.json"') in unit_lines(prefix)


def test_the_installed_program_finds_its_helpers(drover, folder):
    install(folder / "prefix")
    drover.program = folder / "prefix/bin/drover"
    assert messages(drover("run", "-n", 1, "--", "echo", "hello").stdout) == ["hello"]
