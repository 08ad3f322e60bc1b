"""The tests of leaks again, on glibc 2.28, which does not tell how it lays out its threads."""

# flake8: noqa: F401
import pytest
from harness import build, record
from sysroot_harness import Sysroot
from test_snapshot_at_exit import test_an_end_through_libc_that_is_not_exit
from test_snapshot_roots import (
    test_a_forked_child_keeps_what_its_parent_could_read,
    test_a_pointer_that_is_easy_to_miss_holds_its_block,
    test_a_stack_that_the_thread_has_left_still_holds_its_blocks,
    test_threads_hold_blocks_until_they_end,
    test_what_glibc_keeps_of_freed_memory_and_ended_threads_is_no_root,
)


@pytest.fixture(autouse=True, scope="module")
def oldest():
    with Sysroot("MEMTRACE_TEST_GLIBC_ROOT", "usr/lib64").as_target() as sysroot:
        yield sysroot


def test_the_programs_really_run_on_it(oldest, tmp_path):
    assert oldest.has_the_libc_of(record(tmp_path, build("holders.c"), "every_kind"))
