"""The Pythons that the tests run: the system's, and those of `scripts/install-pythons`."""

import os
from pathlib import Path

import pytest
from harness import PROGRAMS, require

SCRIPTS = PROGRAMS / "python"
SYSTEM_PYTHON = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]


def installed_python(name):
    directory = os.environ.get("MEMTRACE_TEST_PYTHONS")
    if not directory:
        pytest.skip("MEMTRACE_TEST_PYTHONS is not set")
    return Path(directory) / name / "bin/python3"


@pytest.fixture(params=["system", *VERSIONS])
def python(request):
    return require(SYSTEM_PYTHON) if request.param == "system" else installed_python(request.param)


def python_frames(call):
    """Innermost first, as `traceback` has them: with no class or outer function in a name."""
    return [
        [frame["function"].rpartition(".")[2], frame["file"], frame["line"]]
        for frame in call["stack"]
        if frame["module"] == "[python]"
    ]


def line_of(script, text):
    lines = (SCRIPTS / script).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number
