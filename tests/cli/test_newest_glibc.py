"""The tests of leaks and allocators again, on the glibc and the allocators of Debian unstable."""

# flake8: noqa: F401
import pytest
import test_record_allocators
from harness import build, record
from sysroot_harness import Sysroot
from test_query_rss import test_the_stacks_of_many_threads_are_told_from_other_memory
from test_record_allocators import (
    test_destroying_a_mimalloc_heap_ends_its_blocks_and_no_others,
    test_each_entry_point_is_recorded_once,
    test_mimalloc_treats_an_empty_array_as_it_does_untraced,
    test_mimallocs_paths_count_only_when_it_makes_the_buffer,
)
from test_record_calls import test_each_operator_is_recorded_once
from test_record_details import test_each_call_keeps_its_form_and_alignment_and_failures_are_noted
from test_snapshot_roots import (
    test_a_forked_child_keeps_what_its_parent_could_read,
    test_a_pointer_that_is_easy_to_miss_holds_its_block,
    test_a_stack_that_the_thread_has_left_still_holds_its_blocks,
    test_an_allocator_that_does_not_serve_malloc_has_no_roots_either,
    test_the_usable_size_of_another_allocators_block_is_scanned,
    test_threads_hold_blocks_until_they_end,
    test_what_glibc_keeps_of_freed_memory_and_ended_threads_is_no_root,
)


@pytest.fixture(autouse=True, scope="module")
def newest():
    sysroot = Sysroot("MEMTRACE_TEST_NEWEST_GLIBC_ROOT", "usr/lib/x86_64-linux-gnu")
    with sysroot.as_target(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(test_record_allocators, "installed_library", sysroot.library_path.joinpath)
        yield sysroot


def test_the_programs_really_run_on_it(newest, tmp_path):
    assert newest.has_the_libc_of(record(tmp_path, build("holders.c"), "every_kind"))
