"""What `objects`, `why`, `retained` and `diff` say about a dump."""

import os
import resource

import pytest
from dump_files import DIALECTS, Heap, Raw, chain, server
from harness import memtrace, query

pytestmark = pytest.mark.usefixtures("in_tmp_path")
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def objects(heap):
    return {row["ptr"]: row for row in query("objects", heap.save("dump"))["objects"]}


def map_rows(heap):
    first, *rows = memtrace("objects", heap.save("dump")).stdout.splitlines()
    assert first == ""
    return rows


def with_main(dialect="current", **options):
    heap = Heap(dialect, **options)
    heap.label("dict_main")
    return heap, heap.dict([("__name__", "__main__")], blocks=0)


def row_at(tree, *names):
    for name in names:
        (tree,) = (child for child in tree["children"] if child["name"] == name)
    return tree


@each_dialect
def test_each_dialect_is_detected_and_gives_names_backrefs_and_owners(dialect):
    heap, known = server(dialect)
    found = objects(heap)
    summary = query("objects", "dump", "--summary")
    assert (summary["dialect"], summary["bytes"]) == (dialect, heap.used * heap.block_bytes)
    assert list(found) == sorted(found, key=lambda ptr: int(ptr, 16))
    assert {key: found[known[key].ptr]["name"] for key in list(known)[:6] + ["pager", "größe"]} == {
        "modules": None,
        "module": "sessions",
        "cache": "_cache",
        "class": "sessions::Session",
        "key0": None,
        "session0": "sessions::Session()",
        "pager": "pages",
        "größe": "größe",
    }
    assert found[known["module"].ptr]["backrefs"] == [known["modules"].ptr, known["main"].ptr]
    storage = found[hex(known["key0"].address + heap.block_bytes)]
    assert (storage["owner"], storage["backrefs"]) == (known["key0"].ptr, [])
    assert found[known["key0"].ptr]["retained"] == 9 * heap.block_bytes
    assert summary["code"] == (3 + 3 + 2) * heap.block_bytes


def test_the_map_has_a_letter_for_each_first_block_and_runs_across_rows():
    heap, main = with_main(blocks=130)
    heap.used += 2
    main["frame"] = heap.container("array", storage=62)
    heap.add("tuple", 2, at=heap.start + 130 * 32, items=[])
    rows = map_rows(heap)
    assert rows[:2] == ["00000: m..Aa" + "=" * 59, "00800: ==" + "." * 62]
    assert rows[2:] == [f"{row * 2048:05x}: " + "." * 64 for row in range(2, 2 * (130 // 64 + 2))]


def test_the_map_for_the_page_ends_with_the_heap_and_has_its_last_row():
    heap, main = with_main(blocks=130)
    last = main["last"] = heap.add("object", at=heap.start + 129 * 32)
    answer = query("objects", heap.save("dump"), "--map")
    (only,) = answer["ranges"]
    assert (answer["cell_size"], only["address"], only["size"]) == (32, hex(heap.start), 130 * 32)
    assert only["offsets"] == [0, last.address - heap.start]
    assert [answer["types"][index]["letter"] for index in only["types"]] == ["m", "o"]


def test_rows_are_added_until_a_big_last_object_fits():
    heap, main = with_main("2021")
    main["frame"] = heap.container("array", storage=625)
    assert "".join(row[7:] for row in map_rows(heap)) == ("mAa" + "=" * 624).ljust(640, ".")


@pytest.mark.parametrize("start", [0x55CD00400000, 0x600000000000, 0x7F0000000000])
def test_a_2021_heap_is_where_the_entries_with_blocks_are(start):
    heap, main = with_main("2021", start=start)
    main["items"] = heap.list(1)
    assert map_rows(heap) == ["00000: mLl" + "." * 61, "00800: " + "." * 64]


@each_dialect
def test_unknown_types_and_fields_are_shown_and_their_pointers_refer(dialect):
    heap, main = with_main(dialect)
    held, nested = heap.add("object"), heap.add("object")
    inner = Raw(f'{{"type": 7, "at": [{heap.pointer(nested.address)}], "on": true}}')
    novel = main["novel"] = heap.add(
        "deque", 2, slots=[held, 5], more=inner, stray=Raw('"0xabc"'), ratio=Raw("1.5e3")
    )
    found = objects(heap)
    assert found[held.ptr]["backrefs"] == found[nested.ptr]["backrefs"] == [novel.ptr]
    assert found[novel.ptr]["retained"] == 4 * heap.block_bytes
    fields = query("objects", "dump", "--object", novel.ptr)["fields"]
    assert {row["name"]: row.get("text") or row["target"]["ptr"] for row in fields} == {
        "slots[0]": held.ptr,
        "slots[1]": "5",
        "more.type": "7",
        "more.at[0]": nested.ptr,
        "more.on": "true",
        "stray": '"0xabc"',
        "ratio": "1.5e3",
    }
    assert map_rows(heap)[0].startswith("00000: mooh=.")


def test_a_string_that_is_no_label_is_a_notice_and_makes_no_root():
    heap, _ = with_main()
    heap.label("UNKNOWN TYPE")
    stray = heap.add("object")
    assert "notice from the dump: UNKNOWN TYPE" in memtrace("objects", heap.save("dump")).stderr
    summary = query("objects", "dump", "--summary")
    assert (summary["notices"], summary["unreachable"]["count"]) == (["UNKNOWN TYPE"], 1)
    assert not query("why", "dump", stray.ptr)["reachable"]
    assert row_at(query("retained", "dump"), "(unreachable)", "object")["bytes"] == 32


def test_a_class_made_by_calling_type_is_named_by_its_own_text():
    heap, main = with_main()
    made = main["alias"] = heap.add("type", 4, shortval="Made", locals=heap.dict([("size", 1)]))
    instance = main["made"] = heap.instance(made)
    found = objects(heap)
    assert (found[made.ptr]["name"], found[instance.ptr]["name"]) == ("Made", "Made()")


def test_a_rule_that_gives_no_text_leaves_the_name_to_the_next():
    heap, main = with_main()
    half = main["half"] = heap.dict([("__qualname__", "Half")])
    labelled = main["labelled"] = heap.dict([("__name__", heap.list(1, 2))])
    built = main["built"] = heap.dict([("__name__", heap.string("at run time"))])
    found = objects(heap)
    names = [found[entry.ptr]["name"] for entry in (half, labelled, built)]
    assert names == ["half", "labelled", "at run time"]


@each_dialect
def test_each_value_is_named_by_its_own_key(dialect):
    heap, main = with_main(dialect)
    texts = ["2", "", "Přístroj", "日本😀", 'say "x"', "a\\d", "two\nrows", "\x1b[31m"]
    keys = [2, None, False, heap.string("on the heap"), *texts]
    values = [heap.list() for _ in keys]
    main["table"] = heap.dict(zip(keys, values))
    found = objects(heap)
    assert [found[v.ptr]["name"] for v in values] == ["2", "None", "False", "on the heap", *texts]


def test_the_first_dict_names_a_value_and_attributes_do_not():
    heap, main = with_main()
    shared, attribute = heap.list(), heap.list()
    main["holder"] = heap.instance(heap.new_class("m", "C"), first=shared, only=attribute)
    later = heap.dict([("one", shared), ("two", shared)])
    earlier_in_memory = heap.add("dict", at=heap.start - 32, children=[("three", shared)])
    found = objects(heap)
    assert (found[shared.ptr]["name"], found[attribute.ptr]["name"]) == ("one", None)
    assert found[shared.ptr]["backrefs"][1:] == [later.ptr, later.ptr, earlier_in_memory.ptr]


@each_dialect
def test_text_that_looks_like_an_address_refers_to_nothing(dialect):
    heap, main = with_main(dialect)
    target = main["target"] = heap.list()
    spelled = heap.pointer(target.address).strip('"')
    main["decoys"] = heap.list(heap.string(spelled), spelled)
    heap.pool(spelled)
    assert objects(heap)[target.ptr]["backrefs"] == [main.ptr]


@each_dialect
def test_entries_at_the_null_pointer_are_no_objects(dialect):
    heap, main = with_main(dialect)
    main["a"], main["b"] = heap.list(), heap.list()
    assert [row["type"] for row in objects(heap).values()] == ["dict", "mapitems", "list", "list"]


def test_of_duplicates_the_last_gives_the_content_and_the_first_the_order():
    heap, main = with_main()
    target = heap.add("object")
    twice = heap.add("tuple", items=[])
    between = heap.add("tuple", items=[target])
    heap.add("set", 1, at=twice.address, items=[target])
    found = objects(heap)
    assert found[twice.ptr]["type"] == "set"
    assert found[target.ptr]["backrefs"] == [twice.ptr, between.ptr]


@each_dialect
def test_a_pool_keeps_its_texts_however_they_are_escaped(dialect):
    texts = ["größe", 'say "x"', "a\\d", "two\nrows", '",x', "end\\", ""]
    heap, _ = with_main(dialect)
    pool = heap.pool(*texts)
    found = objects(heap)
    assert [row["text"] for row in found.values() if row["type"] == "qstrdata"] == texts
    assert found[pool.ptr]["retained"] == 4 * heap.block_bytes
    assert len(found[pool.ptr]["backrefs"]) == len(texts)


def test_why_spells_the_shortest_path_as_the_program_would():
    heap, known = server()
    path = heap.save("dump")
    answer = query("why", path, known["key3"].ptr)
    assert (answer["expression"], answer["retained"]) == ("sessions._cache[3].key", 9 * 32)
    steps = [(step["name"], step["address"]) for step in answer["path"]]
    assert steps[0] == ("mp_loaded_modules_dict", known["modules"].ptr)
    assert steps[-3:-1] == [
        ("_cache", known["cache"].ptr),
        ("sessions::Session()", known["session3"].ptr),
    ]
    inside_storage = f"{known['key3'].address + 100:X}"
    assert memtrace("why", path, inside_storage).stdout.startswith("sessions._cache[3].key\n")
    assert query("why", path, known["hostile"].ptr)["expression"] == '__main__.table["heap key"]'


def test_closures_and_generators_show_and_retain_what_they_hold():
    heap, known = server()
    path = heap.save("dump")
    assert query("why", path, known["page"].ptr)["expression"] == "__main__.pager.<state[2]>"
    assert query("why", path, known["count"].ptr)["expression"] == "__main__.bump.<closed[0]>"
    pager = query("objects", path, "--object", known["pager"].ptr)
    held = [row.get("text") or row["target"]["ptr"] for row in pager["fields"][1:]]
    assert (held, pager["retained"]) == (["2", "None", known["page"].ptr, "null"], (3 + 4) * 32)
    text = memtrace("objects", path, "--object", known["bump"].ptr).stdout
    assert ["closed[0]", known["count"].ptr, "list"] in map(str.split, text.splitlines())


def test_retained_merges_a_caches_entries_into_one_row():
    heap, known = server(sessions=40)
    tree = query("retained", heap.save("dump"))
    assert (tree["name"], tree["bytes"]) == ("Everything", heap.used * 32)
    cache = row_at(tree, "(shared)", "sessions", "_cache")
    assert (cache["bytes"], cache["address"]) == ((1 + 21 + 40 * 15) * 32, known["cache"].ptr)
    (sessions,) = cache["children"]
    parts = [(row["name"], row["bytes"]) for row in sessions["children"]]
    assert (sessions["name"], sessions["self"]) == ("sessions::Session", 40 * 2 * 32)
    assert parts == [("key", 40 * 9 * 32), ("trail", 40 * 4 * 32)]

    flags = ["--under", "(shared)", "--under", "sessions", "--depth", 1, "--top", 1]
    first, other = query("retained", "dump", *flags)["children"]
    assert first == {**cache, "self": cache["bytes"], "more": True, "children": []}
    assert other["name"] == "(other)"
    lines = memtrace("retained", "dump").stdout.splitlines()
    assert any(line.endswith(f"├ _cache  {known['cache'].ptr}") for line in lines)


def test_diff_goes_by_class_and_points_at_the_variable_that_grew():
    before, after = server(sessions=10)[0].save("before"), server(sessions=110)[0].save("after")
    tree = query("diff", before, after)
    assert (tree["bytes"], tree["count"]) == ((100 * 15 + 50) * 32, 100 * 8)
    assert row_at(tree, "sessions::Session", "sessions._cache")["count"] == 100
    (holder,) = query("diff", after, before, "--by", "holder")["children"]
    assert (holder["name"], holder["bytes"]) == ("sessions._cache", -tree["bytes"])
    assert "Grew most: sessions._cache, by 48.4 KiB." in memtrace("diff", before, after).stdout
    assert query("diff", before, before)["children"] == []
    assert "class, holder" in memtrace("diff", before, after, "--by", "stack", status=2).stderr


def test_find_looks_in_names_types_texts_and_addresses():
    heap, known = server()
    path = heap.save("dump")

    def find(text, *flags):
        return [row["ptr"] for row in query("objects", path, "--find", text, *flags)["objects"]]

    sessions = [known[f"session{index}"].ptr for index in range(5)]
    assert find("SESSION()") == sessions
    assert find("instance", "--skip", 1, "--top", 2) == sessions[1:3]
    assert find("onerror")[0] == known["hostile"].ptr
    assert find(known["cache"].ptr[-6:]) == [known["cache"].ptr]
    assert find(hex(known["class"].address + 40)) == [known["class"].ptr]
    assert find("no such thing") == []
    assert "5 objects" in memtrace("objects", path, "--find", "Session()").stdout


def test_the_summary_has_a_legend_and_totals_by_type_and_class():
    path = server()[0].save("dump")
    lines = [line.split() for line in memtrace("objects", path, "--summary").stdout.splitlines()]
    assert ["160", "B", "5", "I", "instance"] in lines
    assert ["160", "B", "5", "sessions::Session"] in lines


def test_the_largest_free_run_comes_from_the_gcs_table():
    heap, _ = server("device")
    result = memtrace("objects", "-", input=heap.log())
    free = heap.blocks - 10 - heap.used
    assert f"({free} blocks), at {heap.start + heap.used * 16:#x}" in result.stderr
    assert result.stdout == memtrace("objects", heap.save("dump")).stdout
    assert query("objects", "dump", "--summary")["gc"] is None

    cut = heap.text() + heap.gc_table()[:200]
    result = memtrace("objects", "-", "--summary", input=cut)
    assert "free run" not in result.stdout and "does not cover" in result.stderr


def test_nothing_recurses_on_the_depth_of_the_graph():
    heap, innermost = chain(30_000)
    path = heap.save("dump")

    def ask(*arguments):
        small_stack = (256 << 10, 256 << 10)
        limit = lambda: resource.setrlimit(resource.RLIMIT_STACK, small_stack)  # noqa: E731
        return memtrace(*arguments, preexec_fn=limit).stdout

    assert "29984 steps" in ask("why", path, innermost.ptr)
    assert len(ask("retained", path).splitlines()) < 10
    assert ask("objects", path, "--html", "page.html").count("T") == 30_000
    steps = query("why", path, innermost.ptr, "--top", 4)["path"]
    assert [step.get("skipped") for step in steps] == [None, None, 29_997, None]


def test_the_page_is_never_written_over_the_input():
    path = server()[0].save("dump")
    before = open(path, "rb").read()
    os.symlink(path, "link.html")
    for page in (path, "link.html"):
        assert "being read" in memtrace("objects", path, "--html", page, status=1).stderr
    with open(path) as stdin:
        assert (
            "being read" in memtrace("objects", "-", "--html", path, stdin=stdin, status=1).stderr
        )
    assert open(path, "rb").read() == before


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["why", "dump", "0x10"], 1, "dump has no object at 0x10"),
        (["why", "dump", "_cache"], 2, "--find"),
        (["retained", "dump", "--since", "1s"], 2, "memtrace diff"),
        (["objects", "dump", "--summary", "--map"], 2, "give one of them"),
        (["objects", "dump", "--dump", "0"], 2, "from 1"),
        (["objects", "dump", "--html", "missing/page.html"], 1, "cannot write missing/page.html"),
        (["objects", "dump", "--html", "/dev/full"], 1, "No space left"),
        (["objects", "."], 1, "it is a directory"),
        (["objects", "missing"], 1, "check the name"),
    ],
)
def test_a_wrong_request_is_explained(arguments, status, message):
    server()[0].save("dump")
    result = memtrace(*arguments, status=status)
    assert message in result.stderr and result.stdout == ""
