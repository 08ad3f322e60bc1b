"""Bytes that lie in a pool, and in the block that the pool is cut from, count once in a total."""

import json
from functools import lru_cache

from api_harness import linked
from harness import memtrace, record
from known_traces import new_directory, scripted

KIB = 1024


@lru_cache(maxsize=None)
def leaking():
    program = linked("leaks/nested_pools.c")
    return record(new_directory(), program, flags=["--snapshot", "exit"])


def growing(takes_chunks):
    """A pool gains 1 KiB a second, in chunks of 2 KiB or within one large block."""
    lines = ["at 0", "thread 1 main", "heap malloc", "stack main", "malloc 0x100000 1000000"]
    for second in range(600):
        address = (0x900000 if takes_chunks else 0x100000) + 0x400 * second
        lines.append(f"at {second}")
        if takes_chunks and second % 2 == 0:
            lines += ["heap malloc", "stack main add_chunk", f"malloc {address:#x} 2048"]
        lines += ["heap pool malloc", "stack main add_object", f"malloc {address:#x} 1024"]
    return scripted("\n".join([*lines, "at 600", "malloc 0x10 0", "free 0x10"]), 64)


def text(command, trace, *flags, **options):
    return memtrace(command, trace.path, *flags, **options).stdout


def test_a_leaked_object_counts_by_itself_unless_the_block_around_it_leaked_too():
    total = 4000 + 100 + 50
    leaks = leaking().query("leaks")
    assert leaks["nested"] == {"bytes": 300, "count": 3} and leaks["bytes"] - 300 == total
    assert ": 4.05 KiB in 3 blocks\n  The rows also count 300 B" in text("leaks", leaking())
    assert ": 4.05 KiB in 3 blocks\n  The rows also count 300 B" in text("report", leaking())
    text("check", leaking(), "--max-leaked", total)
    text("check", leaking(), "--max-leaked", total - 1, status=3)
    of_pool = leaking().query("leaks", "--heap", "pool")
    assert of_pool["bytes"] == 400 and "nested" not in of_pool


def test_a_growing_pool_has_one_rate_whether_or_not_it_takes_more_from_its_parent():
    for takes_chunks in (True, False):
        trace = growing(takes_chunks)
        growth = trace.query("growth")
        assert growth["bytes"] - growth.get("nested", {"bytes": 0})["bytes"] == 600 * KIB
        assert abs(growth["bytes_per_hour"] - 3600 * KIB) <= 36 * KIB
        assert ": 600 KiB in " in text("report", trace).split("Growing")[1].splitlines()[0]
    assert "also count 600 KiB" in text("growth", growing(True))
    assert "nested" not in text("growth", growing(False))


def test_a_profile_adds_up_to_the_live_bytes_and_keeps_the_pools_stacks():
    assert sorted(text("export", growing(False), "--format=folded").splitlines()) == [
        f"malloc;main {1000000 - 600 * KIB}",
        f"pool;main;add_object {600 * KIB}",
    ]
    # The block around them is left out here, so the objects are whole and nothing is taken off.
    small = text("export", growing(False), "--format=folded", "--max-size=1k")
    assert small == f"pool;main;add_object {600 * KIB}\n"


def test_a_delta_says_what_it_has_twice():
    for flags in ([], ["--net"]):
        delta = text("delta", growing(True), "99.5", "199.5", "--by=size", *flags)
        assert "100 KiB in all. The tree also counts " in delta.replace("+", "")
    assert "nested" not in text("delta", growing(False), "99.5", "199.5")


def test_a_comparison_goes_by_the_level():
    before, after = growing(False), growing(True)
    assert "A: 977 KiB in 1 block " in text("diff", before, after.path, "--by=size")
    flags = ["--baseline", before.path, "--max-growth", "1M", "--json"]
    (rule,) = json.loads(text("check", after, *flags))["rules"]
    assert (rule["baseline"], rule["actual"]) == (1000000, 600 * KIB)
