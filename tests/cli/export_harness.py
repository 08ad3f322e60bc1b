"""What the tests of `export` share, here and in tests/compat."""

from collections import Counter
from urllib.parse import quote

from harness import memtrace
from known_traces import game, new_directory, outline, scripted

AWKWARD = b"=1+1;@a\"b' #c\n-d\t\xff\xc3\xa9</script> 5"
AWKWARD_TEXT = AWKWARD.decode(errors="replace")

# Each chooses a moment or some blocks, for `export` as for `heap`.
NARROWINGS = [
    [],
    ["--at", "peak"],
    ["--at", "Level 1 loaded", "--thread", "loader"],
    ["--at", "61", "--heap", "arena"],
    ["--at", "2", "--scope", "component=Renderer", "--min-size", "8", "--hide", "load_level"],
    ["--at", "3", "--freed", "3..4"],
]


def awkward_trace():
    name = quote(AWKWARD)
    return scripted(
        f"command {name}\nthread 1 {name}\nheap {name}\nscope asset={name}\nmark {name}\n"
        f"stack main {name},{name},1,{name}\nat 1\nmalloc 10 5\nat 2"
    )


def exported(trace, format, *flags, name="out"):
    path = new_directory() / name
    assert memtrace("export", trace.path, "--format", format, "-o", path, *flags).stdout == ""
    return path


def leaves(tree, measure="bytes", path=()):
    """What each node of a TREE has of its own, by the names that lead to it."""
    own = tree[measure] - sum(child[measure] for child in tree["children"])
    found = Counter({path: own} if own else {})
    for child in tree["children"]:
        found.update(leaves(child, measure, (*path, child["name"])))
    return found


def game_profile(*flags, by="heap,stack"):
    """The live bytes of game(), in which the arena's blocks are taken off the one around them."""
    found = leaves(game().query("heap", *flags, "--by", by))
    by_heap = outline(game().query("heap", *flags, "--by", "heap"))
    for path in found:
        if "make_arena" in path:
            found[path] -= by_heap.get("arena", 0)
    return found
