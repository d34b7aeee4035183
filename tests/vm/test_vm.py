"""Installs the build in the test VM, runs guest/check_*.py there in one boot for each image,
and reports each check as a test of its own. The checks are pytest tests with the fixtures of
tests/e2e."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import ROOT, install, make_deb, needs_root

HERE = Path(__file__).parent
TOOLS = ["qemu-system-x86_64", "mmdebstrap", "mke2fs"]
VM_TIMEOUT = 1200
IMAGE_TIMEOUT = 900
# Files of checks that need an image of their own.
EXTRA_PACKAGES = {"check_slurm.py": "slurmctld slurmd slurm-client munge iproute2"}

# Python starts much faster from the guest's disk than from the shared folder.
GUEST_SCRIPT = """
set -e
cp -r root/. /
systemctl daemon-reload
cp -r checks /tmp
cd /tmp/checks
DROVER_BUILD=/usr/local/bin python3 -m pytest -v --timeout=300 --junitxml=/mnt/results.xml \
    -o junit_logging=system-out "$@"
"""

pytestmark = [
    needs_root,
    pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}"),
    pytest.mark.skipif("bookworm" not in Path("/etc/os-release").read_text(),
                       reason="needs Debian 12: the guest runs this machine's build"),
    pytest.mark.timeout(IMAGE_TIMEOUT + VM_TIMEOUT + 60),
]


def check_names():
    """Such as check_unit.py::test_stops[TERM]."""
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q", *HERE.glob("guest/check_*.py")],
        cwd=ROOT, capture_output=True, text=True)
    assert listing.returncode == 0, listing.stdout
    return [line.removeprefix("tests/vm/guest/") for line in listing.stdout.splitlines()
            if "::" in line]


def stage(folder):
    install("/usr/local", folder / "root")
    make_deb(folder / "package")
    (folder / "checks").mkdir()
    for path in (*HERE.glob("guest/*.py"), ROOT / "tests/e2e/conftest.py",
                 ROOT / "tests/e2e/harness.py"):
        shutil.copy(path, folder / "checks")
    shutil.copytree(ROOT / "docs/examples", folder / "checks/examples")


def packages_for(name):
    return EXTRA_PACKAGES.get(name.partition("::")[0], "")


def run_checks(folder, packages, names):
    """Gives the JUnit element of each by name, or nothing if the guest did not finish."""
    stage(folder)
    guest = subprocess.run(
        [HERE / "vm-run", folder, "sh", "-c", GUEST_SCRIPT, "sh", *names],
        env={**os.environ, "VM_TIMEOUT": str(VM_TIMEOUT), "VM_PACKAGES": packages})
    if guest.returncode not in (0, 1):
        return {}
    return {f"{case.get('classname')}.py::{case.get('name')}": case
            for case in ElementTree.parse(folder / "results.xml").iter("testcase")}


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    """A function that runs, once, the selected checks of the image with those packages."""
    selected = [item.callspec.params["name"] for item in request.session.items
                if item.module is request.module]
    return functools.cache(lambda packages: run_checks(
        tmp_path_factory.mktemp("vm"), packages,
        [name for name in selected if packages_for(name) == packages]))


@pytest.mark.parametrize("name", check_names())
def test_in_vm(results, name):
    case = results(packages_for(name)).get(name)
    assert case is not None, "the guest did not finish its checks"
    if case.find("skipped") is not None:
        pytest.skip(case.find("skipped").get("message"))
    if case.find("failure") is not None or case.find("error") is not None:
        pytest.fail("\n".join(case.itertext()), pytrace=False)
