"""The tests of exactness again, on programs that use musl or are linked statically."""

# flake8: noqa: F401
import pytest
import test_record_children
from api_harness import HEADERS
from harness import build, functions, record, record_command, start
from linkages import Linkage, linkage_fixture
from snapshot_harness import held, leaked
from test_record_calls import (
    test_a_block_is_temporary_when_freed_before_the_next_allocation,
    test_a_realloc_is_one_event_one_free_and_one_allocation,
    test_failed_calls_count_as_nothing_and_leave_the_old_block_live,
    test_sizes_have_64_bits,
    assert_all_made_and_freed_in,
    c_calls,
)
from test_record_children import (
    test_a_child_inherits_what_was_live_at_the_fork_whatever_its_parent_did_since,
    child_blocks,
    others,
    test_a_forked_child_knows_the_blocks_that_it_inherited,
    test_a_forked_childs_snapshot_has_its_inherited_blocks,
    test_a_started_program_has_a_trace_of_its_own,
)
from test_record_processes import test_the_last_allocation_and_the_ending_are_in_the_trace
from test_record_thinning import LIVE, assert_estimates
from test_record_threads import (
    test_events_of_idle_and_cancelled_threads_arrive,
    test_exit_while_other_threads_allocate_is_a_clean_end,
    test_hundreds_of_threads_can_be_alive_at_once,
    assert_totals_agree,
    record_threads,
    test_threads_have_their_ids_and_latest_names,
    test_totals_agree_to_the_byte,
)
from test_record_unchanged import (
    test_errno_is_untouched_even_while_waiting_for_room,
    assert_scenario_unchanged,
    test_closed_standard_streams_stay_closed,
    test_the_program_has_the_descriptors_that_it_was_given_and_no_more,
    PLAIN_ENVIRONMENT,
)
from test_snapshot_leaks import LEAKS

linkage = linkage_fixture(
    {
        "musl": Linkage("musl"),
        "static": Linkage("glibc", "-static"),
        "static-musl": Linkage("musl", "-static"),
    }
)


# These count every block of the process.
NEED_AN_EMPTY_HEAP = [
    test_a_block_is_temporary_when_freed_before_the_next_allocation,
    test_a_child_inherits_what_was_live_at_the_fork_whatever_its_parent_did_since,
    test_a_forked_childs_snapshot_has_its_inherited_blocks,
    test_a_realloc_is_one_event_one_free_and_one_allocation,
    test_sizes_have_64_bits,
]


@pytest.fixture(autouse=True)
def skip_where_libc_allocates(request, linkage):
    if linkage.is_static and not linkage.uses_musl and request.function in NEED_AN_EMPTY_HEAP:
        pytest.skip("a static glibc allocates blocks of its own before main()")


def test_each_c_function_is_recorded_once(tmp_path):
    assert_all_made_and_freed_in(record(tmp_path, c_calls(), "every_function"), "every_function")


@pytest.mark.parametrize("function", "execl execlp execve execvp fexecve".split())
def test_an_exec_ends_one_trace_and_begins_the_next(tmp_path, function):
    test_record_children.test_an_exec_ends_one_trace_and_begins_the_next(tmp_path, function)


@pytest.mark.parametrize("scenario", LEAKS)
def test_just_the_lost_blocks_are_leaks(scenario):
    trace = held(scenario)
    assert leaked(trace) == LEAKS[scenario]
    assert "inexact-snapshot" not in [lack["kind"] for lack in trace.info["lacks"]]


def test_a_daemon_is_recorded_to_its_end(tmp_path):
    with start(
        *record_command(tmp_path / "test.memtrace", build("children.c"), "as_daemon")
    ) as running:
        assert running.read_line() == "running"
        running.finish()
    assert sum(map(child_blocks, others(tmp_path))) == 2000


def test_short_threads_are_kept_apart_and_their_key_destructors_recorded(tmp_path):
    trace = record_threads(tmp_path, "short_threads")
    assert_totals_agree(trace)
    by_thread = trace.query("heap", "--in", "destroy_key", "--by", "thread", "--top", 0)
    assert [node["bytes"] for node in by_thread["children"]] == [16] * 3000


def test_the_program_has_no_thread_or_child_of_ours(tmp_path):
    assert_scenario_unchanged(tmp_path, "threads_and_children")


def test_the_environment_is_as_the_user_gave_it(tmp_path):
    assert_scenario_unchanged(tmp_path, "environment", env=PLAIN_ENVIRONMENT)


def test_estimates_are_unbiased_for_every_call(tmp_path):
    program = build("thinned.c", *HEADERS, "-DMEMTRACE_ENABLE=0")
    trace = record(tmp_path, program, "sampled", flags=("--sample", 1024))
    for function, (count, size) in LIVE.items():
        assert_estimates(trace.total("heap", "--in", function), count, size, 1024)
    assert trace.total("heap", "--in", "passing") == (0, 0)


def test_a_stack_is_whole_through_libc(tmp_path):
    trace = record(tmp_path, build("through_libc.c"))
    for size, function in [(6, "strdup"), (4001, "compare"), (4002, "on_thread")]:
        (block,) = trace.blocks_of_size(size)
        names = functions(block["allocated"])
        assert function in names[0] and "(stack cut)" not in names
        assert ("main" in names) == (function != "on_thread")
