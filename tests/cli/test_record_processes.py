"""However the program ends, its trace is right and says what it lacks."""

import signal
import sys

import pytest
from harness import LIBRARY, build, functions, record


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
