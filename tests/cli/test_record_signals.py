"""A signal meant for the program reaches it exactly once, and the trace is finished."""

import fcntl
import os
import pty
import signal
import termios
from pathlib import Path

import pytest
from api_harness import linked, recording_to
from harness import Trace, build, record_command, start, unshare

SIGNALS = [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT]


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "signals.memtrace")


def counter_command(trace, *arguments):
    return record_command(trace.path, build("signal_counter.c"), *arguments)


def assert_no_more_arrive(running, recorder_pid, trace):
    # The recorder passes signals on in order, lowest first, so a duplicate would come before this.
    os.kill(recorder_pid, signal.SIGWINCH)
    assert running.finish()[0] == "done\n"
    assert len(trace.blocks_of_size(4321)) == 1
    trace.assert_is_sound()


def assert_each_arrives_once(running, recorder_pid, send, trace):
    for number in SIGNALS:
        send(recorder_pid, number)
        assert running.read_line() == str(int(number))
    assert_no_more_arrive(running, recorder_pid, trace)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("arguments", [[], ["own group"]], ids=["same group", "own group"])
def test_each_signal_arrives_once(trace, send, arguments):
    with start(*counter_command(trace, *arguments)) as running:
        assert running.read_line() == "ready"
        assert_each_arrives_once(running, running.pid, send, trace)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once_when_the_recorder_is_pid_1(trace, send):
    namespace = unshare("--pid", "--fork", "--mount-proc", "--kill-child")
    with start(*namespace, "setsid", *counter_command(trace)) as running:
        assert running.read_line() == "ready"
        recorder_pid = int(Path(f"/proc/{running.pid}/task/{running.pid}/children").read_text())
        status = Path(f"/proc/{recorder_pid}/status").read_text()
        assert f"\t{recorder_pid}\t1\n" in status
        assert_each_arrives_once(running, recorder_pid, send, trace)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_repeated_signal_arrives_each_time(trace, send):
    with start(*counter_command(trace)) as running:
        assert running.read_line() == "ready"
        for _ in range(20):
            send(running.pid, signal.SIGUSR1)
            assert running.read_line() == str(int(signal.SIGUSR1))
        assert_no_more_arrive(running, running.pid, trace)


def test_ctrl_c_on_a_terminal_arrives_once(trace):
    def take_terminal():
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    keyboard, terminal = pty.openpty()
    with start(*counter_command(trace), stdin=terminal, preexec_fn=take_terminal) as running:
        assert running.read_line() == "ready"
        for _ in range(3):
            os.write(keyboard, b"\x03")
            assert running.read_line() == str(int(signal.SIGINT))
        assert_no_more_arrive(running, running.pid, trace)
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)
def test_a_signal_that_ends_the_program_leaves_a_finished_trace_with_names(trace, send, number):
    def restore_default():  # A shell's background jobs, and nohup, start with some ignored.
        signal.signal(number, signal.SIG_DFL)

    command = record_command(trace.path, build("endings.c"), "waiting")
    with start(*command, preexec_fn=restore_default) as running:
        assert running.read_line() == "ready"
        send(running.pid, number)
        assert running.read_line() == ""
        running.finish(status=128 + number)
    assert trace.info["file"]["state"] == "whole"
    assert trace.info["ending"]["status"] == number
    assert trace.total("heap", "--in", "main") == (1, 4321)


def test_the_thread_that_sends_a_programs_own_recording_takes_no_signal(tmp_path):
    program, path = linked("signal_counter.c", "static", "-DRECORDS_ITSELF"), tmp_path / "own.raw"
    with start(program, env=recording_to(path)) as running:
        assert running.read_line() == "ready"
        for number in [signal.SIGTERM, signal.SIGUSR1, signal.SIGPIPE, signal.SIGRTMIN] * 10:
            os.kill(running.pid, number)
            assert running.read_line() == str(int(number))
        os.kill(running.pid, signal.SIGWINCH)
        assert running.finish()[0] == "done\n"
    assert len(Trace(path).blocks_of_size(4321)) == 1
