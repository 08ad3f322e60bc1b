"""Captures from the legacy tool itself, beside what their programs logged.

MEMTRACE_TEST_LEGACY_DIR names a directory of NAME.stream, NAME.mtrace and NAME.expected.json.
"""

import json
import os
import random
import socket
from pathlib import Path

import pytest
from harness import Trace
from server_harness import serving

DIRECTORY = os.environ.get("MEMTRACE_TEST_LEGACY_DIR")
FILES = sorted(p for p in Path(DIRECTORY).iterdir() if p.suffix != ".json") if DIRECTORY else []
pytestmark = pytest.mark.parametrize("path", FILES, ids=lambda path: getattr(path, "name", None))


def truth(path):
    name = path.stem.split("-v")[0]
    return json.loads(path.with_name(f"{name}.expected.json").read_text())


def totals(tree):
    nodes = [node for node in tree["children"] if not node["name"].startswith("(no ")]
    return {node["name"]: {"bytes": node["bytes"], "count": node["count"]} for node in nodes}


def filled(heaps):
    return {name: amount for name, amount in heaps.items() if amount["count"]}


def test_every_mark_and_the_end_match(path):
    trace, expected = Trace(path), truth(path)
    rate = expected["stream"]["ticks_per_second"]
    marks = [(mark["name"], mark["ticks"] / rate) for mark in expected["marks"]]
    assert [(mark["name"], mark["time"]) for mark in trace.info["marks"]] == marks
    assert trace.info["complete"] == expected["stream"]["has_end_event"]
    assert set(expected["end"]["heaps"]) == {
        heap["name"] for heap in trace.info["heaps"] if "destroyed" not in heap
    }
    seen = []
    for moment in [*expected["marks"], expected["end"]]:
        name = moment.get("name")
        seen.append(name)
        at = f"mark:{name}#{seen.count(name)}" if name else "end"
        heaps = filled(moment["heaps"])
        # The legacy tool left the mistaken calls out of this file.
        if path.name == "misuse.mtrace" and name and name.startswith(("allocate tw", "realloc f")):
            heaps = expected["original_differs"]["seek_from_start"][name]
        assert totals(trace.query("heap", "--at", at, "--by", "heap")) == heaps, at
        for key, axis in (("asset_types", "asset-type"), ("components", "component")):
            assert totals(trace.query("heap", "--at", at, "--by", axis)) == moment[key], at


def test_the_delta_and_the_searches_match(path):
    trace, expected = Trace(path), truth(path)
    delta = expected["delta"]
    tree = trace.query("delta", f"mark:{delta['from']}", f"mark:{delta['to']}", "--by", "heap")
    assert totals(tree) == delta["heaps"]
    for search in expected["searches"]:
        blocks = trace.query("search", search["address"], search["size"])["blocks"]
        found = [(block["heap"], block["address"], block["size"]) for block in blocks]
        rows = {"allocate": [], "free": []}
        for row in search["events"]:
            rows[row["event"]].append((row["heap"], row["address"], row["size"]))
        assert found == rows["allocate"]
        assert sorted(row for row, b in zip(found, blocks) if b["freed"]) == sorted(rows["free"])


def test_the_cores_and_their_cells_match(path):
    trace, expected = Trace(path), truth(path)
    cores = {}
    for found in trace.query("fragmentation")["ranges"]:
        if found["core"]:
            cores.setdefault(found["heap"], []).append({k: found[k] for k in ("address", "size")})
    assert cores == {heap: found for heap, found in expected["end"]["cores"].items() if found}
    cells = expected["fragmentation"]
    answer = trace.query("fragmentation", "--at", f"mark:{cells['mark']}", "--heap", cells["heap"])
    assert [r["cells"] for r in answer["ranges"] if r["address"] == cells["address"]] == [
        cells["used"]
    ]


def test_resolved_callers_match(path):
    callers = truth(path)["end"].get("by_caller") if path.suffix == ".mtrace" else None
    if not callers:
        pytest.skip("it has no symbols")
    assert totals(Trace(path).query("heap", "--by", "function", "--hide", "Heap::*")) == callers


def test_a_stream_sent_in_pieces_gives_what_its_file_does(path, tmp_path):
    if path.suffix != ".stream":
        pytest.skip("it is no stream")
    generator, data = random.Random(1), memoryview(path.read_bytes())
    with serving(tmp_path) as server:
        with server.connect() as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data:
                data = data[connection.send(data[: 1 + int(2 ** generator.uniform(0, 14))]) :]
        sent = server.trace("complete" if Trace(path).info["complete"] else "incomplete")
    assert sent.info["marks"] == Trace(path).info["marks"]
    assert sent.query("allocations") == Trace(path).query("allocations")
    assert sent.query("blocks") == Trace(path).query("blocks")
