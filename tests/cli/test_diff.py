"""`diff`: B less A, with sites matched by name."""

import pytest
from harness import Trace, build, memtrace, query, record, without_lacks
from known_traces import explanation, game, names, nodes, outline, scripted, troubles

OLD = """
thread 100 main
at 1
stack main,old/main.c,10 load,old/load.c,20
malloc 0x1000 100
stack main,old/main.c,11 draw,old/draw.c,30
malloc 0x2000 50
stack main,old/main.c,12 gone,old/gone.c,1
malloc 0x3000 7
mark loaded
at 2
free 0x1000
"""
NEW = """
thread 200 main
at 3
stack main,new/main.c,15 draw,new/draw.c,35
malloc 0x9000 50
stack main,new/main.c,14 load,new/load.c,25
malloc 0x8000 10
stack main,new/main.c,14 load,new/load.c,26
malloc 0x7000 30
malloc 0x6000 30
mark loaded
at 4
malloc 0x5000 1000
free 0x5000
free 0x6000
"""


def diff(old, new, *flags):
    return query("diff", scripted(old).path, scripted(new).path, *flags)


def test_the_tree_is_signed_and_leaves_out_what_did_not_change():
    tree = diff(OLD, NEW)
    assert (tree["name"], tree["bytes"], tree["count"]) == ("Everything", 33, 1)
    assert outline(tree) == {"malloc": {"main": {"load": 40, "gone": -7}}}
    assert outline(diff(NEW, OLD)) == {"malloc": {"main": {"load": -40, "gone": 7}}}


@pytest.mark.parametrize(
    "at, expected", [("loaded", {"load": -30, "gone": -7}), ("peak", {"load": 970, "gone": -7})]
)
def test_each_trace_is_taken_at_its_own_moment_of_that_name(at, expected):
    tree = diff(OLD, NEW, "--at", at, "--by", "function")
    assert outline(tree) == expected and names(tree) == list(expected)


def test_a_frame_shows_its_largest_call_site_in_the_newer_trace_that_has_it():
    tree = diff(OLD, NEW, "--at", "loaded")
    places = {node["name"]: (node.get("file"), node.get("line")) for node in nodes(tree)}
    assert places["load"] == ("new/load.c", 26) and places["gone"] == ("old/gone.c", 1)


def test_measures_choose_the_blocks_and_the_order():
    made = diff(OLD, NEW, "--measure", "allocations", "--by", "function")
    assert [(node["name"], node["count"]) for node in made["children"]] == [
        ("load", 3),
        ("gone", -1),
    ]
    assert diff(OLD, NEW, "--measure", "allocations", "--at", "loaded")["count"] == 1
    many = "thread 1 a\nstack big\nmalloc 1 99\nstack many\nmalloc 100 1\nmalloc 200 1"
    assert names(diff("", many, "--by", "function")) == ["big", "many"]
    assert names(diff("", many, "--by", "function", "--measure", "count")) == ["many", "big"]


def without_lines(tree):
    """A comparison merges a function's lines, since they move from build to build."""
    members = {key: value for key, value in without_lacks(tree).items() if key != "lines"}
    return {**members, "children": [without_lines(child) for child in tree["children"]]}


@pytest.mark.parametrize(
    "axes",
    ["heap,stack", "callers", "file,module", "size,lifetime", "asset-type,asset-path,component"],
)
def test_against_an_empty_trace_it_is_the_heap_and_against_itself_nothing(axes):
    flags = ("--by", axes, "--at", "peak")
    difference = query("diff", scripted("").path, game().path, *flags)
    assert difference.pop("before") == {"time": 0, "bytes": 0, "count": 0}
    assert difference.pop("after") == {"time": 90, "bytes": 5259, "count": 6}
    assert without_lines(difference) == without_lines(game().query("heap", *flags))
    assert query("diff", game(2).path, game().path, *flags)["children"] == []


def test_threads_match_by_name():
    assert outline(diff(OLD, NEW, "--by", "thread")) == {"main": 33}


def test_filters_hiding_and_limits_apply():
    assert outline(diff(OLD, NEW, "--in", "gone", "--hide", "gone")) == {"malloc": {"main": -7}}
    assert diff(OLD, NEW, "--depth", "1")["children"][0]["more"]
    below = diff(OLD, NEW, "--under", "malloc", "--under", "main", "--top", "1")
    assert outline(below) == {"load": 40, "(other)": -7}


def test_a_compilers_copies_of_a_function_are_that_function():
    script = "thread 1 a\nstack {}\nmalloc 1 8"
    old = script.format("main.cold f.constprop.0 g(int)%20[clone%20.isra.1] h.llvm.123")
    new = script.format("main f.part.3 g(int) h.llvm.77")
    assert diff(old, new, "--by", "callers")["children"] == []


def recorded(directory, *flags):
    directory.mkdir()
    return record(directory, build("compared.c", *flags)).path


@pytest.mark.parametrize("measure", ["bytes", "allocations"])
def test_real_runs_and_builds_differ_only_by_what_the_program_does(tmp_path, measure):
    first, again = recorded(tmp_path / "a"), recorded(tmp_path / "b")
    moved, grown = recorded(tmp_path / "c", "-DMOVED"), recorded(
        tmp_path / "d", "-DMOVED", "-DMORE"
    )
    assert Trace(first).total("heap", "--in", "load_names") == (10, 1000)
    for other in (again, moved):
        flags = ("--measure", measure, "--by", "callers,thread")
        assert "No difference" in memtrace("diff", first, other, *flags).stdout
    tree = query("diff", first, grown, "--measure", measure, "--by", "function")
    assert outline(tree) == {"load_names": 500}


def test_frames_with_no_names_make_no_noise_between_builds(tmp_path):
    old, new = recorded(tmp_path / "a", "-s"), recorded(tmp_path / "b", "-s", "-DMOVED", "-DMORE")
    assert outline(query("diff", old, new, "--by", "function")) == {"compared+?": 500}


def test_text_gives_both_totals_and_says_when_changes_cancel_out():
    text = memtrace("diff", scripted(OLD).path, scripted(NEW).path).stdout
    assert "A: 57 B in 2 blocks" in text and "B: 90 B in 3 blocks" in text and "+40 B" in text
    old, new = (scripted(f"thread 1 a\nstack main {name}\nmalloc 1 8").path for name in "fg")
    assert "cancel out" in memtrace("diff", old, new).stdout


def test_warnings_and_errors_say_which_trace_they_are_about():
    warnings = memtrace("diff", game().path, troubles().path).stderr
    assert f"warning: {troubles().path}: 1,234 events were lost" in warnings
    message = explanation("diff", scripted(OLD).path, game().path, "--at", "loaded")
    assert f'{game().path} has no mark called "loaded"' in message
    assert "standard input" in explanation("diff", "-", "-", status=2)
