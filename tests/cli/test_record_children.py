"""Every process image of a run gets a trace, and none of them notices."""

import os
import re
import shlex
import signal

import pytest
from api_harness import by_heap, linked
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
from server_harness import serving
from snapshot_harness import AT_EXIT, leaked

GLIBC_VERSION = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))
UNDISTURBED = "child sees nothing"
PARENT = [(1111, None), (2222, None)]


def others(directory, name="*"):
    return [Trace(path) for path in sorted(directory.glob(f"test.{name}.*memtrace"))]


def marked_blocks(trace):
    blocks = trace.blocks("--min-size", 1111, "--max-size", 2222)
    return [(each["size"], each["freed"]) for each in blocks if each["size"] % 1111 == 0]


def child_blocks(trace):
    return trace.total("allocations", "--min-size", 3333, "--max-size", 3333)[0]


def family(directory, scenario, **options):
    trace = record(directory, build("children.c"), scenario, **options)
    assert set(trace.result.stdout.splitlines()) == {UNDISTURBED}
    assert marked_blocks(trace) == PARENT and child_blocks(trace) == 0
    trace.assert_is_sound()
    return trace


@pytest.mark.parametrize(
    "scenario", ["by_vfork", "by_posix_spawn", "by_system", "by_popen", "with_no_environment"]
)
def test_a_started_program_has_a_trace_of_its_own(tmp_path, scenario):
    family(tmp_path, scenario)
    (child,) = others(tmp_path, "children")
    child.assert_is_sound()
    assert child_blocks(child) == 2000 and child.info["command"].endswith("children be_child")
    assert child.path.name == f"test.children.{child.info['pid']}.memtrace"


@pytest.mark.parametrize(
    "scenario, count",
    [
        ("by_fork", 1),
        ("by_fork_on_a_thread", 1),
        ("by_fork_among_threads", 20),
        ("after_failed_exec", 1),
        ("after_reusing_descriptors", 1),
    ],
)
def test_a_forked_child_knows_the_blocks_that_it_inherited(in_tmp_path, scenario, count):
    born = family(in_tmp_path, scenario).blocks_of_size(1111)[0]["allocated"]
    assert len(others(in_tmp_path)) == count
    for child in others(in_tmp_path):
        child.assert_is_sound()
        (block,) = child.blocks_of_size(1111)
        assert block["allocated"] == born and functions(block["freed"])[0] == "be_child"
        assert child_blocks(child) == 6000 and child.blocks_of_size(2222) == []


def test_a_child_inherits_what_was_live_at_the_fork_whatever_its_parent_did_since(tmp_path):
    assert family(tmp_path, "by_fork_and_going_on").blocks_of_size(4444)[0]["freed"]
    (child,) = others(tmp_path)
    assert child.total("heap", "--at", "start") == (2, 1111 + 4444)
    assert child.total("heap") == (1, 4444)


def test_a_forked_child_has_its_parents_heaps_and_scopes(tmp_path):
    record(tmp_path, linked("forked_heaps.c")).assert_is_sound()
    (child,) = others(tmp_path)
    child.assert_is_sound()
    assert by_heap(child, "--at", "start") == {"Pool": (30, 2)}
    assert by_heap(child, "--scope", "level=one") == {"Pool": (10 + 40, 2)}
    assert [heap.get("parent") for heap in child.info["heaps"]] == [None, "malloc"]
    assert child.query("fragmentation", "--heap", "Pool")["ranges"][0]["size"] == 4096


def test_a_forked_childs_snapshot_has_its_inherited_blocks(tmp_path):
    family(tmp_path, "by_fork_and_going_on", flags=AT_EXIT)
    (child,) = others(tmp_path)
    assert child.info["snapshots"][0]["blocks"] == 1 and set(leaked(child)) <= {
        "by_fork_and_going_on"
    }


def test_a_fork_by_syscall_has_a_trace(tmp_path):
    family(tmp_path, "by_system_call")
    assert [child_blocks(child) for child in others(tmp_path)] == [2000]


@pytest.mark.parametrize(
    "function", "execl execle execlp execv execve execvp execvpe fexecve execveat".split()
)
def test_an_exec_ends_one_trace_and_begins_the_next(tmp_path, function):
    if function == "execveat" and GLIBC_VERSION < (2, 34):
        pytest.skip("glibc has execveat() from 2.34 on")
    program = build("children.c")
    trace = record(tmp_path, program, function)
    assert trace.result.stdout == f"{UNDISTURBED}\n" and marked_blocks(trace) == PARENT[:1]
    assert trace.info["ending"] == {"kind": "exec", "status": 1, "detail": str(program)}
    assert trace.info["complete"] and "has a trace of its own" in trace.result.stderr
    (child,) = others(tmp_path)
    assert child_blocks(child) == 2000 and child.info["pid"] == trace.info["pid"]


def test_a_daemon_is_recorded_to_its_end(tmp_path):
    with start(
        *record_command(tmp_path / "test.memtrace", build("children.c"), "as_daemon")
    ) as running:
        assert running.read_line() == "running"
        assert running.finish()[0] == f"{UNDISTURBED}\n"
    assert sorted(map(child_blocks, others(tmp_path))) == [0, 2000]
    daemon = max(others(tmp_path), key=child_blocks)
    daemon.assert_is_sound()
    assert daemon.blocks_of_size(1111)[0]["freed"]


def test_a_signal_ends_the_wait_for_a_daemon_and_leaves_it_running(tmp_path):
    command = ["record", "-o", tmp_path / "test.memtrace", build("children.c"), "as_daemon"]
    with start(MEMTRACE, *command) as running:
        assert running.read_line() == "running"
        assert any("1 of its processes still runs" in line for line in running.process.stderr)
        running.process.send_signal(signal.SIGTERM)
        assert running.process.wait() == 0
        assert running.finish()[0] == f"{UNDISTURBED}\n"
    assert "shutdown" in [child.info["ending"]["kind"] for child in others(tmp_path)]


def test_a_script_gets_a_summary_with_each_ending(tmp_path):
    endings = shlex.quote(str(build("endings.c")))
    script = f"{endings} exited; {endings} crashed; exit 3"
    result = memtrace("record", "-o", tmp_path / "test.memtrace", "sh", "-c", script, status=3)
    assert "2 more traces" in result.stderr
    assert re.search(r" exit 7 +\S+test.endings.\d+.memtrace\n", result.stderr)
    assert re.search(r" signal( 11)? +\S+test.endings.\d+.memtrace\n", result.stderr)


def test_make_builds_as_it_does_untraced_and_each_compiler_has_a_trace(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(f"int {name}(void) {{ return 1; }}\n")
    record(tmp_path, require("make"), "-j2", "CC=gcc", "a.o", "b.o", cwd=tmp_path)
    traced = (tmp_path / "a.o").read_bytes()
    run("gcc", "-c", "a.c", cwd=tmp_path)
    assert traced == (tmp_path / "a.o").read_bytes() and len(others(tmp_path, "cc1")) == 2
    for child in others(tmp_path):
        assert child.findings == [] and child.info["gaps"] == []


def test_hundreds_of_short_processes_lose_no_trace_and_overwrite_none(tmp_path):
    script = "i=0; while [ $i -lt 200 ]; do /bin/true & i=$((i + 1)); done; wait"
    record(tmp_path, "sh", "-c", script)
    before = {trace.path: trace.path.read_bytes() for trace in others(tmp_path, "true")}
    record(tmp_path, "sh", "-c", "/bin/true; /bin/true")
    assert len(before) == 200 and len(others(tmp_path, "true")) == 202
    assert all(path.read_bytes() == contents for path, contents in before.items())


@pytest.mark.parametrize("scenario", ["by_fork", "by_posix_spawn", "by_system"])
def test_only_first_leaves_the_children_alone(tmp_path, scenario):
    family(tmp_path, scenario, flags=("--only", "first"))
    assert others(tmp_path) == []


def test_only_a_program_gives_it_the_file_however_deep_it_is(tmp_path):
    script = f"ls >/dev/null; env A=1 {shlex.quote(str(build('children.c')))} be_child; true"
    trace = record(tmp_path, "sh", "-c", script, flags=("--only", "child*"))
    assert child_blocks(trace) == 2000 and others(tmp_path) == []
    errors = record(tmp_path, "true", flags=("--only", "child*"), status=125).result.stderr
    assert "no program matched" in errors and child_blocks(trace) == 2000


@pytest.mark.parametrize(
    "flag, cause",
    [("-static -s", "statically"), ("-m32", "32-bit"), ("-fsanitize=address", "sanitizer")],
)
def test_a_child_that_cannot_be_traced_runs_as_ever_and_is_named(tmp_path, flag, cause):
    program = build("children.c", *flag.split())
    trace = record(
        tmp_path,
        "sh",
        "-c",
        'exec "$0" be_child 2>&1',
        program,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert trace.result.stdout == f"{UNDISTURBED}\n" and others(tmp_path) == []
    assert cause in trace.result.stderr and "hint:" in trace.result.stderr
    assert not trace.info["complete"] and "was not recorded" in str(trace.info["warnings"])


def test_where_children_cannot_be_followed_the_trace_says_why(tmp_path):
    assert "seccomp" in str(family(tmp_path, "in_a_sandbox").info["lacks"])
    assert others(tmp_path) == []


def test_a_child_forked_after_a_chroot_has_names(in_tmp_path):
    unshare()
    family(in_tmp_path, "in_another_root")
    (child,) = others(in_tmp_path)
    assert functions(child.blocks_of_size(3333)[0]["allocated"])[0] == "allocate_as_child"


def test_processes_with_one_id_in_two_namespaces_get_two_traces(tmp_path):
    contained = shlex.join([*unshare("--pid", "--fork"), str(build("children.c")), "be_child"])
    record(tmp_path, "sh", "-c", f"{contained}; {contained}")
    assert [child_blocks(child) for child in others(tmp_path, "children")] == [2000, 2000]


def test_a_users_preload_and_a_large_environment_reach_a_child_as_they_were(tmp_path):
    variables = {"LD_PRELOAD": "libm.so.6", **{f"V{i}": "x" for i in range(5000)}}
    variables["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # The recorder gets the preload too.
    command = ["env", "sh", "-c", "env; /usr/bin/awk 'BEGIN { system(\"env | sort\") }'"]
    assert (
        record(tmp_path, *command, env=variables).result.stdout
        == run(*command, env=variables).stdout
    )


def test_memtrace_inside_a_recorded_run_touches_only_its_own_file(tmp_path):
    inner = record_command(tmp_path / "inner.memtrace", build("children.c"), "be_child")
    record(tmp_path, "env", *inner, flags=("--only", "env"))
    assert child_blocks(Trace(tmp_path / "inner.memtrace")) == 2000


def test_each_process_reaches_a_collector(tmp_path):
    with serving(tmp_path) as server:
        memtrace("record", "--connect", server.collector, build("children.c"), "by_fork")
        traces = [Trace(server.directory / e["name"]) for e in server.wait_for("complete", 2)]
    assert sorted(map(child_blocks, traces)) == [0, 6000]
    assert all(trace.findings == [] for trace in traces)


def test_children_go_on_when_the_recorder_is_killed(tmp_path):
    script = f"echo ready; read line; {shlex.quote(str(build('children.c')))} by_fork"
    with start(*record_command(tmp_path / "test.memtrace", "sh", "-c", script)) as running:
        running.read_line()
        running.process.kill()
        wait_until(lambda: running.process.poll())
        assert running.finish(-signal.SIGKILL) == (f"{UNDISTURBED}\n", "")
