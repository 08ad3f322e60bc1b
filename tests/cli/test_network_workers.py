"""The server's workers, which answer its queries and keep a trace open from one to the next."""

import http.client
import os
import random
import shutil
import signal
from contextlib import closing
from pathlib import Path

from api_harness import played
from harness import PROGRAMS, build, record, wait_until
from known_traces import new_directory, outline
from server_harness import children_of, running_server


def many_stacks():
    """With enough sites for a server to keep an outline of them."""
    source = PROGRAMS.parents[1] / "bench" / "workloads" / "many_stacks.c"
    return record(new_directory(), build(source), 12000, 30000)


def test_a_kept_worker_gives_the_trees_of_a_new_process():
    trace = many_stacks()
    parts = [
        {"min-share": "2%"},
        {"top": 2, "depth": 9, "sort": "count"},
        {"by": "callers", "min-share": "3%", "hide": "choose"},
        {"by": "callers", "min-share": "3%"},
        {"by": "function,heap", "expand": ""},
        {"under": ["malloc", "main", "choose"], "min-share": "5%", "match": "EMIT_"},
        {"by": "module,stack", "depth": 6, "match": "lower"},
        {"by": "size,function", "in": "parse"},
    ]
    chance = random.Random(7)
    with running_server("open", trace.path) as server:
        for part in parts * 2:
            flags = [
                f"--{name}={value}"
                for name, values in part.items()
                for value in (values if isinstance(values, list) else [values])
            ]
            earlier, later = (f"event:{chance.randrange(13000, 48000)}" for _ in range(2))
            expected = trace.query("heap", "--at", later, *flags)
            assert expected["bytes"]
            assert server.ask(trace.path.name, "heap", at=later, **part) == expected
            growth = {"from": earlier, "to": later, "net": 1, **part}
            assert server.ask(trace.path.name, "delta", **growth) == (
                trace.query("delta", earlier, later, "--net", *flags)
            )
        assert len(children_of(server.running.pid)) == 1


def test_a_server_notices_a_new_file_new_options_and_a_worker_that_died(tmp_path):
    def live():
        return outline(server.ask("a", "heap", heap="H", by="function"))

    shutil.copy(played("create 0 :H; allocate 0 16 24 0").path, tmp_path / "a")
    with running_server("open", tmp_path) as server:
        assert live() == {"site_0": 24}
        shutil.copy(played("create 0 :H; allocate 0 16 25 1").path, tmp_path / "a")
        assert live() == {"site_1": 25}
        server.call("PUT", "/api/options/SuppressedSymbols", body='["site_*"]')
        assert live() == {"call_on_heap": 25}
        (worker,) = children_of(server.running.pid)
        os.kill(worker, signal.SIGKILL)
        assert live() == live() == {"call_on_heap": 25}
        (worker,) = children_of(server.running.pid)
        os.kill(worker, signal.SIGSTOP)
        with closing(http.client.HTTPConnection(server.place)) as connection:
            connection.request("GET", f"/api/traces/a/heap?token={server.token}")
        wait_until(lambda: not Path(f"/proc/{worker}").exists())
        assert live() == {"call_on_heap": 25}


def test_an_error_comes_whole_whatever_the_request_says(tmp_path):
    shutil.copy(played("create 0 :H; allocate 0 16 24 0").path, tmp_path / "a")
    with running_server("open", tmp_path) as server:
        for query in ["heap", "blocks"]:
            for mark in ["standard input", "/proc/self/fd/3", "x\nhint: y\nprogress: 1/2"]:
                reply = server.ask("a", query, status=422, at=f"mark:{mark}")
                assert reply["error"] == f'a has no mark called "{mark}"'


def test_a_request_of_200_kilobytes_reaches_a_kept_worker(tmp_path):
    shutil.copy(played("create 0 :H; allocate 0 16 24 0").path, tmp_path / "a")
    hidden = [letter * 1000 for letter in "abcdefghijklmnopqrstuvwxyz"] * 8 + ["site_*"]
    with running_server("open", tmp_path) as server:
        tree = server.ask("a", "heap", heap="H", by="function", hide=hidden)
        assert outline(tree) == {"call_on_heap": 24}
        assert len(children_of(server.running.pid)) == 1
