"""A recording's files are not lost, stay within their bound, and hold no secrets."""

import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import dump_files
import pytest
from api_harness import linked, played, traced
from harness import Trace, build, memtrace, record, record_command, run, start
from known_traces import game, workloads

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def waiting(path, **options):
    """Makes a block of 4,321 bytes, says "ready", and ends with its input."""
    return start(*record_command(path, build("endings.c"), "waiting"), **options)


def is_whole(path):
    trace = Trace(path)
    return trace.info["complete"] and len(trace.blocks_of_size(4321)) == 1


def rank(number):
    return {**os.environ, "PMI_RANK": str(number), "PMI_SIZE": "3"}


def test_recorders_that_are_given_one_output_each_get_a_file_and_say_which():
    with ExitStack() as stack:
        recorders = [stack.enter_context(waiting("t.memtrace")) for _ in range(3)]
        assert [each.read_line() for each in recorders] == ["ready"] * 3
        told = re.findall(r"goes to (\S+)", "".join(each.finish()[1] for each in recorders))
    assert sorted(told) == ["t.2.memtrace", "t.3.memtrace"]
    assert sorted(os.listdir()) == [*sorted(told), "t.memtrace"]
    assert all(map(is_whole, os.listdir()))


def test_a_rank_replaces_an_earlier_jobs_trace_but_not_that_of_a_rank_that_has_ended():
    Path("t.memtrace").write_text("of an earlier job")
    os.utime("t.memtrace", (0, 0))
    for number in (2, 0, 1):
        run(*record_command("t.memtrace", "echo", number), env=rank(number))
    commands = {name: Trace(name).info["command"] for name in os.listdir()}
    assert commands == {
        "t.memtrace": "echo 2",
        "t.rank0.memtrace": "echo 0",
        "t.rank1.memtrace": "echo 1",
    }


def test_ranks_with_outputs_of_their_own_get_those():
    for number in (0, 1):
        assert run(*record_command(f"{number}.mt", "echo"), env=rank(number)).stderr == ""
    assert sorted(os.listdir()) == ["0.mt", "1.mt"]


@pytest.mark.parametrize(
    "command",
    [
        "export game --format csv -o busy",
        "export game --format csv -o link",
        "check game --max-peak 1G --junit busy",
        "trim game start end -o busy",
        "import game -o busy",
        "objects dump --html busy",
    ],
)
def test_no_command_replaces_a_trace_that_is_being_written(command):
    shutil.copy(game().path, "game")
    dump_files.server()[0].save("dump")
    os.symlink("busy", "link")
    with waiting("busy") as running:
        assert running.read_line() == "ready"
        result = memtrace(*command.split(), status=None)
        assert result.returncode and "another memtrace is writing" in result.stderr
        assert running.finish()[1] == ""
    assert is_whole("busy")


def test_a_deleted_trace_is_saved_again():
    with waiting("t") as running:
        running.read_line()
        os.remove("t")
        running.finish()
    assert os.listdir() == ["t"] and is_whole("t")


def test_a_moved_trace_stays_where_it_was_put():
    with waiting("t") as running:
        running.read_line()
        os.rename("t", "moved")
        assert running.finish()[1] == ""
    assert os.listdir() == ["moved"] and is_whole("moved")


def test_a_trace_whose_name_was_taken_is_saved_beside_it():
    with waiting("t") as running:
        running.read_line()
        os.remove("t")
        Path("t").write_text("another file")
        assert "the trace is in t.saved.memtrace" in running.finish(125)[1]
    assert Path("t").read_text() == "another file" and is_whole("t.saved.memtrace")


def test_a_trace_whose_directory_is_gone_is_saved_among_temporary_files(tmp_path):
    os.mkdir("out")
    with waiting("out/t", env={**os.environ, "TMPDIR": str(tmp_path)}) as running:
        running.read_line()
        shutil.rmtree("out")
        assert f"the trace is in {tmp_path}/t.saved.memtrace" in running.finish(125)[1]
    assert is_whole("t.saved.memtrace")


def play_rounds(running, count, after_each=lambda: None):
    for _ in range(count):
        running.send_line()
        assert running.read_line() == "done"
        after_each()


def test_a_flight_recorder_does_not_rotate_over_a_file_that_has_taken_its_name():
    flags = ["--keep", "128k", "--ring-size", "256k"]
    with start(*record_command("t", workloads(), "rounds", flags=flags)) as running:
        running.read_line()
        Path("other").write_text("another file")
        os.rename("other", "t")
        play_rounds(running, 20)
        (saved,) = re.findall(r"the trace is in (\S+)", running.finish(125)[1])
    assert Path("t").read_text() == "another file" and sorted(os.listdir()) == ["t", saved]
    assert Trace(saved).info["start"] > 0 and len(Trace(saved).blocks_of_size(77777)) == 1


def test_a_deleted_raw_recording_is_made_again():
    with start(linked("deleted_recording.c"), "t.raw") as running:
        running.read_line()
        os.remove("t.raw")
        assert running.finish() == ("", "")
    assert is_whole("t.raw")


def test_a_raw_recording_that_cannot_be_made_again_says_so():
    os.mkdir("out")
    with start(linked("deleted_recording.c"), "out/t.raw") as running:
        running.read_line()
        shutil.rmtree("out")
        assert "its file was deleted" in running.finish()[1]


SECRETS = ["--password=hunter2", "--api-key", "hunter2", "redis://me:hunter2@host/0"]
MASKED = "'--password=***' --api-key '***' 'redis://me:***@host/0'"


def test_secrets_reach_the_programs_and_none_of_their_traces(tmp_path):
    trace = record(tmp_path, "sh", "-c", '/bin/echo "$@"; true', "sh", *SECRETS)
    assert trace.result.stdout.split() == SECRETS
    commands = [Trace(path).info["command"] for path in tmp_path.iterdir()]
    assert len(commands) == 2 and all(command.endswith(MASKED) for command in commands)


def test_a_raw_recording_has_no_secrets():
    trace = traced(linked("api_script.c"), *SECRETS, starter="api", input="")
    assert trace.info["command"].endswith(MASKED)


@pytest.mark.parametrize("starter", ["record", "api"])
def test_a_url_in_a_mark_has_no_password(starter):
    trace = played("mark :https://me:hunter2@host/a", starter)
    assert [mark["name"] for mark in trace.info["marks"]] == ["https://me:*******@host/a"]
