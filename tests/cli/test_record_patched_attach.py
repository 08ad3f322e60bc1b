"""`record --pid` patches a running program's allocator under load, and puts its code back."""

import os
import signal

from harness import MEMTRACE, Trace, build, memtrace, start
from test_record_attach import attached, pytestmark, step, target  # noqa: F401
from test_record_hooks import flags_of, lacks
from test_record_patched import JEMALLOC, linked

HOOKS = flags_of(["slow:slow_start(size)", "slow:slow_end(ptr)"])
TURNS = int(os.environ.get("MEMTRACE_TEST_ATTACH_TURNS", 5))


def busy():
    return build("patching/busy.c", *linked(JEMALLOC))


def assert_has_one_line(trace):
    blocks = trace.blocks("--in", "after_line")
    assert [(block["heap"], block["size"]) for block in blocks] == [("malloc", 7777), ("slow", 7)]
    assert all(block["freed"] for block in blocks)
    assert lacks(trace) == trace.findings == []


def test_it_patches_and_restores_while_threads_run_through_the_patches(tmp_path):
    path = tmp_path / "test.memtrace"
    with target(program=busy()) as running:
        for _ in range(TURNS):
            assert step(running) == "plain"
            with attached(running.pid, "-o", path, *HOOKS):
                assert step(running) == "patched"
            assert_has_one_line(Trace(path))
        assert step(running) == "plain"


def test_the_patches_of_a_killed_recorder_pass_calls_on_and_are_taken_over(tmp_path):
    path = tmp_path / "test.memtrace"
    with target(program=busy()) as running:
        with start(
            MEMTRACE, "record", "--pid", running.pid, "-o", tmp_path / "cut", *HOOKS
        ) as first:
            assert "Ctrl-C detaches" in first.process.stderr.readline()
            first.process.kill()
            first.finish(-signal.SIGKILL)
        assert step(running) == "patched"
        with attached(running.pid, "-o", path, *HOOKS):
            assert step(running) == "patched"
        assert_has_one_line(Trace(path))
        assert step(running) == "plain"


def test_it_joins_a_program_whose_only_thread_never_leaves_its_allocator_for_long(tmp_path):
    path = tmp_path / "test.memtrace"
    with start(busy(), "never_wait") as running:
        assert running.read_line() == "ready"
        for _ in range(TURNS):
            result = memtrace("record", "--pid", running.pid, "--duration", "20ms", "-o", path)
            assert "hooks stay" not in result.stderr
            assert Trace(path).findings == []
        assert running.process.poll() is None
