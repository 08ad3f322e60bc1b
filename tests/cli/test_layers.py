"""The check that dependencies point one way finds those that do not."""

import sys

import pytest
from harness import PROGRAMS, run

RULES = """memtrace_library(base)
memtrace_library(trace memtrace_base PkgConfig::ZSTD)
memtrace_library(query memtrace_trace)
target_link_libraries(memtrace PRIVATE memtrace_query)
"""


@pytest.mark.parametrize(
    "rules, file, header, complaint",
    [
        (RULES, "cli/a.c", "base/b.h", ""),
        (RULES, "trace/a.h", "query/b.h", "trace may not use query"),
        (RULES, "runtime/linux/a.c", "base/b.h", "runtime may not use base"),
        (RULES.replace("(base", "(base memtrace_query"), "base/a.c", "query/b.h", "on itself"),
    ],
)
def test_only_an_include_against_the_direction_is_refused(tmp_path, rules, file, header, complaint):
    (tmp_path / "CMakeLists.txt").write_text(rules)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    script = PROGRAMS.parents[1] / "scripts/check_layers.py"
    assert complaint in run(sys.executable, script, tmp_path, status=int(bool(complaint))).stderr
