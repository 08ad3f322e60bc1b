"""Parts of trees, and the other answers that the UI is built on."""

import pytest
from api_harness import played
from known_traces import explanation, game, names

EVERYWHERE = ("0", "0xffffffffffffffff")
AXES = ["heap,stack", "callers", "thread,function", "heap,asset-path,size", "lifetime,heap"]
H = ("--heap", "H")


def paths(tree, above=()):
    for child in tree["children"]:
        yield (*above, child["name"]), child
        yield from paths(child, (*above, child["name"]))


def under(path):
    return [f"--under={name}" for name in path]


def node_id(path):
    value = 0x811C9DC5
    for byte in b"".join(name.encode() + b"\0" for name in path):
        value = (value ^ byte) * 0x01000193 % 2**32
    return f"{value:x}"


@pytest.mark.parametrize("axes", AXES)
def test_the_blocks_and_the_timeline_under_a_node_add_up_to_it(axes):
    rows = list(paths(game().query("heap", "--at=peak", "--by", axes)))
    assert len(rows) > 3
    for path, node in rows:
        part = [f"--along={axes}", *under(path)]
        blocks = game().query("blocks", "--at=peak", *part)
        assert (blocks["bytes"], blocks["count"]) == (node["bytes"], node["count"])
        steps = game().query("timeline", "--points=1", *part)["series"][1:]
        made = game().query("search", *EVERYWHERE, *part)
        assert node["bytes"] <= sum(series["bytes"][0] for series in steps) <= made["bytes"]


@pytest.mark.parametrize("axes, path", [("function", ["site_1"]), ("size,heap", ["32-63 B", "H"])])
def test_a_nodes_timeline_has_its_own_bytes_alone(axes, path):
    trace = played("create 0 :H; allocate 0 16 999 0; allocate 0 4096 40 1; allocate 0 8192 50 1")
    timeline = trace.query("timeline", "--points=1", f"--along={axes}", *under(path))
    assert timeline["series"][0]["bytes"] == [90]


def test_expand_gives_the_children_of_those_nodes_and_the_true_self_of_the_rest():
    whole = dict(paths(game().query("allocations")))
    deepest = max(whole, key=len)
    opened = {deepest[:depth] for depth in range(len(deepest) - 1)}
    part = dict(paths(game().query("allocations", "--expand", ",".join(map(node_id, opened)))))
    assert set(part) == {path for path in whole if path[:-1] in opened} != set(whole)
    for path, node in part.items():
        assert node["self"] == whole[path]["self"]
        assert node.get("more", False) == (path not in opened and bool(whole[path]["children"]))


def test_a_name_that_is_not_utf8_is_found_as_json_shows_it():
    trace = played(["create 0 :H\udcff", "allocate 0 16 24 0"], errors="surrogateescape")
    assert trace.query("blocks", "--under=H\ufffd")["bytes"] == 24
    tree = trace.query("heap", "--by=heap,function", "--expand", node_id(["H\ufffd"]))
    assert ("H\ufffd", "site_0") in dict(paths(tree))


def test_match_keeps_the_paths_with_the_text_and_min_share_folds_what_is_small():
    trace = played("create 0 :H; allocate 0 16 970 0; allocate 0 4096 20 1; allocate 0 8192 10 2")
    by = (*H, "--by=heap,function")
    assert trace.query("heap", *by, "--match=TE_1")["bytes"] == 20
    assert trace.query("blocks", *H, "--match=TE_1")["bytes"] == 20
    folded = trace.query("heap", *by, "--under=H", "--min-share=1.5%")
    assert names(folded) == ["site_0", "site_1", "(other)"]


@pytest.mark.parametrize("flag", ["--min-share=5", "--min-share=nan%", "--expand=xyz"])
def test_a_malformed_part_is_explained(flag):
    assert flag.split("=")[0] in explanation("heap", game().path, flag, status=2)


def test_moment_gives_the_frames_and_marks_on_either_side():
    block = "allocate 0 {} 8 0".format
    script = ["create 0 :H", "mark :a", block(0), "frame", block(8), "mark :a", block(16), "frame"]
    trace = played([*script, block(24), "frame", block(32), "mark :b"])
    at = trace.query("moment", "--at=frame:2")
    assert (at["previous_frame"], at["frame"], at["next_frame"]) == (1, 2, 3)
    assert at["previous_mark"] == {**trace.info["marks"][1], "occurrence": 2}
    assert at["next_mark"]["name"] == "b"
    start = trace.query("moment", "--at=start")
    assert (start["time"], start["frame"], start["previous_mark"]) == (0, None, None)


def test_a_timeline_has_marks_findings_and_resident_memory_but_at_most_one_to_a_step():
    trace = played(["create 0 :H", *["mark :m", "free 0 8"] * 50])
    fine, rough = (trace.query("timeline", f"--points={points}") for points in (1000, 3))
    assert [mark["occurrence"] for mark in fine["marks"]] == list(range(1, 51))
    assert fine["findings"][0] == rough["findings"][0] == trace.findings[0]["time"]
    assert 1 <= len(rough["marks"]) <= 3 and len(rough["findings"]) <= 3
    assert fine["resident"][-1] >= trace.query("rss")["resident"] > 0
    assert len(trace.query("info", "--top=4")["marks"]) == 4
    assert set(game().query("timeline")["resident"]) == {None}


def test_a_blamed_node_lists_the_cells_of_its_pages():
    blocks = "allocate 0 65536 3000 1; allocate 0 69632 8 0; allocate 0 77824 8 1"
    trace = played(f"create 0 :H; add_core 0 65536 16384; {blocks}")
    flags = (*H, "--by=function", "--cell=2k", "--under=site_1")
    (core,) = trace.query("fragmentation", *flags)["ranges"]
    assert (core["blame_cells"], core["mostly_empty_cells"]) == ([0, 1, 6, 7], [6, 7])
