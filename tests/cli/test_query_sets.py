"""Ways to name exactly some blocks: --among, exact names, a mark's occurrence, a line, a search."""

import pytest
from harness import memtrace, query
from known_traces import game, names, outline, scripted, trimmed
from snapshot_harness import held
from test_query_branches import paths, under
from test_snapshot_types import C, CPP, recorded

RANGES = [("start", "end"), ("1.5", "4"), ("2", "7"), ("4", "62"), ("Level start", "peak")]


def amount(node):
    return node["bytes"], node["count"]


def listed(trace, among, *flags):
    return amount(trace.query("blocks", "--among", among, *flags))


def rows(tree):
    return [((), tree), *paths(tree)]


@pytest.mark.parametrize("start, end", RANGES)
def test_each_row_of_a_range_lists_the_blocks_that_it_counts(start, end):
    during = f"--during={start}..{end}"
    for among, question in [
        ("delta", ["delta", start, end]),
        ("allocations", ["allocations", during]),
    ]:
        tree = game().query(*question, "--by=function")
        assert tree["count"] > 0
        for path, node in rows(tree):
            assert listed(game(), among, during, "--along=function", *under(path)) == amount(node)
    for path, node in rows(game().query("delta", start, end, "--net", "--by=function")):
        part = (during, "--along=function", *under(path))
        gained, lost = listed(game(), "gained", *part), listed(game(), "lost", *part)
        assert (gained[0] - lost[0], gained[1] - lost[1]) == amount(node)


def test_a_range_and_the_filter_both_hold():
    assert game().query("allocations", "--allocated=1..3", "--during=2..7")["bytes"] == 16 + 32
    assert game().query("allocations", "--allocated=1..2", "--during=5..")["bytes"] == 0


def test_what_a_trimmed_trace_inherits_is_not_among_its_allocations():
    assert listed(trimmed(game(), "2.5", "6.5"), "allocations") == (32 + 64, 2)


def test_a_timeline_and_a_source_listing_keep_to_the_set():
    flags = ("--among=delta", "--during=1.5..5")
    assert game().query("timeline", "--points=1", *flags)["series"][0]["bytes"] == [8]
    (file,) = game().query("source", "grow", *flags)["files"]
    assert [(line["line"], line["bytes"]) for line in file["lines"]] == [(7, 8)]


@pytest.mark.parametrize("kind", ["direct", "indirect"])
def test_the_leaks_are_listed_without_their_sites_other_blocks(kind):
    trace = held("every_kind")
    tree = trace.query("leaks", "--kind", kind, "--by=function")
    assert tree["count"] > 0
    for path, node in rows(tree):
        assert listed(trace, f"{kind}-leaks", "--along=function", *under(path)) == amount(node)
    assert listed(trace, "leaks") == amount(trace.query("leaks"))


def test_growth_is_made_of_the_blocks_that_stay():
    lines = ["thread 1 main"]
    for second in range(200):
        lines += [f"at {second}", "stack leak", f"malloc {0x100000 + second * 0x1000} 1024"]
        if second < 40:
            lines += ["stack fill_cache", f"malloc {0x900000 + second * 0x1000} 2000"]
    trace = scripted("\n".join([*lines, "at 200", "stack main", "malloc 16 0"]), 50)
    growth = trace.query("growth")
    assert listed(trace, "growth") == amount(growth) == (200 * 1024, 200)
    assert listed(trace, "warm-up") == amount(growth["warm_up"]) == (40 * 2000, 40)


def test_a_block_is_found_by_its_id_although_its_address_is_used_again():
    blocks = game().query("search", "0x3000")["blocks"]
    assert [block["size"] for block in blocks] == [4, 64]
    for block in blocks:
        assert game().query("blocks", f"--among=block:{block['id']}")["blocks"] == [block]


@pytest.mark.parametrize(
    "flags, word",
    [
        (["--among=leak"], "leaks"),
        (["--during=1..2"], "--among"),
        (["--among=live", "--at=1"], "--during"),
    ],
)
def test_a_set_that_makes_no_sense_is_refused_with_the_remedy(flags, word):
    assert word in memtrace("blocks", game().path, *flags, status=2).stderr


def test_a_name_after_an_equals_sign_is_no_pattern():
    functions = ["make(char*)", "make(char**)", "operator*", "operator*=", "make", "ns::make"]
    lines = [f"stack main {name}\nmalloc {4096 << i} {1 << i}" for i, name in enumerate(functions)]
    trace = scripted("\n".join(["thread 1 main", *lines, "at 1"]))
    for i, name in enumerate(functions):
        assert trace.query("heap", f"--in=={name}")["bytes"] == 1 << i
        left = outline(trace.query("heap", "--by=stack", f"--hide=={name}"))["main"]
        assert set(left) == set(functions) - {name}


def test_a_marks_occurrence_is_told_from_a_mark_of_that_name():
    trace = scripted("at 1\nmark bug\nat 2\nmark bug#2\nat 3\nmark bug\nat 4")
    times = ["bug", "bug#2", "mark#1:bug#2", "mark#2:bug", "mark#2:bug+1s"]
    assert [trace.query("moment", "--at", time)["time"] for time in times] == [1, 2, 2, 3, 4]


def test_one_line_of_a_row_has_its_own_blocks():
    row = under(["malloc", "main", "init"])
    assert game().query("blocks", "--at=2", *row)["bytes"] == 1 + 2
    assert game().query("blocks", "--at=2", *row, "--under=main.c:21")["bytes"] == 2


@pytest.mark.parametrize("axes", ["heap,stack", "function", "heap,asset-path,callers"])
@pytest.mark.parametrize(
    "text, size", [("IO.C", 16), ("main.c:21", 2), ("textures/walls", 4), ("sky.dds", 8)]
)
def test_a_search_finds_files_lines_and_the_paths_of_assets(axes, text, size):
    assert game().query("heap", "--at=2", "--by", axes, "--match", text)["bytes"] == size
    assert game().query("blocks", "--at=2", "--along", axes, "--match", text)["bytes"] == size
    difference = scripted("").query("diff", game().path, "--by", axes, "--match", text)
    assert (
        difference["bytes"]
        == difference["after"]["bytes"]
        == game().query("heap", "--by", axes, "--match", text)["bytes"]
    )


def test_changes_that_cancel_out_are_told_of():
    trace = scripted("thread 1 t\nstack a\nmalloc 16 8\nat 2\nfree 16\nstack b\nmalloc 32 8\nat 3")
    hidden = trace.query("delta", "1", "3", "--net")
    assert (names(hidden), hidden["cancels_out"]) == ([], True)
    assert "cancels_out" not in trace.query("delta", "2.5", "3", "--net")


def test_a_search_in_a_comparison_has_the_total_of_what_it_finds():
    difference = scripted("").query("diff", game().path, "--match", "0x1234")
    assert amount(difference["after"]) == amount(difference) == (256, 1)


def test_objects_are_found_by_the_names_that_the_retained_tree_gives_them():
    trace, _ = recorded(C)
    shown = {path[-1] for path, _ in paths(query("retained", trace)) if ": " in path[-1]}
    assert len(shown) > 3
    for name in shown:
        assert query("objects", trace, "--find", name)["count"] > 0, name


def test_a_leaked_cycle_names_its_block_by_id():
    trace, _ = recorded(CPP)
    cycles = query("leaks", trace)["cycles"]
    found = [query("objects", trace, "--object", f"block:{cycle['id']}")["ptr"] for cycle in cycles]
    assert found == [cycle["address"] for cycle in cycles] != []
