"""Blocks are credited to the user's own line, whatever they were allocated through."""

import re

import pytest
from harness import PROGRAMS, build, memtrace, query, record, require, run
from known_traces import scripted

MIB = 1 << 20


def line_of(source, comment):
    lines = (PROGRAMS / "own" / source).read_text().splitlines()
    (number,) = [n for n, text in enumerate(lines, 1) if text.endswith(f"// {comment}")]
    return number


def by_line(trace, source, *flags):
    rows = trace.query("heap", "--by", "line", *flags)["children"]
    return {row["line"]: row for row in rows if row.get("file", "").endswith(source)}


def by_function(trace, *flags):
    rows = trace.query("heap", "--by", "function", *flags)["children"]
    return {row["name"]: row["bytes"] for row in rows}


@pytest.fixture(scope="module")
def five(tmp_path_factory):
    program = build("own/five_lines.c")
    return record(tmp_path_factory.mktemp("five"), program, flags=["--snapshot", "exit"])


@pytest.fixture(scope="module")
def wrapped(tmp_path_factory):
    return record(tmp_path_factory.mktemp("wrapped"), build("own/wrappers.c"))


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    return record(tmp_path_factory.mktemp("containers"), build("own/containers.cpp"))


FIRST = line_of("five_lines.c", "first")
FIVE_LINES = {FIRST: 11 * MIB, **{FIRST + i: 10 * MIB for i in range(1, 5)}}


def test_the_line_axis_keeps_the_lines_of_a_function_apart(five):
    rows = by_line(five, "five_lines.c")
    assert {line: row["bytes"] for line, row in rows.items()} == FIVE_LINES
    assert {row["name"] for row in rows.values()} == {"main"}
    assert five.total("heap", "--by", "line", "--under", rows[FIRST]["key"]) == (1, 11 * MIB)
    assert five.query("report")["lines"]["peak"]["children"] == list(rows.values())


@pytest.mark.parametrize("axis", ["function", "stack", "callers"])
def test_a_row_that_covers_several_lines_lists_them(five, axis):
    (row,) = five.query("heap", "--by", axis)["children"]
    assert {each["line"]: each["bytes"] for each in row["lines"]} == FIVE_LINES
    text = memtrace("heap", five.path, "--by", axis).stdout
    assert f"five_lines.c, 5 lines from {FIRST} to {FIRST + 4}" in text


@pytest.mark.parametrize("command, shown", [("report", 5), ("leaks", 4), ("heap", 5)])
def test_no_figure_stands_beside_a_line_that_did_not_allocate_it(five, command, shown):
    text = memtrace(command, five.path).stdout
    figures = re.findall(r"^ *([\d.]+) MiB .*five_lines\.c:(\d+)", text, re.MULTILINE)
    assert len({line for _, line in figures}) == shown
    assert all(float(mib) * MIB == FIVE_LINES[int(line)] for mib, line in figures), text


def test_an_export_gives_no_one_line_what_several_allocated(five):
    text = memtrace("export", five.path, "--format", "massif", "-o", "-").stdout
    assert "53477376 0x0: main" in text and "five_lines.c:" not in text


def test_a_card_accounts_for_its_total(five):
    card = memtrace("report", five.path, "--top", 2).stdout.split("\n\n")[1].splitlines()
    assert [row.split()[0] for row in card[1:]] == ["11.0", "10.0", "30.0"]
    assert "51.0 MiB" in card[0] and "(other: 3 more)" in card[-1]


@pytest.mark.parametrize(
    "compiler, flags", [("g++", ["-O0"]), ("g++", []), ("g++", ["-flto"]), ("clang++", [])]
)
def test_cpp_containers_are_credited_to_the_line_that_uses_them(tmp_path, compiler, flags):
    trace = record(tmp_path, build("own/containers.cpp", *flags, compiler=compiler))
    rows = by_line(trace, "containers.cpp")
    names = ["vector", "string", "map", "shared", "new"]
    row = {name: rows[line_of("containers.cpp", name)] for name in names}
    assert len(rows) == len(names)
    assert (row["vector"]["bytes"], row["string"]["bytes"], row["map"]["count"]) == (
        100000,
        50001,
        100,
    )
    assert [row[name].get("via") for name in names] == [
        ["std::vector"],
        ["std::string"],
        ["std::map"],
        ["std::make_shared"],
        None,
    ]
    place = f"containers.cpp:{line_of('containers.cpp', 'vector')}  via std::vector"
    assert place in memtrace("report", trace.path).stdout


def test_cpp_with_no_debug_information_is_told_apart_by_its_names(tmp_path):
    trace = record(tmp_path, build("own/containers.cpp", "-O0", "-g0"))
    functions = by_function(trace)
    assert (functions["core::fill(int)"], functions["core::fill(char)"]) == (100000, 50001)


@pytest.mark.parametrize("flags", [[], ["-O", "-Clto=fat"]])
def test_rust_containers_are_credited_to_the_line_that_uses_them(tmp_path, flags):
    run(require("rustc"), "-g", *flags, PROGRAMS / "own/containers.rs", "-o", tmp_path / "app")
    rows = by_line(record(tmp_path, tmp_path / "app"), "containers.rs")
    vector, index = (rows[line_of("containers.rs", name)] for name in ["vector", "map"])
    assert (vector["bytes"], vector["via"], index["via"]) == (100000, ["Vec"], ["HashMap"])
    assert rows[line_of("containers.rs", "text")]["via"] == ["to_string"]


def test_all_frames_credits_the_innermost_frame_as_it_is(containers, wrapped):
    files = containers.query("heap", "--by", "file", "--all-frames")["children"]
    assert sum(file["bytes"] for file in files if "/include/c++/" in file["name"]) >= 100000
    assert by_function(wrapped, "--all-frames")["xmalloc"] == 51600


def test_wrappers_are_seen_through_and_their_namesakes_are_not(wrapped):
    assert by_function(wrapped) == {"new_node": 50600, "main": 6000, "test_big_alloc": 4000}
    rows = wrapped.query("heap", "--by", "function")["children"]
    assert [row.get("via") for row in rows] == [["xmalloc"], ["app_alloc", "xmalloc"], None]


def test_a_trimmed_trace_sees_through_a_wrapper_of_which_it_has_one_caller(wrapped, tmp_path):
    part = tmp_path / "part.memtrace"
    memtrace("trim", wrapped.path, "start", "event:2", "-o", part)
    rows = query("heap", part, "--by", "function")["children"]
    assert [(row["name"], row["bytes"]) for row in rows] == [("main", 3000)]


def test_a_heavy_line_says_which_caller_has_most_of_it(wrapped):
    caller = line_of("wrappers.c", "heavy caller")
    assert f"of which 48.8 KiB in 1 ← main wrappers.c:{caller}" in (
        memtrace("report", wrapped.path).stdout
    )


def test_flags_and_saved_options_move_the_border(wrapped, containers, tmp_path, monkeypatch):
    assert by_function(wrapped, "--own", "xmalloc")["xmalloc"] == 51600
    assert by_function(wrapped, "--not-own", "new_node")["main"] == 56600
    # The longer pattern wins, and a directory that is own keeps its wrappers.
    narrowed = by_function(wrapped, "--not-own", "own", "--own", "own/wrappers.c")
    assert narrowed == by_function(wrapped)
    files = containers.query("heap", "--by", "file", "--own", "/usr/include")["children"]
    assert files[0]["name"].startswith("/usr/include/")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    memtrace("options", "NotOwnCode", "new_node")
    assert by_function(wrapped)["main"] == 56600
    assert by_function(wrapped, "--own", "new_node")["main"] == 6000


def test_a_package_is_not_own_code_unless_a_stack_has_nothing_else(tmp_path):
    package = tmp_path / "vcpkg_installed"
    package.mkdir()
    (package / "list.h").write_text("#include <stdlib.h>\nvoid *grow() { return malloc(700); }\n")
    (package / "all.c").write_text('#include "list.h"\nint main() { return !grow(); }\n')
    (tmp_path / "app.c").write_text('#include "list.h"\nint main() { return !grow(); }\n')
    for source, credited in [(tmp_path / "app.c", "main"), (package / "all.c", "grow")]:
        run("gcc", "-g", "-I", package, source, "-o", tmp_path / "app")
        assert by_function(record(tmp_path, tmp_path / "app")) == {credited: 700}


def test_an_entry_point_with_no_name_is_not_the_program_s_own_code(tmp_path):
    source = tmp_path / "vcpkg_installed" / "all.c"
    source.parent.mkdir()
    source.write_text("#include <stdlib.h>\nvoid *kept;\nint main() { kept = malloc(700); }\n")
    run("gcc", "-g", source, "-o", tmp_path / "app")
    run("objcopy", "--strip-symbol", "_start", tmp_path / "app")
    trace = record(tmp_path, tmp_path / "app")
    assert by_function(trace) == {"main": 700}
    (outermost,) = trace.query("heap", "--by", "stack", "--all-frames")["children"]
    assert outermost["name"].startswith("app+0x")


def test_a_comparison_credits_own_code_too(containers, wrapped):
    rows = query("diff", wrapped.path, containers.path, "--by", "line")["children"]
    changes = {(row["file"].split("/")[-1], row["line"]): row["bytes"] for row in rows}
    assert changes["containers.cpp", line_of("containers.cpp", "vector")] == 100000
    assert changes["wrappers.c", line_of("wrappers.c", "constructor")] == -50600


def test_a_comparison_gives_no_one_line_what_several_allocated(five, wrapped):
    text = memtrace("diff", wrapped.path, five.path, "--by", "function").stdout
    assert "main  five_lines.c, several lines" in text and "five_lines.c:" not in text


def test_sizes_go_from_small_to_large(wrapped):
    natural = ["512-1023 B", "1-2 KiB", "2-4 KiB", "32-64 KiB"]
    rows = wrapped.query("heap", "--by", "size", "--sort", "name")["children"]
    assert [row["name"] for row in rows] == natural
    assert sorted(rows, key=lambda row: row["rank"]) == rows
    text = memtrace("heap", wrapped.path, "--by", "heap,size", "--top", 9).stdout
    assert re.findall(r"\d+-\d+ K?i?B", text) == natural


def test_a_wrapper_may_say_for_which_sizes_it_is():
    calls = ["main,a.c,1 zcalloc_num,z.c,5", "main,a.c,2 ngx_palloc,p.c,3 ngx_palloc_large,p.c,9"]
    script = "".join(f"stack {stack}\nmalloc {n} {n}\n" for n, stack in enumerate(calls, 1))
    trace = scripted(f"thread 1 main\n{script}stack main,a.c,3 ngx_palloc,p.c,3\nmalloc 0x100 4\n")
    assert by_function(trace) == {"main": 7}
