"""What the commands say about the output of `micropython.mem_info(1)`."""

import random
import re
from pathlib import Path

import pytest
from dump_files import mem_info
from harness import memtrace, query

pytestmark = pytest.mark.usefixtures("in_tmp_path")

START = 0x20000000
# Free runs of 100, 300 and 10 blocks.
CELLS = "L=" + "h" * 126 + "." * 100 + "Ah===" + "." * 300 + "F" + "." * 10 + "T"


def save(lines, name="log", ending="\n"):
    Path(name).write_bytes(ending.join(lines).encode())
    return name


def test_a_map_gives_totals_by_kind_and_what_splits_the_free_space():
    found = query("fragmentation", save(mem_info({START: CELLS})))
    assert {row["letter"]: (row["count"], row["bytes"] // 16) for row in found["types"]} == {
        "h": (127, 130),
        "L": (1, 2),
        "A": (1, 1),
        "F": (1, 1),
        "T": (1, 1),
    }
    assert (found["gc"]["free"], found["gc"]["largest_free"]) == (410 * 16, 300 * 16)
    assert found["gc"]["splitters"] == [
        {"address": hex(START + 228 * 16), "size": 80, "free_before": 1600, "free_after": 4800},
        {"address": hex(START + 533 * 16), "size": 16, "free_before": 4800, "free_after": 160},
    ]
    text = memtrace("fragmentation", "log").stdout
    assert f"80 B at {hex(START + 228 * 16)} keeps" in text
    assert "No root" not in text


@pytest.mark.parametrize("seed", range(12))
def test_any_heap_is_read_back_whatever_the_console_adds(seed):
    chance = random.Random(seed)
    block_bytes = chance.choice([8, 16, 32, 64])
    pieces = ["h", "D=", "S" + "=" * 150, ".", "." * 70, "." * 200, "." * 20000]
    areas = {
        address: "".join(chance.choices(pieces, k=40)) + "B"
        for address in chance.sample([START, 0x3FFC4900, 0x7F0012340000], chance.randint(1, 3))
    }
    lines = [">>> micropython.mem_info(1)"]
    for line in mem_info(areas, block_bytes, chance.choice([5, 8])):
        lines.append(f"[12:00:{chance.random() * 60:06.3f}] \033[0m{line}\033[0m ")
        lines += chance.choice([[], [], ["wifi: connected"], ["10000: ok"], [""]])
    save(lines, ending=chance.choice(["\n", "\r\n", "\r"]))
    drawn = query("objects", "log", "--map")
    assert {
        int(area["address"], 16): (area["size"], list(zip(area["offsets"], area["sizes"])))
        for area in drawn["ranges"]
    } == {
        address: (
            len(cells) * block_bytes,
            [
                (match.start() * block_bytes, len(match[0]) * block_bytes)
                for match in re.finditer("[A-Za-z]=*", cells)
            ],
        )
        for address, cells in areas.items()
    }
    summary = query("objects", "log", "--summary")
    runs = [len(run) for cells in areas.values() for run in re.findall(r"\.+", cells)]
    assert (summary["gc"]["largest_free"], summary["warnings"]) == (max(runs) * block_bytes, [])


def test_no_run_or_splitter_reaches_from_one_area_into_the_next():
    found = query("fragmentation", save(mem_info({START: "h" + "." * 63, START + 1024: "..h"})))
    assert (found["gc"]["largest_free"], found["gc"]["splitters"]) == (63 * 16, [])


@pytest.mark.parametrize("damage", [lambda row: "", lambda row: row[:20] + row[25:]])
def test_a_lost_or_damaged_row_is_neither_free_nor_objects_and_moves_nothing(damage):
    lines = mem_info({START: CELLS})
    lines[4] = damage(lines[4])
    found = query("fragmentation", save(lines))
    assert (found["count"], found["gc"]["free"]) == (131 - 64, 410 * 16)
    assert found["gc"]["splitters"][0]["address"] == hex(START + 228 * 16)
    assert "64 blocks" in found["warnings"][0]


def test_a_cut_map_says_so():
    found = query("objects", save(mem_info({START: CELLS})[:-1]), "--summary")
    assert not found["complete"]
    assert "shorter than the heap" in found["warnings"][0]


@pytest.mark.parametrize("first_line", [0, 2])
def test_the_maps_of_one_log_are_compared(first_line):
    later = CELLS.replace("." * 300, "." * 150 + "D==" + "." * 147)
    save(mem_info({START: CELLS})[first_line:] + mem_info({START: later})[first_line:])
    sides = ["log", "log", "--dump", "1", "--dump", "2"]
    assert [(row["name"], row["bytes"]) for row in query("diff", *sides)["children"]] == [
        ("dict", 48)
    ]
    text = memtrace("diff", *sides).stdout
    assert re.findall(r"largest free run ([\d.]+) KiB", text) == ["4.69", "2.34"]


@pytest.mark.parametrize(
    "words",
    [["why", "log", hex(START)], ["retained", "log"], ["diff", "log", "log", "--by=holder"]],
)
def test_questions_that_need_references_say_that_there_are_none(words):
    save(mem_info({START: CELLS}))
    assert "has no references" in memtrace(*words, status=1).stderr


def test_a_map_past_the_limit_is_refused():
    save([*mem_info({START: "h" * 128})[2:], "(99999999 lines all free)"])
    assert "more than 67,108,864 blocks" in memtrace("objects", "log", status=1).stderr
