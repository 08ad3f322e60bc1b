"""jemalloc, tcmalloc and mimalloc still serve the program, and their own calls are recorded."""

import pytest
from api_harness import HEADERS, link_flags, traced
from harness import LIBRARY, PROGRAMS, build, functions, record, run
from test_record_calls import assert_all_made_and_freed_in, installed_library

LIBRARIES = {
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "tcmalloc with profilers": "libtcmalloc.so.4",
    "mimalloc": "libmimalloc.so",
}
MARKS = {"jemalloc": "mallocx", "tcmalloc": "tc_malloc", "mimalloc": "mi_malloc"}


def library(name):
    return installed_library(LIBRARIES[name])


def program(name, *flags):
    source = "tcmalloc.cpp" if "tcmalloc" in name else f"{name}.c"
    return build(f"allocators/{source}", *flags, library(name))


def warnings(trace):
    return "\n".join(trace.info["warnings"])


@pytest.mark.parametrize("name", LIBRARIES)
@pytest.mark.parametrize(
    "scenario, flags", [("every_entry_point", "-no-pie"), ("with_a_thread", "-Wl,-z,now")]
)
def test_each_entry_point_is_recorded_once(tmp_path, name, scenario, flags):
    trace = record(tmp_path, program(name, flags), scenario)
    assert_all_made_and_freed_in(trace, "every_entry_point")
    assert [lack for lack in trace.info["lacks"] if lack["kind"] != "names"] == []


def test_an_impossible_alignment_is_no_lack_of_memory(tmp_path):
    trace = record(tmp_path, program("tcmalloc", "-no-pie"), "every_entry_point")
    assert [finding["size"] for finding in trace.findings] == [2**64 - 1]


@pytest.mark.parametrize("name", MARKS)
def test_a_sample_has_the_end_of_each_block_that_it_takes(tmp_path, name):
    trace = record(tmp_path, program(name, "-Wl,-z,now"), "with_a_thread", flags=["--sample=1"])
    assert trace.total("allocations", "--in", "every_entry_point")[0] > 0
    assert trace.total("heap", "--in", "every_entry_point") == (0, 0)


@pytest.mark.parametrize("name", MARKS)
def test_a_recording_that_the_program_starts_has_them_too(name):
    starter = PROGRAMS / "allocators/starter.c"
    linked = program(name, starter, *HEADERS, *link_flags("static"))
    trace = traced(linked, "with_a_thread", starter="api")
    assert_all_made_and_freed_in(trace, "every_entry_point")


@pytest.mark.parametrize("name", [None, *MARKS])
def test_a_probe_finds_just_the_allocator_that_is_preloaded(tmp_path, name):
    # LD_PRELOAD would put the allocator into the recorder as well.
    preload = ["--preload", library(name)] if name else []
    command = ["/lib64/ld-linux-x86-64.so.2", *preload, build("allocators/probe.c")]
    trace = record(tmp_path, *command)
    found = [MARKS[name]] if name else []
    assert trace.result.stdout.split() == run(*command).stdout.split() == found
    ends = [functions(block["freed"])[0] for block in trace.blocks_of_size(4321)]
    assert ends == ["use"] * len(found)
    trace.assert_is_sound()


def test_an_allocator_that_is_loaded_later_is_recorded(tmp_path):
    trace = record(tmp_path, build("allocators/probe.c"), library("mimalloc"))
    assert [functions(block["freed"])[0] for block in trace.blocks_of_size(4321)] == ["use_loaded"]
    trace.assert_is_sound()


def test_an_entry_point_that_is_not_known_is_a_lack(tmp_path):
    newer = build("allocators/newer_mimalloc.c", *LIBRARY)
    trace = record(tmp_path, build("c_calls.c", newer), "every_function")
    (lack,) = trace.info["lacks"]
    assert lack["kind"] == "allocator" and "such as mi_malloc_of_the_future," in lack["text"]


def live_blocks(trace, function):
    blocks = trace.blocks("--in", function)
    return [f"{block['address']} {block['size']}" for block in blocks if not block["freed"]]


def test_mimallocs_paths_count_only_when_it_makes_the_buffer(tmp_path):
    trace = record(tmp_path, program("mimalloc", "-no-pie"), "paths")
    assert live_blocks(trace, "paths") == trace.result.stdout.splitlines()
    trace.assert_is_sound()


def test_mimalloc_treats_an_empty_array_as_it_does_untraced(tmp_path):
    command = [program("mimalloc", "-no-pie"), "empty_arrays"]
    trace = record(tmp_path, *command)
    assert trace.result.stdout == run(*command).stdout
    assert trace.total("heap", "--in", "empty_arrays") == (0, 0)
    trace.assert_is_sound()


def test_destroying_a_mimalloc_heap_ends_its_blocks_and_no_others(tmp_path):
    trace = record(tmp_path, program("mimalloc", "-no-pie"), "heaps")
    assert live_blocks(trace, "heaps") == trace.result.stdout.splitlines()
    assert {functions(block["freed"])[0] for block in trace.blocks("--in", "fill")} == {"heaps"}
    trace.assert_is_sound()


@pytest.mark.parametrize("scenario", ["reset_by_name", "reset_by_numbers"])
def test_resetting_a_jemalloc_arena_is_a_gap_and_no_finding(tmp_path, scenario):
    trace = record(tmp_path, program("jemalloc", "-no-pie"), scenario)
    assert warnings(trace).count("reset or destroyed a jemalloc arena") == 1
    assert trace.info["gaps"] and trace.findings == []


def test_other_jemalloc_controls_are_no_gap(tmp_path):
    record(tmp_path, program("jemalloc", "-no-pie"), "purge").assert_is_sound()
