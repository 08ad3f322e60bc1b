"""Each way to allocate is recorded once, with the size that the program asked for."""

import re

import pytest
from harness import LIBRARY, PROGRAMS, build, functions, record, require, run


def c_calls(*flags):
    return build("c_calls.c", *flags)


def cpp_calls(*flags):
    return build("cpp_calls.cpp", "-fsized-deallocation", *flags)


def bump_allocator():
    return build("bump_allocator.c", *LIBRARY, "-fno-builtin")


def installed_library(name):
    listing = run(require("/sbin/ldconfig"), "--print-cache").stdout
    found = re.search(rf"x86-64.* => (.*/{re.escape(name)})$", listing, re.MULTILINE)
    return found[1] if found else pytest.skip(f"{name} is not installed")


def assert_blocks_are_as_announced(trace, function):
    blocks = trace.blocks("--in", function)
    announced = trace.result.stdout.splitlines()
    assert announced
    assert [f"{block['address']} {block['size']}" for block in blocks] == announced
    trace.assert_is_sound()
    return blocks


def assert_all_made_and_freed_in(trace, function):
    for block in assert_blocks_are_as_announced(trace, function):
        assert function in functions(block["allocated"])[0]
        assert function in functions(block["freed"])[0]


@pytest.mark.parametrize("scenario", ["every_function", "glibc_only"])
def test_each_c_function_is_recorded_once(tmp_path, scenario):
    assert_all_made_and_freed_in(record(tmp_path, c_calls(), scenario), scenario)


def test_each_operator_is_recorded_once(tmp_path):
    assert_all_made_and_freed_in(record(tmp_path, cpp_calls(), "every_operator"), "every_operator")


def test_operators_linked_into_the_executable_are_recorded_through_malloc(tmp_path):
    trace = record(tmp_path, cpp_calls("-static-libstdc++"), "every_operator")
    blocks = trace.blocks("--in", "every_operator")
    announced = [line.split()[0] for line in trace.result.stdout.splitlines()]
    assert [block["address"] for block in blocks] == announced
    assert {functions(block["allocated"])[0] for block in blocks} == {"every_operator()"}


def test_a_realloc_is_one_event_one_free_and_one_allocation(tmp_path):
    trace = record(tmp_path, c_calls(), "every_function")
    blocks = trace.blocks()
    moved = [block["size"] for block in blocks if block["freed"].get("by") == "realloc"]
    assert moved == [31, 200000, 41]
    assert trace.info["allocations"] == trace.info["frees"] == len(blocks)
    assert trace.info["events"] == 2 * len(blocks) - len(moved)


@pytest.mark.parametrize("scenario", ["failures", "failures_with_a_thread"])
def test_failed_calls_count_as_nothing_and_leave_the_old_block_live(tmp_path, scenario):
    trace = record(tmp_path, c_calls(), scenario)
    (survivor,) = assert_blocks_are_as_announced(trace, "failures")
    assert survivor["freed"] is None
    freed = [block for block in trace.blocks() if block["freed"]]  # A static glibc's own.
    assert not any("failures" in functions(block["freed"]) for block in freed)
    assert trace.info["events"] == trace.info["allocations"] + len(freed)


def test_sizes_have_64_bits(tmp_path):
    trace = record(tmp_path, c_calls(), "five_gibibytes")
    if not trace.result.stdout:
        pytest.skip("this machine does not grant 5 GiB of address space")
    assert_all_made_and_freed_in(trace, "five_gibibytes")
    assert trace.info["peak"]["bytes"] == 5 << 30


def test_calls_before_and_after_main_are_recorded(tmp_path):
    trace = record(tmp_path, c_calls(build("early_and_late.c", *LIBRARY)), "temporaries")
    first, *_, last = trace.blocks()
    assert (first["size"], functions(first["allocated"])[0]) == (7001, "before_main")
    assert functions(first["freed"])[0] == "after_main"
    assert (last["size"], functions(last["allocated"])[0]) == (7002, "after_main")
    trace.assert_is_sound()


def test_recording_goes_on_after_new_throws(tmp_path):
    assert_all_made_and_freed_in(record(tmp_path, cpp_calls(), "throwing"), "after_failure")


def test_a_new_handler_and_the_retry_after_it_are_recorded(tmp_path):
    trace = record(tmp_path, cpp_calls(), "with_new_handler")
    reserve, _, _ = assert_blocks_are_as_announced(trace, "with_new_handler")
    assert functions(reserve["freed"])[0] == "release_reserve()"


def test_an_allocator_whose_functions_call_each_other_is_recorded_once(tmp_path):
    trace = record(tmp_path, c_calls(bump_allocator()), "every_function")
    assert_all_made_and_freed_in(trace, "every_function")


@pytest.mark.parametrize(
    "scenario, function", [("every_operator", "every_operator"), ("throwing", "after_failure")]
)
def test_an_allocators_own_operators_are_recorded(tmp_path, scenario, function):
    operators = build("bump_operators.cpp", *LIBRARY, bump_allocator())
    trace = record(tmp_path, cpp_calls(operators, bump_allocator()), scenario)
    assert_all_made_and_freed_in(trace, function)


@pytest.mark.parametrize(
    "library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]
)
@pytest.mark.parametrize(
    "program, scenario", [(c_calls, "every_function"), (cpp_calls, "every_operator")]
)
def test_well_known_allocators_are_recorded(tmp_path, library, program, scenario):
    trace = record(tmp_path, program(installed_library(library)), scenario)
    assert_all_made_and_freed_in(trace, scenario)


def test_cpp_plugins_of_a_c_program_each_keep_their_own_operators(tmp_path):
    plugins = [
        build("cpp_plugin.cpp", *LIBRARY, *flags)
        for flags in (["-DHEADER_BYTES=16"], [], ["-DHEADER_BYTES=32"])
    ]
    trace = record(tmp_path, build("plugin_host.c"), "keep_loaded", *plugins)
    # The C++ library binds to the first plugin's operators, but the second plugin to the library's.
    blocks = trace.blocks("--in", "plugin_run", "--min-size", 5000)
    assert [block["size"] for block in blocks] == [5016, 5000, 5032]
    assert all(block["freed"] for block in blocks)
    trace.assert_is_sound()


def test_a_malloc_in_the_executable_that_passes_calls_on_is_recorded_once(tmp_path):
    trace = record(tmp_path, c_calls(PROGRAMS / "malloc_wrapper.c"), "every_function")
    assert_all_made_and_freed_in(trace, "every_function")
    assert trace.result.stderr == ""


def test_a_block_is_temporary_when_freed_before_the_next_allocation(tmp_path):
    trace = record(tmp_path, c_calls(), "temporaries")
    assert trace.total("allocations", "--temporary") == (101, 100 * 10 + 300)
    assert trace.total("heap") == (1, 40000)


def test_no_free_stacks_leaves_out_only_the_stacks_of_frees(tmp_path):
    trace = record(tmp_path, c_calls(), "every_function", flags=["--no-free-stacks"])
    blocks = assert_blocks_are_as_announced(trace, "every_function")
    frees = [block["freed"] for block in blocks if "by" not in block["freed"]]
    assert len(frees) == len(blocks) - 3
    assert all(free["stack"] == [] and free["thread"].startswith("c_calls (") for free in frees)


@pytest.mark.parametrize("clock", ["auto", "shared"])
def test_times_agree_with_the_programs_own_clock(tmp_path, clock):
    trace = record(tmp_path, c_calls(), "timed", flags=["--clock", clock])
    readings = [[float(word) for word in line.split()] for line in trace.result.stdout.splitlines()]
    times = [block["allocated"]["time"] for block in trace.blocks("--in", "timed")]
    assert len(times) == len(readings) == 20
    # One start of the trace must put every block between its two readings.
    earliest_start = max(before - time for (before, _), time in zip(readings, times))
    latest_start = min(after - time for (_, after), time in zip(readings, times))
    assert earliest_start <= latest_start + 100e-6
    assert times[-1] <= trace.info["duration"]
