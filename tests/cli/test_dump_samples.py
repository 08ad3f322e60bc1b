"""Dumps from the real dumpers, beside the answers of Trezor's analyze-memory-dump.py.

MEMTRACE_TEST_DUMPS_DIR names their directory: NAME.json, NAME.map.txt and NAME.expected.json.
"""

import gzip
import json
import os
from pathlib import Path

import pytest
from harness import memtrace, query

DIRECTORY = Path(os.environ.get("MEMTRACE_TEST_DUMPS_DIR", ""))
pytestmark = pytest.mark.skipif(not DIRECTORY.name, reason="MEMTRACE_TEST_DUMPS_DIR is not set")

# Where the script's name is a mistake: the last digits of the address, and the right name.
RIGHT_NAMES = {
    "device-oom": {"322a0": "délka"},
    "leak-after": {},
    "leak-before": {},
    "names-current": {"0dc0": "Made()", "0f20": "Made", "1080": "labelled", "1100": "half"},
    "overrun-2021": {},
    "text-2021": {"bbc0": "2", "c100": "None", "c4c0": "False"},
    "text-current": {
        "5420": "__main__::Přístroj",
        "5560": "größe",
        "56e0": "__main__::Přístroj",
        "59c0": "__main__::Přístroj()",
        "5c80": "日本",
        "5d20": "2",
        "65a0": "None",
        "65e0": "False",
    },
    "tour-2021": {"411c0": "None", "41200": "keyeyeyeyeyeyeyeyey"},
    "tour-current": {"ee20": "None", "ee60": "keyeyeyeyeyeyeyeyey"},
}
# An object, and the string whose text is its address, which the script takes for a reference.
FALSE_BACKREFS = {"0x7fd9ae76b520": "0x7fd9ae76bf40", "0x7f9fa8035560": "0x7f9fa8036060"}


def sample(name):
    return DIRECTORY / (f"{name}.log" if name == "device-oom" else f"{name}.json")


@pytest.mark.parametrize("name", sorted(set(RIGHT_NAMES) - {"overrun-2021"}))
def test_the_map_is_the_scripts_byte_for_byte(name):
    assert memtrace("objects", sample(name)).stdout == (DIRECTORY / f"{name}.map.txt").read_text()


def test_the_large_map_is_the_scripts_byte_for_byte():
    expected = gzip.decompress((DIRECTORY / "large.map.txt.gz").read_bytes()).decode()
    is_same = memtrace("objects", DIRECTORY / "large.json.gz").stdout == expected
    assert is_same


def test_the_map_that_the_script_fails_on_has_all_of_its_last_object():
    cells = "".join(memtrace("objects", sample("overrun-2021")).stdout.split()[1::2])
    assert cells.rstrip(".").endswith("a" + "=" * 624)


@pytest.mark.parametrize("name", RIGHT_NAMES)
def test_names_and_backrefs_are_the_scripts_but_for_its_mistakes(name):
    expected = {}
    for ptr, answer in json.loads((DIRECTORY / f"{name}.expected.json").read_text()).items():
        right = [text for end, text in RIGHT_NAMES[name].items() if ptr.endswith(end)]
        backrefs = [other for other in answer["backrefs"] if other != FALSE_BACKREFS.get(ptr)]
        expected[ptr] = (right[0] if right else answer["name"], backrefs)
    expected.pop("(nil)", None)
    rows = query("objects", sample(name))["objects"]
    assert {row["ptr"]: (row["name"], row["backrefs"]) for row in rows} == expected


@pytest.mark.parametrize("name", ["tour-2021", "tour-current", "leak-after"])
def test_owners_are_the_dumps(name):
    entries = [entry for entry in json.loads(sample(name).read_text()) if isinstance(entry, dict)]
    expected = {entry["ptr"]: entry.get("owner") for entry in entries if entry["ptr"] != "(nil)"}
    assert {r["ptr"]: r["owner"] for r in query("objects", sample(name))["objects"]} == expected


def test_diff_points_at_the_cache():
    tree = query("diff", sample("leak-before"), sample("leak-after"), "--by", "holder,class")
    (cache,) = tree["children"]
    assert (cache["name"], cache["bytes"]) == ("sessions._cache", 1659 * 32)
    assert {row["name"]: row["count"] for row in cache["children"]}["sessions::Session"] == 100


def test_the_gcs_table_agrees_with_the_gcs_own_totals():
    table = query("objects", sample("device-oom"), "--summary")["gc"]
    assert (table["size"], table["free"], table["largest_free"]) == (96000, 3280, 32 * 16)


@pytest.mark.parametrize("name, used_blocks", [("tour-2021", 784), ("tour-current", 716)])
def test_rows_that_the_gcs_table_skips_count_as_free(name, used_blocks):
    log = sample(name).read_text() + (DIRECTORY / f"{name}.gctable.txt").read_text()
    table = json.loads(memtrace("objects", "-", "--summary", "--json", input=log).stdout)["gc"]
    assert table["size"] - table["free"] == used_blocks * 32
