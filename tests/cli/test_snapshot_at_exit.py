"""Any clean end of a program gets its snapshot."""

import os
import signal
from pathlib import Path

import pytest
from harness import Trace, build, memtrace, record, record_command, start, wait_until
from snapshot_harness import AT_EXIT, leaked

ONE_LEAK = {"lose": (11, 1)}


def ended(directory, scenario, *flags, status=7):
    program = build("leaks/clean_ends.c", *flags)
    return record(directory, program, scenario, flags=AT_EXIT, status=status)


def assert_has_the_snapshot_of_its_end(trace):
    assert len(trace.info["snapshots"]) == 1 and leaked(trace) == ONE_LEAK
    kinds = [lack["kind"] for lack in trace.query("leaks")["lacks"]]
    assert not [kind for kind in kinds if "snapshot" in kind]


@pytest.mark.parametrize(
    "scenario", ["by_quick_exit", "by_syscall_function", "by_last_threads_syscall"]
)
def test_an_end_through_libc_that_is_not_exit(scenario, tmp_path):
    assert_has_the_snapshot_of_its_end(ended(tmp_path, scenario))


@pytest.mark.parametrize(
    "scenario", ["by_raw_call", "by_raw_call_among_threads", "by_raw_call_after_signals", "by_exit"]
)
def test_a_program_that_makes_its_own_system_calls(scenario, tmp_path):
    trace = ended(tmp_path, scenario, "-DRAW_CALLS")
    assert_has_the_snapshot_of_its_end(trace)
    assert (trace.info["ending"]["kind"], trace.info["ending"]["status"]) == ("exit", 7)


def test_its_forked_child_has_one_too(tmp_path):
    ended(tmp_path, "by_raw_call_in_a_child", "-DRAW_CALLS")
    parent, child = map(Trace, tmp_path.glob("*.memtrace"))
    assert_has_the_snapshot_of_its_end(parent)
    assert_has_the_snapshot_of_its_end(child)


def test_a_signal_still_ends_such_a_program(tmp_path):
    trace = ended(tmp_path, "by_signal", "-DRAW_CALLS", status=128 + 15)
    assert trace.info["ending"]["kind"] == "signal" and trace.info["snapshots"] == []


def test_so_has_the_program_after_its_exec(tmp_path):
    first = ended(tmp_path, "by_raw_call_after_exec", "-DRAW_CALLS")
    (second,) = set(tmp_path.glob("*.memtrace")) - {first.path}
    assert_has_the_snapshot_of_its_end(Trace(second))


def status_of(pid, name):
    return Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0]


def test_such_a_program_can_be_stopped_and_give_snapshots_on_the_way(tmp_path):
    trace = Trace(tmp_path / "test.memtrace")
    command = [build("leaks/clean_ends.c", "-DRAW_CALLS"), "by_raw_call_after_a_line"]
    with start(*record_command(trace.path, *command, flags=AT_EXIT)) as running:
        pid = int(running.read_line())
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: status_of(pid, "State") in "Tt")
        memtrace("snapshot", pid)
        os.kill(pid, signal.SIGCONT)
        memtrace("snapshot", pid)
        running.send_line()
        running.finish(status=7)
    assert len(trace.info["snapshots"]) == 3 and leaked(trace) == ONE_LEAK


def test_an_ordinary_program_is_left_to_debuggers(tmp_path):
    trace = record(tmp_path, "grep", "TracerPid", "/proc/self/status", flags=AT_EXIT)
    assert trace.result.stdout.split() == ["TracerPid:", "0"]
