"""Trees of a recursion that allocates at every level, whose groups go down the stack together."""

import sys

import pytest
from known_traces import outline, scripted

DEPTH = 400


@pytest.fixture(scope="module")
def trace():
    """`ping` and `pong` call each other. The block at level n has n bytes."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 10 * DEPTH))
    calls = ["ping", "pong"] * (DEPTH // 2)
    lines = [f"stack main {' '.join(calls[:n])}\nmalloc {n << 12:x} {n}" for n in levels()]
    return scripted("thread 1 t\n" + "\n".join(lines), 1000)


def levels(first=1, step=1):
    return range(first, DEPTH + 1, step)


def heaviest_path(node):
    path = []
    while node["children"]:
        node = node["children"][0]
        path.append((node["name"], node["bytes"]))
    return path


def test_each_level_of_the_stack_holds_the_blocks_from_there_inwards(trace):
    expected = [("ping" if n % 2 else "pong", sum(levels(n))) for n in levels()]
    assert heaviest_path(trace.query("heap", "--by=stack"))[1:] == expected


def test_each_level_of_the_callers_holds_the_blocks_that_lie_so_deep(trace):
    expected = [("pong" if n % 2 else "ping", sum(levels(n + n % 2, 2))) for n in levels()]
    assert heaviest_path(trace.query("heap", "--by=callers")) == [*expected, ("main", DEPTH)]


@pytest.mark.parametrize("axis", ["stack", "callers", "function"])
def test_a_hidden_recursion_leaves_its_blocks_to_its_caller(trace, axis):
    tree = trace.query("heap", "--by", axis, "--hide=ping", "--hide=pong")
    assert outline(tree) == {"main": sum(levels())}
