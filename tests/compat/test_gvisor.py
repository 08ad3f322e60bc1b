"""memtrace and the program run together under gVisor, whose kernel differs from Linux in places."""

import pytest
from harness import Trace, build, record_command, require, run
from snapshot_harness import AT_EXIT, leaked


def in_sandbox(directory, *command, status=0):
    """gVisor keeps its own copy of the files that are written, so they come out through a pipe."""
    sandbox = [require("runsc"), "--network=none", "--ignore-cgroups", "do"]
    attempt = run(*sandbox, "true", status=None)
    if attempt.returncode:
        pytest.skip(f"gVisor cannot run here: {attempt.stderr.strip()}")
    script = 'cd "$0" && "$@" > output; status=$?; tar -c . | base64; exit $status'
    packed = run(*sandbox, "sh", "-c", script, directory, *command, status=status).stdout
    run("sh", "-c", "base64 -d | tar -x", input=packed, cwd=directory)
    return (directory / "output").read_text()


def test_totals_of_threads_agree(tmp_path):
    path = tmp_path / "test.memtrace"
    output = in_sandbox(tmp_path, *record_command(path, build("threads.c"), "racing_reallocs"))
    trace = Trace(path)
    totals = [trace.total(command, "--in", "counted_*") for command in ("allocations", "heap")]
    assert [*totals[0], *totals[1]] == [int(word) for word in output.split()]
    trace.assert_is_sound()


@pytest.mark.parametrize("flag", ["-pie", "-static"])
def test_a_child_gets_its_trace_and_its_snapshot(tmp_path, flag):
    command = ["sh", "-c", '"$0" threads; true', build("holders.c", flag)]
    in_sandbox(tmp_path, *record_command(tmp_path / "test.memtrace", *command, flags=AT_EXIT))
    (path,) = tmp_path.glob("test.holders.*.memtrace")
    assert leaked(Trace(path)) == {
        "lose_alone": (11, 1),
        "lose_behind_freed": (13, 1),
        "lose_on_thread": (42, 2),
    }
