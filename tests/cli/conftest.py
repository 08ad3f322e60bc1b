"""Fixtures for all tests of the commands."""

import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """Makes an empty directory the current one, so that a test can use short relative names."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
