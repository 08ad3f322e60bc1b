"""`memtrace fragmentation`, beside a plain count of bytes."""

import random
from collections import Counter
from itertools import groupby

import pytest
from api_harness import played, scenario
from harness import memtrace
from known_traces import explanation, outline

PAGE = 4096


def random_layout(seed):
    """Cores, and blocks in them as (address, size, site). Some blocks span two cores."""
    generator = random.Random(seed)
    cores, blocks, address = [], [], 1 << 20
    for _ in range(3):
        size = generator.choice([generator.randrange(1, 90000), 16 * PAGE])
        split = generator.randrange(size)
        cores += [core for core in [(address, split), (address + split, size - split)] if core[1]]
        at = address + generator.choice([0, 100])
        while at + (length := generator.choice([1, 50, 700, PAGE, 9000])) <= address + size:
            blocks.append((at, length, generator.randrange(3)))
            at += length + generator.choice([0, 0, 8, 3000, 12000])
        address += size + generator.choice([100, 3 * PAGE])
    return cores, blocks


@pytest.mark.parametrize("seed", range(12))
def test_cells_gaps_and_blame_agree_with_a_count_of_bytes(seed):
    cores, blocks = random_layout(seed)
    cell = [PAGE, 1000, 65536][seed % 3]
    trace = played(
        ["create 0 :H", *(f"add_core 0 {a} {s}" for a, s in cores)]
        + [f"allocate 0 {a} {s} {site}" for a, s, site in blocks]
        + ["mark :m", "reset 0"]
    )
    answer = trace.query("fragmentation", "--at=m", "--heap=H", "--cell", cell, "--by=function")
    owners = {byte: site for a, size, site in blocks for byte in range(a, a + size)}
    assert [(int(r["address"], 16), r["size"]) for r in answer["ranges"]] == cores
    for found, (address, size) in zip(answer["ranges"], cores):
        used = [byte in owners for byte in range(address, address + size)]
        gaps = [len(list(run)) for is_used, run in groupby(used) if not is_used]
        assert found["cells"] == [sum(used[i : i + cell]) for i in range(0, size, cell)]
        assert (found["used"], found["largest_free"]) == (sum(used), max(gaps, default=0))
        classes = Counter(1 << gap.bit_length() - 1 for gap in gaps)
        assert {gap["from"]: gap["count"] for gap in found["gaps"]} == classes

    room = Counter(byte // PAGE for a, size in cores for byte in range(a, a + size))
    used = Counter(byte // PAGE for byte in owners)
    shares = Counter()
    for byte, site in owners.items():
        shares[f"site_{site}"] += room[byte // PAGE] / used[byte // PAGE] - 1
    assert answer["blame"]["bytes"] == sum(room[page] - used[page] for page in used)
    assert answer["mostly_empty"]["bytes"] == sum(
        room[page] - used[page] for page in used if 2 * used[page] < room[page]
    )
    blame = outline(answer["blame"])
    assert blame == pytest.approx({name: shares[name] for name in blame}, abs=len(blocks))


LAYOUT = """create 0 :outer; add_core 0 65536 131072; allocate 0 65536 8192 0
    create 1 :inner; add_core 1 65536 8192; allocate 1 65536 96 1; allocate 1 66000 32 2
    allocate 0 140000 1000 1; mark :whole; remove_core 0 163840 32768; mark :cut"""


def summary(answer):
    return [(r["heap"], r["size"], r["used"], r["largest_free"]) for r in answer["ranges"]]


def test_nested_heaps_have_maps_of_their_own_and_cores_change_over_time():
    trace = played(LAYOUT, "api", flags=1)
    inner = ("inner", 8192, 128, 7696)
    whole = trace.query("fragmentation", "--at", "whole")
    assert summary(whole) == [("outer", 131072, 9192, 66272), inner]
    assert whole["ranges"][0]["cells"] == [8192, 1000]
    assert summary(trace.query("fragmentation", "--at", "cut"))[0][1] == 98304
    assert trace.query("fragmentation", "--at", "start")["ranges"] == []


def test_filters_narrow_the_blame_and_leave_the_map_whole():
    trace = played(LAYOUT)
    answer = trace.query("fragmentation", "--heap", "inner", "--in", "site_2")
    assert (answer["ranges"][0]["used"], answer["blame"]["bytes"]) == (128, (PAGE - 128) // 4)


def test_a_cell_lists_its_blocks_with_stack_and_age():
    trace = played(LAYOUT)
    cell = trace.query("fragmentation", "--cell-at", "0x10010")["cell"]
    assert (cell["address"], cell["size"]) == ("0x10000", 8192)
    assert [b["allocated"]["stack"][0]["function"] for b in cell["blocks"]] == ["site_1", "site_2"]
    age = trace.info["end"] - cell["blocks"][0]["allocated"]["time"]
    assert cell["blocks"][0]["age"] == pytest.approx(age)
    assert " old: " in memtrace("fragmentation", trace.path, "--cell-at", "0x10010").stdout
    assert "no range" in explanation("fragmentation", trace.path, "--cell-at", "0x10")


def test_the_text_has_a_map_the_gaps_and_the_blame():
    with_a_large_core = played(LAYOUT + "; add_core 1 1048576 1048576")
    text = memtrace("fragmentation", with_a_large_core.path, "--heap=inner", "--cell=1k").stdout
    assert "0x000000010000 ▁·······\n" in text
    assert "Gaps" in text and "site_1" in text.split("Blame")[1]


def test_too_many_cells_are_refused_with_the_remedy():
    trace = played(f"create 0 :H; add_core 0 4096 {1 << 50}; allocate 0 4096 {1 << 49} 0")
    assert "larger --cell" in explanation("fragmentation", trace.path)
    assert trace.query("fragmentation", "--heap=H", "--cell", 1 << 49)["ranges"][0]["cells"] == [
        1 << 49,
        0,
    ]
    assert "0 bytes" in explanation("fragmentation", trace.path, "--cell=0", status=2)


def test_survivors_in_malloc_are_blamed_for_their_pages():
    answer = scenario("slack").query("fragmentation", "--at", "freed", "--by", "function")
    (heap,) = [r for r in answer["ranges"] if r["size"] > 1 << 20]
    assert not heap["core"] and heap["size"] == pytest.approx(1024 * 32200, rel=0.01)
    assert heap["largest_free"] < 40000
    worst = answer["blame"]["children"][0]
    assert worst["name"] == "make_survivor" and worst["count"] == 1024
    assert 1000 * (PAGE - 200) < worst["bytes"] < 1100 * PAGE


def test_a_small_heap_gets_cells_that_fit_and_the_blocks_that_split_its_free_space():
    start = 0x20000000
    blocks = [(0, 256, 0), (1024, 16, 1), (1040, 16, 1), (3072, 32, 2), (3200, 896, 0)]
    trace = played(
        ["create 0 :H", f"add_core 0 {start} 4096"]
        + [f"allocate 0 {start + offset} {size} {site}" for offset, size, site in blocks]
        + ["mark :m", "reset 0"]
    )
    answer = trace.query("fragmentation", "--at=m", "--heap=H")
    assert [
        (int(row["address"], 16) - start, row["free_before"], row["size"], row["free_after"])
        for row in answer["splitters"]
    ] == [(1024, 768, 32, 2016), (3072, 2016, 32, 96)]
    assert [row["contents"]["count"] for row in answer["splitters"]] == [2, 1]
    text = memtrace("fragmentation", trace.path, "--at=m", "--heap=H").stdout
    assert "A cell is 16 B" in text and "█" * 16 + "·" * 48 in text
    assert text.index("site_1") < text.index("site_2")
    assert "site_0" not in text and "pages" not in text
