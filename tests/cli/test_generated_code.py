"""Names for generated code, from a perf map. tests/compat has the same with Java and Node.js."""

import platform
from pathlib import Path

import pytest
from harness import Trace, build, memtrace, record_command, start

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86 code")


def frames_after(directory, *steps, flags=()):
    """The generated frame of a block that is made after each step's commands."""
    path = directory / "test.memtrace"
    with start(*record_command(path, build("perf_map.c"), flags=flags)) as running:
        pid = running.read_line().strip()
        try:
            for size, commands in enumerate(steps, 7001):
                for command in [*commands, f"allocate {size}", "done"]:
                    running.send_line(command)
                running.read_line()
                memtrace("mark", pid, "the recorder has caught up")
            running.finish()
        finally:
            Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
    trace = Trace(path)
    trace.assert_is_sound()
    blocks = trace.blocks("--min-size", 7001, "--max-size", 7000 + len(steps))
    stacks = [block["allocated"]["stack"] for block in blocks]
    assert [stack[1]["function"] for stack in stacks] == ["main"] * len(steps)
    return [stack[0] for stack in stacks]


def names_after(directory, *steps):
    """None stands for a frame that has only its address."""
    names = [frame["function"] for frame in frames_after(directory, *steps)]
    return [None if name.startswith("0x") else name for name in names]


def test_code_that_is_replaced_has_the_name_of_its_time(tmp_path):
    steps = [], ["line @ 8 first"], [], ["line 0x@ 0x8 second one\r"], ["line @ 4 too short"]
    assert names_after(tmp_path, *steps) == [None, "first", "first", "second one", "second one"]


def test_a_line_counts_once_it_is_whole(tmp_path):
    assert names_after(tmp_path, ["write @ 8 fir"], ["line st"]) == [None, "first"]


def test_a_map_that_is_written_anew_is_read_from_its_start(tmp_path):
    steps = ["line @ 8 first"], ["rewrite", "line @ 8 other", "line 1 1 more"]
    assert names_after(tmp_path, *steps) == ["first", "other"]


def test_a_map_that_is_older_than_the_process_is_not_read(tmp_path):
    assert names_after(tmp_path, ["line @ 8 stale", "age"]) == [None]


def test_lines_that_make_no_sense_are_passed_over(tmp_path):
    junk = ["", "@", "@ 8", "@ 0 empty", "@ -8 negative", "@ 1" + "0" * 16 + " huge"]
    junk += ["@ 8 " + "long" * 5000]
    steps = ["line @ 8 first"], [f"line {text}" for text in junk], ["line @ 8 last"]
    assert names_after(tmp_path, *steps) == ["first", "first", "last"]


def test_the_names_of_v8_and_hotspot_are_split_into_function_and_file(tmp_path):
    expected = {
        "@ 8 JS:*load /app/main.js:3:14": ("load", "/app/main.js"),
        "@ 8 LazyCompile:~get size /my app/a.js:3": ("get size", "/my app/a.js"),
        "@ 8 JS:^ file:///app/b.mjs:12:1": ("(anonymous at line 12)", "/app/b.mjs"),
        "@ 8 JS:+alloc node:buffer:391:30": ("alloc", "node:buffer"),
        "@ 8 JS:~run C.js:1:1": ("run", "C.js"),
        "@ 8 RegExp:a b": ("RegExp:a b", ""),
        "0x@ 0x0000000000000008 void a.B.add(int, long)": ("a.B.add(int, long)", ""),
        "0x@ 0x0000000000000008 void a.B.<init>(int)": ("a.B.new(int)", ""),
        "0x@ 0x0000000000000008 StubRoutines (1)": ("StubRoutines (1)", ""),
    }
    frames = frames_after(tmp_path, *([f"line {text}"] for text in expected))
    assert [(frame["function"], frame["file"]) for frame in frames] == list(expected.values())
