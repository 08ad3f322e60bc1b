"""`leaks`: what counts as a root, what as stale, and how it compares with other tools."""

import re

import pytest
from harness import Trace, build, memtrace, record, require, run, without_lacks
from known_traces import game
from snapshot_harness import AT_EXIT, held, holders_with_api, leaked

NODE = 40
DIRECT = {
    "lose_alone": (11, 1),
    "lose_head": (NODE, 1),
    "lose_in_cycle": (NODE, 1),
    "lose_behind_freed": (13, 1),
    "lose_large": (1 << 20, 1),
}
INDIRECT = {"lose_tail": (4 * NODE + 17, 5), "lose_in_cycle": (2 * NODE, 2)}
EVERY_KIND = {**DIRECT, **INDIRECT, "lose_in_cycle": (3 * NODE, 3)}
LEAKS = {
    "every_kind": EVERY_KIND,
    "before_the_top": {"lose_before_top": (24, 1)},
    "exit_with_a_local": {"lose_alone": (11, 1)},
    "abrupt_exit": {"lose_alone": (11, 1)},
    "mappings": {"lose_alone": (11, 1)},
    "threads": {"lose_alone": (11, 1), "lose_behind_freed": (13, 1), "lose_on_thread": (42, 2)},
    "main_thread_ends_first": {"lose_on_thread": (19, 1)},
}


@pytest.mark.parametrize("compiler, flag", [("gcc", "-O2"), ("gcc", "-no-pie"), ("clang", "-O2")])
@pytest.mark.parametrize("scenario", LEAKS)
def test_just_the_lost_blocks_are_leaks(scenario, compiler, flag):
    assert leaked(held(scenario, flag, compiler=compiler)) == LEAKS[scenario]


@pytest.mark.parametrize("allocator", ["jemalloc", "mimalloc", "tcmalloc_minimal"])
def test_another_allocators_memory_is_no_root(allocator):
    found = leaked(held("every_kind", f"-l{allocator}"))
    assert {name: found[name] for name in found if name.startswith(("lose", "held"))} == EVERY_KIND


def test_direct_and_indirect_add_up_and_one_block_stands_for_a_cycle():
    trace = held("every_kind")
    assert leaked(trace, "--kind", "direct") == DIRECT
    assert leaked(trace, "--kind", "indirect") == INDIRECT
    direct, indirect = memtrace("leaks", trace.path).stdout.split("Indirect leaks")
    assert "lose_head" in direct and "lose_tail" in indirect and "lose_tail" not in direct


def test_filters_and_axes_apply():
    trace = held("every_kind")
    assert leaked(trace, "--max-size", "12") == {"lose_alone": (11, 1)}
    assert trace.total("leaks", "--in", "chain", "--by", "thread,size,lifetime") == (8, 8 * NODE)


def test_report_tells_leaked_from_live():
    trace = held("every_kind")
    report = trace.query("report")
    assert report["leaked"] == without_lacks(trace.query("leaks"))
    assert report["live"]["bytes"] - report["leaked"]["bytes"] == 3 * NODE + 600
    assert "Leaked, with no pointer left" in memtrace("report", trace.path).stdout
    assert game().query("report")["leaked"] is None


def test_custom_heaps_are_scanned_and_their_free_space_is_not(tmp_path):
    trace = record(tmp_path, holders_with_api(), "custom_heaps", flags=AT_EXIT)
    assert leaked(trace, "--kind", "direct") == {
        "lose_in_pool": (48, 1),
        "lose_behind_freed": (13, 1),
    }
    assert leaked(trace, "--kind", "indirect") == {"lose_tail": (17, 1)}


def test_a_trimmed_or_kept_trace_has_its_snapshot(tmp_path):
    part = tmp_path / "part.memtrace"
    memtrace("trim", held("every_kind").path, "event:9", "end", "-o", part)
    assert leaked(Trace(part)) == EVERY_KIND
    memtrace("trim", held("every_kind").path, "start", "event:9", "-o", part)
    assert Trace(part).info["snapshots"] == []
    kept = record(tmp_path, build("holders.c"), "every_kind", flags=(*AT_EXIT, "--keep", "64k"))
    assert leaked(kept) == EVERY_KIND


@pytest.mark.parametrize("question", [["leaks"], ["why", "0x1000"], ["retained"]])
def test_without_a_snapshot_the_error_names_the_flag(question):
    errors = memtrace(question[0], game().path, *question[1:], status=1).stderr
    assert "has no snapshot" in errors and "--snapshot exit" in errors


@pytest.mark.parametrize(
    "rule, gone",
    [
        ("leak:lose_alone", {"lose_alone"}),
        ("leak:ose_*one", {"lose_alone"}),
        ("leak:^ose_alone", set()),
        ("leak:^lose_alone$", {"lose_alone"}),
        ("leak:lose_al$", set()),
        ("leak:lose_head\nleak:lose_large", {"lose_head", "lose_large", "lose_tail"}),
        ("leak:programs/holders.c", set(EVERY_KIND)),
        ("leak:libc.so", set(EVERY_KIND)),
    ],
)
def test_a_suppression_takes_out_its_blocks_and_what_they_hold(rule, gone, tmp_path):
    (tmp_path / "rules").write_text(rule)
    trace, flag = held("every_kind"), ("--suppressions", tmp_path / "rules")
    assert set(leaked(trace, *flag)) == set(EVERY_KIND) - gone
    assert set(leaked(trace, *flag, "--kind", "suppressed")) == gone


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_suppressions_are_read_as_people_save_them(encoding, ending, tmp_path):
    text = ending.join(["# known", "", "  LEAK : lose_alone\t", "leak:unused", ""])
    (tmp_path / "rules").write_bytes(text.encode(encoding))
    output = memtrace("leaks", held("every_kind").path, "--suppressions", tmp_path / "rules").stdout
    assert re.search(r"11 B +1  leak:lose_alone\n +0 B +0  leak:unused\n", output)


@pytest.mark.parametrize("line", ["lose_alone", "leak:", "race:main", "{"])
def test_a_line_that_is_no_rule_is_named(line, tmp_path):
    (tmp_path / "rules").write_text(f"leak:a\n{line}\n")
    command = ["leaks", held("every_kind").path, "--suppressions", tmp_path / "rules"]
    assert f'line 2, "{line}"' in memtrace(*command, status=1).stderr


def by_kind(trace):
    return [trace.total("leaks", "--kind", kind)[1] for kind in ("direct", "indirect")]


@pytest.mark.parametrize("scenario", ["every_kind", "before_the_top", "exit_with_a_local"])
def test_memcheck_finds_the_same_bytes(scenario):
    # At Memcheck's usual low addresses, plain numbers look like pointers and hide leaks.
    flags = ["--leak-check=full", "--aspace-minaddr=0x200000000"]
    errors = run(require("valgrind"), *flags, build("holders.c"), scenario).stderr
    lost = re.findall(r"(?:definitely|indirectly) lost: ([\d,]+)", errors)
    assert [int(text.replace(",", "")) for text in lost] == by_kind(held(scenario))


@pytest.mark.parametrize("scenario", ["every_kind", "before_the_top", "exit_with_a_local"])
def test_leak_sanitizer_finds_the_same_bytes(scenario):
    # Its own frames keep stale pointers, so stacks count only where the scenario needs them.
    options = "use_registers=0" + ("" if scenario == "exit_with_a_local" else ":use_stacks=0")
    program = build("holders.c", "-fsanitize=leak")
    errors = run(program, scenario, env={"LSAN_OPTIONS": options}, status=23).stderr
    total, count = re.search(r"(\d+) byte\(s\) leaked in (\d+) alloc", errors).groups()
    assert held(scenario).total("leaks") == (int(count), int(total))
