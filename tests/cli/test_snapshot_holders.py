"""`why`, `retained` and `objects` on native heaps: what roots and blocks are called."""

import re
from functools import lru_cache

import pytest
from harness import Trace, build, memtrace, record, record_command, run, start
from known_traces import new_directory
from snapshot_harness import AT_EXIT, held, holders_with_api, leaked

THREAD = r"thread holder \(\d+\)"


def address_of(trace, size):
    return trace.blocks_of_size(size)[-1]["address"]


def path_to(trace, address, *flags):
    return [step["name"] for step in trace.query("why", address, *flags)["path"]]


@pytest.mark.parametrize(
    "scenario, size, root",
    [
        ("every_kind", 100, "slots"),
        ("every_kind", 200, "inside"),
        ("every_kind", 300, r"own_slot in thread holders \(\d+\)"),
        ("exit_with_a_local", 500, r"exit_with_a_local in thread holders \(\d+\)"),
        ("mappings", 600, "memory mapped by map_table"),
        ("threads", 700, f"hold_on_thread in {THREAD}"),
        ("threads", 701, f"own_slot in {THREAD}"),
        ("threads", 702, f"thread-locals in {THREAD}"),
        ("threads", 703, f"hold_on_thread in {THREAD}"),
    ],
)
def test_a_root_is_named_by_its_variable_or_its_thread_and_function(scenario, size, root):
    trace = held(scenario)
    first, block = path_to(trace, address_of(trace, size))
    assert re.fullmatch(root, first) and block.startswith("held")


def test_a_path_shows_members_and_the_allocation():
    trace = held("every_kind")
    last = trace.blocks("--in", "held", "--in", "chain")[0]["address"]
    answer = trace.query("why", hex(int(last, 16) + 9))
    assert [step["name"] for step in answer["path"]] == ["list", "node", "node", "node"]
    assert (answer["path"][-1]["address"], answer["retained"]) == (last, 40)
    assert [frame["function"] for frame in answer["stack"][:2]] == ["held", "chain"]
    assert "slots[5]" in memtrace("why", trace.path, address_of(trace, 100)).stdout


def test_a_block_of_a_pool_is_reached_through_its_holder_and_not_the_pool(tmp_path):
    trace = record(tmp_path, holders_with_api(), "custom_heaps", flags=AT_EXIT)
    assert path_to(trace, address_of(trace, 100)) == ["list", "node", "held"]


@lru_cache(maxsize=None)
def cache():
    """A trace with snapshots at 100 and 300 sessions, and the addresses that it printed last."""
    path = new_directory() / "cache.memtrace"
    with start(*record_command(path, build("growing_cache.cpp"), flags=AT_EXIT)) as running:
        running.read_line()
        memtrace("snapshot", running.pid)
        for _ in range(2):
            running.send_line()
            addresses = running.read_line().split()
        running.finish()
    return Trace(path), addresses


def test_a_block_is_named_by_its_class():
    trace, (history, settings) = cache()
    path = path_to(trace, history)
    assert (path[0], path[-2]) == ("game::session_cache", "game::Session")
    assert path_to(trace, settings) == ["game::settings", "game::Box<int>"]
    assert leaked(trace) == {}


def test_a_growing_cache_shows_under_its_globals_name():
    trace, _ = cache()
    (grown,) = trace.query("retained", "--since", "snapshot:1", "--depth", "1")["children"]
    assert (grown["name"], grown["count"]) == ("game::session_cache", 600)
    assert grown["bytes"] == trace.total("delta", "snapshot:1", "end")[1]


def test_the_retained_tree_holds_every_live_block_once():
    trace, _ = cache()
    assert trace.total("retained") == trace.total("heap")


def test_resolve_names_the_variables_of_a_stripped_program(tmp_path):
    program = tmp_path / "holders"
    run("strip", "-o", program, build("holders.c"))
    trace = record(tmp_path, program, "every_kind", flags=AT_EXIT)
    assert re.fullmatch(r"holders\+0x\w+", path_to(trace, address_of(trace, 100))[0])
    memtrace("resolve", trace.path, "--symbol-path", build("holders.c"))
    assert path_to(trace, address_of(trace, 100)) == ["slots", "held"]
