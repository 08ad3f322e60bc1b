"""What cannot be recorded is refused with a remedy, and no file is lost."""

import os
import shutil
from pathlib import Path

import pytest
from harness import (
    LIBRARY,
    MEMTRACE,
    PROGRAMS,
    RUNTIME,
    Trace,
    build,
    memtrace,
    record,
    require,
    run,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def assert_refused(program, status, cause, remedy):
    Path("old.memtrace").write_text("precious")
    files = sorted(os.listdir())
    for output in ([], ["-o", "old.memtrace"], ["-o", "new.memtrace"]):
        result = memtrace("record", *output, "--", program, status=status)
        error, hint = result.stderr.splitlines()[-2:]
        assert error.startswith("error: ") and cause in error
        assert hint.startswith("hint: ") and remedy in hint
    assert sorted(os.listdir()) == files
    assert Path("old.memtrace").read_text() == "precious"


def build_or_skip(compiler, *flags):
    attempt = run(require(compiler), *flags, PROGRAMS / "endings.c", "-o", "program", status=None)
    if attempt.returncode:
        pytest.skip(f"{compiler} {' '.join(flags)} does not work here: {attempt.stderr}")
    return "./program"


def write_script(text):
    Path("script").write_bytes(text.encode())
    os.chmod("script", 0o755)
    return "./script"


@pytest.mark.parametrize(
    "name, cause", [("no-such-program", "not found"), ("./absent", "no such"), ("", "not found")]
)
def test_a_missing_program_is_refused(name, cause):
    assert_refused(name, 127, cause, "check the name")


def test_a_program_in_the_current_directory_gets_a_hint_about_path():
    shutil.copy(build("endings.c"), "nearby")
    assert_refused("nearby", 127, "not found", "./nearby")


def test_a_file_or_directory_that_is_not_executable_is_refused():
    shutil.copyfile(build("endings.c"), "plain")
    assert_refused("./plain", 126, "not an executable", "chmod +x")
    assert_refused("/", 126, "not an executable", "name a program")


@pytest.mark.parametrize(
    "command, cause, remedy",
    [
        ("gcc -static -s", "no symbol for an allocator", "debug file"),
        ("gcc -static-pie -s", "no symbol for an allocator", "--hook"),
        ("musl-gcc -static -s", "no symbol for an allocator", "debug file"),
        ("gcc -m32", "32-bit", "x86-64"),
        ("gcc -fsanitize=address", "sanitizer", "without -fsanitize"),
        ("gcc -fsanitize=thread", "sanitizer", "without -fsanitize"),
        ("gcc -fsanitize=address -static-libasan", "sanitizer", "without -fsanitize"),
        ("clang -fsanitize=address", "sanitizer", "without -fsanitize"),
        ("clang -fsanitize=thread", "sanitizer", "without -fsanitize"),
        ("clang -fsanitize=memory", "sanitizer", "without -fsanitize"),
        ("clang -fsanitize=leak", "sanitizer", "without -fsanitize"),
    ],
)
def test_a_program_that_cannot_take_the_runtime_is_refused(command, cause, remedy):
    assert_refused(build_or_skip(*command.split()), 125, cause, remedy)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_sanitizer_that_leaves_malloc_alone_is_recorded(compiler):
    trace = record(".", build_or_skip(compiler, "-fsanitize=undefined"))
    assert len(trace.blocks_of_size(4321)) == 1


@pytest.mark.parametrize("kind, mode", [("setuid", 0o4755), ("setgid", 0o2755)])
def test_a_program_that_changes_its_user_or_group_is_refused(kind, mode):
    if os.geteuid() != 0 or os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setuid")
    shutil.copy(build("endings.c"), "privileged")
    os.chown("privileged", 65534, 65534)
    os.chmod("privileged", mode)
    assert_refused("./privileged", 125, kind, "record a copy")


def test_a_program_whose_loader_is_missing_is_refused():
    program = build("endings.c", "-Wl,--dynamic-linker=/absent/ld-linux-x86-64.so.2")
    assert_refused(program, 127, "cannot run", "loader is missing")


def test_a_program_whose_library_is_missing_leaves_no_trace():
    program = build("endings.c", build("early_and_late.c", *LIBRARY, "-Wl,-soname,libabsent.so"))
    assert_refused(program, 125, "nothing was recorded", "error of its own")


@pytest.mark.parametrize(
    "text, remedy", [("#!/absent/shell\n", "install it"), ("#!/bin/sh\r\n", "Unix line endings")]
)
def test_a_script_whose_interpreter_is_missing_is_refused(text, remedy):
    assert_refused(write_script(text), 127, "interpreter", remedy)


def test_a_script_whose_interpreter_is_static_and_stripped_is_refused():
    interpreter = Path(build_or_skip("gcc", "-static", "-s")).resolve()
    assert_refused(write_script(f"#!{interpreter}\n"), 125, "statically linked", "debug file")


@pytest.mark.parametrize("first_line", ["#!/bin/sh", "#! /bin/sh -e", "#!", "# no interpreter"])
def test_a_script_is_recorded_through_its_interpreter(first_line):
    trace = record(".", write_script(f'{first_line}\necho "$1"\n'), "hello")
    assert trace.result.stdout == "hello\n"
    assert trace.info["allocations"] > 0


def test_without_o_no_file_is_replaced():
    Path("endings.memtrace").write_text("precious")
    result = memtrace("record", build("endings.c"))
    assert Path("endings.memtrace").read_text() == "precious"
    assert "memtrace report endings.2.memtrace" in result.stderr
    Trace("endings.2.memtrace").assert_is_sound()


def test_o_replaces_the_whole_of_a_longer_file():
    Path("test.memtrace").write_bytes(b"x" * 1000000)
    trace = record(".", build("endings.c"))
    trace.assert_is_sound()
    assert trace.path.stat().st_size < 1000000


def test_o_cannot_replace_the_script_that_is_to_run():
    script = write_script("#!/bin/sh\necho ran\n")
    result = memtrace("record", "-o", "script", script, status=125)
    assert "-o" in result.stderr
    assert run(script).stdout == "ran\n"


def test_an_output_that_cannot_be_written_is_refused_before_the_program_runs():
    result = memtrace("record", "-o", "absent/trace", "echo", "ran", status=125)
    assert result.stdout == ""
    assert "cannot write absent/trace" in result.stderr and "-o" in result.stderr


@pytest.mark.parametrize("directory", ["my tools", "a:b", "$LIB"])
def test_memtrace_works_from_a_path_that_ld_preload_cannot_hold(directory):
    os.mkdir(directory)
    shutil.copy(RUNTIME, directory)
    command = [shutil.copy(MEMTRACE, directory), "record", "-o", "trace"]
    assert run(*command, build("children.c"), "by_system").stdout == "child sees nothing\n"
    assert len(Trace("trace").blocks_of_size(2222)) == 1


def test_memtrace_without_its_runtime_says_what_is_missing():
    result = run(shutil.copy(MEMTRACE, "."), "record", "true", status=125)
    assert RUNTIME.name in result.stderr and "hint:" in result.stderr
