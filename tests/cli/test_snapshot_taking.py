"""Taking snapshots: when, at what cost to the program, and what is said when it cannot be done."""

import errno
import os
import signal

import pytest

from harness import Trace, build, memtrace, record, record_command, run, start
from snapshot_harness import AT_EXIT, held, holders_with_api, leaked


def test_busy_threads_give_no_false_leak_and_notice_nothing(tmp_path):
    """The program checks that no signal is lost, and that epoll_wait is not interrupted."""
    path = tmp_path / "busy.memtrace"
    with start(*record_command(path, build("holders.c"), "busy")) as running:
        assert running.read_line() == "running"
        for _ in range(20):
            memtrace("snapshot", running.pid)
        running.finish()
    trace = Trace(path)
    trace.assert_is_sound()
    assert len(trace.info["snapshots"]) == 20
    for number, snapshot in enumerate(trace.info["snapshots"], 1):
        at = ("--at", f"snapshot:{number}")
        assert leaked(trace, *at) == {}
        assert trace.total("heap", *at)[0] == snapshot["blocks"]


def test_a_stopped_program_stays_stopped(tmp_path):
    path = tmp_path / "stopped.memtrace"
    with start(*record_command(path, build("growing_cache.cpp"))) as running:
        running.read_line()
        memtrace("mark", running.pid, "so that the file has its id")
        pid = Trace(path).info["pid"]
        os.kill(pid, signal.SIGSTOP)
        memtrace("snapshot", pid)
        running.send_line()
        memtrace("snapshot", pid)
        first, second = Trace(path).info["snapshots"]
        assert first["blocks"] == second["blocks"]
        os.kill(pid, signal.SIGCONT)
        assert running.read_line()
        running.finish()


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_the_api_takes_one_at_its_call(linking, tmp_path):
    trace = record(tmp_path, holders_with_api(linking), "asks", flags=AT_EXIT)
    assert trace.result.stdout == "0\n"
    assert leaked(trace, "--at", "snapshot:1") == {"lose_alone": (11, 1)}
    assert leaked(trace, "--at", "event:2") == {"lose_alone": (11, 1)}
    assert leaked(trace) == {"lose_alone": (11, 1), "lose_head": (100, 1)}
    assert "at or before" in memtrace("leaks", trace.path, "--at", "start", status=1).stderr
    assert "has 2 snapshots" in memtrace("leaks", trace.path, "--at", "snapshot:3", status=1).stderr


def test_info_lists_it_with_every_live_block():
    trace = held("every_kind")
    (snapshot,) = trace.info["snapshots"]
    assert snapshot["blocks"] == trace.total("heap")[0] and snapshot["pause"] > 0


def assert_has_only_a_warning(trace, cause):
    assert trace.info["snapshots"] == [] and trace.total("heap", "--in", "lose_alone") == (1, 11)
    assert any("no snapshot was taken" in text and cause in text for text in trace.info["warnings"])


def test_where_ptrace_is_forbidden_the_trace_says_so(tmp_path):
    path = tmp_path / "forbidden.memtrace"
    command = record_command(path, holders_with_api(), "asks", flags=AT_EXIT)
    result = run(build("without_ptrace.c"), *command)
    assert result.stdout == f"{errno.EIO}\n" and "seccomp" in result.stderr
    assert_has_only_a_warning(Trace(path), "forbids ptrace")
    with start(
        build("without_ptrace.c"), *record_command(path, build("growing_cache.cpp"))
    ) as running:
        running.read_line()
        assert "hint: allow ptrace" in memtrace("snapshot", running.pid, status=1).stderr
        running.finish()


def test_a_killed_program_has_none(tmp_path):
    trace = record(tmp_path, build("holders.c"), "killed", flags=AT_EXIT, status=137)
    assert_has_only_a_warning(trace, "a signal ended the program")


def test_without_a_recorder_the_program_is_told_and_goes_on(tmp_path):
    assert run(holders_with_api(), "asks").stdout == f"{errno.ENOTSUP}\n"
