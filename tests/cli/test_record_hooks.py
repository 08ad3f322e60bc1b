"""`record --hook` makes any function an allocator with a heap of its own."""

import re
import shutil

import pytest
from harness import Trace, build, functions, memtrace, record, require, run

POOL_HOOKS = [
    "pool:pool_alloc(pool, size)",
    "pool:pool_calloc(pool, count, size)",
    "pool:pool_alloc_small(pool, size)",
    "pool:pool_resize(ptr, size)",
    "pool:pool_free(ptr)",
    "pool:pool_reset(pool)",
]
MOVABLE = """names_memory has_operand_after_distance branches falls_through branches_far jumps
    jumps_through_memory calls calls_through_memory is_short""".split()
IMMOVABLE = {
    "loops_into_its_start": "it branches into its own first five bytes",
    "has_no_long_branch": "it begins with an instruction that cannot be moved",
    "has_no_room": "it is shorter than a jump",
}


def flags_of(hooks):
    return [f"--hook={hook}" for hook in hooks]


def pools(directory, scenario, hooks=POOL_HOOKS, **options):
    return record(directory, build("patching/pools.c"), scenario, flags=flags_of(hooks), **options)


def lacks(trace):
    return [lack["text"] for lack in trace.info["lacks"] if lack["kind"] == "allocator"]


def live_sizes(trace):
    return [block["size"] for block in trace.blocks("--heap", "pool") if not block["freed"]]


def assert_heap_is_as_announced(trace, heap, function):
    blocks = trace.blocks("--heap", heap)
    announced = trace.result.stdout.splitlines()
    assert announced and [f"{block['address']} {block['size']}" for block in blocks] == announced
    assert all(function in functions(block["allocated"])[0] for block in blocks)
    trace.assert_is_sound()
    return blocks


def test_each_kind_of_hook_records_once_even_after_a_longjmp(tmp_path):
    trace = pools(tmp_path, "each_function")
    blocks = assert_heap_is_as_announced(trace, "pool", "each_function")
    assert {functions(block["freed"])[0] for block in blocks} == {"each_function"}
    assert [block["size"] for block in blocks if block["freed"].get("by") == "realloc"] == [20]
    assert lacks(trace) == []


def test_a_pool_in_a_block_from_malloc_counts_once(tmp_path):
    assert pools(tmp_path, "each_function").info["peak"]["bytes"] == 1 << 16


def test_releasing_a_pool_ends_its_blocks_and_no_others(tmp_path):
    trace = pools(tmp_path, "resets")
    assert live_sizes(trace) == [22, 55]
    ends = {b["size"]: functions(b["freed"])[0] for b in trace.blocks() if b["freed"]}
    assert ends == {11: "resets", 16: "resets", 33: "resets", 44: "clean_up"}
    assert lacks(trace) == trace.findings == []


def test_a_hooked_block_ends_with_the_block_or_mapping_that_it_lies_in(tmp_path):
    trace = pools(tmp_path, "containers")
    assert live_sizes(trace) == [22]
    assert trace.total("allocations", "--heap", "pool")[0] == 1003
    assert lacks(trace) == trace.findings == []


def test_a_forked_child_ends_the_hooked_blocks_that_it_inherits(tmp_path):
    trace = pools(tmp_path, "forks")
    (child,) = [Trace(path) for path in tmp_path.glob("*.memtrace") if path != trace.path]
    assert live_sizes(trace) == [11]
    assert [block["size"] for block in child.blocks("--heap", "pool")] == [11, 22]
    assert live_sizes(child) == child.findings == []
    (lack,) = lacks(child)
    assert "a forked child released a pool" in lack


def test_a_reset_that_is_not_hooked_is_a_lack_and_no_finding(tmp_path):
    trace = pools(tmp_path, "resets", POOL_HOOKS[:-1])
    (lack,) = lacks(trace)
    assert "the heap pool" in lack and "--hook" in lack
    assert trace.findings == []


def test_an_allocation_that_is_not_hooked_is_a_lack(tmp_path):
    trace = pools(tmp_path, "alternates", ["pool:pool_alloc_small(_, size)", "pool:pool_free(ptr)"])
    (lack,) = lacks(trace)
    assert "frees blocks that no hooked function made" in lack
    assert trace.findings == []


def test_a_double_free_on_a_hooked_heap_is_found(tmp_path):
    (finding,) = pools(tmp_path, "frees_twice").findings
    assert finding["kind"] == "double-free"


def test_a_hooked_function_keeps_all_its_arguments_and_results(tmp_path):
    trace = pools(tmp_path, "wide_signature", ["wide:wide_alloc(size)"])
    assert_heap_is_as_announced(trace, "wide", "wide_signature")


def test_a_method_is_hooked_by_its_name_and_exceptions_pass_through(tmp_path):
    hooks = flags_of(["arena:game::Arena::take(_, size)"])
    trace = record(tmp_path, build("patching/arena.cpp"), "takes", flags=hooks)
    assert_heap_is_as_announced(trace, "arena", "takes")


def test_an_overloaded_name_is_left_alone_and_the_symbols_are_given(tmp_path):
    program = build("patching/arena.cpp")
    hooks = flags_of(["arena:game::Arena::overloaded(_, size)"])
    (lack,) = lacks(record(tmp_path, program, "takes", flags=hooks))
    symbol = re.search(r"_ZN4game5Arena10overloadedEmi\b", lack)[0]
    trace = record(tmp_path, program, "takes", flags=flags_of([f"arena:{symbol}(_, size)"]))
    assert [block["size"] for block in trace.blocks("--heap", "arena")] == [2]


@pytest.mark.parametrize("linking", ["-pie", "-no-pie"])
def test_each_prologue_is_moved_or_is_left_alone_and_named(tmp_path, linking):
    hooks = flags_of(f"odd:{name}(size)" for name in [*MOVABLE, *IMMOVABLE])
    trace = record(tmp_path, build("patching/prologues.c", linking), "call_each", flags=hooks)
    blocks = trace.blocks("--heap", "odd")
    assert [f"{b['address']} {b['size']}" for b in blocks] == trace.result.stdout.splitlines()
    assert len(blocks) == len(MOVABLE)
    found = [re.match(r"calls of (\w+) in .*, since (.*);", lack) for lack in lacks(trace)]
    assert {match[1]: match[2] for match in found} == IMMOVABLE


def test_a_patched_function_changes_no_register_that_it_did_not_before(tmp_path):
    program = build("patching/prologues.c", "-pie")
    trace = record(tmp_path, program, "keeps_registers", flags=flags_of(["odd:names_memory(size)"]))
    assert sorted(block["heap"] for block in trace.blocks_of_size(40)) == ["malloc", "odd"]


def address_of(program, name):
    return int(re.search(rf"^(\w+) . {name}$", run("nm", program).stdout, re.MULTILINE)[1], 16)


def test_a_stripped_program_is_hooked_by_offset(tmp_path):
    program = shutil.copy(build("patching/pools.c"), tmp_path / "stripped")
    address = address_of(program, "pool_alloc")
    run("strip", program)

    def hooked(function, **options):
        return record(
            tmp_path, program, "resets", flags=[f"--hook=pool:{function}(_,size)"], **options
        )

    assert [b["size"] for b in hooked(f"stripped+{address:#x}").blocks("--heap", "pool")][:2] == [
        11,
        22,
    ]
    (lack,) = lacks(hooked(f"stripped+{address + 7:#x}"))
    assert f"that one starts at stripped+{address:#x}" in lack
    assert "is stripped: give its debug file" in hooked("pool_alloc", status=125).result.stderr
    assert 'did you mean "stripped"' in hooked(f"striped+{address:#x}", status=125).result.stderr


def test_a_wrong_name_lists_the_near_ones_and_the_trace_is_kept(tmp_path):
    trace = pools(tmp_path, "resets", ["pool:pool_aloc(pool, size)"], status=125)
    assert "error: cannot hook pool_aloc" in trace.result.stderr
    assert 'did you mean "pool_alloc"' in trace.result.stderr
    assert trace.info["allocations"] == 2


def test_a_hook_finds_its_function_in_a_child(tmp_path):
    command = ["sh", "-c", f"{build('patching/pools.c')} resets; true"]
    trace = record(tmp_path, *command, flags=flags_of(POOL_HOOKS))
    (child,) = [Trace(path) for path in tmp_path.glob("*.memtrace") if path != trace.path]
    assert live_sizes(child) == [22, 55]


@pytest.mark.parametrize(
    "encoding, ending",
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")],
)
def test_hooks_can_be_kept_in_a_file(tmp_path, encoding, ending):
    lines = ["# The pool", "", *(f"\t{hook}  # Größe" for hook in POOL_HOOKS)]
    (tmp_path / "hooks").write_bytes(ending.join(lines).encode(encoding))
    flags = ["--hook-file", tmp_path / "hooks"]
    assert live_sizes(record(tmp_path, build("patching/pools.c"), "resets", flags=flags)) == [
        22,
        55,
    ]


@pytest.mark.parametrize(
    "hook, complaint",
    [
        ("take(size)", "names no heap"),
        ("Arena::take(size)", "names no heap"),
        ("pool:(size)", "names no function"),
        ("pool:take", "in brackets"),
        ("pool:take()", "do not say what it does"),
        ("pool:take(sise)", 'did you mean "size"'),
        ("pool:take(size, size)", "size twice"),
        ("pool:take(count)", "go with size"),
        ("pool:take(_,_,_,_,_,_,size)", "first six"),
        ("pool:app+12(size)", "MODULE+0xOFFSET"),
        ("malloc:take(pool, size)", "has no pools"),
        (f"{'x' * 62}:take(size)", "longer than 61 bytes"),
    ],
)
def test_a_malformed_hook_is_refused_before_the_program_runs(tmp_path, hook, complaint):
    (tmp_path / "hooks").write_text(f"pool:give(ptr)\n{hook}\n")
    for flags, place in [(["--hook", hook], ""), (["--hook-file", "hooks"], "hooks, line 2")]:
        result = memtrace("record", *flags, "--", "echo", "ran", status=2, cwd=tmp_path)
        assert complaint in result.stderr and place in result.stderr and result.stdout == ""


def test_glibs_lost_slices_are_leaks_with_no_flag(tmp_path):
    glib = run(require("pkg-config"), "--cflags", "--libs", "glib-2.0", status=None)
    if glib.returncode:
        pytest.skip("GLib's headers are not installed")
    program = build("patching/slices.c", *glib.stdout.split())
    trace = record(tmp_path, program, flags=["--snapshot", "exit"])
    answer = trace.query("leaks")
    assert (answer["count"], answer["bytes"]) == (1000, 24000)
    assert trace.total("heap", "--in", "use", "--max-size", 16) == (1000, 16000)
    assert lacks(trace) == trace.findings == []
