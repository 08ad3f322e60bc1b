"""The check that dependencies point one way finds those that do not."""

import sys

import pytest
from harness import PROGRAMS, run

RULES = """memtrace_library(base)
memtrace_library(runtime/send)
memtrace_library(trace memtrace_base PkgConfig::ZSTD)
memtrace_library(analysis memtrace_trace)
memtrace_library(record memtrace_trace memtrace_send)
target_link_libraries(memtrace PRIVATE memtrace_analysis)
"""


def check(directory, includes, rules=RULES):
    """What the check says of files that each include one header."""
    (directory / "CMakeLists.txt").write_text(rules)
    for file, header in includes.items():
        (directory / file).parent.mkdir(parents=True, exist_ok=True)
        (directory / file).write_text(f"#include {header}\n")
    script = PROGRAMS.parents[1] / "scripts/check_layers.py"
    result = run(sys.executable, script, directory, status=None)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr.strip()


@pytest.mark.parametrize(
    "includes",
    [
        {"cli/a.c": '"base/b.h"'},
        {"record/linux/a.c": '"runtime/send/b.h"'},
        {"trace/a.c": '"trace/a.h"', "trace/a.h": '"trace/b.h"'},
        {"trace/write/a.c": '"trace/read/b.h"', "trace/read/b.c": '"trace/model/c.h"'},
        {"base/os/linux.c": "<unistd.h>", "trace/write/a.c": "<fcntl.h>"},
        {"analysis/a.c": "<string.h>"},
    ],
)
def test_includes_along_the_direction_pass(tmp_path, includes):
    assert check(tmp_path, includes) == ""


@pytest.mark.parametrize(
    "includes, complaint",
    [
        ({"trace/a.h": '"analysis/b.h"'}, "trace may not use analysis"),
        ({"runtime/linux/a.c": '"base/b.h"'}, "runtime may not use base"),
        ({"record/linux/a.c": '"runtime/b.h"'}, "record may not use runtime"),
        ({"record/windows/run/a.c": '"trace/b.h"'}, "record/windows/run may not use trace"),
        ({"trace/a.c": '"trace/b.h"', "trace/b.c": '"trace/a.h"'}, "files in a circle"),
        (
            {"trace/read/a.c": '"trace/write/file/b.h"', "trace/write/c.c": '"trace/read/d.h"'},
            "folders in a circle",
        ),
        ({"analysis/tree/a.c": "<unistd.h>"}, "<unistd.h> is not portable"),
        ({"analysis/a.c": '"base/os/file.h"'}, "base/os/file.h is for the shells"),
    ],
)
def test_an_include_against_the_direction_is_refused(tmp_path, includes, complaint):
    assert complaint in check(tmp_path, includes)


def test_libraries_that_link_each_other_are_refused(tmp_path):
    rules = RULES.replace("(base", "(base memtrace_analysis")
    assert "libraries in a circle" in check(tmp_path, {}, rules)
