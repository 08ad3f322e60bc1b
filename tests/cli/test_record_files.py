"""A recording's files are not lost, stay within their bound, and hold no secrets."""

import os
import re
import select
import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import dump_files
import pytest
from api_harness import linked, played, traced
from harness import Trace, build, memtrace, record, record_command, run, start, wait_until
from known_traces import game, workloads
from test_query_trim import disk_used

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
        assert "t was deleted" in running.finish()[1]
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


def is_finished(path):
    """A writer holds a lock on its file."""
    return run("flock", "--nonblock", "--shared", path, "true", status=None).returncode == 0


def test_keep_bounds_a_run_of_many_children_and_keeps_the_latest(tmp_path):
    keep, paths = 256 << 10, []
    Path("input").write_text("\n")
    child = f"{shlex.quote(str(workloads()))} rounds <input >/dev/null"
    script = f"while read line; do {child} & wait; echo $!; done"
    command = record_command("test.memtrace", "sh", "-c", script, flags=("--keep", keep))
    with start(*command) as running:
        for _ in range(10):
            running.send_line()
            paths.append(Path(f"test.workloads.{running.read_line()}.memtrace"))
            wait_until(lambda: paths[-1].exists() and paths[-1].stat().st_size)
            wait_until(lambda: is_finished(paths[-1]))
            assert disk_used(tmp_path, running) <= keep
        assert "raise --keep" not in running.finish()[1]
    assert keep / 3 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= keep
    are_kept = [path.exists() for path in paths]
    assert are_kept == sorted(are_kept) and not are_kept[0] and are_kept[-2]
    assert "to stay within --keep" in str(Trace("test.memtrace").info["lacks"])


def test_keep_bounds_processes_that_run_at_once_and_gives_each_a_share(tmp_path):
    keep, used = 1 << 20, []
    child = f"{shlex.quote(str(workloads()))} rounds >/dev/null"
    script = f"for i in 1 2 3; do yes '' | head -12 | {child} & done; wait; echo done; read a; true"
    flags = ["--keep", keep, "--only", workloads().name]
    with start(*record_command("test.memtrace", "sh", "-c", script, flags=flags)) as running:
        while not select.select([running.process.stdout], [], [], 0.02)[0]:
            used.append(disk_used(tmp_path, running))
        assert "raise --keep" not in running.finish()[1]
    traces = [Trace(path) for path in tmp_path.iterdir()]
    assert max(used) <= keep and sum(each.path.stat().st_size for each in traces) <= keep
    assert [len(each.blocks_of_size(77777)) for each in traces] == [1, 1, 1]
    assert all(each.info["start"] > 0 and each.info["events"] > 1000 for each in traces)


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
