"""A busy thread predicts its stacks and names them by number, and they stay exact."""

import json

import pytest
from harness import LIBRARY, build, memtrace, record, run
from python_harness import SCRIPTS, python_frames
from python_harness import python  # noqa: F401
from server_harness import serving


def assert_has_each_path(trace, output):
    expected = [tuple(map(int, line.split())) for line in output.splitlines()]
    assert len(expected) == 15
    assert [trace.total("allocations", "--in", f"right_{n}") for n in range(15)] == expected
    trace.assert_is_sound()


def test_stacks_stay_exact_when_they_take_each_other_s_numbers(tmp_path):
    trace = record(tmp_path, build("repeated_stacks.c", "-O2"))
    assert_has_each_path(trace, trace.result.stdout)


def test_predicted_stacks_are_sent_whole_to_a_collector(tmp_path):
    with serving(tmp_path) as server:
        result = memtrace(
            "record", "--connect", server.collector, build("repeated_stacks.c", "-O2")
        )
        trace = server.trace()
    assert_has_each_path(trace, result.stdout)


def test_a_busy_plugin_does_not_lend_its_stacks_to_the_next_at_its_address(tmp_path):
    plugins = [
        build("plugin.c", *LIBRARY, f"-DLEAK={name}", "-DCALLS=1000", name=f"lib{name}.so")
        for name in ("first", "other")
    ]
    trace = record(tmp_path, build("plugin_host.c"), "one_at_a_time", *plugins * 2)
    if len(set(trace.result.stdout.split())) > 1:
        pytest.skip("the loader gave the plugins different addresses")
    for name in "first", "other":
        assert trace.total("allocations", "--in", name) == (2000, 2000 * 5000)


def test_deep_python_stacks_that_differ_only_far_out_are_told_apart(tmp_path, python):  # noqa: F811
    script = SCRIPTS / "deep_calls.py"
    expected = json.loads(run(python, "-B", script, "expect").stdout)
    trace = record(tmp_path, python, "-B", script, flags=["--no-python-objects"])
    blocks = trace.blocks("--min-size", 700_001, "--max-size", 710_000)
    assert len(expected) == 26 and len(blocks) == 13 * 2 * 14
    for block in blocks:
        assert python_frames(block["allocated"]) == expected[str(block["size"])]
