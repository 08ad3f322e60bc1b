"""The tests of exactness and of hard programs again, with jemalloc linked into each program.

Left out is the test of failed calls, whose program wants an errno that jemalloc does not set.
"""

# flake8: noqa: F401
import harness
import pytest
from harness import Target, build, record, run
from snapshot_harness import AT_EXIT, leaked
from test_record_calls import (
    c_calls,
    test_calls_before_and_after_main_are_recorded,
    test_each_operator_is_recorded_once,
    test_recording_goes_on_after_new_throws,
    test_a_new_handler_and_the_retry_after_it_are_recorded,
    test_a_block_is_temporary_when_freed_before_the_next_allocation,
    test_a_realloc_is_one_event_one_free_and_one_allocation,
    test_sizes_have_64_bits,
    assert_all_made_and_freed_in,
)
from test_record_children import (
    test_a_child_inherits_what_was_live_at_the_fork_whatever_its_parent_did_since,
    test_a_daemon_is_recorded_to_its_end,
    test_a_forked_child_knows_the_blocks_that_it_inherited,
    test_a_forked_childs_snapshot_has_its_inherited_blocks,
    test_an_exec_ends_one_trace_and_begins_the_next,
)
from test_record_modules import (
    test_a_plugin_at_anothers_old_address_has_its_own_names,
    test_plugins_come_and_go_while_other_threads_allocate,
)
from test_record_patched import JEMALLOC, linked
from test_record_processes import test_the_last_allocation_and_the_ending_are_in_the_trace
from test_record_stacks import (
    test_ten_thousand_frames_are_kept_whole,
)
from test_record_thinning import test_estimates_are_unbiased_for_every_size_and_call
from test_record_threads import (
    test_a_handler_that_interrupts_a_hook_loses_nothing,
    test_a_thread_keeps_recording_after_jumping_out_of_hooks,
    test_events_of_idle_and_cancelled_threads_arrive,
    test_exit_while_other_threads_allocate_is_a_clean_end,
    test_hundreds_of_threads_can_be_alive_at_once,
    test_short_threads_are_kept_apart_and_their_key_destructors_recorded,
    test_totals_agree_to_the_byte,
)
from test_record_unchanged import (
    test_errno_is_untouched_even_while_waiting_for_room,
    test_the_program_has_no_block_thread_or_child_of_ours,
)
from test_snapshot_leaks import LEAKS


class WithJemalloc(Target):
    executable_flags = ("-Wl,--undefined=malloc", *JEMALLOC)


@pytest.fixture(autouse=True, scope="module")
def with_jemalloc():
    linked(JEMALLOC)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "target", WithJemalloc())
        yield


def test_each_c_function_is_recorded_once(tmp_path):
    assert " T mallocx\n" in run("nm", c_calls()).stdout
    assert_all_made_and_freed_in(record(tmp_path, c_calls(), "every_function"), "every_function")


@pytest.mark.parametrize("scenario", LEAKS)
def test_just_the_lost_blocks_are_leaks(tmp_path, scenario):
    trace = record(tmp_path, build("holders.c"), scenario, flags=AT_EXIT)
    assert leaked(trace) == LEAKS[scenario]
    assert "inexact-snapshot" not in [lack["kind"] for lack in trace.info["lacks"]]
