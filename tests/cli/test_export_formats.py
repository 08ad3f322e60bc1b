"""Each format that has a quick reader, against `heap` and `allocations`. See also tests/compat."""

import csv
import gzip
import json
import re
from collections import Counter, defaultdict

import pytest
from export_harness import AWKWARD_TEXT, NARROWINGS, awkward_trace, exported, game_profile, leaves
from harness import BUILD_DIR, build, record, require, run
from known_traces import game, scripted, trimmed

each_narrowing = pytest.mark.parametrize("flags", NARROWINGS, ids=" ".join)


def folded(trace, *flags):
    lines = exported(trace, "folded", *flags).read_text().splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines]
    return Counter({tuple(stack.split(";")): int(weight) for stack, weight in pairs})


def speedscope(trace, *flags):
    file = json.loads(exported(trace, "speedscope", *flags).read_text())
    (profile,), frames = file["profiles"], file["shared"]["frames"]
    assert profile["endValue"] == sum(profile["weights"])
    stacks = [tuple(frames[index]["name"] for index in sample) for sample in profile["samples"]]
    return Counter(dict(zip(stacks, profile["weights"], strict=True)))


@each_narrowing
@pytest.mark.parametrize("read", [folded, speedscope])
def test_a_profile_holds_the_stacks_of_heap(read, flags):
    assert read(game(), *flags) == game_profile(*flags)


@pytest.mark.parametrize("read", [folded, speedscope])
def test_a_profile_takes_measures_periods_and_axes(read):
    made = game().query("allocations", "--allocated", "1.5..7", "--by", "thread,callers")
    flags = ["--from", "1.5", "--to", "7", "--by", "thread,callers", "--measure"]
    assert read(game(), *flags, "allocations") == leaves(made, "count")
    assert read(game(), *flags, "allocated") == leaves(made)
    since = game().query("delta", "1.5", "7", "--by", "thread,callers")
    assert read(game(), *flags, "count") == leaves(since, "count")
    assert read(game(), "--at", "90", "--heap", "gpu", "--by", "stack") == {("(no stack)",): 1024}
    part = trimmed(game(), "2.5", "10")
    assert read(part) == leaves(part.query("heap"))


def test_awkward_names_stay_one_frame_of_one_line():
    name = "=1+1\\x3b@a\"b' #c\\x0a-d\\x09\\xffé</script>\\x205"
    assert folded(awkward_trace()) == {(name, "main", name): 5}
    assert speedscope(awkward_trace()) == {(AWKWARD_TEXT, "main", AWKWARD_TEXT): 5}


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


def message(data):
    """A protocol buffer's values, as lists by field."""
    fields, data = defaultdict(list), iter(data)
    for tag in varints(data):
        value = next(varints(data))
        fields[tag >> 3].append(bytes(next(data) for _ in range(value)) if tag & 7 else value)
    return fields


def pprof(trace, *flags):
    """The four values and the labels of each sample, with its functions from the inside out."""
    profile = message(gzip.decompress(exported(trace, "pprof", *flags).read_bytes()))
    texts = [text.decode() for text in profile[6]]
    types = [texts[message(each)[1][0]] for each in profile[1]]
    names = {each[1][0]: texts[each[2][0]] for each in map(message, profile[5])}
    places = {each[1][0]: map(message, each[4]) for each in map(message, profile[4])}
    places = {id: [names[line[1][0]] for line in lines] for id, lines in places.items()}
    for sample in map(message, profile[2]):
        labels = {texts[each[1][0]]: texts[each[2][0]] for each in map(message, sample[3])}
        stack = [name for id in varints(sample[1][0]) for name in places[id]]
        yield dict(zip(types, varints(sample[2][0]), strict=True)), labels, stack


@each_narrowing
def test_pprof_has_what_is_live_and_what_was_made_until_then(flags):
    at, filters = (flags[1], flags[2:]) if flags else ("end", [])
    live = game().query("heap", *flags, "--by", "heap,callers")
    made = game().query("allocations", "--allocated", f"..{at}", *filters, "--by", "heap,callers")
    found = defaultdict(Counter)
    for values, labels, stack in pprof(game(), *flags):
        for kind, value in values.items():
            path = (labels["heap"], *(name for name in stack if name != "(no stack)"))
            found[kind] += Counter({path: value})
    assert found == {
        "inuse_space": game_profile(*flags, by="heap,callers"),
        "inuse_objects": leaves(live, "count"),
        "alloc_space": leaves(made),
        "alloc_objects": leaves(made, "count"),
    }


def test_pprof_has_a_label_for_each_scope_and_is_utf8():
    ((_, labels, _),) = pprof(game(), "--scope", "level=one")
    assert labels == dict(heap="malloc", component="Audio", asset="sounds/step.wav", level="one")
    ((_, labels, stack),) = pprof(awkward_trace())
    assert (*labels.values(), *stack) == (*[AWKWARD_TEXT] * 3, "main")


def ms_print(trace, *flags):
    """Its text, and the milliseconds and bytes of the peak's and of the last snapshot."""
    result = run(require("ms_print"), "--threshold=0", exported(trace, "massif", *flags))
    rows = re.findall(r"^ *\d+ +([\d,]+) +([\d,]+) +[\d,]+ +0 +0$", result.stdout, re.MULTILINE)
    rows = [tuple(int(cell.replace(",", "")) for cell in row) for row in rows]
    peak = rows[int(re.search(r"(\d+) \(peak\)", result.stdout)[1])]
    assert result.stderr == "" and rows == sorted(rows, key=lambda row: row[0])
    assert peak[1] == max(size for _, size in rows)
    return result.stdout, peak, rows[-1]


@pytest.mark.parametrize(
    "flags, peak, last",
    [
        ([], (90000, 5259), (180000, 4234)),
        (["--heap", "arena"], (61000, 768), (180000, 256)),
        (["--from", "2.5", "--to", "5"], (3000, 63), (5000, 11)),
        (["--in", "load_level"], (2000, 28), (180000, 8)),
    ],
)
def test_ms_print_finds_the_exact_peak_and_end(flags, peak, last):
    assert ms_print(game(), *flags)[1:] == (peak, last)


def test_ms_print_shows_callers_and_awkward_names():
    assert re.search(r"\(4,096B\) 0x0: make_arena \(arena.c:70\)\n.*main", ms_print(game())[0])
    assert "0x0: =1+1;@a\"b' \\x23c\\x0a-d\\x09\\xffé</script> 5 (" in ms_print(awkward_trace())[0]


def heaptrack_stacks(path, cost):
    stacks = path.with_name("stacks")
    flags = ["--disable-builtin-suppressions", "--flamegraph-cost-type", cost, "-F", stacks]
    result = run(require("heaptrack_print"), "-f", path, "--shorten-templates=0", *flags)
    assert "failed" not in result.stderr and "unexpected" not in result.stderr
    found = Counter()
    for line in stacks.read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        names = [re.sub(r" \([^(]*\)$", "", name) for name in stack.split(";")]
        found += Counter({tuple(name for name in names if name not in ("", "??")): int(weight)})
    return found


@pytest.mark.parametrize("flags", NARROWINGS[2:], ids=" ".join)
def test_heaptrack_print_has_the_stacks_of_heap(flags):
    expected = leaves(game().query("heap", *flags, "--by", "stack"))
    assert heaptrack_stacks(exported(game(), "heaptrack", *flags), "leaked") == expected


@pytest.mark.parametrize("name", ["plain", "packed.gz", "packed.zst"])
@pytest.mark.parametrize("program", ["game", "compared"])
def test_heaptrack_print_gives_our_totals_for_real_programs(program, name, tmp_path):
    example = BUILD_DIR.resolve() / "examples" / "game"
    trace = record(tmp_path, example if program == "game" else build("compared.c"))
    path = exported(trace, "heaptrack", name=name)
    outermost = [heap for heap in trace.info["heaps"] if "parent" not in heap]
    assert heaptrack_stacks(path, "allocations").total() == trace.info["allocations"]
    assert heaptrack_stacks(path, "peak").total() == trace.info["peak"]["bytes"]
    assert heaptrack_stacks(path, "leaked").total() == sum(heap["bytes"] for heap in outermost)


def test_heaptrack_starts_a_period_with_the_older_blocks_and_copes_with_odd_ones():
    path = exported(game(), "heaptrack", "--from", "2.5", "--to", "5")
    assert [heaptrack_stacks(path, cost).total() for cost in ("peak", "leaked")] == [63, 11]
    odd = scripted("thread 1 t\nstack f\nmalloc 10 0\nfree 10\nmalloc 20 5g\nmalloc 10 0")
    path = exported(odd, "heaptrack")
    assert heaptrack_stacks(path, "allocations") == {("f",): 3}
    assert heaptrack_stacks(path, "leaked") == {("f",): 5 << 30}
    text = run("heaptrack_print", "-f", exported(awkward_trace(), "heaptrack")).stdout
    assert "\n=1+1;@a\"b' #c\\x0a-d\\x09\\xffé<" in text


def rows(trace, *flags, **dialect):
    with exported(trace, "csv", *flags).open(newline="") as file:
        return list(
            csv.DictReader(file, strict=True) if not dialect else csv.reader(file, **dialect)
        )


@each_narrowing
def test_csv_has_a_row_for_each_block(flags):
    blocks = game().query("blocks", *flags, "--sort", "oldest")["blocks"]
    for row, block in zip(rows(game(), *flags), blocks, strict=True):
        made, freed = block["allocated"], block["freed"]
        assert [row[key] for key in ("heap", "address", "size", "thread", "stack", "scopes")] == [
            *(block["heap"], block["address"], str(block["size"]), made["thread"]),
            " <- ".join(frame["function"] for frame in made["stack"]),
            " <- ".join(f"{scope['kind']}={scope['text']}" for scope in block.get("scopes", [])),
        ]
        assert float(row["allocated"]) == made["time"]
        assert (float(row["freed"]) if row["freed"] else None) == (freed and freed["time"])


def test_csv_lists_all_allocations_or_sums_them_along_axes():
    assert len(rows(game(), "--measure", "allocations")) == game().info["allocations"]
    sums = {
        tuple(row["path"].split(" > ")): int(row["bytes"]) for row in rows(game(), "--by=stack")
    }
    assert sums == game_profile(by="stack")


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "%09", "%0d", "%20=", "%ef%bc%9d", '"='])
@pytest.mark.parametrize("flags", [[], ["--by", "function"]])
def test_no_cell_is_a_formula_whatever_the_list_separator(start, flags):
    name = f"{start}1;{start}2%0a{start}3"
    trace = scripted(f"thread 1 {name}\nheap {name}\nscope {name}\nstack {name},{name}\nmalloc 1 1")
    for delimiter in ",;\t":
        cells = [cell for row in rows(trace, *flags, delimiter=delimiter) for cell in row]
        assert any("2" in cell for cell in cells)
        assert not [cell for cell in cells if re.match('[ "]*[-=+@＝]', cell)]


def test_csv_keeps_awkward_names_but_for_apostrophes_and_cuts_what_no_cell_holds():
    (row,) = rows(awkward_trace())
    assert row["heap"] == row["function"] == "'=1+1;'@a\"b' #c\n'-d\t\ufffdé</script> 5"
    (row,) = rows(scripted(f"thread 1 t\nstack x{'é' * 20000}\nmalloc 1 1"))
    assert row["function"] == f"x{'é' * 15999}..."
