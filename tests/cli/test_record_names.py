"""Names of modules that are deleted, stripped or split, and what is said when they are missing."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    LIBRARY,
    MEMTRACE,
    PROGRAMS,
    Trace,
    build,
    functions,
    memtrace,
    record,
    require,
    run,
    start,
    wait_until,
)
from symbol_harness import extents

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def frames_of_vanishing_plugin(way, *flags, is_privileged=False):
    """The two innermost frames of its leak, and the plugin as it was."""
    if is_privileged and os.geteuid() != 0:
        pytest.skip("only root may open the file of a mapping")
    plugin = build("plugin.c", *LIBRARY, "-DLEAK=leak", *flags)
    shutil.copy(plugin, "bundled.so")
    program = [build("vanishing_plugin.c"), way, "./bundled.so"]
    command = [MEMTRACE, "record", "--quiet", "--max-wait", "1s", "-o", "t", "--", *program]
    if os.geteuid() == 0 and not is_privileged:
        command = [require("setpriv"), "--bounding-set=-all", "--inh-caps=-all", *command]
    with start(*command) as running:
        assert running.read_line() == "ready"
        # So that the recorder cannot be quick enough to find the file at its path.
        os.kill(running.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, running.pid, os.WSTOPPED)
        running.send_line()
        assert running.read_line() == "done"
        os.kill(running.pid, signal.SIGCONT)
        wait_until(lambda: '"size":5000' in memtrace("blocks", "t", "--json", status=None).stdout)
        running.finish()
    (block,) = Trace("t").blocks_of_size(5000)
    return block["allocated"]["stack"][:2], plugin


@pytest.mark.parametrize(
    "way, flags, is_privileged",
    [
        ("deleted", (), True),
        ("deleted", ("-Wl,--build-id=none",), True),
        ("memfd", (), True),
        ("deleted but open", (), False),
        ("memfd still open", (), False),
    ],
)
def test_a_plugin_with_no_path_left_has_names_and_lines(way, flags, is_privileged):
    frames, _ = frames_of_vanishing_plugin(way, *flags, is_privileged=is_privileged)
    assert [frame["function"] for frame in frames] == ["leak", "plugin_run"]
    lines = (PROGRAMS / "plugin.c").read_text().splitlines()
    assert "malloc(5000)" in lines[frames[0]["line"] - 1]


def test_a_stopped_recorder_lets_a_plugin_load_and_says_what_it_did_not_search():
    frames_of_vanishing_plugin("deleted but open")
    (lack,) = [lack for lack in Trace("t").info["lacks"] if lack["kind"] == "allocator"]
    assert "bundled.so is not recorded, since the recorder did not answer" in lack["text"]


@pytest.mark.parametrize("flag", ["-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv", "-fuse-ld=lld"])
def test_a_plugin_that_only_memory_still_has_keeps_its_exported_names(flag):
    frames, plugin = frames_of_vanishing_plugin("deleted", flag)
    start_of_leak = f"bundled.so+{extents(plugin)['leak'][0]:#x}"
    assert [frame["function"] for frame in frames] == [start_of_leak, "plugin_run"]
    memtrace("resolve", "t", "--symbol-path", plugin.parent)
    assert functions(Trace("t").blocks_of_size(5000)[0]["allocated"])[0] == "leak"


def stripped_program():
    os.mkdir("flat")
    run("objcopy", "--only-keep-debug", build("two_calls.c"), "flat/app.debug")
    run("objcopy", "-S", "--add-gnu-debuglink=flat/app.debug", build("two_calls.c"), "app")
    return Path("app").resolve()


def allocating_functions(trace, *flags):
    tree = trace.query("heap", "--min-size", 7001, "--max-size", 7003, "--by", "function", *flags)
    return {child["name"]: child["bytes"] for child in tree["children"]}


def test_frames_with_no_name_merge_by_the_start_of_their_function():
    trace = record(".", stripped_program())
    starts = {name: f"app+{e[0]:#x}" for name, e in extents(build("two_calls.c")).items()}
    expected = {starts["twice"]: 7001 + 7002, starts["once"]: 7003}
    assert allocating_functions(trace) == expected
    assert allocating_functions(trace, "--in", starts["twice"]) == {starts["twice"]: 7001 + 7002}
    call = trace.blocks_of_size(7002)[0]["allocated"]["stack"][0]["offset"]
    assert allocating_functions(trace, "--in", f"app+{call}") == {starts["twice"]: 7002}
    memtrace("import", trace.path, "-o", "copy")
    assert allocating_functions(Trace("copy")) == expected


def test_missing_names_are_explained_until_a_flat_folder_brings_them():
    program = stripped_program()
    trace = record(".", program)
    (warning,) = trace.info["warnings"]
    assert f"frames in app lack names: {program} is stripped" in warning
    assert f"{program}.debug" in warning and "/usr/lib/debug/.build-id/" in warning
    os.mkdir("empty")
    message = memtrace("resolve", trace.path, "--symbol-path=empty").stderr
    assert "frames in app lack names" in message and " at empty, " in message
    assert "frames in app" not in memtrace("resolve", trace.path, "--symbol-path=flat").stderr
    assert allocating_functions(trace) == {"twice": 7001 + 7002, "inlined": 7003}
    assert Trace(trace.path).info["warnings"] == []


def test_a_missing_dwo_file_is_named_and_resolve_adds_its_inlined_frames():
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-D_GNU_SOURCE", "-c", PROGRAMS / "two_calls.c")
    run("gcc", "-Wl,--build-id", "two_calls.o", "-o", "app")
    os.renames("two_calls.dwo", "kept/two_calls.dwo")
    trace = record(".", "./app")
    (warning,) = trace.info["warnings"]
    assert "frames in app" in warning and str(Path("two_calls.dwo").resolve()) in warning
    assert functions(trace.blocks_of_size(7003)[0]["allocated"])[:2] == ["once", "main"]
    memtrace("resolve", trace.path, "--symbol-path=kept")
    assert functions(trace.blocks_of_size(7003)[0]["allocated"])[:2] == ["inlined", "once"]
