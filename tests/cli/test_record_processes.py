"""However the program ends and whatever it starts, its trace is right and says what it lacks."""

import os
import signal
import sys

import pytest
from harness import LIBRARY, MEMTRACE, build, functions, record, run

GLIBC_VERSION = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))


@pytest.mark.parametrize(
    "scenario, kind, number",
    [
        ("killed", "signal", signal.SIGKILL),
        ("crashed", "signal", signal.SIGSEGV),
        ("abort", "signal", signal.SIGABRT),
        ("exited_abruptly", "abrupt-exit", 7),
        ("exited", "exit", 7),
    ],
)
def test_the_last_allocation_and_the_ending_are_in_the_trace(tmp_path, scenario, kind, number):
    status = 128 + number if kind == "signal" else number
    trace = record(tmp_path, build("endings.c"), scenario, status=status)
    (block,) = trace.blocks_of_size(4321)
    assert functions(block["allocated"])[0] == "main"
    assert (trace.info["ending"]["kind"], trace.info["ending"]["status"]) == (kind, number)
    assert trace.info["file"]["state"] == "whole"
    assert trace.info["complete"] == (kind == "exit")
    assert ("ended abruptly" in trace.result.stderr) == (kind != "exit")


def test_a_program_that_dies_before_the_runtime_starts_gives_its_signal_and_no_trace(in_tmp_path):
    program = build("endings.c", build("dies_at_start.c", *LIBRARY))
    trace = record(in_tmp_path, program, status=128 + signal.SIGILL)
    assert f"signal {signal.SIGILL:d} (Illegal instruction) as it started" in trace.result.stderr
    assert not trace.path.exists()


def marked_blocks(trace):
    blocks = trace.blocks("--min-size", 1111)
    return [(each["size"], each["freed"]) for each in blocks if each["size"] % 1111 == 0]


@pytest.mark.parametrize(
    "scenario",
    [
        "by_fork",
        "by_system_call",
        "by_vfork",
        "by_posix_spawn",
        "by_system",
        "by_fork_among_threads",
        "after_failed_exec",
        "after_reusing_descriptors",
    ],
)
def test_a_child_is_undisturbed_and_stays_out_of_the_trace(in_tmp_path, scenario):
    trace = record(in_tmp_path, build("children.c"), scenario)
    assert set(trace.result.stdout.splitlines()) == {"child sees nothing"}
    assert marked_blocks(trace) == [(1111, None), (2222, None)]
    trace.assert_is_sound()


@pytest.mark.parametrize(
    "function", "execl execle execlp execv execve execvp execvpe fexecve execveat".split()
)
def test_an_exec_runs_the_new_program_and_is_reported(tmp_path, function):
    if function == "execveat" and GLIBC_VERSION < (2, 34):
        pytest.skip("glibc has execveat() from 2.34 on")
    program = build("children.c")
    trace = record(tmp_path, program, function)
    assert trace.result.stdout == "child sees nothing\n"
    assert marked_blocks(trace) == [(1111, None)]
    assert trace.info["ending"] == {"kind": "exec", "status": 0, "detail": str(program)}
    assert not trace.info["complete"]
    assert f"replaced itself with {program}" in trace.result.stderr


def test_the_recorder_does_not_wait_for_a_child_that_outlives_the_program(tmp_path):
    reading, writing = os.pipe()
    try:
        script = f"(read <&{reading}) >&- 2>&- &"
        record(tmp_path, "bash", "-c", script, pass_fds=[reading]).assert_is_sound()
    finally:
        os.close(writing)
        os.close(reading)


def test_a_child_that_is_given_our_variables_runs_unrecorded(tmp_path):
    # /proc keeps the environment as it was at the start.
    script = 'xargs -0 -a /proc/$$/environ sh -c \'env "$@" "$0" be_child\' "$0"; true'
    trace = record(tmp_path, "bash", "-c", script, build("children.c"))
    assert trace.result.stdout == run(build("children.c"), "be_child").stdout
    assert trace.blocks_of_size(3333) == []
    trace.assert_is_sound()


@pytest.mark.parametrize(
    "script, has_children",
    [
        ("pass", False),
        ("os.system('true')", True),
        ("os.fork() or os._exit(0)", True),
    ],
)
def test_the_summary_says_when_other_processes_went_unrecorded(tmp_path, script, has_children):
    command = [sys.executable, "-c", f"import os; {script}"]
    result = run(MEMTRACE, "record", "-o", tmp_path / "t.memtrace", "--", *command)
    assert ("started other processes" in result.stderr) == has_children


def test_a_signal_that_the_program_sends_to_its_parent_does_not_come_back(tmp_path):
    # The relay takes signals in order, so an echo of the first would come before the second.
    script = """
import os, signal
wanted = {signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
os.kill(os.getppid(), signal.SIGUSR1)
os.system(f"kill -USR2 {os.getppid()}")
print(signal.sigwait(wanted).name)
"""
    assert record(tmp_path, sys.executable, "-c", script).result.stdout == "SIGUSR2\n"
