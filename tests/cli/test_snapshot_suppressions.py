"""Suppressions mean what they do in LeakSanitizer."""

import re
from functools import lru_cache

import pytest
from harness import build, memtrace, record, run
from known_traces import new_directory
from snapshot_harness import AT_EXIT

MALLOC, CALLOC, REALLOC, ALIGNED, NEW, ARRAY = (1 << bit for bit in range(6))
ALL = 63
SUPPRESSED = {
    "calloc": CALLOC,
    "realloc": REALLOC,
    "malloc": MALLOC,
    "interceptor_calloc": CALLOC,
    "aligned_alloc": ALIGNED,
    "operator new": NEW | ARRAY,
    "operator new[]": ARRAY,
    "by_?alloc": 0,
    "by_*alloc": MALLOC | CALLOC | REALLOC,
    "^by_a": ALIGNED | ARRAY,
    "^y_new": 0,
    "by_new$": NEW,
    "by_ne$": 0,
    "suppressed.cpp": ALL,
}


@lru_cache(maxsize=None)
def recorded(*flags, compiler=None):
    program = build("leaks/suppressed.cpp", *flags, compiler=compiler)
    return record(new_directory(), program, flags=AT_EXIT)


def leaked_bytes(trace, *flags):
    return trace.total("leaks", *flags)[1]


@pytest.mark.parametrize("pattern", SUPPRESSED)
def test_a_rule_suppresses_the_same_blocks_in_both(pattern, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text(f"leak:{pattern}\n")
    assert leaked_bytes(recorded(), "--suppressions", rules) == ALL - SUPPRESSED[pattern]

    options = f"suppressions={rules}:use_registers=0:use_stacks=0:fast_unwind_on_malloc=0"
    program = build("leaks/suppressed.cpp", "-fsanitize=leak")
    errors = run(program, env={"LSAN_OPTIONS": options}, status=None).stderr
    sizes = re.findall(r"Direct leak of (\d+) byte", errors)
    assert sum(map(int, sizes)) == ALL - SUPPRESSED[pattern]


@pytest.mark.parametrize(
    "compiler, flags",
    [("g++", ["-O0"]), ("g++", ["-O2", "-no-pie", "-fno-pie"]), ("clang++", ["-O2", "-fPIC"])],
)
@pytest.mark.parametrize("rules", ['"leak:by_calloc"', "rules_variable"])
def test_the_programs_own_rules_apply(rules, compiler, flags):
    assert leaked_bytes(recorded(f"-DRULES={rules}", *flags, compiler=compiler)) == ALL - CALLOC


def test_they_add_to_a_files_and_count_for_a_gate(tmp_path):
    trace = recorded("-DRULES=rules_variable")
    (tmp_path / "rules").write_text("leak:by_new\n")
    assert leaked_bytes(trace, "--suppressions", tmp_path / "rules") == ALL - CALLOC - NEW
    output = memtrace("leaks", trace.path).stdout
    assert re.search(r"own rules matched\n +2 B +1  leak:by_calloc", output)
    memtrace("check", trace.path, "--max-leaked", ALL - CALLOC)


def test_a_stripped_program_that_exports_its_rules_keeps_them():
    assert leaked_bytes(recorded("-DRULES=rules_variable", "-s", "-rdynamic")) == ALL - CALLOC


def test_rules_that_are_computed_are_a_lack():
    answer = recorded('-DRULES=getenv("RULES")').query("leaks")
    (lack,) = answer["lacks"]
    assert answer["bytes"] == ALL and "__lsan_default_suppressions" in lack["text"]


def test_a_line_of_the_programs_that_is_no_rule_is_named():
    result = memtrace("leaks", recorded('-DRULES="leak:by_new\\nrace:x"').path)
    assert '__lsan_default_suppressions: line 2, "race:x"' in result.stderr
