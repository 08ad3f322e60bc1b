"""`record --pid`: on programs that these tests start, which check that they are unharmed."""

import os
import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from api_harness import by_heap, linked
from harness import (
    MEMTRACE,
    Trace,
    build,
    functions,
    memtrace,
    record_command,
    run,
    seeded,
    start,
    unshare,
)
from server_harness import Client, serving

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
pytestmark = pytest.mark.skipif(
    YAMA.exists() and int(YAMA.read_text()) > (2 if os.geteuid() == 0 else 1),
    reason="kernel.yama.ptrace_scope forbids attaching",
)


@contextmanager
def target(scenario="follow_input", launcher=(), program=None, **options):
    flags = ["-mavx"] if " avx " in Path("/proc/cpuinfo").read_text() else []
    with start(*launcher, program or build("attached.c", *flags), scenario, **options) as running:
        assert running.read_line() == "ready"
        yield running
        assert running.finish() == ("", "")


def step(running):
    running.send_line()
    line = running.read_line()
    assert line, running.process.stderr.read()
    return line


@contextmanager
def attached(pid, *flags):
    with start(MEMTRACE, "record", "--pid", pid, *flags) as recorder:
        line = recorder.process.stderr.readline()
        assert "Ctrl-C detaches" in line, line
        yield recorder
        recorder.process.send_signal(signal.SIGINT)
        assert "hooks stay" not in recorder.finish()[1]


def made_after_lines(trace):
    blocks = trace.blocks("--in", "after_line")
    assert all("follow_input" in functions(block["allocated"]) for block in blocks)
    return [block["size"] for block in blocks]


@pytest.mark.parametrize("scenario", ["follow_input", "compute", "allocate"])
def test_it_records_between_attach_and_detach_and_again_later(tmp_path, scenario):
    with target(scenario) as running:
        for turn in range(3):
            assert step(running) == "plain 0"
            path = tmp_path / f"{turn}.memtrace"
            with attached(running.pid, "-o", path):
                assert step(running) == "hooked 0"
            trace = Trace(path)
            trace.assert_is_sound()
            assert made_after_lines(trace) == [2000 * (turn + 1)]
            assert (trace.info["pid"], trace.info["ending"]["kind"]) == (running.pid, "shutdown")
        assert step(running) == "plain 0"


def test_attaching_never_trips_over_a_library_that_another_thread_unloads(tmp_path):
    with target("compute") as running:
        for _ in range(15):
            with attached(running.pid, "-o", tmp_path / "again.memtrace"):
                pass
        assert step(running) == "plain 0"


def test_a_duration_detaches_and_the_file_is_named_after_the_program(in_tmp_path):
    with target() as running:
        memtrace("record", "--pid", running.pid, "--duration", "50ms")
        assert step(running) == "plain 0"
    assert Trace(in_tmp_path / "attached.memtrace").info["duration"] >= 0.05


def test_the_zeros_after_a_servers_title_are_no_arguments(tmp_path):
    program = build("attached.c")
    with start(program, "follow_input", *[""] * 20) as running:
        running.read_line()
        memtrace("record", "--pid", running.pid, "--duration", "50ms", "-o", tmp_path / "t")
    assert Trace(tmp_path / "t").info["command"] == f"{program} follow_input"


def test_the_trace_ends_with_the_program(tmp_path):
    with start(build("attached.c"), "follow_input") as running:
        running.read_line()
        with attached(running.pid, "-o", tmp_path / "t") as recorder:
            memtrace("mark", running.pid, "attached")
            step(running)
            running.finish()
            recorder.process.wait()
    trace = Trace(tmp_path / "t")
    trace.assert_is_sound()
    assert trace.info["ending"]["kind"] == "exit" and trace.info["marks"][0]["name"] == "attached"


@pytest.mark.parametrize("scenario", ["follow_input", "compute"])
def test_a_recorder_that_is_killed_at_any_moment_leaves_the_program_unharmed(tmp_path, scenario):
    generator = seeded(1)
    with target(scenario, env={"MAY_BE_INTERRUPTED": "1"}) as running:
        for _ in range(25):
            with start(
                MEMTRACE, "record", "--pid", running.pid, "--duration=1ms", "-o", tmp_path / "t"
            ):
                time.sleep(generator.uniform(0.003, 0.05))
            step(running)
        with attached(running.pid, "-o", tmp_path / "t"):
            step(running)
    assert made_after_lines(Trace(tmp_path / "t")) == [26000]


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_a_programs_own_heaps_are_recorded_too(tmp_path, linking):
    if YAMA.exists() and int(YAMA.read_text()) and os.geteuid():
        pytest.skip("kernel.yama.ptrace_scope forbids attaching to this program")
    with start(linked("api_script.c", linking)) as running:
        program = Client(running)
        program.ask("create 0 :H; allocate 0 4096 10; flush")
        with attached(running.pid, "-o", tmp_path / "t"):
            program.ask("allocate 0 8192 20; free 0 4096; flush")
        running.finish()
    Trace(tmp_path / "t").assert_is_sound()
    assert by_heap(Trace(tmp_path / "t")) == {"H": (20, 1)}


def test_it_works_from_outside_a_container_with_names_from_its_root(tmp_path):
    """Neither the program's path nor ours means the same in there."""
    inside, home = tmp_path / "inside", MEMTRACE.parent
    inside.mkdir()
    shutil.copy(build("attached.c"), tmp_path / "source")
    script = (
        f"mount -t tmpfs none {inside} && cp {tmp_path}/source {inside}/program && "
        f"mount -t tmpfs none {home} && exec {inside}/program $0"
    )
    namespaces = unshare("--mount", "--net", "--pid", "--fork", "--mount-proc")
    with target(launcher=[*namespaces, "sh", "-c"], program=script) as running:
        pid = run("pgrep", "-P", running.pid).stdout.strip()
        for turn in (1, 2):
            with attached(pid, "-o", tmp_path / "t"):
                assert step(running) == "hooked 0"
            assert made_after_lines(Trace(tmp_path / "t")) == [1000 * turn]


def test_it_can_send_to_a_collector(tmp_path):
    with serving(tmp_path) as server, target() as running:
        with attached(running.pid, "--connect", server.collector):
            step(running)
        assert made_after_lines(server.trace()) == [1000]


def refusal(pid, directory, launcher=()):
    errors = run(*launcher, MEMTRACE, "record", "--pid", pid, cwd=directory, status=125).stderr
    assert "cannot attach" in errors and list(directory.glob("*.memtrace")) == []
    return errors


def test_refusals_name_their_cause_and_leave_no_file(tmp_path):
    with target() as running:
        assert "allow ptrace in the seccomp" in refusal(
            running.pid, tmp_path, [build("without_ptrace.c")]
        )
        with attached(running.pid, "-o", tmp_path / "first"):
            assert "being recorded already" in refusal(running.pid, tmp_path)
            assert step(running) == "hooked 0"
    with target(program=build("attached.c", "-static")) as running:
        assert "static" in refusal(running.pid, tmp_path)
    assert "no such process" in refusal(2**31 - 1, tmp_path)


def test_a_program_under_record_is_not_taken_over(tmp_path):
    with target(launcher=record_command(tmp_path / "first")) as running:
        memtrace("mark", running.pid, "so that the file has its id")
        assert "recorded already" in refusal(Trace(tmp_path / "first").info["pid"], tmp_path)
        step(running)
    assert made_after_lines(Trace(tmp_path / "first")) == [1000]


@pytest.mark.parametrize(
    "flags", [[], ["--pid", "2147483647", "true"], ["--pid", "0"], ["--duration", "1s", "true"]]
)
def test_wrong_usage_attaches_to_nothing(flags):
    assert "hint:" in memtrace("record", *flags, status=2).stderr
