"""glibc's arenas in `fragmentation` and `rss`."""

import pytest
from harness import Trace, build, memtrace, record

KEPT_BYTES = 60000
FREED_BYTES = [1500 * 50000, 200 * 50000, 200 * 50000]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return record(tmp_path_factory.mktemp("arenas"), build("arenas.c"))


def test_the_map_has_each_arena_whole_with_its_holes(trace):
    ranges = trace.query("fragmentation")["ranges"]
    of_threads = [each for each in ranges if each["arena"] != "main arena"]
    assert len(of_threads) == 4 and len({each["arena"] for each in of_threads}) == 3
    holes = sorted(each["largest_free"] for each in of_threads)
    assert holes[1:] == pytest.approx([*FREED_BYTES[1:], 64 << 20], rel=0.01)
    assert sum(each["used"] for each in ranges) == trace.total("heap")[1]
    assert "malloc, main arena: " in memtrace("fragmentation", trace.path).stdout


def test_the_slack_is_split_by_arena_and_adds_up(trace):
    answer = trace.query("rss")
    arenas, parts = answer["arenas"], {part["name"]: part["bytes"] for part in answer["parts"]}
    assert [each["free"] for each in arenas[:3]] == pytest.approx(FREED_BYTES, rel=0.05)
    assert [each["live"] for each in arenas[:3]] == [KEPT_BYTES] * 3
    assert [each["name"] for each in arenas[3:]] == ["main arena"]
    assert sum(each["free"] for each in arenas) == parts["allocator slack (free)"]
    assert sum(each["pinned"] for each in arenas) == parts["allocator slack (pinned)"]
    assert arenas[0]["name"] in memtrace("rss", trace.path).stdout


def test_a_trimmed_trace_keeps_them(trace, tmp_path):
    part = Trace(tmp_path / "part.memtrace")
    memtrace("trim", trace.path, "peak", "end", "-o", part.path)
    assert part.query("rss")["arenas"] == trace.query("rss")["arenas"]
