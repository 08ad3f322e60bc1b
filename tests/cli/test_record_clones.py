"""Every way to start a process is followed, into any namespace, or is reported as lacking."""

import os
import platform
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from harness import (
    MEMTRACE,
    Trace,
    build,
    functions,
    memtrace,
    record,
    record_command,
    require,
    run,
    start,
    unshare,
    wait_until,
)
from snapshot_harness import AT_EXIT
from test_record_children import GLIBC_VERSION, UNDISTURBED, child_blocks, others

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs x86-64")
NEEDED_GLIBC = {"by_Fork": (2, 34), "by_pidfd_spawn": (2, 39)}


def program():
    return build("clones.c")


def unrecorded(trace):
    return [lack["text"] for lack in trace.info["lacks"] if lack["kind"] == "unrecorded-process"]


def only_child(directory, scenario, **options):
    if GLIBC_VERSION < NEEDED_GLIBC.get(scenario, ()):
        pytest.skip("this glibc is too old to have the function")
    if "network" in scenario or "unshare" in scenario or "setns" in scenario:
        unshare("--net", "--pid", "--fork", "--mount")
    trace = record(directory, program(), scenario, **options)
    assert trace.result.stdout == f"{UNDISTURBED}\n"
    assert unrecorded(trace) == [] and child_blocks(trace) == 0
    (child,) = others(directory)
    child.assert_is_sound()
    assert child_blocks(child) == 2000
    return trace, child


@pytest.mark.parametrize(
    "scenario",
    [
        "by_Fork",
        "by_clone",
        "by_syscall_clone",
        "by_syscall_clone3",
        "after_failed_clone",
        "cloned_into_network",
        "forked_into_network",
        "forked_after_setns",
    ],
)
def test_a_copy_of_the_process_has_a_trace_with_the_blocks_that_it_inherited(tmp_path, scenario):
    parent, child = only_child(tmp_path, scenario)
    (block,) = child.blocks_of_size(1111)
    assert block["allocated"] == parent.blocks_of_size(1111)[0]["allocated"]
    assert functions(block["freed"])[0] == "work_as_child"


@pytest.mark.parametrize(
    "scenario",
    [
        "by_pidfd_spawn",
        "by_clone_and_exec",
        "by_syscall_execve",
        "cloned_into_network_and_exec",
        "spawned_after_unshare",
    ],
)
def test_a_started_program_has_a_trace(tmp_path, scenario):
    assert only_child(tmp_path, scenario)[1].info["command"].endswith("clones be_child")


@on_x86_64
def test_a_cloned_child_that_returns_has_its_snapshot(tmp_path):
    child = only_child(tmp_path, "by_clone", flags=AT_EXIT)[1]
    assert len(child.info["snapshots"]) == 1 and child.info["ending"]["kind"] == "exit"


def test_the_hook_of_syscall_leaves_its_callers_frame_alone(tmp_path):
    record(tmp_path, build("clones.c", "-O0"), "with_a_full_frame")


def test_a_child_of_vfork_that_starts_nothing_is_not_missed(tmp_path):
    assert unrecorded(record(tmp_path, program(), "by_vfork_with_no_exec")) == []


def sockets_of_other_networks(pid):
    """How many of the process's sockets are not of its own network namespace."""
    ours = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
    links = []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            links.append(os.readlink(fd))
    return sum(link.startswith("socket:[") and link[8:-1] not in ours for link in links)


def test_the_recorder_lets_go_of_a_network_namespace_that_has_emptied(tmp_path):
    unshare("--net")
    with start(*record_command(tmp_path / "t", program(), "outlives_a_network")) as running:
        assert running.read_line() == UNDISTURBED
        wait_until(lambda: sockets_of_other_networks(running.pid) == 0)
        running.finish()


def sandbox(*flags):
    """It has the system's files and the test's program, but not memtrace's runtime."""
    command = [require("bwrap"), "--unshare-all", *flags]
    for path in ("/usr", "/bin", "/lib", "/lib64", program().parent):
        command += ["--ro-bind-try", path, path]
    attempt = run(*command, "true", status=None)
    if attempt.returncode or MEMTRACE.is_relative_to("/usr"):
        pytest.skip(f"cannot make such a sandbox here: {attempt.stderr.strip()}")
    return command


def test_programs_in_bubblewrap_are_recorded_where_the_runtime_is_out_of_sight(tmp_path):
    script = f"{shlex.quote(str(program()))} be_child; true"
    trace = record(tmp_path, *sandbox("--proc", "/proc"), "sh", "-c", script)
    assert trace.result.stdout == f"{UNDISTURBED}\n" and unrecorded(trace) == []
    (child,) = others(tmp_path, "clones")
    assert child_blocks(child) == 2000
    assert functions(child.blocks_of_size(3333)[0]["allocated"])[0] == "work_as_child"


def test_a_sandbox_with_no_way_to_the_runtime_is_reported(tmp_path):
    trace = record(tmp_path, *sandbox(), program(), "be_child")
    assert trace.result.stdout == f"{UNDISTURBED}\n" and "ld.so" not in trace.result.stderr
    assert "could not read memtrace's runtime" in str(unrecorded(trace))


def test_unshare_is_followed_into_every_kind_of_namespace(tmp_path):
    kinds = "--net --pid --fork --mount --mount-proc --ipc --uts --cgroup".split()
    trace = record(tmp_path, *unshare(*kinds), program(), "be_child")
    assert unrecorded(trace) == []
    assert [child_blocks(child) for child in others(tmp_path, "clones")] == [2000]


@on_x86_64
@pytest.mark.parametrize("scenario", ["by_raw_fork", "by_raw_exec"])
def test_a_start_by_a_raw_system_call_is_reported_and_fails_a_check(tmp_path, scenario):
    trace = record(tmp_path, program(), scenario)
    assert "raw system call" in trace.result.stderr and "raw system call" in str(unrecorded(trace))
    assert memtrace("check", trace.path, "--max-peak", "1G", status=None).returncode != 0


@on_x86_64
def test_a_raw_exec_ends_the_trace_while_the_new_program_runs(tmp_path):
    trace = Trace(tmp_path / "test.memtrace")
    with start(*record_command(trace.path, program(), "by_raw_exec_that_stays")) as running:
        assert "raw system call" in running.process.stderr.readline()
        running.finish()
    assert trace.info["ending"] == {"kind": "exec", "status": 0, "detail": "cat"}


@on_x86_64
def test_a_raw_child_among_followed_ones_is_reported_once_it_has_lived_for_a_while(tmp_path):
    assert "raw system call" in str(
        unrecorded(record(tmp_path, program(), "by_raw_fork_among_others"))
    )


@on_x86_64
def test_raw_children_are_not_missed_when_no_child_is_wanted(tmp_path):
    assert unrecorded(record(tmp_path, program(), "by_raw_fork", flags=("--only", "first"))) == []


def attach(directory, pid):
    return start(MEMTRACE, "record", "-o", directory / "test.memtrace", "--pid", pid)


@on_x86_64
@pytest.mark.parametrize("has_own_network", [False, True])
def test_the_children_of_an_attached_process_are_recorded(tmp_path, has_own_network):
    if has_own_network and run("unshare", "--net", "true", status=None).returncode:
        pytest.skip("only root may enter another network namespace")
    launcher = ["unshare", "--net"] if has_own_network else []
    with start(*launcher, program(), "when_told") as running:
        assert running.read_line() == "ready"
        with attach(tmp_path, running.pid) as recorder:
            assert "recording process" in recorder.process.stderr.readline()
            running.send_line()
            assert [running.read_line() for _ in range(3)] == [UNDISTURBED, UNDISTURBED, "done"]
            recorder.process.send_signal(signal.SIGINT)
            recorder.finish()
        running.finish()
    assert unrecorded(Trace(tmp_path / "test.memtrace")) == []
    children = others(tmp_path)
    assert [(child_blocks(child), child.findings) for child in children] == [(2000, [])] * 2
    is_late = ["late-start" in [lack["kind"] for lack in child.info["lacks"]] for child in children]
    assert sorted(is_late) == [False, True]


@on_x86_64
def test_children_from_before_an_attach_are_reported(tmp_path):
    with start("sh", "-c", f"{shlex.quote(str(program()))} when_told; true") as running:
        assert running.read_line() == "ready"
        with attach(tmp_path, running.pid) as recorder:
            assert "recording process" in recorder.process.stderr.readline()
            recorder.process.send_signal(signal.SIGINT)
            recorder.finish()
    assert "already had" in str(unrecorded(Trace(tmp_path / "test.memtrace")))
