"""Fixtures for the tests of other machines than this one. `make test-cross` builds for them."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

from fixtures import in_tmp_path, own_home  # noqa: E402, F401
from wine import running_wine  # noqa: E402


@pytest.fixture(scope="session")
def wine():
    with running_wine():
        yield
