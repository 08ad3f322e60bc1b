"""`memtrace.exe record` writes traces itself, follows children, and takes commands meanwhile."""

import shlex
import shutil
import signal
from contextlib import contextmanager

import pytest
from api_harness import HEADERS
from harness import TIMEOUT_SECONDS, Trace, functions, memtrace, read_line, start
from server_harness import serving
from wine import BUILT, RUN, build, record, windows_path, wine

pytestmark = pytest.mark.usefixtures("wine", "in_tmp_path")
EXE = BUILT / "memtrace.exe"


def family():
    return windows_path(build("windows/family.c"))


def endings():
    return windows_path(build("windows/endings.c", *HEADERS))


def exe_record(*words, **options):
    return Trace("run.memtrace", wine(EXE, "record", "-o", "run.memtrace", *words, **options))


def others(directory):
    return [Trace(path) for path in directory.glob("run.*.memtrace")]


def held_sizes(trace):
    return [block["size"] for block in trace.blocks("--min-size", 4001) if block["size"] % 8]


def lacks(trace):
    return [lack["kind"] for lack in trace.info["lacks"]]


@pytest.mark.parametrize(
    "scenario, status, ending",
    [
        ("returns", 0, "exit"),
        ("terminated", 9, "abrupt-exit"),
        ("crashes", 0xC0000005, "exception"),
    ],
)
def test_the_trace_has_the_last_block_and_the_ending(scenario, status, ending):
    trace = exe_record(endings(), scenario, status=status % 256)
    (block,) = trace.blocks_of_size(2001)
    assert functions(block["allocated"])[0] == "last_block"
    assert (trace.info["ending"]["kind"], trace.info["ending"]["status"]) == (ending, status)


def test_arguments_streams_and_status_pass_through_and_the_program_names_the_trace():
    words = ["two words", "", 'a "quote"', "back\\slash\\", "-o", "--help", "żółć"]
    shutil.copy(build("windows/endings.c", *HEADERS), "my game.exe")
    result = wine(EXE, "record", "-q", "my game.exe", "echo", *words, input="typed", status=42)
    assert result.stdout.splitlines() == [f"[{word}]" for word in words]
    assert result.stderr == "typed"
    assert shlex.split(Trace("my game.memtrace").info["command"])[1:] == ["echo", *words]


def test_each_descendant_has_a_trace_and_check_judges_them_all(in_tmp_path):
    trace = exe_record(family(), "parent")
    assert held_sizes(trace) == [4001]
    endings = {held_sizes(t)[0]: t.info["ending"]["status"] for t in others(in_tmp_path)}
    assert endings == {4002: 5, 3000003: 0}
    wine(EXE, "check", trace.path, "--max-peak", "4MiB")
    assert "FAIL" in wine(EXE, "check", trace.path, "--max-peak", "1MiB", status=3).stdout


@pytest.mark.parametrize(
    "scenario, sizes",
    [
        ("suspended_child", [3000003]),
        ("children_at_once", [3000003] * 3),
        ("leaves_a_child", [4004]),
    ],
)
def test_children_are_followed_however_they_run(in_tmp_path, scenario, sizes):
    trace = exe_record(family(), scenario)
    assert [size for child in others(in_tmp_path) for size in held_sizes(child)] == sizes
    assert "unrecorded-process" not in lacks(trace)


def test_only_chooses_a_program_under_a_shell(in_tmp_path):
    trace = exe_record("--only", "FAM*", "cmd", "/c", family(), "grandchild")
    assert held_sizes(trace) == [3000003] and others(in_tmp_path) == []


def test_only_first_leaves_the_children_alone(in_tmp_path):
    trace = exe_record("--only", "first", family(), "parent")
    assert (held_sizes(trace), others(in_tmp_path), lacks(trace)) == ([4001], [], [])


def test_a_child_that_is_not_followed_is_a_lack_that_fails_check():
    trace = exe_record(family(), "past_the_hooks")
    assert lacks(trace) == ["unrecorded-process"] and "was not recorded" in trace.result.stderr
    memtrace("check", trace.path, "--max-peak", "1GiB", status=3)


def test_memtrace_run_says_that_it_lacks_the_children():
    assert lacks(record(build("windows/family.c"), "parent")) == ["unrecorded-process"]


@contextmanager
def stepping(*recorder):
    """Gives a function that sends a command to the program, and then has it hold one more block."""
    with start("wine", build("windows/launch.c"), *recorder, family(), "steps") as running:
        pid = running.read_line().strip()

        def step(command, *arguments):
            wine(EXE, command, pid, *arguments)
            running.send_line()
            assert running.read_line().strip() == "done"

        yield step
        running.finish()


@pytest.mark.parametrize(
    "recorder", [(EXE, "record", "-o", "run.out"), (RUN, "-o", "run.out")], ids=["record", "run"]
)
def test_marks_and_pauses_take_effect_between_the_right_blocks(recorder):
    with stepping(*recorder) as step:
        step("mark", "first")
        step("pause")
        step("resume")
        step("mark", "żółć")
    trace = Trace("run.out")
    assert held_sizes(trace) == [5001, 5003, 5004] and "pause" in lacks(trace)
    assert trace.total("heap", "--at", "żółć", "--min-size", 5001, "--max-size", 5004) == (2, 10004)


def test_paused_records_nothing_until_it_is_resumed():
    with stepping(EXE, "record", "--paused", "-o", "run.memtrace") as step:
        step("mark", "still paused")
        step("resume")
    assert held_sizes(Trace("run.memtrace")) == [5002]


def test_a_sample_estimates_the_bytes_from_few_events():
    trace = exe_record("--sample", "4k", family(), "many_blocks")
    _, size = trace.total("allocations", "--min-size", 100, "--max-size", 100)
    # About 2,440 samples, so the standard error is 2%.
    assert size == pytest.approx(10_000_000, rel=0.15) and trace.info["events"] < 5000


def test_keep_bounds_the_trace_and_keeps_its_end(in_tmp_path):
    trace = exe_record("--keep", "64k", family(), "churn")
    assert (in_tmp_path / trace.path).stat().st_size <= 64 << 10
    assert held_sizes(trace) == [4005] and "trimmed-start" in lacks(trace)


def test_ctrl_c_lets_go_of_a_child_that_outlives_the_program(in_tmp_path):
    command = ["record", "-o", "run.memtrace", family(), "leaves_a_waiting_child"]
    with start("wine", EXE, *command) as running:
        running.read_line()
        running.send_line()
        assert running.read_line().strip() == "done"
        said = iter(lambda: read_line(running.process.stderr.fileno()), "")
        assert any("Ctrl-C stops" in line for line in said)
        running.process.send_signal(signal.SIGINT)
        running.process.wait(TIMEOUT_SECONDS)
        running.send_line()
        assert running.read_line().strip() == "done"
    (child,) = others(in_tmp_path)
    assert held_sizes(child) == [5001] and child.info["ending"]["kind"] == "shutdown"


def test_a_cpp_program_has_the_names_that_it_gets_on_linux():
    program = build("windows/operators.cpp", "-std=c++17")
    on_windows, on_linux = exe_record(windows_path(program)), record(program)

    def callers(trace):
        stacks = [block["allocated"]["stack"] for block in trace.blocks("--in", "every_operator*")]
        return [
            [
                (f["function"], f["line"])
                for f in stack
                if f.get("file", "").endswith("operators.cpp")
            ]
            for stack in stacks
        ]

    assert callers(on_windows) == callers(on_linux) and len(callers(on_windows)[0]) >= 2


def test_a_collector_gets_each_process(tmp_path):
    with serving(tmp_path) as server:
        result = wine(EXE, "record", "--connect", server.collector, family(), "parent")
        assert "the collector has 3 traces" in result.stderr
    sizes = [held_sizes(Trace(path)) for path in tmp_path.rglob("*.memtrace")]
    assert sorted(sizes) == [[4001], [4002], [3000003]]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["record", "missing.exe"], 127, "no such program"),
        (["record", "-o", "no\\folder.memtrace", "game.exe", "echo", "ran"], 125, "folder"),
        (["record", "--snapshot", "exit", "game.exe", "echo", "ran"], 2, "needs Linux"),
        (["record", "--pid", "8"], 2, "needs Linux"),
        (["mark", "1000001", "now"], 1, "not being recorded"),
    ],
)
def test_a_mistake_is_named_and_nothing_runs(in_tmp_path, arguments, status, words):
    shutil.copy(build("windows/endings.c", *HEADERS), "game.exe")
    result = wine(EXE, *arguments, status=status)
    assert words in result.stderr and result.stdout == ""
    assert list(in_tmp_path.glob("*.memtrace")) == []
