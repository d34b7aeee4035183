"""The fixtures of the end-to-end tests; harness.py has what they can do."""

import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")
from harness import Drover  # noqa: E402


@pytest.fixture
def folder():
    """The test's own folder and drover's working directory: short enough for socket paths, and
    open to workers that run as another user."""
    with tempfile.TemporaryDirectory(prefix="drover-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture
def drover(folder):
    runner = Drover(folder)
    yield runner
    runner.close()
