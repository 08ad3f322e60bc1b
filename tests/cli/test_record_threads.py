"""Programs that count their own blocks agree with the trace, whatever their threads do."""

import os

import pytest
from harness import LIBRARY, build, functions, record

# One arena and no thread cache: an address that one thread frees is another's next block.
SHARED_ARENA = {
    **os.environ,
    "GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0",
}
NO_SECCOMP = 77


def record_threads(directory, scenario, *flags):
    return record(directory, build("threads.c"), scenario, flags=flags, env=SHARED_ARENA)


def assert_totals_agree(trace):
    made_count, made_bytes, live_count, live_bytes = map(int, trace.result.stdout.split())
    assert trace.total("allocations", "--in", "counted_*") == (made_count, made_bytes)
    assert trace.total("heap", "--in", "counted_*") == (live_count, live_bytes)
    trace.assert_is_sound()


@pytest.mark.parametrize("clock", ["auto", "shared"])
@pytest.mark.parametrize("scenario", ["one_thread", "freeing_for_each_other", "racing_reallocs"])
def test_totals_agree_to_the_byte(tmp_path, scenario, clock):
    assert_totals_agree(record_threads(tmp_path, scenario, "--clock", clock))


@pytest.mark.parametrize("flags", [["--no-free-stacks"], ["--ring-size", "256k"]], ids=" ".join)
def test_racing_reallocs_agree_with_other_settings(tmp_path, flags):
    assert_totals_agree(record_threads(tmp_path, "racing_reallocs", *flags))


def test_64_threads_that_keep_their_rings_full_lose_nothing(tmp_path):
    command, flags = [build("stress.c"), 64, 2000000], ["--ring-size=64k", "--max-wait=10m"]
    assert_totals_agree(record(tmp_path, *command, flags=flags, env=SHARED_ARENA))


def test_short_threads_are_kept_apart_and_their_key_destructors_recorded(tmp_path):
    trace = record_threads(tmp_path, "short_threads")
    assert_totals_agree(trace)
    assert trace.total("heap", "--in", "destroy_key") == (3000, 3000 * 16)
    assert trace.info["threads"] == 1 + 3000


def assert_short_threads_are_recorded(directory, count):
    trace = record(directory, build("threads.c"), "many_short_threads", count, env=SHARED_ARENA)
    assert_totals_agree(trace)
    assert trace.total("heap", "--in", "destroy_local") == (count, count * 8)
    assert trace.info["threads"] == 1 + count


def test_more_threads_than_there_are_rings_reuse_those_of_ended_ones(tmp_path):
    assert_short_threads_are_recorded(tmp_path, 20000)


@pytest.mark.parametrize("threads", [1, 4, 16])
def test_contending_threads_never_wait_or_call_the_system(tmp_path, threads):
    trace = record(tmp_path, build("threads.c"), "contending", threads, status=None)
    if trace.result.returncode == NO_SECCOMP:
        pytest.skip("seccomp filters are not available here")
    assert trace.result.returncode == 0, trace.result.stderr
    assert_totals_agree(trace)


@pytest.mark.parametrize("clock", ["auto", "shared"])
def test_a_thread_that_is_stopped_inside_a_hook_holds_up_no_other(tmp_path, clock):
    flags = ["--clock", clock, "--ring-size", "64k", "--max-wait", "10m"]
    assert_totals_agree(record(tmp_path, build("threads.c"), "stopping_a_thread", flags=flags))


def test_a_runtime_with_no_memory_stops_and_says_so(tmp_path):
    trace = record_threads(tmp_path, "out_of_address_space")
    assert trace.result.stdout == "done\n" and len(trace.blocks_of_size(7777)) == 1
    assert not trace.info["complete"] and "ulimit -v" in trace.info["warnings"][0]


def test_hundreds_of_threads_can_be_alive_at_once(tmp_path):
    trace = record_threads(tmp_path, "crowd")
    assert_totals_agree(trace)
    blocks = trace.blocks("--in", "counted_*", "--max-size", 40)
    assert len({block["allocated"]["thread"] for block in blocks}) == 200
    assert all(block["allocated"]["thread"] == block["freed"]["thread"] for block in blocks)


def test_events_of_idle_and_cancelled_threads_arrive(tmp_path):
    assert_totals_agree(record_threads(tmp_path, "idle_and_cancelled"))


def test_exit_while_other_threads_allocate_is_a_clean_end(tmp_path):
    trace = record_threads(tmp_path, "exit_under_load")
    assert len(trace.blocks_of_size(7777)) == 1
    trace.assert_is_sound()


def test_threads_have_their_ids_and_latest_names(tmp_path):
    trace = record_threads(tmp_path, "names")
    names = ["threads", "by self", "by prctl, and t", "early", 'late "<b>"']
    expected = [f"{name} ({tid})" for name, tid in zip(names, trace.result.stdout.split())]
    assert [block["allocated"]["thread"] for block in trace.blocks_of_size(9000)] == expected
    assert len(expected) == len(names)


def record_interrupted(directory, scenario):
    allocator = build("bump_allocator.c", *LIBRARY, "-fno-builtin")
    return record(directory, build("interrupted.c", allocator), scenario)


@pytest.mark.parametrize("scenario", ["same_stack", "alternate_stack"])
def test_a_handler_that_interrupts_a_hook_loses_nothing(tmp_path, scenario):
    trace = record_interrupted(tmp_path, scenario)
    steps, signals = map(int, trace.result.stdout.split())
    assert signals > 0
    assert trace.total("allocations", "--in", "in_handler") == (signals, 5 * signals)
    assert trace.total("allocations", "--in", "main") == (steps + signals, 3 * steps + 5 * signals)
    assert trace.total("heap", "--in", "main") == (0, 0)
    assert trace.info["threads"] == 1
    trace.assert_is_sound()


def test_a_thread_keeps_recording_after_jumping_out_of_hooks(tmp_path):
    trace = record_interrupted(tmp_path, "jumping_out")
    stacks = [functions(block["allocated"])[:3] for block in trace.blocks_of_size(7)]
    assert stacks == [["afterwards", "jumping_out", "main"]] * 100
    trace.assert_is_sound()
