"""An interpreter's own frames, given through the API's script walker."""

import pytest
from api_harness import WAYS, by_heap, linked, traced
from harness import BUILD_DIR, PROGRAMS, Trace, record, wait_until
from server_harness import client, reserved_port, serving

LEVEL = PROGRAMS.parents[1] / "examples/lua/level.lua"


def label(frame):
    is_scripted = (frame.get("file") or "").endswith((".toy", ".lua"))
    return f"{frame['function']}:{frame['line']}" if is_scripted else frame["function"]


def stacks(trace):
    """Each block's stack up to main, by its size, as recorded and as the program printed it."""
    recorded = {}
    for block in trace.blocks("--heap", "toy"):
        labels = [label(frame) for frame in block["allocated"]["stack"]]
        recorded[block["size"]] = labels[: labels.index("main") + 1] if "main" in labels else labels
    lines = [line.split() for line in trace.result.stdout.splitlines()]
    return recorded, {int(words[0]): words[1:] for words in lines}


def assert_stacks_are_as_printed(trace, count):
    trace.assert_is_sound()
    recorded, printed = stacks(trace)
    assert len(printed) == count and recorded == printed


def assert_stacks_are_cut(trace, script_frames):
    recorded, printed = stacks(trace)
    deep = [size for size, labels in printed.items() if len(labels) > script_frames + 3]
    assert deep
    for size in deep:
        assert recorded[size][:-1] == printed[size][: script_frames + 1]
        assert recorded[size][-1] == "(stack cut)"


@pytest.mark.parametrize("seed, way", enumerate(WAYS))
def test_script_frames_stand_in_their_place_among_native_ones(seed, way):
    starter, linking = way
    trace = traced(linked("api_walker.c", linking), seed, 600, 14, starter=starter)
    assert_stacks_are_as_printed(trace, 600)


def test_a_script_stack_may_be_longer_than_a_record():
    assert_stacks_are_as_printed(traced(linked("api_walker.c"), 1, 10, -900), 10)


def test_a_script_stack_past_the_limit_loses_its_outer_frames():
    assert_stacks_are_cut(traced(linked("api_walker.c"), 1, 10, -1500), 1024)


def test_each_thread_and_a_forked_child_have_their_own_frames_though_the_walker_allocates(tmp_path):
    parent = record(tmp_path, linked("api_walker_threads.c"))
    (child,) = [Trace(path) for path in tmp_path.glob("*.memtrace") if path != parent.path]
    for trace, lines in (parent, range(1, 6)), (child, [6]):
        trace.assert_is_sound()
        for line in lines:
            sites = [label(b["allocated"]["stack"][0]) for b in trace.blocks_of_size(9000 + line)]
            assert sites == [f"update:{line}"] * 200


def test_a_collector_that_takes_over_is_told_the_script_functions_again(tmp_path):
    with reserved_port() as place, serving(tmp_path, listen=place) as first, client() as program:
        program.ask(f"connect :{place}")
        program.do("script; create 0 :H; allocate 0 4096 10 1")
        wait_until(lambda: first.traces() and by_heap(first.trace("recording")))
        first.running.process.kill()
        first.running.process.wait()
        assert program.ask("churn 0 100") == "churned"
        with serving(tmp_path, listen=place) as second:
            later = second.trace("recording")
            program.do("allocate 0 5000 777 2")
            wait_until(lambda: later.blocks_of_size(777))
            (block,) = later.blocks_of_size(777)
    assert label(block["allocated"]["stack"][0]) == "update:7"


def lua_stacks(directory, script):
    """The labels of the stack of each large block, with the block's size."""
    trace = record(directory, BUILD_DIR / "examples/lua_game", script)
    trace.assert_is_sound()
    blocks = trace.blocks("--min-size", "1000")
    return [(b["size"], [label(frame) for frame in b["allocated"]["stack"]]) for b in blocks]


def in_lua(labels):
    return [name for name in labels if name and name.rpartition(":")[2].isdigit()]


def test_the_lua_example_names_the_lines_of_both_leaks(tmp_path):
    found = lua_stacks(tmp_path, LEVEL)
    strings = [labels[:3] for size, labels in found if 1025 < size < 1030]
    assert strings.count(["remember:5", "spawn_wave:11", "main chunk:16"]) == 1000
    textures = [labels[:3] for size, labels in found if size == 65536]
    assert textures == [["load_texture", "spawn_wave:9", "main chunk:16"]] * 20


def test_lua_stacks_are_right_after_errors_tail_calls_coroutines_and_deep_recursion(tmp_path):
    script = tmp_path / "hard.lua"
    script.write_text(
        """\
local function fail() error("no") end
local function deep(n) if n > 0 then deep(n - 1) else load_texture(5004) fail() end end
local function leaf() load_texture(5002) end
local function tail() return leaf() end
pcall(function() fail() end) load_texture(5001)
tail()
local co = coroutine.wrap(function()
  coroutine.yield() load_texture(5003) end)
co() load_texture(5005) co()
pcall(deep, 1000)
load_texture(5006)
"""
    )
    found = {size: in_lua(labels) for size, labels in lua_stacks(tmp_path, script)}
    assert {size: found[size] for size in (5001, 5002, 5003, 5005, 5006)} == {
        5001: ["main chunk:5"],
        5002: ["function at line 3:3", "main chunk:6"],
        5003: ["function at line 7:8"],
        5005: ["main chunk:9"],
        5006: ["main chunk:11"],
    }
    assert found[5004][:2] == ["deep:2", "deep:2"] and found[5004][-1] == "main chunk:10"
