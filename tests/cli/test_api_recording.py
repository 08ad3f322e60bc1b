"""Recordings that the program starts itself: the raw file, its endings, and its names."""

import random
import shutil
import signal

import harness
import pytest
from api_harness import (
    HEADERS,
    WITHOUT_FREE_STACKS,
    WITHOUT_MALLOC,
    by_heap,
    linked,
    played,
    recording_to,
    scenario,
    traced,
)
from harness import LIBRARY, Trace, build, functions, memtrace, record, run, start
from known_traces import explanation, sizes


def made(trace):
    return sizes(trace.query("blocks", "--in", "make", "--sort", "oldest"))


@pytest.mark.parametrize(
    "name, status, ending",
    [
        ("crashed", -signal.SIGSEGV, "signal"),
        ("exited_abruptly", 7, "abrupt-exit"),
        ("exited_quickly", 0, "abrupt-exit"),
        ("became_daemon", 0, "abrupt-exit"),
        ("handles_crash_if_nobody_does", signal.SIGSEGV, "abrupt-exit"),
        ("killed", -signal.SIGKILL, "unknown"),
        ("main_thread_ends", 0, "exit"),
        ("forks", 0, "exit"),
    ],
)
@pytest.mark.parametrize("linking", ["static", "shared"])
def test_the_last_block_is_in_the_file_however_the_program_ends(name, status, ending, linking):
    trace = scenario(name, "api", linking, status=status)
    assert made(trace) == [2001]
    assert (trace.info["ending"]["kind"], trace.info["complete"]) == (ending, ending == "exit")


def test_a_program_that_closes_every_descriptor_is_still_recorded():
    trace = scenario("closes_descriptors", "api")
    trace.assert_is_sound()
    assert made(trace) == [2001, 2002]


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_a_library_that_is_loaded_later_is_hooked_and_named(linking):
    plugin = build("api_plugin.cpp", *LIBRARY)
    trace = scenario("loads_plugin", "api", linking, variables={"PLUGIN": str(plugin)})
    trace.assert_is_sound()
    for size in (4001, 4002):
        assert functions(trace.blocks_of_size(size)[0]["allocated"])[0] == "plugin_run"


@pytest.mark.parametrize("linking", ["static", "shared"])
def test_a_plugins_calls_join_the_recording_of_a_host_with_the_static_library(linking):
    plugin = linked("api_plugin_user.c", linking, *LIBRARY)
    trace = scenario("loads_plugin", "api", variables={"PLUGIN": str(plugin)})
    assert by_heap(trace) == {"plugin": (9, 1)}


def test_an_abrupt_exit_is_flushed_without_mallocs_hooks_too():
    trace = scenario("exited_abruptly", "api", flags=WITHOUT_MALLOC, status=7)
    assert trace.info["ending"] == {"kind": "abrupt-exit", "status": 7, "detail": ""}


def test_a_signal_handler_may_call_the_api_in_the_middle_of_a_call():
    assert (
        run(*harness.target.launcher, linked("api_scenarios.c"), "interrupted_calls").stderr == ""
    )


def test_forked_children_know_their_heaps_whatever_other_threads_were_doing(in_tmp_path):
    run(linked("api_scenarios.c"), "children_record")
    assert [by_heap(Trace(name)) for name in "abcdefgh"] == [{"pool": (5, 1)}] * 8


def test_a_cancelled_thread_still_completes_a_shutdown(in_tmp_path):
    assert scenario("cancelled", "api").info["complete"] and Trace("again.raw").info["complete"]


def test_a_late_start_covers_more_cores_than_it_keeps_apart(in_tmp_path):
    run(linked("api_scenarios.c"), "many_ranges")
    Trace("late.raw").assert_is_sound()
    assert by_heap(Trace("late.raw")) == {"pool": (20000 * 4096, 20000)}


def test_a_pool_that_is_older_than_the_recording_counts_in_the_peak(in_tmp_path):
    run(linked("api_scenarios.c"), "older_pool")
    assert 70000 <= Trace("late.raw").info["peak"]["bytes"] < 80000


def test_calls_through_pointers_from_before_the_start_bring_a_warning_and_no_finding(in_tmp_path):
    run(linked("api_scenarios.c", "static", "-fPIE", "-pie"), "saved_pointers")
    trace = Trace("late.raw")
    assert trace.findings == [] and "calls of free were missed" in trace.info["warnings"][0]


def test_flags_leave_out_malloc_and_the_stacks_of_frees():
    assert scenario("job", "api", flags=WITHOUT_MALLOC).info["heaps"] == []
    trace = played("create 0 :H; allocate 0 8 1 0; free 0 8", "api", flags=WITHOUT_FREE_STACKS)
    (block,) = trace.blocks("--heap", "H")
    assert block["freed"]["stack"] == [] and block["allocated"]["stack"]


def test_a_start_that_fails_says_why_and_changes_nothing(in_tmp_path):
    run(linked("api_scenarios.c"), "refusals")
    assert [path.name for path in in_tmp_path.iterdir()] == ["a"]


def test_under_record_starting_makes_no_file_and_joins(in_tmp_path):
    trace = played("create 0 :H; start 0 :own.raw; allocate 0 8 1 0; shutdown; allocate 0 16 2 0")
    assert by_heap(trace) == {"H": (3, 2)} and not list(in_tmp_path.iterdir())


@pytest.mark.parametrize("cores", [8000, 8300])
def test_a_late_start_says_when_older_cores_were_too_many_to_keep_apart(in_tmp_path, cores):
    added = "".join(f"add_core 0 {4096 * number} 64\n" for number in range(1, cores + 1))
    run(linked("api_script.c"), input=f"create 0 :H\n{added}start 0 :late.raw\n")
    trace = Trace("late.raw")
    is_exact = trace.query("fragmentation", "--heap", "H")["range_count"] == cores
    says_so = "older-ranges" in [lack["kind"] for lack in trace.info["lacks"]]
    assert (is_exact, says_so) == (cores == 8000, cores != 8000)


def test_a_late_start_knows_older_heaps_and_does_not_blame_older_blocks(in_tmp_path):
    script = """create 0 :H
        add_core 0 4096 8192
        remove_core 0 8192 4096
        reserve 4096 8192 :r
        allocate 0 4096 1 0
        start 0 :first.raw
        free 0 4096
        allocate 0 5000 2 0
        free 0 5000
        free 0 5000
        shutdown
        start 0 :second.raw
        allocate 0 6000 3 0
        """
    run(linked("api_script.c"), input=script)
    first, second = Trace("first.raw"), Trace("second.raw")
    assert [finding["kind"] for finding in first.findings] == ["double-free"]
    assert first.info["ending"]["kind"] == "shutdown" and first.info["complete"]
    second.assert_is_sound()
    ranges = second.query("fragmentation", "--heap", "H")["ranges"]
    assert [(each["size"], each["used"]) for each in ranges] == [(4096, 3)]
    assert second.query("rss")["reservations"][0]["name"] == "r"

    run(linked("api_scenarios.c"), "older_blocks")
    Trace("late.raw").assert_is_sound()
    assert made(Trace("late.raw")) == [3002]


def test_a_static_executable_records_its_heaps_and_says_that_malloc_is_missing():
    program = linked("api_script.c", "static", "-static")
    trace = traced(program, starter="api", input="create 0 :H\nallocate 0 8 1 2\n")
    assert functions(trace.blocks("--heap", "H")[0]["allocated"])[0] == "site_2"
    assert "calls of malloc are not recorded" in trace.info["warnings"][0]


def test_a_program_with_its_own_malloc_is_recorded_for_its_heaps(tmp_path):
    allocator = build("bump_allocator.c", "-c", name="allocator.o")
    program = linked("api_script.c", "static", str(allocator))
    assert by_heap(record(tmp_path, program, input="create 0 :H\nallocate 0 8 1 2\n")) == {
        "H": (1, 1)
    }


@pytest.mark.parametrize("language", ["-std=c99", "-xc++"])
def test_the_header_is_clean_and_compiles_out_with_its_arguments(language, tmp_path):
    flags = (language, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror")
    compiler = "g++" if language == "-xc++" else "gcc"
    build("api_user.c", *HEADERS, "-c", *flags, name="user.o", compiler=compiler)
    absent = build("api_user.c", *HEADERS, "-DMEMTRACE_ENABLE=0", *flags, compiler=compiler)
    run(absent, tmp_path / "none", status=0)
    assert "memtrace" not in run("nm", absent).stdout and not (tmp_path / "none").exists()
    run(linked("api_user.c"), status=1)


@pytest.fixture
def moved(in_tmp_path):
    """A raw recording whose program has since moved to the directory `bin`."""
    program = shutil.copy(linked("api_scenarios.c"), in_tmp_path / "game")
    run(program, "job", env=recording_to("game.raw"))
    (in_tmp_path / "bin").mkdir()
    shutil.move(program, "bin/game")


def has_names(path):
    trace = Trace(path)
    is_named = "make" in functions(trace.blocks_of_size(1002)[0]["allocated"])
    assert any("have no names" in text for text in trace.info["warnings"]) != is_named
    return is_named


def test_import_finds_names_through_a_symbol_path(moved):
    assert not has_names("game.raw")
    memtrace("import", "game.raw", "-o", "out.memtrace", "--symbol-path", "bin")
    assert has_names("out.memtrace")
    assert "No such file" in explanation("import", "game.raw", "-o", "x", "--symbol-path", "no")
    assert "is being read" in explanation("import", "game.raw", "-o", "./game.raw")


def test_resolve_turns_a_raw_recording_into_a_trace(moved, in_tmp_path):
    memtrace("resolve", "game.raw", "--symbol-path", "bin")
    assert has_names("game.raw") and b"MEMTRC" in (in_tmp_path / "game.raw").read_bytes()[:8]
    assert sorted(path.name for path in in_tmp_path.iterdir()) == ["bin", "game.raw"]


@pytest.mark.parametrize("cut_bytes, state", [(0, "whole"), (10, "cut")])
def test_resolve_appends_names_to_a_trace(moved, in_tmp_path, cut_bytes, state):
    path = in_tmp_path / "out.memtrace"
    memtrace("import", "game.raw", "-o", path)
    before = path.read_bytes()
    path.write_bytes(before[: len(before) - cut_bytes])
    memtrace("resolve", path, "--symbol-path", "bin")
    after = path.read_bytes()
    assert after.startswith(before[:-40]) and has_names(path)
    assert Trace(path).info["file"]["state"] == state
    assert "for 0 frames" in memtrace("resolve", path, "--symbol-path", "bin").stderr
    assert path.read_bytes() == after


def test_a_recording_that_is_being_written_opens_but_is_not_replaced(tmp_path):
    trace = Trace(tmp_path / "live.raw")
    with start(linked("api_scenarios.c"), "waiting", env=recording_to(trace.path)) as running:
        running.read_line()
        assert made(trace) == [2001] and "still recording" in str(trace.info["warnings"])
        assert "still being recorded" in explanation("resolve", trace.path)
        running.finish()
    assert made(trace) == [2001, 2002]


def test_a_cut_or_damaged_recording_keeps_what_came_before(tmp_path):
    lines = ["create 0 :H"] + [f"allocate 0 {i * 4099} 7 0" for i in range(1, 100001)]
    data = played(lines, "api").path.read_bytes()
    for place in random.Random(1).sample(range(len(data) // 2, len(data) - 2000), 3):
        cut, damaged = tmp_path / "cut", tmp_path / "damaged"
        cut.write_bytes(data[:place])
        damaged.write_bytes(data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :])
        count, size = Trace(cut).total("heap", "--heap", "H")
        assert 10000 < count < 100000 and size == 7 * count
        assert Trace(damaged).total("heap", "--heap", "H") == (count, size)
        assert "cut short" in str(Trace(cut).info["warnings"])
        assert "damaged at byte" in str(Trace(damaged).info["warnings"])
        assert not Trace(damaged).info["complete"]
        assert "damaged" in explanation("resolve", damaged) and len(damaged.read_bytes()) == len(
            data
        )


def test_a_newer_raw_format_names_the_release_that_it_needs(tmp_path):
    (tmp_path / "new").write_bytes(b"\x89MEMRAW\n\3\0\0\0" + b"3.1.0".ljust(12, b"\0"))
    assert "needs memtrace 3.1.0" in explanation("info", tmp_path / "new")


def test_a_recording_that_the_program_starts_lacks_its_older_blocks_and_its_children():
    kinds = {lack["kind"] for lack in scenario("forks", "api").info["lacks"]}
    assert {"late-start", "unrecorded-process"} <= kinds


@pytest.mark.parametrize("how", ["posix_spawn", "system", "popen", "vfork", "not at all"])
def test_a_recording_that_the_program_starts_lacks_a_child_however_it_is_started(how):
    trace = scenario("starts_child", "api", variables={"HOW": how})
    kinds = {lack["kind"] for lack in trace.info["lacks"]}
    assert ("unrecorded-process" in kinds) == (how != "not at all")


def test_a_recording_that_the_program_starts_has_its_double_free():
    trace = scenario("frees_twice", "api")
    assert [finding["kind"] for finding in trace.findings] == ["double-free"]
