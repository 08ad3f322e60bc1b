"""memtrace.exe finds PDBs as Windows' debuggers do, and reads them through DbgHelp."""

import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from harness import Trace
from test_windows_symbols import EXPECTED, places, store_key, with_pdb
from windows_tool import app_data, exe, share  # noqa: F401
from wine import build, record_raw, windows_path

pytestmark = pytest.mark.usefixtures("wine", "app_data", "in_tmp_path")


def imported(raw, *flags, **variables):
    result = exe("import", raw, "-o", "out", *flags, env={**os.environ, **variables})
    return Trace("out", result)


def has_names(trace):
    return places(trace)[0][0] == "inner"


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """A raw recording of a program that has no PDB beside it."""
    program = shutil.copy(with_pdb(), tmp_path_factory.mktemp("Game"))
    return record_raw(windows_path(program))[0]


@pytest.fixture
def store(in_tmp_path):
    path = in_tmp_path / f"store/named.pdb/{store_key()}/named.pdb"
    path.parent.mkdir(parents=True)
    shutil.copy(with_pdb().with_suffix(".pdb"), path)
    return path


@contextmanager
def symbol_server(directory):
    """Its address, and the paths that it has been asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_names_lines_and_inlined_frames_arrive():
    assert places(imported(record_raw(windows_path(with_pdb()))[0])) == EXPECTED


def test_a_pdb_of_another_build_is_refused_and_the_right_one_can_follow(shipped, store):
    trace = imported(shipped, "--symbol-path", windows_path(with_pdb("-O1").parent))
    assert "of another build" in trace.result.stderr and not has_names(trace)
    exe("resolve", "out", "--symbol-path", "C:\\nowhere;store")
    assert places(trace) == EXPECTED


def test_a_raw_recording_becomes_a_trace_in_its_place(shipped, store):
    shutil.copy(shipped, "run")
    exe("resolve", "run", "--symbol-path", "store")
    assert places(Trace("run")) == EXPECTED and sorted(os.listdir()) == ["run", "store"]


def test_a_server_is_asked_only_when_named_and_once(shipped, store, in_tmp_path):
    entry = f"named.pdb/{store_key()}/named.pdb"
    with symbol_server(in_tmp_path) as (address, asked):
        assert not has_names(imported(shipped)) and asked == []
        chain = f"SRV*{windows_path(in_tmp_path)}\\cache*{address}/store"
        assert places(imported(shipped, "--symbol-path", chain)) == EXPECTED
        assert places(imported(shipped, _NT_SYMBOL_PATH=f"C:\\nowhere;{chain}")) == EXPECTED
    assert [path for path in asked if "named" in path] == [f"/store/{entry}"]
    assert (in_tmp_path / "cache" / entry).read_bytes() == store.read_bytes()


def test_a_page_in_the_place_of_a_pdb_is_not_kept(shipped, store, app_data):  # noqa: F811
    pdb = store.read_bytes()
    with symbol_server(store.parents[2]) as (address, _):
        store.write_text("<html>Please sign in to use this network.</html>")
        assert not has_names(imported(shipped, "--symbol-path", f"srv*{address}"))
        store.write_bytes(pdb)
        assert has_names(imported(shipped, "--symbol-path", f"srv*{address}"))
    assert len(list(app_data.glob("Local/memtrace/symbols/named.pdb/*/named.pdb"))) == 1


def test_a_share_that_a_trace_names_is_read_only_once_the_user_has(share):  # noqa: F811
    shutil.copytree(with_pdb().parent, "bin")
    raw, _ = record_raw(f"{share}\\bin\\named.exe")
    assert not has_names(imported(raw))
    assert places(imported(raw, "--remap", f"{share.upper()}={share}\\.")) == EXPECTED


def test_names_lines_and_inlined_frames_come_from_dwarf_too(in_tmp_path):
    program = shutil.copy(build("windows/named.c"), in_tmp_path / "żółć.exe")
    trace = imported(record_raw(windows_path(program))[0])
    assert "warning" not in trace.result.stderr
    assert places(trace) == EXPECTED
