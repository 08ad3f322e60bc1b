"""The program sees and does the same with memtrace as without."""

import os
import re
import resource
import signal

import pytest
from harness import LIBRARY, SANITIZERS, Trace, build, read_line, record, record_command, run, start

# A recorder built with a sanitizer would otherwise refuse to start behind a user's LD_PRELOAD.
PLAIN_ENVIRONMENT = {"A": "1", "ASAN_OPTIONS": "verify_asan_link_order=0", "Z": "two words"}


def assert_unchanged(directory, *command, flags=(), **options):
    expected = run(*command, status=None, **options)
    trace = record(directory, *command, flags=flags, status=expected.returncode, **options)
    stderr = re.sub(
        "warning: the trace has no allocation at all\nhint: .*\n", "", trace.result.stderr
    )
    assert (trace.result.stdout, stderr) == (expected.stdout, expected.stderr)
    trace.assert_is_sound()
    return expected


def assert_scenario_unchanged(directory, scenario, **options):
    expected = assert_unchanged(directory, build("unchanged.c"), scenario, **options)
    assert expected.returncode == 0 and expected.stdout


@pytest.mark.parametrize("scenario", ["heap_layout", "threads_and_children"])
def test_the_program_has_no_block_thread_or_child_of_ours(tmp_path, scenario):
    assert_scenario_unchanged(tmp_path, scenario)


def test_errno_is_untouched_even_while_waiting_for_room(tmp_path):
    assert_scenario_unchanged(tmp_path, "errno_values", flags=["--ring-size", "64k"])


def test_arguments_input_output_and_status_pass_through(tmp_path):
    script = 'cat; printf "[%s]" "$0" "$@"; echo oops >&2; exit 42'
    arguments = ["", "two words", "-o", "--help", "--", "é*"]
    expected = assert_unchanged(tmp_path, "bash", "-c", script, *arguments, input="line\n" * 50000)
    assert (expected.returncode, expected.stderr) == (42, "oops\n")


def test_the_program_keeps_the_name_that_it_was_called_by(tmp_path):
    expected = assert_unchanged(tmp_path, "cat", "/proc/self/cmdline")
    assert expected.stdout.startswith("cat\0")


@pytest.mark.parametrize("preload", [None, "", "libm.so.6", "libm.so.6 libdl.so.2:librt.so.1"])
def test_the_environment_is_as_the_user_gave_it(tmp_path, preload):
    env = PLAIN_ENVIRONMENT if preload is None else {"LD_PRELOAD": preload, **PLAIN_ENVIRONMENT}
    assert_scenario_unchanged(tmp_path, "environment", env=env)


def test_a_shell_exports_none_of_our_variables(tmp_path):
    assert_unchanged(tmp_path, "/bin/bash", "-c", "export -p", env=PLAIN_ENVIRONMENT)


def test_a_users_preloaded_library_is_loaded_and_recorded(tmp_path):
    env = {**PLAIN_ENVIRONMENT, "LD_PRELOAD": str(build("early_and_late.c", *LIBRARY))}
    env["ASAN_OPTIONS"] += ":detect_leaks=0"  # The library leaks in the recorder too.
    assert len(record(tmp_path, build("endings.c"), env=env).blocks_of_size(7001)) == 1


def test_the_program_has_the_descriptors_that_it_was_given_and_no_more(tmp_path):
    with open(tmp_path / "extra", "w") as extra:
        assert_scenario_unchanged(tmp_path, "descriptors", pass_fds=[extra.fileno()])


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]], ids=str)
def test_closed_standard_streams_stay_closed(tmp_path, closed):
    def close_streams():
        for fd in closed:
            os.close(fd)

    open_streams = sum(1 << fd for fd in range(3) if fd not in closed)
    command = [build("unchanged.c"), "standard_streams"]
    trace = record(tmp_path, *command, preexec_fn=close_streams, status=open_streams)
    assert len(trace.blocks_of_size(1234)) == 1
    trace.assert_is_sound()


def test_a_pipe_ends_as_soon_as_the_program_closes_it(tmp_path):
    reading, writing = os.pipe()
    trace = Trace(tmp_path / "pipes.memtrace")
    command = record_command(trace.path, "bash", "-c", f"exec >&- {writing}>&-; read")
    with start(*command, pass_fds=[writing]) as running:
        os.close(writing)
        assert running.read_line() == ""
        assert read_line(reading) == ""
        running.send_line()
        running.finish()
    os.close(reading)
    trace.assert_is_sound()


def block_and_ignore_some_signals():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGRTMIN])
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGCHLD, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)


@pytest.mark.parametrize("prepare", [None, block_and_ignore_some_signals])
def test_blocked_and_ignored_signals_are_inherited(tmp_path, prepare):
    assert_scenario_unchanged(tmp_path, "signals", preexec_fn=prepare)


def test_resource_limits_are_inherited(tmp_path):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))

    assert_scenario_unchanged(tmp_path, "limits", preexec_fn=lower_limit)


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs terabytes of address space")
def test_a_program_with_little_address_space_keeps_most_of_it(tmp_path):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    command = ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M", "count=1", "status=none"]
    assert assert_unchanged(tmp_path, *command, preexec_fn=lower_limit).returncode == 0
