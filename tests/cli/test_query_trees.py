"""`heap`, `allocations` and `delta`: their axes, filters and shapes, on game.script."""

import pytest
from harness import memtrace
from known_traces import QUESTIONS, ask, game, names, nodes, outline, scripted, sizes

GROW = "void game::Pool<int>::grow(unsigned long)"
LOADED = ["--at", "2"]


def test_the_default_tree_is_what_is_live_at_the_end_by_heap_and_stack():
    tree = game().query("heap")
    assert (tree["name"], tree["bytes"], tree["count"]) == ("Everything", 4490, 5)
    assert outline(tree) == {
        "malloc": {
            "main": {"make_arena": 4096, "read_file": 128, "init": 2},
            "worker": {"load_level": {GROW: 8}},
        },
        "arena": {"main": {"game+0x1234": 256}},
    }


def test_a_depth_of_0_is_the_root_alone():
    tree = game().query("heap", "--depth", "0")
    assert (tree["bytes"], tree["self"], tree["children"]) == (4490, 4490, [])


@pytest.mark.parametrize(
    "axes, expected",
    [
        ("heap", {"malloc": 31}),
        ("stack", {"worker": {"load_level": {"read_file": 16, GROW: 12}}, "main": {"init": 3}}),
        (
            "callers",
            {
                "read_file": {"load_level": {"worker": 16}},
                GROW: {"load_level": {"worker": 12}},
                "init": {"main": 3},
            },
        ),
        ("function", {"read_file": 16, GROW: 12, "init": 3}),
        ("file", {"io.c": 16, "pool.h": 12, "main.c": 3}),
        ("module", {"game": 19, "libengine.so": 12}),
        ("thread", {"loader (101)": 28, "main (100)": 3}),
        ("size", {"16-31 B": 16, "8-15 B": 8, "4-7 B": 4, "2-3 B": 2, "1 B": 1}),
        (
            "lifetime",
            {
                "1.05 s to 2.10 s": 16,
                "(never freed)": 10,
                "2.10 s to 4.19 s": 4,
                "2m14s to 4m28s": 1,
            },
        ),
        ("asset-type", {".wav": 16, ".dds": 8, ".png": 4, "(no asset)": 3}),
        (
            "asset-path",
            {
                "sounds": {"step.wav": 16},
                "textures": {"sky.dds": 8, "walls": {"brick.png": 4}},
                "(no asset)": 3,
            },
        ),
        ("component", {"Audio": 16, "Renderer": 12, "(no component)": 3}),
        ("scope:level", {"one": 16, "(no level)": 15}),
        (
            " Module, THREAD,",
            {"game": {"loader (101)": 16, "main (100)": 3}, "libengine.so": {"loader (101)": 12}},
        ),
    ],
)
def test_each_axis_groups_blocks_largest_first(axes, expected):
    tree = game().query("heap", *LOADED, "--by", axes)
    assert outline(tree) == expected
    assert names(tree) == list(expected)


@pytest.mark.parametrize("flags", [[], ["--top", "1"], ["--depth", "2"], ["--hide", "*"]])
def test_a_nodes_bytes_are_its_childrens_plus_its_own(flags):
    tree = game().query("allocations", *flags)
    assert (tree["count"], tree["bytes"]) == (12, 6143)
    for node in nodes(tree):
        assert node["bytes"] == node["self"] + sum(child["bytes"] for child in node["children"])


def test_frames_merge_by_function_and_show_their_largest_call_site():
    init = game().query("heap", "--at", "1", "--by", "function")["children"]
    assert [(n["name"], n["count"], n["file"], n["line"]) for n in init] == [
        ("init", 2, "main.c", 21)
    ]


@pytest.mark.parametrize(
    "filters, expected",
    [
        ("--heap arena", 256 + 512),
        ("--heap arena --heap gpu", 256 + 512 + 1024),
        ("--heap=g*", 1024),
        ("--thread loader", 4 + 8 + 16),
        ("--thread 101", 4 + 8 + 16),
        ("--thread l?ad*", 4 + 8 + 16),
        ("--scope component=Renderer", 4 + 8),
        ("--scope asset=*.wav", 16),
        ("--scope component=Renderer --scope asset=textures/walls/*", 4),
        ("--in read_file", 16 + 64 + 128),
        ("--in load_level --in read_file", 16),
        ("--in Pool::grow", 4 + 8),
        ("--in grow", 4 + 8),
        ("--in game+0x1234", 256 + 512),
        ("--min-size 16 --max-size 64", 16 + 32 + 64),
        ("--allocated 1.5..3", 4 + 8 + 16 + 32),
        ("--allocated ..1.5", 1 + 2 + 4 + 8),
        ("--allocated 61..", 256 + 512 + 1024),
        ("--freed 4..7", 4 + 16 + 64),
        ("--freed ..4", 4 + 16 + 32),
        ("--freed 150..", 1 + 2 + 8 + 128 + 256 + 4096),
        ("--freed 150..end", 1),
        ("--allocated 1..2 --freed 5..", 8),
    ],
)
def test_each_filter_selects_its_blocks(filters, expected):
    assert game().total("allocations", *filters.split())[1] == expected


def test_a_thread_can_be_named_as_a_tree_shows_it():
    assert game().total("allocations", "--thread", "loader (101)") == (3, 28)


def test_filters_work_on_every_query_about_blocks():
    trace, only = game(), ["--in", "load_level", "--min-size", "8"]
    assert trace.total("heap", *only) == (1, 8)
    assert trace.query("delta", "start", "2", *only)["bytes"] == 24
    assert trace.query("report", *only)["allocations"]["bytes"] == 24
    assert sizes(trace.query("blocks", *only)) == [8]
    assert sizes(trace.query("search", *QUESTIONS["search"], *only)) == [8, 16]
    assert max(trace.query("timeline", *only)["series"][0]["bytes"]) == 24


def test_hidden_frames_leave_paths_and_keep_their_bytes():
    hide = ["--hide", "Pool::*", "--hide", "worker"]
    assert outline(game().query("heap", *LOADED, "--by", "function", *hide)) == {
        "read_file": 16,
        "load_level": 12,
        "init": 3,
    }
    block = game().query("search", "0x4000", *hide)["blocks"][0]
    assert [frame["function"] for frame in block["allocated"]["stack"]] == ["load_level"]
    assert game().total("heap", *LOADED, *hide, "--in", "worker") == (3, 28)


def test_start_up_code_is_hidden_unless_asked_for_and_allocation_functions_always():
    trace = scripted("thread 1 a\nstack _start main strdup malloc\nmalloc 10 5")
    assert outline(trace.query("heap", "--by", "stack")) == {"main": 5}
    assert outline(trace.query("heap", "--by", "stack", "--all-frames")) == {
        "_start": {"main": {"strdup": 5}}
    }


def test_top_applies_to_each_node_and_the_rest_becomes_other():
    assert outline(game().query("heap", *LOADED, "--by", "stack", "--top", "1")) == {
        "worker": {"load_level": {"read_file": 16, "(other)": 12}},
        "(other)": 3,
    }


def test_depth_keeps_that_many_levels():
    tree = game().query("heap", *LOADED, "--depth", "2")
    assert outline(tree) == {"malloc": {"worker": 28, "main": 3}}


@pytest.mark.parametrize(
    "order, expected", [("bytes", "dbca"), ("count", "cabd"), ("NAME", "abcd")]
)
def test_trees_sort_by_bytes_count_or_name_with_ties_by_name(order, expected):
    calls = enumerate([("d", 9), ("c", 2), ("c", 2), ("b", 4), ("a", 1)], 1)
    trace = scripted(
        "thread 1 t\n" + "".join(f"stack {f}\nmalloc {n} {b}\n" for n, (f, b) in calls)
    )
    assert names(trace.query("heap", "--by", "function", "--sort", order)) == list(expected)


def test_temporaries_are_freed_before_their_thread_allocates_again():
    assert game().total("allocations", "--temporary") == (4, 32 + 64 + 512 + 1024)


def test_delta_is_what_was_made_since_from_and_is_live_at_to():
    tree = game().query("delta", "Level start", "7", "--by", "function")
    assert outline(tree) == {"read_file": 128, GROW: 8}


def test_net_delta_is_signed_sorts_by_magnitude_and_leaves_out_what_is_unchanged():
    tree = game().query("delta", "2", "4", "--net", "--by", "function")
    assert (tree["bytes"], tree["count"]) == (-20, -2)
    assert list(outline(tree).items()) == [("read_file", -16), (GROW, -4)]
    assert "-20 B" in memtrace("delta", game().path, "2", "4", "--net").stdout


def test_a_nested_heap_counts_in_full_in_trees_and_once_in_the_peak():
    assert game().info["peak"] == {"bytes": 4235 + 1024, "time": 90}
    assert game().total("heap", "--at", "peak")[1] == 4235 + 1024 + 256


def test_text_gives_the_level_with_a_nested_heap_counted_once():
    def text(command, *flags):
        return memtrace(command, game().path, *flags).stdout

    report = text("report")
    assert "At the peak (90.000000 s): 5.14 KiB in 6 blocks\n  The rows also count 256 B" in report
    assert "Live at the end: 4.13 KiB in 4 blocks\n  The rows also count 256 B in 1 block" in report
    for axis in ("heap", "size"):
        assert "4.13 KiB is live in all. The tree also counts 256 B" in text("heap", "--by", axis)
    # With the block around it left out, nothing is counted twice.
    for flags in (["--heap", "arena"], ["--max-size", 256]):
        assert "nested" not in text("report", *flags) + text("heap", *flags)
    assert "Live at the end: 256 B in 1 block" in text("report", "--heap", "arena")


def test_text_says_what_it_leaves_out_and_json_leaves_out_nothing():
    calls = "".join(f"stack site_{n}_\nmalloc {n} {n}\n" for n in range(1, 501))
    trace = scripted("thread 1 main\n" + calls, 0)
    assert len(trace.query("heap", "--by", "function")["children"]) == 500
    text = ask("heap", trace).stdout
    assert "site_500_" in text and "site_1_" not in text and "--top 0" in text
    assert ask("heap", trace, "--top", "0").stdout.count("site_") == 500


def test_the_deepest_stack_and_a_path_of_many_parts_print_whole():
    trace = scripted(f"thread 1 a\nstack {'f ' * 65536}\nscope asset={'d/' * 300000}\nmalloc 1 1")
    for axis, name, depth in (("stack", " f ", 65536), ("asset-path", " d\n", 300000)):
        assert ask("heap", trace, "--by", axis, "--top", "0").stdout.count(name) == depth
