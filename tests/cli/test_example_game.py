"""The guide's commands find the example game's three bugs."""

import re
import shlex

import pytest
from harness import BUILD_DIR, PROGRAMS, memtrace

GUIDE = (PROGRAMS.parents[1] / "docs" / "guide.md").read_text()


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """The output of each of the guide's commands on the game, joined by their names."""
    path = tmp_path_factory.mktemp("game") / "game.memtrace"
    memtrace("record", "-o", path, BUILD_DIR / "examples" / "game")
    found = {}
    for line in re.findall(r"^\$ memtrace (.*game\.memtrace.*)", GUIDE, re.MULTILINE):
        words = [path if word.endswith(".memtrace") else word for word in shlex.split(line)]
        found[words[0]] = found.get(words[0], "") + memtrace(*words).stdout
    return found


def test_the_leak_between_levels_is_the_music(answers):
    assert re.search(r"384 KiB .* theme\.music", answers["delta"])


def test_the_cache_is_blamed_for_the_holes(answers):
    assert "cache_tile_name" in answers["fragmentation"].split("Blame")[1]


def test_the_double_free_has_both_frees(answers):
    assert re.search(
        r"1 finding.*double free.*unload_level.*defeat_boss", answers["findings"], re.S
    )
