"""`go tool pprof` reads our profiles, and gets our answers."""

import re
from collections import Counter

import pytest
from export_harness import NARROWINGS, awkward_trace, exported, game_profile, leaves
from harness import BUILD_DIR, record, run
from known_traces import game, troubles

TYPES = {
    "inuse_space": ("heap", "bytes"),
    "inuse_objects": ("heap", "count"),
    "alloc_space": ("allocations", "bytes"),
    "alloc_objects": ("allocations", "count"),
}


def stacks(go_pprof, path, *flags):
    """The weight of each stack, innermost function first."""
    text = run(*go_pprof, "-traces", "-unit=B", "-symbolize=none", *flags, path).stdout
    found = Counter()
    for sample in re.split(r"^-+\+-+\n", text, flags=re.MULTILINE)[1:-1]:
        lines = [line for line in sample.splitlines() if not re.match(r" *\w+:  ", line)]
        names = [line[13:].removesuffix(" (inline)") for line in lines]
        weight = int(lines[0][:10].strip().removesuffix("B"))
        found += Counter({tuple(name for name in names if name != "(no stack)"): weight})
    return found


@pytest.fixture(scope="module")
def real_game(tmp_path_factory):
    return record(tmp_path_factory.mktemp("game"), BUILD_DIR.resolve() / "examples" / "game")


@pytest.mark.parametrize("kind", TYPES)
def test_each_sample_type_of_a_real_program(go_pprof, real_game, kind):
    command, measure = TYPES[kind]
    # Its other heaps lie in malloc's blocks, and are taken off those.
    flags = ["--heap", "malloc"] if kind == "inuse_space" else []
    expected = leaves(real_game.query(command, *flags, "--by", "callers"), measure)
    profile = exported(real_game, "pprof", *flags)
    assert stacks(go_pprof, profile, f"-sample_index={kind}") == expected


@pytest.mark.parametrize("flags", NARROWINGS, ids=" ".join)
def test_times_and_filters(go_pprof, flags):
    expected = game_profile(*flags, by="callers")
    assert stacks(go_pprof, exported(game(), "pprof", *flags)) == expected


@pytest.mark.parametrize(
    "label, flags",
    [
        ("heap=Components", ["--heap", "Components"]),
        ("asset=texture", ["--scope", "asset=*.texture"]),
        ("component=AI", ["--scope", "component=AI"]),
    ],
)
def test_labels_select_what_filters_do(go_pprof, real_game, label, flags):
    at = ["--at", "Level 2 loaded"]
    expected = leaves(real_game.query("heap", *at, *flags, "--by", "callers"))
    assert (
        stacks(go_pprof, exported(real_game, "pprof", *at), f"-tagfocus={label}") == expected != {}
    )


def test_lines_warnings_awkward_names_and_the_default_type_arrive(go_pprof, real_game):
    result = run(*go_pprof, "-top", "-lines", exported(real_game, "pprof", "--measure=allocations"))
    assert "File: game" in result.stdout and "Type: alloc_objects" in result.stdout
    assert re.search(r"arena_allocate .*allocators.c:\d+", result.stdout) and result.stderr == ""
    assert "events were lost" in run(*go_pprof, "-comments", exported(troubles(), "pprof")).stdout
    raw = run(*go_pprof, "-raw", exported(awkward_trace(), "pprof")).stdout
    assert raw.count("=1+1;@a\"b' #c\n-d\t\ufffdé</script> 5") >= 3
