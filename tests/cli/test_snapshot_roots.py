"""Every place where the program can still read a pointer holds its block, and no other does."""

import os

import pytest
from harness import Trace, build, record
from snapshot_harness import AT_EXIT, leaked

ONE_LEAK = {"lose": (11, 1)}
HUNDRED_LEAKS = (100 * 100, 100)
ALLOCATORS = ["jemalloc", "mimalloc", "tcmalloc_minimal"]


def recorded(directory, source, scenario, *flags, **options):
    program = build(f"leaks/{source}.c", *flags)
    trace = record(directory, program, scenario, flags=AT_EXIT, cwd=directory, **options)
    assert "inexact-snapshot" not in [lack["kind"] for lack in trace.info["lacks"]]
    return trace


@pytest.mark.parametrize(
    "scenario",
    [
        "usable_size",
        "whole_page",
        "shrunk_in_place",
        "tags",
        "absent_shared_memory",
        "absent_memory_file",
        "absent_file",
        "absent_deleted_file",
    ],
)
def test_a_pointer_that_is_easy_to_miss_holds_its_block(scenario, tmp_path):
    assert leaked(recorded(tmp_path, "hidden_pointers", scenario)) == ONE_LEAK


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_the_usable_size_of_another_allocators_block_is_scanned(allocator, tmp_path):
    trace = recorded(tmp_path, "hidden_pointers", "usable_size", f"-l{allocator}")
    assert "held" not in leaked(trace) and trace.total("heap", "--in", "held")[0] == 8


@pytest.mark.parametrize("scenario", ["absent_after_fork", "usable_size_after_fork"])
def test_a_forked_child_keeps_what_its_parent_could_read(scenario, tmp_path):
    recorded(tmp_path, "hidden_pointers", scenario)
    assert [leaked(Trace(path)) for path in tmp_path.glob("*.memtrace")] == [ONE_LEAK] * 2


def test_threads_hold_blocks_until_they_end(tmp_path):
    trace = record(tmp_path, build("holders.c"), "threads", flags=AT_EXIT)
    assert leaked(trace) == {
        "lose_alone": (11, 1),
        "lose_behind_freed": (13, 1),
        "lose_on_thread": (42, 2),
    }
    assert trace.query("leaks")["lacks"] == []


@pytest.mark.parametrize("flag", ["-O0", "-O2"])
@pytest.mark.parametrize("scenario", ["fiber", "fiber_on_the_stack", "alternate_stack"])
def test_a_stack_that_the_thread_has_left_still_holds_its_blocks(scenario, flag, tmp_path):
    trace = record(tmp_path, build("holders.c", flag), scenario, flags=AT_EXIT)
    assert len(trace.blocks_of_size(801)) == 1 and leaked(trace) == {}


@pytest.mark.parametrize("tunables", ["", "glibc.malloc.hugetlb=2"])
@pytest.mark.parametrize(
    "scenario", ["freed_table", "freed_in_arenas", "mapped_tail", "joined_threads"]
)
def test_what_glibc_keeps_of_freed_memory_and_ended_threads_is_no_root(
    scenario, tunables, tmp_path
):
    environment = {**os.environ, "GLIBC_TUNABLES": tunables}
    trace = recorded(tmp_path, "stale_pointers", scenario, env=environment)
    assert leaked(trace) == {"lose": HUNDRED_LEAKS}


@pytest.mark.parametrize(
    "allocator, allocate, release",
    [
        ("jemalloc", "mallocx", "dallocx"),
        ("mimalloc", "mi_malloc", "mi_free"),
        ("tcmalloc_minimal", "tc_malloc", "tc_free"),
    ],
)
def test_an_allocator_that_does_not_serve_malloc_has_no_roots_either(
    allocator, allocate, release, tmp_path
):
    # With libc first, malloc is glibc's.
    flags = [f"-DALLOCATE={allocate}", f"-DRELEASE={release}", "-lc", f"-l{allocator}"]
    trace = recorded(tmp_path, "stale_pointers", "freed_table", *flags)
    assert leaked(trace)["lose"] == HUNDRED_LEAKS


def test_an_allocator_whose_memory_is_not_recognised_is_a_lack(tmp_path):
    program = build("holders.c", build("bump_allocator.c", "-shared", "-fPIC"))
    trace = record(tmp_path, program, "every_kind", flags=AT_EXIT)
    (lack,) = [lack for lack in trace.query("leaks")["lacks"] if lack["kind"] == "inexact-snapshot"]
    assert "could not tell the allocator's memory" in lack["text"]
