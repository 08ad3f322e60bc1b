"""Trees of a recursion that allocates at every level, whose groups go down the stack together."""

import random
import sys
from collections import Counter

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


@pytest.fixture(scope="module")
def irregular(trace):
    """`walk` calls itself from line 1 or 2, and at times through `helper`, which is hidden."""
    choices = random.Random(1)
    calls, lines = [], []
    for n in levels():
        calls.append(f"walk,w.c,{choices.choice([1, 2])}")
        lines.append(f"stack main,m.c,9 {' '.join(calls)}\nmalloc {n << 12:x} {n}")
        if choices.random() < 0.2:
            calls.append("helper")
    by_level = [call[-1] for call in calls if call != "helper"]
    return scripted("thread 1 t\n" + "\n".join(lines), 1000), by_level


def test_an_irregular_recursion_has_exact_rows_and_gives_up_only_its_far_lines(irregular):
    recording, line_of_level = irregular
    node = recording.query("heap", "--by=callers,thread", "--hide=helper")
    for distance in levels():
        children = {child["name"]: child for child in node["children"]}
        if distance > 1:
            main = children.pop("main")
            assert (main["bytes"], main["line"], len(main["children"])) == (distance - 1, 9, 1)
        node = children.pop("walk")
        assert not children
        assert node["bytes"] == sum(levels(distance))
        expected = Counter()
        for n in levels(distance):
            expected[int(line_of_level[n - distance])] += n
        if distance <= 128:
            assert {line["line"]: line["bytes"] for line in node["lines"]} == expected
        else:
            assert node["line"] == 0 and "lines" not in node
