"""The API and the legacy headers on Windows: as a DLL, as a static library, and as sources."""

import os

import pytest
from api_harness import by_heap
from harness import PROGRAMS, Trace, functions, run
from server_harness import serving
from test_api_heaps import random_calls
from test_api_scripts import assert_stacks_are_as_printed
from wine import BUILT, LINKINGS, MINGW, build, record, self_recorded, wine

pytestmark = pytest.mark.usefixtures("wine")


@pytest.mark.parametrize("linking", LINKINGS)
@pytest.mark.parametrize("starter", [record, self_recorded])
def test_random_calls_agree_with_a_plain_replay(starter, linking):
    lines, expected = random_calls(1)
    trace = starter(build("api_script.c", *LINKINGS[linking]), input="\n".join(lines))
    assert {mark: by_heap(trace, "--at", mark) for mark in expected} == expected
    assert functions(trace.blocks("--heap", "h1")[0]["allocated"])[0] == "site_0"
    trace.assert_is_sound()


@pytest.mark.parametrize("linking", LINKINGS)
def test_every_function_of_the_api_is_there(in_tmp_path, linking):
    wine(build("api_user.c", *LINKINGS[linking]), "user.raw", status=1)
    assert by_heap(Trace("user.raw"), "--at", "made 1") == {"pool": (10, 1)}


def test_a_path_is_utf8_or_refused(in_tmp_path):
    program = build("api_user.c", *LINKINGS["static"])
    # main() gets its arguments in the system's code page.
    wine(program, "üser.raw", status=100)
    assert list(in_tmp_path.glob("*.raw")) == []
    wine(program, "üser.raw".encode().decode("cp1252"), status=1)
    assert [path.name for path in in_tmp_path.glob("*.raw")] == ["üser.raw"]


@pytest.mark.parametrize("linking", LINKINGS)
def test_a_program_moves_from_a_file_to_a_collector(in_tmp_path, linking):
    with serving(in_tmp_path / "traces") as server:
        script = ["start 0 :first.raw", "create 0 :pool", "allocate 0 64 10 1"]
        script += [f"connect 0 :{server.collector}", "allocate 0 128 20 2", "flush"]
        result = wine(build("api_script.c", *LINKINGS[linking]), input="\n".join(script))
        trace = server.trace()
    assert result.stdout.split() == ["0", "0"] and not os.path.exists("first.raw")
    assert [functions(b["allocated"])[0] for b in trace.blocks("--heap", "pool")] == [
        "site_1",
        "site_2",
    ]


@pytest.mark.parametrize("linking", LINKINGS)
def test_a_variable_starts_a_recording(tmp_path, linking):
    with serving(tmp_path) as server:
        environment = {**os.environ, "MEMTRACE_CONNECT": server.collector}
        wine(
            build("api_script.c", *LINKINGS[linking]),
            input="create 0 :pool\nallocate 0 64 10 1",
            env=environment,
        )
        assert by_heap(server.trace()) == {"pool": (10, 1)}


def assert_is_the_legacy_program(trace):
    assert by_heap(trace, "--at", "Level 1") == {
        "Early": (11, 1),
        "Main": (2100, 6),
        "CRT Heap": (700, 1),
    }
    (texture,) = trace.blocks("--heap", "Main", "--max-size", 100, "--min-size", 100)
    assert functions(texture["allocated"])[0].startswith("LoadTexture")
    trace.assert_is_sound()


@pytest.mark.parametrize("linking", LINKINGS)
def test_a_legacy_program_compiles_unchanged_and_writes_its_file(in_tmp_path, linking):
    wine(
        build("legacy_api.cpp", "-Wall", "-Werror", "-DMEMTRACE_USE_TEMP_FILE", *LINKINGS[linking])
    )
    assert_is_the_legacy_program(Trace("memtrace.tmp"))


def test_a_legacy_program_connects_as_its_command_line_says(tmp_path):
    with serving(tmp_path) as server:
        wine(build("legacy_api.cpp", *LINKINGS["static"]), "-memtrace", server.collector)
        assert_is_the_legacy_program(server.trace())


def test_the_libraries_define_no_name_that_a_program_could_have():
    lines = run(
        f"{MINGW}-nm", "-g", "--defined-only", BUILT / "libmemtrace-static.a"
    ).stdout.splitlines()
    names = [line.split()[2] for line in lines if len(line.split()) == 3]
    assert (
        names
        and [name for name in names if not name.startswith(("memtrace_", ".refptr.", ".weak."))]
        == []
    )
    header = (PROGRAMS.parents[1] / "include/memtrace/memtrace.h").read_text()
    exports = run("llvm-readobj", "--coff-exports", BUILT / "memtrace.dll").stdout.split("Name: ")[
        1:
    ]
    assert exports and [each for each in exports if f"{each.split()[0]}(" not in header] == []


@pytest.mark.parametrize("starter", [record, self_recorded])
def test_script_frames_stand_in_their_place_among_native_ones(starter):
    trace = starter(build("api_walker.c", *LINKINGS["static"]), 1, 300, 14)
    assert_stacks_are_as_printed(trace, 300)
