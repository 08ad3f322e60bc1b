"""Custom heaps: their blocks, cores, nesting and misuse."""

import random

import pytest
from api_harness import WAYS, by_heap, linked, played, scenario, traced
from harness import functions, memtrace
from known_traces import trimmed


def heaps_of(trace):
    return {heap["name"]: heap for heap in trace.info["heaps"]}


def kinds(trace, *flags):
    return [finding["kind"] for finding in trace.query("findings", *flags)["findings"]]


@pytest.mark.parametrize("starter, linking", WAYS)
def test_a_block_has_its_callers_stack_however_the_api_is_linked(starter, linking):
    trace = played(
        "create 0 :pool; allocate 0 4096 100 1; reallocate 0 4096 8192 200; free 0 8192",
        starter,
        linking,
    )
    trace.assert_is_sound()
    first, second = trace.blocks("--heap", "pool")
    assert (first["address"], first["size"], first["freed"]["by"]) == ("0x1000", 100, "realloc")
    assert functions(first["allocated"])[0] == "site_1"
    assert functions(second["freed"])[0] == "call_on_heap"
    assert "main" in functions(second["allocated"])


def random_calls(seed):
    """A script, and what is live in each heap at each of its marks."""
    generator = random.Random(seed)
    lines = [f"create {heap} 1 {int(heap == 0)} :h{heap}" for heap in range(3)]
    live, expected = [{}, {}, {}], {}
    # Ranges are rare in some runs, so that the recorder drops its list of addresses between them.
    range_share = generator.choice([0.0003, 0.01, 0.2])
    for step in range(20000):
        heap = generator.randrange(3)
        blocks, address = live[heap], generator.randrange(heap != 0, 3000) * 64
        if generator.random() < range_share:
            size = generator.choice([1, 64, 65, 1000, 50000])
            lines.append(f"free_range {heap} {address} {size}")
            live[heap] = {a: s for a, s in blocks.items() if not address <= a < address + size}
        elif generator.random() < 0.0003:
            lines.append(f"reset {heap}")
            blocks.clear()
        elif blocks.pop(address, None) is not None:
            lines.append(f"free {heap} {address}")
        else:
            blocks[address] = generator.randrange(65)
            lines.append(f"allocate {heap} {address} {blocks[address]} 0")
        if step % 2500 == 2499:
            lines.append(f"mark :m{step}")
            expected[f"m{step}"] = {
                f"h{i}": (sum(blocks.values()), len(blocks))
                for i, blocks in enumerate(live)
                if blocks
            }
    return lines, expected


@pytest.mark.parametrize("seed", range(8))
def test_random_calls_with_ranges_and_resets_agree_with_a_plain_replay(seed):
    lines, expected = random_calls(seed)
    trace = played(lines, ["record", "api"][seed % 2])
    trace.assert_is_sound()
    assert {mark: by_heap(trace, "--at", mark) for mark in expected} == expected


def test_a_released_block_says_who_released_it_and_is_no_event():
    trace = played("create 0 :arena; allocate 0 64 8 0; allocate 0 72 8 0; free_range 0 72 100")
    kept, released = trace.blocks("--heap", "arena")
    assert kept["freed"] is None and released["freed"]["by"] == "heap"
    assert functions(released["freed"])[0] == "call_on_heap"
    assert trace.info["events"] == trace.info["allocations"] + trace.info["frees"] - 1


def test_null_addresses_mean_what_they_do_to_malloc_except_in_an_offset_heap():
    calls = "allocate {0} 0 10 0; reallocate {0} 0 64 20; reallocate {0} 64 0 30; mark :m{0};"
    trace = played(
        "create 0 :cpu; create 1 0 1 :gpu;"
        + calls.format(0)
        + calls.format(1)
        + "free 0 0; reallocate 0 64 0 0; free 1 0"
    )
    trace.assert_is_sound()
    assert by_heap(trace, "--at", "m1") == {"cpu": (20, 1), "gpu": (30, 1)}
    assert by_heap(trace) == {}


def test_a_parent_is_declared_or_inferred_from_the_innermost_block_around_the_first_core():
    trace = played(
        """create 3 :slab; create 0 :main; allocate 0 65536 10000 0
        create 1 :pool; add_core 1 65536 10000; allocate 1 65536 4000 0
        add_core 3 65600 1000; allocate 3 65600 500 0
        create 2 2 :declared; allocate 2 70000 100 0
        create 4 :apart; add_core 4 75000 1000; allocate 4 75000 7 0
        create 5 0 1 :gpu; add_core 5 65536 100; create 6 :unused""",
        "api",
        flags=1,
    )
    parents = {name: heap.get("parent") for name, heap in heaps_of(trace).items()}
    assert parents == {
        **{"main": None, "pool": "main", "slab": "pool", "declared": "main"},
        **{"apart": None, "gpu": None, "unused": None},
    }
    assert trace.info["peak"]["bytes"] == 10007
    assert trace.total("heap") == (5, 14607)
    trace.assert_is_sound()


@pytest.mark.parametrize("starter", ["record", "api"])
def test_a_pool_in_a_block_from_malloc_counts_once(starter):
    trace = scenario("pool_in_malloc", starter)
    assert heaps_of(trace)["pool"]["parent"] == "malloc"
    assert trace.info["peak"]["bytes"] == heaps_of(trace)["malloc"]["peak"]


def test_a_core_outside_the_parent_is_warned_of():
    calls = "create 0 :main; allocate 0 4096 4096 0; create 1 :pool; add_core 1 4096 4096"
    assert played(calls).info["warnings"] == []
    (warning,) = played(calls + "; add_core 1 65536 100; add_core 1 90000 100").info["warnings"]
    assert "pool has a core in no recorded block of its parent main" in warning


def test_a_heap_made_for_every_request_is_listed_once():
    request = "create 0 :request; add_core 0 4096 4096; allocate 0 4096 9 0; reset 0; destroy 0;"
    trace = played(request * 3000 + "create 0 :request; allocate 0 64 5 0")
    trace.assert_is_sound()
    assert [heap["name"] for heap in trace.info["heaps"]] == ["malloc", "request"]
    assert "destroyed" not in heaps_of(trace)["request"]
    assert trace.total("allocations", "--heap", "request") == (3001, 27005)


@pytest.mark.parametrize("starter", ["record", "api"])
def test_threads_that_free_each_others_blocks_agree_with_their_own_count(starter):
    trace = scenario("threads", starter)
    trace.assert_is_sound()
    count = int(trace.result.stdout)
    assert by_heap(trace) == {"pool": (64 * count, count)}


MISUSE = """create 0 :A; create 1 :B; add_core 0 4096 4096; add_core 0 8192 4096
    enter 0 :asset=x; allocate 0 4096 100 1; restore 0; free 0 4096; free 0 4096
    allocate 0 5000 200 1; free 0 5008; free 1 5000; free 0 7000
    allocate 0 5000 201 2; allocate 0 5100 10 2
    allocate 0 8100 200 0; allocate 0 12200 100 2
    allocate 1 64 30 0; allocate 1 128 40 1; destroy 1
    allocate 1 64 5 0; free 1 64; reserve 4096 8192 :r; reserve 8192 1 :s; release 12
    mark :after; allocate 0 6000 1 0"""


@pytest.mark.parametrize("starter", ["record", "api"])
def test_each_misuse_is_found_with_its_block_and_recording_goes_on(starter):
    trace = played(MISUSE, starter)
    found = [
        (f["kind"], int(f["address"], 16), f["block"] and f["block"]["size"])
        for f in trace.findings
    ]
    assert found == [
        ("double-free", 4096, 100),
        ("unknown-free", 5008, 200),
        ("wrong-heap", 5000, 200),
        ("unknown-free", 7000, None),
        ("double-allocation", 5000, 200),
        ("double-allocation", 5100, 201),
        ("outside-cores", 12200, 100),
        ("destroyed-with-blocks", 128, 40),
        ("unknown-heap", 64, None),
        ("double-reservation", 8192, None),
        ("unknown-release", 12, None),
    ]
    assert all("main" in functions(finding) for finding in trace.findings)
    assert functions(trace.findings[5])[0] == "site_2"
    assert functions(trace.findings[0]["block"]["allocated"])[0] == "site_1"
    assert (trace.findings[7]["bytes"], trace.findings[7]["count"]) == (70, 2)
    assert trace.total("delta", "after", "end", "--heap", "A") == (1, 1)
    assert "11 findings" in memtrace("findings", trace.path).stdout


def test_filters_narrow_findings_by_the_call_or_by_its_block():
    trace = played(MISUSE)
    assert kinds(trace, "--heap", "B") == ["wrong-heap", "destroyed-with-blocks"]
    assert kinds(trace, "--scope", "asset=x") == ["double-free"]
    assert kinds(trace, "--min-size", 201) == ["double-allocation"]
    assert kinds(trace, "--in", "site_2") == ["double-allocation"] * 2 + ["outside-cores"]
    limited = trace.query("findings", "--top", 6)
    assert (limited["count"], limited["findings"]) == (11, trace.findings[:6])


def test_a_trimmed_trace_keeps_the_cores_and_blocks_that_its_findings_need():
    trace = played(
        """create 0 :A; add_core 0 4096 8192; remove_core 0 8192 4096; allocate 0 4096 100 0
        reserve 4096 8192 :r; commit 4096 100; allocate 0 5000 1 0; mark :cut
        allocate 0 4100 10 0; allocate 0 9000 10 0"""
    )
    part = trimmed(trace, "cut", "end")
    assert kinds(part) == kinds(trace) == ["double-allocation", "outside-cores"]
    for command, key in (("fragmentation", "ranges"), ("rss", "reservations"), ("rss", "parts")):
        assert part.query(command)[key] == trace.query(command)[key]


def test_a_child_s_own_peak_leaves_out_an_inherited_nested_heap_only_once():
    trace = traced(linked("forked_pool.c"))
    (lack,) = [lack for lack in trace.info["lacks"] if lack["kind"] == "other-processes"]
    assert "a peak of 300 KiB above anything that it inherited" in lack["text"]
