"""A debuginfod server that takes connections and never answers."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import LIBRARY, build, memtrace, record, wait_until
from server_harness import running_server


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture
def environment(server, tmp_path):
    return {
        **os.environ,
        "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
        "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
        "DEBUGINFOD_TIMEOUT": "1",
        "DEBUGINFOD_RETRY_LIMIT": "0",
        "no_proxy": "127.0.0.1",
    }


def count_connections(server):
    count = 0
    with suppress(BlockingIOError):
        while True:
            server.accept()[0].close()
            count += 1
    return count


def record_stripped(directory, environment):
    """Three modules with no names, which are gone afterwards."""
    plugins = [build("plugin.c", *LIBRARY, "-s", f"-DFRAME_BYTES={n}", "-DLEAK=f") for n in (8, 99)]
    originals = [build("plugin_host.c", "-s"), *plugins]
    copies = [shutil.copy(path, directory / str(n)) for n, path in enumerate(originals)]
    trace = record(directory, copies[0], "keep_loaded", *copies[1:], env=environment)
    for copy in copies:
        os.unlink(copy)
    return trace


def test_nothing_asks_it_without_the_flag(tmp_path, server, environment):
    trace = record_stripped(tmp_path, environment)
    trace.assert_is_sound()
    for command in ("report", "resolve"):
        memtrace(command, trace.path, env=environment)
    assert count_connections(server) == 0


def test_resolve_gives_up_after_one_module_and_says_why(tmp_path, server, environment):
    trace = record_stripped(tmp_path, environment)
    errors = memtrace("resolve", trace.path, "--debuginfod", env=environment).stderr
    assert "did not answer in time" in errors and "DEBUGINFOD_TIMEOUT" in errors
    assert count_connections(server) == 1
    trace.assert_is_sound()


def test_a_trace_keeps_its_name_while_it_is_being_resolved(tmp_path, server, environment):
    path = record_stripped(tmp_path, environment).path
    patient = {**environment, "DEBUGINFOD_TIMEOUT": "600"}
    with running_server("open", path, env=patient) as ui, ThreadPoolExecutor() as pool:
        with server:  # Closing it lets `resolve` go on.
            resolving = pool.submit(ui.act, path.name, "resolve", debuginfod=True)
            wait_until(lambda: "resolving" in ui.traces()[0])
            assert "being resolved" in ui.act(path.name, "rename", 409, name="new")["error"]
            ui.call("DELETE", f"/api/traces/{path.name}", 409)
        resolving.result()
        assert "resolving" not in ui.act(path.name, "rename", name="new")
