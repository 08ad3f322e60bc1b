"""Finding names after the program has moved, changed or gone."""

import os
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from api_harness import linked, recording_to
from harness import Trace, build, functions, memtrace, run
from known_traces import explanation
from legacy_files import Event, stream
from server_harness import running_server


@pytest.fixture
def nameless(in_tmp_path):
    """A trace whose program has gone from `built/game`."""
    os.mkdir("built")
    run(shutil.copy(linked("api_scenarios.c"), "built/game"), "job", env=recording_to("game.raw"))
    os.remove("built/game")
    memtrace("import", "game.raw", "-o", "game.memtrace")
    assert not has_names()


def has_names():
    return "make" in functions(Trace("game.memtrace").blocks_of_size(1002)[0]["allocated"])


def put_program(path, source="api_scenarios.c"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(linked(source), path)


@pytest.mark.parametrize("way", ["file", "remap", "sysroot", "saved path", "saved remapping"])
def test_each_way_finds_the_program(nameless, in_tmp_path, way):
    put_program(f"root{in_tmp_path}/built/game" if way == "sysroot" else "copy/game")
    old = str(in_tmp_path / "built").upper()
    rules = [("Windows", old, "no"), ("linux", old, "via"), ("", "via", "copy")]
    keys = ("Platform", "Path", "ReplacementPath")
    if way == "saved path":
        memtrace("options", "SymbolPaths", "copy")
    if way == "saved remapping":
        text = str([dict(zip(keys, rule)) for rule in rules]).replace("'", '"')
        memtrace("options", "ModulePathRemappings", text)
    flags = {
        "file": ["--symbol-path=copy/game"],
        "remap": [f"--remap={old}=copy"],
        "sysroot": ["--sysroot=root"],
    }
    memtrace("resolve", "game.memtrace", *flags.get(way, []))
    assert has_names()


def test_a_changed_program_gives_a_warning_and_no_names(nameless):
    put_program("copy/game", "api_script.c")
    before = Path("game.memtrace").read_bytes()
    assert "has changed" in memtrace("resolve", "game.memtrace", "--symbol-path=copy").stderr
    assert Path("game.memtrace").read_bytes() == before


def test_a_resolve_that_is_cut_short_anywhere_leaves_the_trace_whole(nameless):
    put_program("copy/game")
    path = Path("game.memtrace")
    size = path.stat().st_size
    memtrace("resolve", path, "--symbol-path=copy")
    data = path.read_bytes()
    for cut in (size + 1, size + 31, size + 60, len(data) - 41, len(data) - 40, len(data) - 1):
        path.write_bytes(data[:cut])
        assert Trace(path).info["complete"]
        memtrace("resolve", path, "--symbol-path=copy")
        assert path.read_bytes() == data


def test_debuginfod_is_asked_only_when_told_to(nameless, in_tmp_path):
    build_id = Trace("game.memtrace").info["modules"][0]["build_id"]
    put_program(f"served/buildid/{build_id}/debuginfo")
    assert "DEBUGINFOD_URLS" in explanation("resolve", "game.memtrace", "--debuginfod")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="served")
    ) as server:
        threading.Thread(target=server.serve_forever).start()
        environment = {
            **os.environ,
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(in_tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        try:
            memtrace("resolve", "game.memtrace", env=environment)
            assert not has_names()
            memtrace("resolve", "game.memtrace", "--debuginfod", env=environment)
        finally:
            server.shutdown()
    assert has_names()


def test_the_api_resolves_with_the_servers_places_or_a_requests(nameless):
    put_program("wrong/game", "api_script.c")
    put_program("right/game")
    with running_server("open", "game.memtrace", "--symbol-path=wrong") as server:
        assert "has changed" in server.act("game.memtrace", "resolve")["warnings"][0]
        assert server.act("game.memtrace", "resolve", symbol_path=["right"]) == {"warnings": []}
        (entry,) = server.traces()
    assert has_names() and entry["frames_named"] == entry["frames"]


@pytest.mark.parametrize("flags", [("-fPIE", "-pie"), ("-fno-pie", "-no-pie")])
def test_a_legacy_linux_stream_resolves_by_its_anchor(in_tmp_path, flags):
    program = build("legacy_anchor.cpp", *flags)
    anchor, caller = (int(word, 16) for word in run(program).stdout.split())
    events = [Event(1, "create", (1, "H")), Event(2, "allocate", (1, 64, 8), stack=(caller, 77))]
    Path("old").write_bytes(stream(events, anchor=anchor))
    memtrace("import", "old", "-o", "at once", "--executable", program)
    memtrace("import", "old", "-o", "later")
    memtrace("resolve", "later", "--executable", program)
    for name in ("at once", "later"):
        assert functions(Trace(name).blocks()[0]["allocated"]) == ["load_level()", "0x4d"]
    assert "InitCommon" in explanation("resolve", "later", "--executable", build("endings.c"))
    Path("old").write_bytes(stream(events, anchor=anchor + 16))
    assert "not the build" in explanation("import", "old", "-o", "x", "--executable", program)
