"""The HTTP API, through `memtrace open`."""

import json
import os
import shutil
import signal
import socket
from contextlib import closing, suppress
from pathlib import Path

import pytest
from api_harness import played
from harness import wait_until
from known_traces import QUESTIONS, explanation, game
from legacy_files import GAME, stream
from server_harness import running_server

OPERANDS = {"delta": ("from", "to"), "search": ("address", "size")}
AWKWARD = '<img src=x> "a" & 100%#?.memtrace'


@pytest.fixture
def server(tmp_path):
    for name in ("game", AWKWARD):
        shutil.copy(game().path, tmp_path / name)
    (tmp_path / "old").write_bytes(stream(GAME))
    with running_server("open", *(tmp_path / name for name in ("game", AWKWARD, "old"))) as running:
        yield running


def test_every_query_gives_the_command_lines_json(server):
    for command, operands in QUESTIONS.items():
        parameters = dict(zip(OPERANDS.get(command, ()), operands))
        assert server.ask("game", command, **parameters) == game().query(command, *operands)
    assert server.ask(
        AWKWARD, "delta", net=1, by="function", hide=["a", "b"], **{"from": 1, "to": 5}
    ) == (game().query("delta", 1, 5, "--net", "--by=function", "--hide=a", "--hide=b"))
    assert server.ask("old", "heap", at="loaded")["bytes"] == 120


def test_a_tree_comes_a_level_at_a_time(server):
    def gathered(path):
        level = server.ask("game", "allocations", under=path, depth=1)
        children = [
            gathered([*path, child["name"]]) if child.get("more") else child
            for child in level["children"]
        ]
        return {**level, "children": children}

    assert gathered([]) == game().query("allocations")
    assert server.ask("game", "heap", under="nobody")["bytes"] == 0


def test_a_list_comes_a_page_at_a_time(server):
    everything = {"address": "0", "size": "0xffffffffffffffff"}
    whole = server.ask("game", "search", **everything)
    pages = [server.ask("game", "search", skip=n, top=2, **everything) for n in range(0, 40, 2)]
    assert [block for page in pages for block in page["blocks"]] == whole["blocks"]
    assert {page["count"] for page in pages} == {len(whole["blocks"])}
    trace = played("create 0 :H; frame; free 0 8; frame; free 0 16; frame; free 0 24")
    for command in ("findings", "frames"):
        assert (
            trace.query(command, "--skip=1", "--top=1")[command]
            == trace.query(command)[command][1:2]
        )


@pytest.mark.parametrize(
    "what, parameters, status, words",
    [
        ("heap", {"at": "nope"}, 422, 'game has no mark called "nope"'),
        ("heap", {"by": "heep"}, 400, 'mean "heap"'),
        ("heap", {"dept": 1}, 400, 'mean "depth"'),
        ("heap", {"at": "--help"}, 422, "no mark"),
        ("search", {"address": "--help"}, 400, "not an address"),
        ("delta", {"to": "end"}, 400, "FROM TO"),
        ("heap", {"output": "x"}, 400, "no parameter"),
        ("trim", {}, 404, "no query"),
        ("record", {}, 404, "no query"),
        ("stop", {}, 405, "POST"),
    ],
)
def test_an_error_has_its_cause_and_remedy(server, what, parameters, status, words):
    answer = server.ask("game", what, status, **parameters)
    assert words in answer["error"] + answer["hint"]


def test_a_request_needs_the_token_and_this_servers_host_and_origin(server):
    bearer = {"Authorization": f"Bearer {server.token}"}
    for path in ("/", "/api/traces", "/api/events", "/api/options", "/api/traces/game/info"):
        server.get(path, status=401, headers={})
        server.get(f"{path}?token={'0' * 32}&ticket=", status=401, headers={})
    server.get(f"/api/traces?token={server.token}", headers={})
    server.get("/", headers={**bearer, "Origin": f"http://{server.place}"})
    server.get("/", headers={**bearer, "Host": "localhost:1"})
    for header in ({"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}):
        server.get("/api/traces", status=403, headers={**bearer, **header})
    server.call(
        "POST", "/api/traces/game/mark", 413, headers={**bearer, "Content-Length": "9999999"}
    )


def test_the_page_lists_the_traces_and_their_names_stay_text(server):
    page = server.get("/")
    assert ">game</a>" in page and "<img" not in page and "&#60;img" in page
    assert server.get(page.split('href="')[1].split('"')[0].replace("&amp;", "&"))["peak"]


def test_events_tell_of_each_change(server):
    def next_names(events):
        while not (line := events.readline().decode()).startswith("data: "):
            assert line
        return [entry["name"] for entry in json.loads(line[6:])["traces"]]

    with closing(server.send("GET", "/api/events")) as events:
        assert events.getheader("Content-Type") == "text/event-stream"
        assert "game" in next_names(events)
        server.call("POST", "/api/traces/game/rename", body="name=new+name")
        assert "new name" in next_names(events)


def children_of(pid):
    children = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rsplit(")", 1)[1].split()[1]) == pid:
                children.append(int(path.parent.name))
    return children


def test_a_query_that_its_client_abandons_is_ended():
    trace = played("create 0 :H; churn 0 2000000")
    with running_server("open", trace.path) as server:
        host, port = server.place.split(":")
        with socket.create_connection((host, port)) as connection:
            path = (
                f"/api/traces/{trace.path.name}/search?address=0&size=8000TiB&token={server.token}"
            )
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            (child,) = wait_until(lambda: children_of(server.running.pid))
            os.kill(child, signal.SIGSTOP)  # So that it cannot end by itself.
        wait_until(lambda: not Path(f"/proc/{child}").exists())
        assert server.ask(trace.path.name, "info")["complete"]


def test_open_refuses_what_is_no_trace(tmp_path):
    (tmp_path / "notes").write_text("these are some notes, and they are no trace at all")
    assert "not a memtrace trace" in explanation("open", tmp_path / "notes")
