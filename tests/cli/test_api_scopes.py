"""Scopes, marks and frames."""

import pytest
from api_harness import WAYS, linked, played, recording_to, scenario
from harness import Trace, memtrace, record_command, start
from known_traces import explanation, outline

SCOPED = """create 0 :H
    enter 0 :asset=maps/a.level; allocate 0 1000 1 0
    enter 1 :component=AI; allocate 0 2000 2 0
    enter 2 :asset=art\\b.diffuse.TEX; enter 3 :component=Path; enter 4 :job=bake
    allocate 0 3000 4 0
    restore 1; enter 1 :asset=notes.d/README; allocate 0 4000 8 0
    restore 0; allocate 0 5000 16 0"""


def scopes(block):
    return [(scope["kind"], scope["text"]) for scope in block.get("scopes", [])]


@pytest.mark.parametrize("starter", ["record", "api"])
def test_kinds_combine_and_nested_scopes_keep_their_chain(starter):
    trace = played(SCOPED, starter)

    def by(axes, *flags):
        return outline(trace.query("heap", "--heap", "H", "--by", axes, *flags))

    assert by("asset-type") == {".level": 3, ".TEX": 4, "": 8, "(no asset)": 16}
    assert by("component") == {"AI": {"Path": 4}, "(no component)": 25}
    assert by("scope:job") == {"bake": 4, "(no job)": 27}
    assert by("scope:asset", "--scope", "component=AI") == {
        "maps/a.level": {"art\\b.diffuse.TEX": 4}
    }
    assert "(no extension)" in memtrace("heap", trace.path, "--by", "asset-type").stdout


@pytest.mark.parametrize(
    "name, axes",
    [
        ("Heap/Stack", "heap,stack"),
        ("Heap/Stack (Reverse)", "heap,callers"),
        ("heap/asset type/asset path", "heap,asset-type,asset-path,stack"),
        ("asset-type-heap", "asset-type,heap"),
        ("Heap/Component Type/Stack", "heap,component,stack"),
    ],
)
def test_a_perspective_is_its_axes(name, axes):
    trace = played(SCOPED)
    assert trace.query("heap", "--perspective", name) == trace.query("heap", "--by", axes)


def test_a_wrong_perspective_lists_the_right_ones():
    assert 'mean "Heap/Stack"' in explanation("heap", "x", "--perspective", "Heap/Stak", status=2)
    assert "one of them" in explanation("heap", "x", "--perspective=a", "--by=heap", status=2)


@pytest.mark.parametrize("starter, linking", WAYS)
def test_saved_scopes_follow_a_job_to_another_thread_and_apply_to_malloc(starter, linking):
    trace = scenario("job", starter, linking)
    found = [scopes(*trace.blocks_of_size(size)) for size in (1001, 1002, 1003)]
    assert found == [[], [("job", "bake"), ("asset", "maps/a.level")], []]


def test_a_million_distinct_scope_texts_are_kept():
    trace = scenario("many_scopes")
    assert trace.info["complete"]
    assert trace.total("heap", "--scope", "request=request 99999?") == (10, 115)
    assert trace.total("heap", "--scope", "request=*") == (1000000, 8500000)


def test_scopes_that_are_never_closed_stop_nesting_with_a_warning():
    trace = played("create 0 :H;" + "enter 0 :k=v;" * 3000 + "allocate 0 64 1 0")
    assert len(scopes(*trace.blocks("--heap", "H"))) == 1000
    assert "nested more than 1000 deep" in trace.info["warnings"][0]


def test_each_level_of_a_deep_chain_holds_the_blocks_from_there_inwards():
    depth, lines = 150, ["create 0 :H", "allocate 0 8 1 0"]
    for level in range(depth):
        lines += ["enter 0 :other=x", f"enter 0 :k={level}", f"allocate 0 {64 + level * 8} 1 0"]
    tree = played(lines).query("heap", "--heap", "H", "--by", "scope:k")
    node, outside = tree["children"]
    assert (outside["name"], outside["count"]) == ("(no k)", 1)
    for level in range(depth - 1):
        assert (node["name"], node["count"]) == (str(level), depth - level)
        (node,) = node["children"]
    assert node["children"] == []


@pytest.mark.parametrize("starter", ["record", "api"])
def test_a_mark_takes_a_format_and_leaves_errno(starter):
    marks = [mark["name"] for mark in scenario("formats", starter).info["marks"]]
    assert marks == ["level 2: caves", " " * 1023]


@pytest.mark.parametrize("target", ["recorder", "program", "api"])
def test_a_mark_from_outside_lies_between_the_programs_calls(target, tmp_path):
    trace = Trace(tmp_path / "test")
    command, options = [linked("api_scenarios.c"), "waiting"], {}
    if target == "api":
        options["env"] = recording_to(trace.path)
    else:
        command = record_command(trace.path, *command)
    with start(*command, **options) as running:
        pid = running.read_line()
        memtrace("mark", running.pid if target == "recorder" else pid, "from outside ✓")
        assert [mark["name"] for mark in trace.query("info")["marks"]] == ["from outside ✓"]
        running.finish()
    assert trace.total("heap", "--at", "from outside ✓", "--in", "make") == (1, 2001)
    assert trace.total("heap", "--in", "make") == (2, 4003)


def test_marking_a_process_that_is_not_recorded_says_so():
    with start("cat") as running:
        assert "is not being recorded" in explanation("mark", running.pid, "x")
    assert "not a process id" in explanation("mark", "game", "x", status=2)


def test_frames_are_listed_by_what_they_allocate_and_are_times():
    trace = played(
        """create 0 :H; allocate 0 64 1 0; frame; allocate 0 1000 10 0; allocate 0 2000 10 0
        frame; frame; allocate 0 3000 500 1; free 0 3000; frame; allocate 0 4000 5 0"""
    )

    def listed(*flags):
        frames = trace.query("frames", "--heap", "H", *flags)["frames"]
        return [(frame["frame"], frame["bytes"], frame["count"]) for frame in frames]

    assert listed() == [(3, 500, 1), (1, 20, 2), (4, 5, 1), (2, 0, 0)]
    assert listed("--sort", "count", "--top", 2) == [(1, 20, 2), (3, 500, 1)]
    assert listed("--in", "site_0", "--sort", "time")[2] == (3, 0, 0)
    assert trace.total("heap", "--heap", "H", "--at", "frame:2") == (3, 21)
    assert trace.info["marks"] == []
    assert "frame:3..frame:4" in memtrace("frames", trace.path, "--heap", "H").stdout
