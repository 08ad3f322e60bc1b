"""The tests of exactness again, on programs for Linux on aarch64 that qemu runs.

Left out is what qemu changes: the program's name and threads, limits, and the reuse of addresses.
"""

# flake8: noqa: F401
import json
import os
import shlex
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import harness
import pytest
import test_api_recording
from harness import BUILD_DIR, MEMTRACE, PROGRAMS, Target, build, require, run
from server_harness import serving
from test_api_heaps import (
    test_a_block_has_its_callers_stack_however_the_api_is_linked,
    test_a_pool_in_a_block_from_malloc_counts_once,
    test_each_misuse_is_found_with_its_block_and_recording_goes_on,
    test_random_calls_with_ranges_and_resets_agree_with_a_plain_replay,
    test_threads_that_free_each_others_blocks_agree_with_their_own_count,
)
from test_api_recording import (
    test_a_library_that_is_loaded_later_is_hooked_and_named,
    test_a_signal_handler_may_call_the_api_in_the_middle_of_a_call,
)
from test_api_scopes import (
    test_a_mark_takes_a_format_and_leaves_errno,
    test_kinds_combine_and_nested_scopes_keep_their_chain,
    test_saved_scopes_follow_a_job_to_another_thread_and_apply_to_malloc,
)
from test_record_calls import (
    test_a_block_is_temporary_when_freed_before_the_next_allocation,
    test_a_realloc_is_one_event_one_free_and_one_allocation,
    test_an_allocator_whose_functions_call_each_other_is_recorded_once,
    test_calls_before_and_after_main_are_recorded,
    test_each_c_function_is_recorded_once,
    test_each_operator_is_recorded_once,
    test_failed_calls_count_as_nothing_and_leave_the_old_block_live,
    test_recording_goes_on_after_new_throws,
    test_sizes_have_64_bits,
)
from test_record_modules import (
    test_plugins_come_and_go_while_other_threads_allocate,
)
from test_record_stacks import (
    SCENARIOS,
    compare_with_backtrace,
    oracle,
    test_a_stack_past_the_limit_keeps_its_inner_frames_and_is_marked,
    test_a_stack_through_generated_code_with_no_frame_pointer_is_marked_as_cut,
    test_stacks_equal_backtrace_around_exceptions,
    test_stacks_equal_backtrace_when_plugins_share_an_address,
    test_ten_thousand_frames_are_kept_whole,
)
from test_record_threads import (
    SHARED_ARENA,
    assert_totals_agree,
    record_interrupted,
    record_threads,
    test_a_thread_keeps_recording_after_jumping_out_of_hooks,
    test_events_of_idle_and_cancelled_threads_arrive,
    test_exit_while_other_threads_allocate_is_a_clean_end,
    test_hundreds_of_threads_can_be_alive_at_once,
    test_racing_reallocs_agree_with_other_settings,
)

SYSROOT = "/usr/aarch64-linux-gnu"
CLANG_FLAGS = ("--target=aarch64-linux-gnu", "-fuse-ld=lld")


class Aarch64(Target):
    """This machine's recorder, beside the other machine's runtime. It can sign return addresses."""

    libraries = BUILD_DIR.resolve() / "aarch64"
    tool = libraries / "memtrace"
    launcher = ("qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", SYSROOT)
    launcher += ("-E", f"LD_LIBRARY_PATH={SYSROOT}/lib")
    record_flags = ("--clock", "shared")

    def compiler(self, source, name):
        return [require("clang++" if source.suffix == ".cpp" else "clang"), *CLANG_FLAGS]


@pytest.fixture(autouse=True, scope="module")
def on_aarch64():
    shutil.copy(MEMTRACE, Aarch64.tool)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "target", Aarch64())
        yield


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(
    "flag", ["-O2", "-fno-omit-frame-pointer", "-no-pie", "-mbranch-protection=standard"]
)
def test_stacks_equal_backtrace(tmp_path, scenario, flag):
    compare_with_backtrace(tmp_path, build("stacks.c", flag, oracle()), scenario, at_least=12)


def test_this_emulator_really_signs_return_addresses():
    program = build("signed_return.c", "-mbranch-protection=standard")
    assert run(*Aarch64.launcher, program).stdout == "signed\n"


# qemu's clock moves in steps that many events fit into.
@pytest.mark.parametrize("scenario", ["one_thread", "freeing_for_each_other", "racing_reallocs"])
def test_totals_agree_to_the_byte(tmp_path, scenario):
    assert_totals_agree(record_threads(tmp_path, scenario))


@pytest.mark.parametrize(
    "name, status, ending",
    [
        ("crashed", -signal.SIGSEGV, "signal"),
        ("exited_abruptly", 7, "abrupt-exit"),
        ("forks", 0, "exit"),
    ],
)
def test_the_last_block_is_in_the_file_however_the_program_ends(name, status, ending, in_tmp_path):
    test_api_recording.test_the_last_block_is_in_the_file_however_the_program_ends(
        name, status, ending, "static"
    )


# Before version 15, clang does not describe aarch64's epilogues, so a signal there cuts a stack.
@pytest.mark.parametrize("scenario", ["same_stack", "alternate_stack"])
def test_a_handler_that_interrupts_a_hook_loses_nothing(tmp_path, scenario):
    trace = record_interrupted(tmp_path, scenario)
    steps, signals = map(int, trace.result.stdout.split())
    assert trace.total("allocations", "--in", "in_handler") == (signals, 5 * signals)
    assert trace.total("allocations", "--in", "in_loop", "--max-size", 3) == (steps, 3 * steps)
    assert trace.total("allocations", "--in", "main", "--min-size", 5)[0] > 0.9 * signals > 0
    trace.assert_is_sound()


def test_a_device_with_only_the_preloaded_runtime_records_to_a_collector(tmp_path):
    with serving(tmp_path, "--sysroot", SYSROOT) as server:
        variables = ["-E", f"LD_PRELOAD={Aarch64.libraries}/libmemtrace-preload.so"]
        variables += ["-E", f"MEMTRACE_CONNECT={server.collector}"]
        command = [*Aarch64.launcher, *variables, build("threads.c"), "racing_reallocs"]
        result = run(*command, env=SHARED_ARENA)
        trace = server.trace()
    trace.result = result
    assert_totals_agree(trace)
    assert "aarch64" in trace.info["platform"]


def test_the_tools_own_sources_compile():
    source = PROGRAMS.parents[1] / "src"
    listed = json.loads((BUILD_DIR / "compile_commands.json").read_text())
    commands = {
        each["file"]: each["command"] for each in listed if each["file"].startswith(f"{source}/")
    }
    # The build leaves out what knows x86's registers, as src/CMakeLists.txt says.
    commands[f"{source}/record/linux/other_cpus.c"] = commands[f"{source}/record/linux/recorder.c"]
    x86_only = tuple(
        f"{source}/{part}/"
        for part in (
            "runtime",
            "record/linux/attach",
            "record/linux/inject",
            "record/linux/patch",
            "record/linux/snapshot",
        )
    )
    files = [file for file in commands if not file.startswith(x86_only)]
    # The libraries' headers are the same on both machines.
    cross = [CLANG_FLAGS[0], "-idirafter", "/usr/include", "-Wno-unknown-warning-option"]

    def compile_one(file):
        _, *flags, _, _, _, _ = shlex.split(commands[file])  # It ends in -o OBJECT -c SOURCE.
        run("clang", *flags, *cross, "-Werror", "-O0", "-g0", "-c", file, "-o", os.devnull)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert len(list(pool.map(compile_one, files))) > 100
