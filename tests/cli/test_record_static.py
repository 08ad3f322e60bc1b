"""How the runtime gets into a static program. test_record_linkages.py tests what it records."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from api_harness import by_heap, linked
from harness import MEMTRACE, Trace, build, functions, record, require, run, start
from snapshot_harness import AT_EXIT, leaked
from test_record_attach import attached
from test_record_calls import assert_all_made_and_freed_in, c_calls, cpp_calls
from test_record_children import UNDISTURBED, child_blocks, others
from test_record_old_glibc import old_root
from test_record_unchanged import assert_unchanged
from test_snapshot_leaks import LEAKS

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def lacks(trace):
    return {lack["kind"]: lack["text"] for lack in trace.info["lacks"]}


def stripped(program):
    run(require("objcopy"), "--only-keep-debug", program, "apart.debug")
    run("objcopy", "--strip-all", program, "stripped")
    Path("symbols").mkdir()
    shutil.move("apart.debug", "symbols")
    return "./stripped"


@pytest.mark.parametrize("flags", ["-static-pie", "-static -fuse-ld=lld"])
def test_any_kind_of_static_executable_is_recorded(flags):
    trace = record(".", c_calls(*flags.split()), "every_function")
    assert_all_made_and_freed_in(trace, "every_function")


def test_a_static_program_that_runs_itself_again_through_proc_is_followed(in_tmp_path):
    program = build("leaks/clean_ends.c", "-DRAW_CALLS", "-static")
    record(".", program, "by_raw_call_after_exec", status=7)
    (second,) = others(in_tmp_path)
    assert second.total("heap", "--in", "lose")[0] > 0


@pytest.mark.parametrize("scenario", ["by_fork", "by_posix_spawn"])
def test_a_program_with_glibc_2_28_in_it_has_its_children_followed(in_tmp_path, scenario):
    root = old_root()
    sysroot = [f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64"]
    # The system's libgcc wants it for exceptions, which this program has none of.
    sysroot.append("-Wl,--defsym=_dl_find_object=getppid")
    record(".", build("children.c", "-static", *sysroot), scenario).assert_is_sound()
    (child,) = others(in_tmp_path)
    assert child_blocks(child) == (6000 if scenario == "by_fork" else 2000)


def test_operators_are_recorded_and_may_throw():
    trace = record(".", cpp_calls("-static"), "every_operator")
    announced = [line.split()[0] for line in trace.result.stdout.splitlines()]
    assert [block["address"] for block in trace.blocks("--in", "every_operator")] == announced
    trace = record(".", cpp_calls("-static"), "throwing")
    assert_all_made_and_freed_in(trace, "after_failure")


def test_the_heap_is_laid_out_as_untraced():
    # The first thread's variables lie in the break, whose start is otherwise left to chance.
    launcher = [require("setarch"), "--addr-no-randomize"]
    assert_unchanged(".", *launcher, build("unchanged.c", "-static"), "heap_layout")


def test_the_api_reports_to_the_same_trace():
    trace = record(".", linked("thinned.c", "static", "-static"), "sampled")
    assert by_heap(trace) == {"Pool": (200_000 * 100, 200_000)}
    assert trace.total("heap", "--in", "huge") == (1, 10 << 20)


def test_a_stripped_program_is_recorded_with_its_debug_file():
    program = stripped(build("holders.c", "-static"))
    trace = record(".", program, "before_the_top", flags=(*AT_EXIT, "--debug-dir", "symbols"))
    assert leaked(trace) == LEAKS["before_the_top"]


def test_a_stripped_program_is_recorded_by_the_offsets_of_its_functions():
    whole = build("endings.c", "-static-pie")
    offset = re.search(r"(\w+) \w malloc\n", run("nm", whole).stdout)[1]
    hook = f"malloc:stripped+0x{offset}(size)"
    trace = record(".", stripped(whole), "exited", flags=("--hook", hook), status=7)
    assert len(trace.blocks_of_size(4321)) == 1 and trace.info["ending"]["status"] == 7


def test_a_stripped_child_runs_on_and_is_lacking(in_tmp_path):
    script = f"{stripped(build('children.c', '-static'))} be_child; true"
    trace = record(".", "sh", "-c", script)
    assert trace.result.stdout == f"{UNDISTURBED}\n" and others(in_tmp_path, "stripped") == []
    assert "no symbol for an allocator" in lacks(trace)["unrecorded-process"]


def test_a_script_with_a_static_interpreter_is_recorded():
    Path("script").write_text(f"#!{c_calls('-static')} every_function\n")
    Path("script").chmod(0o755)
    assert_all_made_and_freed_in(record(".", "./script"), "every_function")


STARTS = {
    "spawn": "os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)",
    "exec on a thread": "threading.Thread(target=os.execv, args=(command[0], command)).start()",
    "after a failed exec": """
try:
    os.execv(command[0], ["x" * 1_000_000])
except OSError:
    assert "TracerPid:\\t0" in open("/proc/self/status").read()
    os.execv(command[0], command)
""",
}


@pytest.mark.parametrize("way", STARTS)
def test_a_dynamic_program_starts_a_static_one(in_tmp_path, way):
    script = f"import os, sys, threading\ncommand = sys.argv[1:]\n{STARTS[way]}"
    program = build("children.c", "-static")
    trace = record(".", sys.executable, "-S", "-c", script, program, "be_child")
    assert trace.result.stdout == f"{UNDISTURBED}\n"
    assert [child_blocks(child) for child in others(in_tmp_path, "children")] == [2000]


def test_many_static_children_at_once_each_get_a_trace(in_tmp_path):
    script = 'for i in $(seq 20); do "$0" be_child & done; wait'
    record(".", "sh", "-c", script, build("children.c", "-static"))
    assert [child_blocks(child) for child in others(in_tmp_path, "children")] == [2000] * 20


def test_without_ptrace_it_is_refused_and_as_a_child_it_runs_on():
    program = build("children.c", "-static")
    recorder = [build("without_ptrace.c"), MEMTRACE, "record", "-o", "test.memtrace", "--"]
    result = run(*recorder, program, "be_child", status=125)
    assert "needs ptrace" in result.stderr and result.stdout == ""
    assert not Path("test.memtrace").exists()
    result = run(*recorder, "sh", "-c", f"{shlex.quote(str(program))} be_child; true")
    assert result.stdout == f"{UNDISTURBED}\n"
    assert "needs ptrace" in lacks(Trace(Path("test.memtrace")))["unrecorded-process"]


def test_one_that_only_leaves_out_is_said_to_hide_its_children():
    script = '"$0" be_child; true'
    trace = record(".", "sh", "-c", script, build("children.c", "-static"), flags=("--only", "sh"))
    assert "--only leaves it out" in lacks(trace)["unrecorded-process"]


def test_a_static_child_of_an_attached_process_is_recorded(in_tmp_path):
    script = 'echo ready; read line; "$0" be_child; read line; true'
    with start("sh", "-c", script, build("children.c", "-static")) as running:
        assert running.read_line() == "ready"
        with attached(running.pid, "-o", "test.memtrace"):
            running.send_line()
            assert running.read_line() == UNDISTURBED
        running.finish()
    assert [child_blocks(child) for child in others(in_tmp_path, "children")] == [2000]


@pytest.mark.parametrize("scenario", ["little_address_space", "no_address_space", "handlers"])
def test_it_behaves_as_untraced_under_its_own_limits(scenario):
    program, variables = build("own_limits.c", "-static"), {"MALLOC_ARENA_MAX": "1"}
    trace = record(".", program, scenario, env=variables)
    assert trace.result.stdout == run(program, scenario, env=variables).stdout


def test_a_hook_fits_on_a_fibers_stack_and_in_a_signal_handler():
    trace = record(".", build("small_stacks.c", "-static"))
    (block,) = trace.blocks_of_size(4002)
    assert {"on_signal", "call_in_handler"} <= set(functions(block["allocated"]))
