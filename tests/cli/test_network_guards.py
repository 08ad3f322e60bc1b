"""A name in a request is used whole or refused, and clients with no token lock nobody out."""

import os
import select
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from urllib.parse import quote

import pytest
from harness import TIMEOUT_SECONDS, memtrace, wait_until
from known_traces import game
from legacy_files import GAME, stream
from server_harness import ERRNO, client, running_server, serving


@pytest.fixture
def server(tmp_path):
    shutil.copy(game().path, tmp_path / "game")
    with running_server("open", tmp_path) as running:
        yield running
    assert os.listdir(tmp_path) == ["game"]


def test_no_name_is_cut_at_a_nul_or_parted_at_an_escaped_slash(server):
    # libmicrohttpd 1.0 refuses this one itself, with a page of its own.
    with closing(server.send("DELETE", "/api/traces/game%00.old")) as response:
        assert response.status == 400
    for method, path, body, status in (
        ("DELETE", "/api/traces/game%2F", None, 404),
        ("GET", "/api/traces/game%2finfo", None, 404),
        ("GET", "/api/traces/game/heap?heap=arena%00x", None, 400),
        ("GET", "/api/traces/game/heap?top%00x=1", None, 400),
        ("POST", "/api/traces/game/rename?name=a%00b", None, 400),
        ("POST", "/api/traces/game/rename", "name=a%00b", 400),
        ("POST", "/api/traces/game/rename", b"name=a\0b", 400),
        ("POST", "/api/traces/game/rename", '{"name": "a\\u0000b"}', 400),
        ("POST", "/api/traces/game/rename", '{"name": {"other": "a"}}', 400),
        ("POST", "/api/traces/game/rename", '{"name": [null]}', 400),
        ("PUT", "/api/options/hide", b"a\0b", 400),
        ("POST", "/api/traces?name=a%00b", b"", 400),
    ):
        assert server.call(method, path, status, body=body)["hint"], path
    assert server.ask("game", "heap", match="a/b%00")["bytes"] == 0


def test_an_upload_is_refused_a_name_that_it_could_not_keep(server):
    for name in ("../b", "a/b", "a\\b", ".b", "a\nb", b"\xff", "x" * 256):
        answer = server.call("POST", f"/api/traces?name={quote(name, safe='')}", 400, body=b"")
        assert "cannot be called" in answer["error"]


def connect(server):
    host, port = server.place.split(":")
    return socket.create_connection((host, int(port)), TIMEOUT_SECONDS)


def test_a_bare_nul_does_not_end_the_url(server):
    with connect(server) as connection:
        headers = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n\r\n"
        connection.sendall(f"DELETE /api/traces/game\0.old HTTP/1.1\r\n{headers}".encode())
        status_line = connection.makefile("rb").readline()
    # From version 1.0, libmicrohttpd closes such a connection by itself.
    assert status_line == b"" or status_line.split()[1] == b"400"
    assert server.call("GET", "/api/traces/game")["name"] == "game"


def is_closed(connection):
    return bool(select.select([connection], [], [], 0)[0])


def test_more_idle_clients_than_the_server_has_connections_lock_nobody_out(server):
    with ExitStack() as stack:
        for _ in range(600):
            with suppress(ConnectionError):
                stack.enter_context(connect(server)).sendall(b"GET /")
        assert len(server.traces()) == 1


def test_a_trickle_of_headers_is_ended_and_a_client_with_the_token_is_not(server):
    request = f"GET /api/traces?token={server.token} HTTP/1.1\r\nHost: localhost\r\n".encode()
    with connect(server) as trusted, connect(server) as slow:
        trusted.sendall(request + b"\r\n")
        slow.sendall(b"GET /")

        def trickle():
            with suppress(ConnectionError):
                slow.sendall(b"a")
            return is_closed(slow)

        wait_until(trickle)
        trusted.sendall(request + b"Connection: close\r\n\r\n")
        assert trusted.makefile("rb").read().count(b"HTTP/1.1 200") == 2


def test_a_burst_of_clients_with_the_token_is_all_answered(server):
    with ThreadPoolExecutor(200) as pool:
        assert set(pool.map(lambda _: len(server.traces()), range(200))) == {1}


def test_only_programs_with_the_collectors_token_count_as_its_clients(tmp_path):
    with serving(tmp_path, "--token=s3cret", "--max-clients=1") as server, ExitStack() as stack:
        stack.enter_context(server.connect()).sendall(stream(GAME))  # It would stay for ever.
        for _ in range(200):
            stack.enter_context(server.connect())
        with client() as program:
            assert program.ask(f"connect :s3cret@{server.collector}") == "0"
            with client() as second:
                assert second.ask(f"connect :{server.collector}") == ERRNO["EACCES"]
            command = ["record", "--connect", f"s3cret@{server.collector}", "true"]
            assert "--max-clients" in memtrace(*command, status=125).stderr
        wait_until(lambda: memtrace(*command, status=None).returncode == 0)
