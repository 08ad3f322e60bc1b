"""Runs memtrace.exe under Wine."""

import json
import shutil
import signal
from contextlib import contextmanager
from functools import lru_cache

import pytest
from harness import BUILD_DIR, PROGRAMS, record, run, start
from known_traces import new_directory
from server_harness import ANY_PORT, Server
from wine import BUILT

EXE = BUILT / "memtrace.exe"
GOLDEN = PROGRAMS.parent / "golden/0.1"


@pytest.fixture
def app_data():
    """The Windows user's AppData, with nothing of memtrace's in it."""
    (directory,) = BUILT.glob("wine/drive_c/users/*/AppData/Roaming")

    def clear():
        for folder in directory.parent.glob("*/memtrace"):
            shutil.rmtree(folder)

    clear()
    yield directory.parent
    clear()


@pytest.fixture
def share(in_tmp_path):
    """Wine finds \\\\HOST\\SHARE in this folder of its own."""
    link = BUILT / "wine/dosdevices/unc/files/traces"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(in_tmp_path)
    yield "\\\\files\\traces"
    link.unlink()


def exe(*arguments, **options):
    return run("wine", EXE, *arguments, **options)


def exe_query(*arguments):
    return json.loads(exe(*arguments, "--json").stdout)


@lru_cache(maxsize=None)
def example_game():
    """Recorded on Linux, with marks, custom heaps, leaks and a snapshot."""
    return record(new_directory(), BUILD_DIR.resolve() / "examples/game", flags=["--snapshot=exit"])


@contextmanager
def exe_server(*arguments):
    with start("wine", EXE, *arguments, "--http", ANY_PORT, "--no-browser") as running:
        yield Server(running)
        if running.process.poll() is None:
            interrupt(running)


def interrupt(running):
    """Wine makes Ctrl-C of the signal. Returns its messages, once it has ended well."""
    running.process.send_signal(signal.SIGINT)
    return running.finish()[1]
