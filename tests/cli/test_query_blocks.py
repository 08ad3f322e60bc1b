"""`blocks`, `search` and `findings`: single blocks, with their stacks."""

import signal

import pytest
from harness import functions, memtrace
from known_traces import QUESTIONS, ask, explanation, game, recorded, sizes, troubles


def test_a_block_has_the_time_thread_and_stack_of_its_allocation_and_of_its_free():
    (block,) = game().query("search", "0x5000")["blocks"]
    assert (block["heap"], block["address"], block["size"]) == ("malloc", "0x5000", 16)
    allocated, freed = block["allocated"], block["freed"]
    assert (allocated["time"], allocated["thread"]) == (2, "loader (101)")
    assert (freed["time"], freed["thread"]) == (4, "main (100)")
    assert functions(allocated) == ["read_file", "load_level", "worker"]
    expected = {"function": "unload_level", "file": "level.c", "line": 60, "module": "game"}
    assert expected.items() <= freed["stack"][0].items()

    text = memtrace("search", game().path, "0x5000").stdout
    facts = ["0x5000", "16 bytes", "loader (101)", "main (100)", "io.c:40", "unload_level"]
    assert [fact for fact in facts if fact not in text] == []


def test_blocks_lists_the_live_ones_with_their_later_free_or_null():
    blocks = game().query("blocks", "--at", "1")["blocks"]
    assert [(b["size"], b["freed"] and b["freed"]["time"]) for b in blocks] == [(2, None), (1, 150)]


def test_a_stack_that_was_not_recorded_is_empty():
    assert game().blocks("--heap", "gpu")[0]["allocated"]["stack"] == []
    (block,) = recorded("ledger", "--no-free-stacks").blocks_of_size(5000)
    assert block["freed"]["stack"] == [] and "make_kept" in functions(block["allocated"])


@pytest.mark.parametrize(
    "operands, expected",
    [
        ("0x3000", [4, 64]),
        ("0x3003", [4, 64]),
        ("0x3004", [64]),
        ("0x3040", []),
        ("0x2fff", []),
        ("0x2fff 2", [4, 64]),
        ("0x3000 4k", [4, 64]),
        ("0x3000 0x1001", [4, 8, 64]),
        ("0x1000", [1, 1024]),
        ("0x10100", [4096, 512]),
        ("0xffffffffffffffff 1M", []),
    ],
)
def test_search_finds_every_block_that_overlapped_the_range_oldest_first(operands, expected):
    assert sizes(game().query("search", *operands.split())) == expected


@pytest.mark.parametrize(
    "order, expected",
    [
        ("oldest", [4, 8, 16, 32, 64]),
        ("newest", [64, 32, 16, 8, 4]),
        ("lifetime", [8, 4, 16, 64, 32]),
        ("size", [64, 32, 16, 8, 4]),
        ("address", [4, 64, 8, 16, 32]),
    ],
)
def test_blocks_sort_in_each_order_and_top_keeps_the_first(order, expected):
    arguments = ["search", "0x3000", "16k", "--sort", order]
    assert sizes(game().query(*arguments)) == expected
    assert sizes(game().query(*arguments, "--top", "2")) == expected[:2]


def test_text_says_how_many_blocks_it_leaves_out():
    assert "9 more" in ask("search", game(), "--top", "3").stdout


def test_search_refuses_what_is_not_a_range():
    assert "hex" in explanation("search", game().path, "here", status=2)
    assert "0 bytes" in explanation("search", game().path, "0x1000", "0", status=2)


def test_search_finds_the_former_owner_of_a_real_address():
    trace = recorded("ledger")
    address = int(trace.result.stdout.split()[0], 16)
    owner = trace.query("search", hex(address + 4999))["blocks"][0]
    assert (owner["address"], owner["size"]) == (hex(address), 5000)
    assert functions(owner["allocated"]) == ["make_kept", "ledger", "main"]
    assert functions(owner["freed"]) == ["release", "ledger", "main"]


def test_each_misuse_is_a_finding_with_the_block_that_explains_it():
    assert [
        (f["kind"], f["address"], f["time"], functions(f)[0], f["block"] and f["block"]["size"])
        for f in troubles().findings
    ] == [
        ("double-free", "0x1000", 3, "release_again", 100),
        ("unknown-free", "0x2010", 4, "free_inside", 200),
        ("unknown-free", "0x9000", 5, "free_wild", None),
        ("wrong-heap", "0x2000", 6, "free_elsewhere", 200),
        ("double-allocation", "0x3000", 7, "make_again", 300),
    ]
    assert troubles().query("report")["findings"] == troubles().findings


@pytest.mark.parametrize(
    "flags, times", [("--heap pool", [6]), ("--thread main", [3, 4]), ("--top 1", [3])]
)
def test_findings_can_be_narrowed(flags, times):
    assert [f["time"] for f in troubles().query("findings", *flags.split())["findings"]] == times


def test_a_real_double_free_is_found_though_libc_aborts_in_it():
    trace = recorded("double_free", status=128 + signal.SIGABRT)
    finding, _ = trace.findings
    assert (finding["kind"], finding["address"]) == ("double-free", trace.result.stdout.split()[0])
    assert functions(finding["block"]["allocated"])[0] == "make_kept"
    for command in ("findings", "report"):
        assert "double free" in ask(command, trace).stdout


def test_a_block_whose_free_may_have_been_lost_is_not_said_to_be_never_freed():
    blocks = troubles().query("blocks")["blocks"]
    doubted = {block["size"]: block.get("free_may_be_missing", False) for block in blocks}
    assert doubted == {200: True, 400: True, 800: False}
    assert "never freed" not in ask("blocks", troubles(), "--max-size", "400").stdout
    assert "never freed" in ask("blocks", troubles(), "--min-size", "800").stdout
    assert "600 B" in ask("report", troubles()).stdout


@pytest.mark.parametrize("command", QUESTIONS)
def test_every_command_warns_of_lost_events_and_calls_nothing_a_leak(command):
    result = ask(command, troubles())
    assert "1,234 events were lost" in result.stderr
    assert "leak" not in result.stdout.lower()
