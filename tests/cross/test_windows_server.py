"""`serve` and `open` of memtrace.exe, and how it behaves in a console and on the desktop."""

import ctypes
import json
import os
import pty
import select
import shutil
import socket
import stat
from contextlib import closing, contextmanager
from urllib.request import urlopen

import pytest
from harness import (
    PROGRAMS,
    TIMEOUT_SECONDS,
    Trace,
    memtrace,
    query,
    read_line,
    run,
    start,
    wait_until,
)
from known_traces import QUESTIONS
from legacy_files import GAME, stream, stream_pieces
from port_captures import capture
from server_harness import ANY_PORT, client
from windows_tool import EXE, app_data, example_game, exe, exe_server, interrupt  # noqa: F401
from wine import BUILT, build, windows_path

pytestmark = pytest.mark.usefixtures("wine", "app_data", "in_tmp_path")
IN_OPEN = 0x20
OPERANDS = {"delta": ("from", "to"), "search": ("address", "size")}


def collecting(*flags):
    return exe_server("serve", "--dir", "traces", "--listen", ANY_PORT, *flags)


def names(server):
    return [entry["name"] for entry in server.traces()]


def test_every_query_is_served_as_on_linux(in_tmp_path):
    shutil.copy(example_game().path, "игра")
    (in_tmp_path / "old").write_bytes(stream(GAME))
    with exe_server("open", "игра", "old") as server:
        for command, operands in QUESTIONS.items():
            parameters = dict(zip(OPERANDS.get(command, ()), operands))
            assert server.ask("игра", command, **parameters) == query(command, "игра", *operands)
        for _ in range(2):  # The second time, from the conversion that was kept.
            assert server.ask("old", "heap", at="loaded")["bytes"] == 120
        assert "no mark" in server.ask("old", "heap", 422, at="nope")["error"]
        server.get("/api/traces", status=401, headers={})


def test_a_program_on_linux_is_recorded_live_and_renamed_meanwhile(in_tmp_path):
    with collecting() as server:
        with client() as program:
            assert program.ask(f"connect :{server.collector}") == "0"
            program.do("create 0 :H; allocate 0 4096 10 1")
            (entry,) = server.wait_for("recording")
            wait_until(lambda: server.ask(entry["name"], "heap")["bytes"])
            server.act(entry["name"], "rename", name="läuft")
            server.call("DELETE", "/api/traces/l%C3%A4uft.memtrace", 409)
            assert "another memtrace is writing" in (
                exe("import", example_game().path, "-o", "traces\\läuft.memtrace", status=1).stderr
            )
            program.do("allocate 0 8192 20 1")
        server.wait_for("complete")
        assert server.ask("läuft.memtrace", "heap", heap="H")["bytes"] == 30
    assert os.listdir("traces") == ["läuft.memtrace"]
    assert Trace("traces/läuft.memtrace").total("heap", "--heap", "H") == (2, 30)


def test_a_legacy_client_is_recorded_and_ctrl_c_leaves_a_whole_trace(in_tmp_path):
    (in_tmp_path / "old").write_bytes(stream(GAME))
    with collecting() as server, server.connect() as legacy:
        for piece in stream_pieces(GAME)[:-1]:
            legacy.sendall(piece)
        (entry,) = server.wait_for("recording")
        wait_until(lambda: len(server.ask(entry["name"], "info")["marks"]) == 2)
        assert interrupt(server.running).endswith(": finished\n")
    trace = Trace(in_tmp_path / "traces" / entry["name"])
    assert trace.total("allocations") == Trace("old").total("allocations")
    assert "the collector was shut down" in json.dumps(trace.info)


def test_files_come_and_go_under_names_that_windows_allows(in_tmp_path):
    data = example_game().path.read_bytes()
    with collecting() as server:
        server.call("POST", "/api/traces?name=a", body=data)
        server.ask("a", "heap")  # A worker keeps it open from here on.
        for name in ("NUL", "com1.memtrace", "a:stream", "b.", "..\\up", "c?"):
            server.act("a", "rename", 400, name=name)
        server.act("a", "rename", name="b")
        with closing(server.send("GET", "/api/traces/b/file")) as response:
            assert response.read() == data
        server.ask("b", "heap")
        server.call("DELETE", "/api/traces/b")
        assert names(server) == []
    assert os.listdir("traces") == []


def test_a_trace_can_be_renamed_and_replaced_while_it_is_open(in_tmp_path):
    os.mkdir("traces")
    shutil.copy(example_game().path, "traces/a")
    (in_tmp_path / "old").write_bytes(stream(GAME))
    with exe_server("open", "traces") as server:
        expected = server.ask("a", "heap")
        run("wine", "cmd", "/c", "ren", "traces\\a", "b")
        assert server.ask("b", "heap") == expected
        exe("import", "old", "-o", "traces\\b")
        assert server.ask("b", "heap", at="loaded")["bytes"] == 120


def test_a_page_hears_of_a_new_trace():
    with collecting() as server, closing(server.send("GET", "/api/events")) as events:
        shutil.copy(example_game().path, "traces/new")
        assert any(b'"new"' in line for line in events)


def test_a_port_that_is_taken_is_not_shared():
    with collecting() as server:
        said = exe("serve", "--dir", "traces", "--listen", server.collector, status=1).stderr
    assert "Address already in use" in said and "stop what listens there" in said


def test_the_token_lasts_while_it_is_the_users_alone(app_data):  # noqa: F811
    def token():
        with collecting() as server:
            return server.token

    path = app_data / "Roaming/memtrace/token"
    first = token()
    # Wine keeps a file's access control list as its mode, and gives the group what the user has.
    assert path.read_text() == first and not path.stat().st_mode & stat.S_IRWXO
    assert token() == first
    path.chmod(0o644)
    assert token() != first


def test_a_device_is_read_from_a_serial_port_or_a_probe_until_ctrl_c(in_tmp_path):
    sent = capture(in_tmp_path, ["create 0 1 :pool", "allocate 0 4096 10 1", "flush"])

    def record_from(source, send):
        with start("wine", EXE, "import", source, "-o", "out") as running:
            assert "listening" in read_line(running.process.stderr.fileno())
            send()
            wait_until(
                lambda: '"bytes":10'
                in memtrace("heap", "out", "--json", status=None).stdout.replace(" ", "")
            )
            interrupt(running)
        assert Trace("out").total("heap") == (1, 10)
        os.remove("out")

    with socket.create_server(("127.0.0.1", 0)) as probe:
        peers = []
        record_from(
            f"tcp://127.0.0.1:{probe.getsockname()[1]}",
            lambda: peers.append(probe.accept()[0]) or peers[0].sendall(sent),
        )
        peers[0].close()
    device, own = pty.openpty()
    link = BUILT / "wine/dosdevices/com77"
    link.unlink(missing_ok=True)
    link.symlink_to(os.ttyname(own))
    with open(device, "wb", buffering=0) as line, open(own, "rb"):
        record_from("COM77", lambda: line.write(sent))


class Desktop:
    """tests/programs/windows/desktop.c"""

    def __init__(self, running):
        self.running = running

    def do(self, command):
        self.running.send_line(command)
        return self.running.read_line()

    def wait_for_text(self, text):
        """The whole screen, in which a long line has been joined again."""

        def screen():
            shown = self.do("screen").replace("\t", "")
            return text in shown and shown

        return wait_until(screen)


@contextmanager
def from_desktop(*dropped):
    with start("wine", build("windows/desktop.c"), windows_path(EXE), *dropped) as running:
        yield Desktop(running)


@pytest.fixture
def browsed(in_tmp_path):
    """Waits for the address that the default browser is given."""
    note = in_tmp_path / "address"
    browser = windows_path(build("windows/browser.c", "-mwindows"))
    command = f'"{browser}" "{windows_path(note)}" "%1"'
    run("wine", "reg", "add", "HKCR\\http\\shell\\open\\command", "/ve", "/d", command, "/f")
    run("wine", "reg", "delete", "HKCR\\http\\shell\\open\\ddeexec", "/f", status=None)
    return lambda: wait_until(lambda: note.exists() and note.read_text().strip())


def listing_at(address):
    with urlopen(address, timeout=TIMEOUT_SECONDS) as page:
        assert b"<title>memtrace" in page.read()
    with urlopen(page.url.replace("/?", "/api/traces?"), timeout=TIMEOUT_SECONDS) as listing:
        return json.load(listing)


def test_a_double_click_starts_the_collector_and_the_browser(browsed, app_data):  # noqa: F811
    (app_data / "Roaming/memtrace").mkdir()
    options = {"BindAddress": ANY_PORT, "HttpAddress": ANY_PORT}
    (app_data / "Roaming/memtrace/options.json").write_text(json.dumps(options))
    with from_desktop() as desktop:
        listing = listing_at(browsed())
        assert listing["directory"].endswith("/AppData/Local/memtrace/traces")
        desktop.wait_for_text(f"programs can connect to {listing['collector']}")
        desktop.do("interrupt")
        assert desktop.do("wait") == "0"


def test_a_dropped_trace_is_opened(browsed, in_tmp_path):
    shutil.copy(example_game().path, "my game.memtrace")
    with from_desktop(windows_path(in_tmp_path / "my game.memtrace")) as desktop:
        assert [entry["name"] for entry in listing_at(browsed())["traces"]] == ["my game.memtrace"]
        desktop.do("interrupt")
        assert desktop.do("wait") == "0"


@contextmanager
def watching(path):
    """Waits until some program has opened the file."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init(), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN) >= 0
        yield lambda: wait_until(lambda: select.select([events], [], [], 0)[0])


def test_a_dropped_file_that_is_no_trace_leaves_its_error_on_the_screen(in_tmp_path):
    letter = in_tmp_path / "письмо.txt"
    letter.write_text("Dear memtrace")
    with watching(letter) as wait_for_open, from_desktop(windows_path(letter)) as desktop:
        wait_for_open()
        screen = desktop.wait_for_text("Press Enter")
        assert "письмо.txt" in screen and "\033[1;31merror:" in screen
        desktop.do("enter")
        assert desktop.do("wait") == "1"


def test_the_ui_works_in_a_browser(in_tmp_path):
    shutil.copy(example_game().path, "game.memtrace")
    with exe_server("open", "game.memtrace") as server:
        environment = {**os.environ, "MEMTRACE_TEST_SERVER": server.url}
        run(PROGRAMS.parents[1] / "scripts/test-web", "--config=tests/served", env=environment)
