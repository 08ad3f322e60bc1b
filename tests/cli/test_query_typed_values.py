"""Times and sizes, as people type them, and what is said about those that name nothing."""

import os

import pytest
from harness import memtrace, query
from known_traces import explanation, game, scripted

# Bytes live in game.script.
BEFORE_LOADING, LOADING, LOADED, AT_PEAK, AT_END = 3, 15, 31, 5515, 4490


def live_at(time, *flags, trace=None):
    return (trace or game()).total("heap", "--at", time, *flags)[1]


@pytest.mark.parametrize(
    "time, expected",
    [
        ("start", 0),
        ("0", 0),
        ("end", AT_END),
        ("End", AT_END),
        ("180", AT_END),
        ("peak", AT_PEAK),
        ("1.5", LOADING),
        ("1,5", LOADING),
        ("1.499999", BEFORE_LOADING),
        ("1.500000 s", LOADING),
        ("15e-1", LOADING),
        (" 1.5S ", LOADING),
        (".25", BEFORE_LOADING),
        ("250ms", BEFORE_LOADING),
        ("249999 µs", 0),
        ("2m30s", AT_END),
        ("2m 29s", AT_END + 1),
        ("1.5min", AT_PEAK),
        ("event:0", 0),
        ("event:3", 7),
        ("event:11", 139),
        ("event:18", AT_END),
        ("frame:1", LOADED),
        ("frame:3", 139),
        ("2024-02-29T12:00:01.5Z", LOADING),
        ("2024-02-29T13:00:01,5+01:00", LOADING),
        ("2024-02-29 07:00:02-0500", LOADED),
        ("2024-02-29T12:03Z", AT_END),
        ("Level 1 loaded", LOADED),
        ("mark:Level 1 loaded", LOADED),
        ("Level start", BEFORE_LOADING),
        ("Level start#1", BEFORE_LOADING),
        ("mark:Level start#2", 11),
    ],
)
def test_each_way_to_write_a_time_finds_its_moment(time, expected):
    assert live_at(time) == expected


def test_a_date_with_no_offset_is_local_time():
    environment = {**os.environ, "TZ": "JST-9"}
    local = memtrace("heap", game().path, "--at", "2024-02-29T21:00:02", env=environment)
    assert local.stdout == memtrace("heap", game().path, "--at", "2").stdout


def test_peak_is_that_of_the_chosen_heap_and_ignores_other_filters():
    assert live_at("peak", "--heap", "arena") == 256 + 512
    assert live_at("peak", "--thread", "loader") == 8


def test_peak_is_the_first_moment_of_the_maximum():
    trace = scripted("thread 1 a\nat 1\nmalloc 10 5\nfree 10\nat 2\nmalloc 20 5")
    assert trace.info["peak"] == {"bytes": 5, "time": 1}
    assert trace.query("blocks", "--at", "peak")["blocks"][0]["address"] == "0x10"


def test_marks_that_look_like_other_times_are_reached_by_their_prefix():
    marks = enumerate(["end", "1.5", "a#2", "wait...done"], 1)
    steps = "".join(f"at {n}\nmalloc {n} 1\nmark {name}\n" for n, name in marks)
    trace = scripted("thread 1 a\n" + steps)
    expected = {"end": 4, "mark:end": 1, "1.5": 1, "mark:1.5": 2, "a#2": 3}
    assert {time: live_at(time, trace=trace) for time in expected} == expected
    assert trace.total("allocations", "--allocated", "mark:1.5..wait...done") == (2, 2)


def test_the_ends_of_a_range_are_any_times():
    assert game().total("allocations", "--allocated", "Level start..frame:2") == (4, 60)
    assert game().total("allocations", "--allocated", "event:2..event:3") == (2, 6)


@pytest.mark.parametrize(
    "text, size",
    [
        ("4096", 4096),
        ("4,096", 4096),
        ("0x1000", 4096),
        ("0X1000", 4096),
        ("4096 bytes", 4096),
        ("64k", 65536),
        ("64 KB", 65536),
        ("1.5 MiB", 1572864),
        ("1,5mib", 1572864),
        ("1.5\N{NO-BREAK SPACE}MiB", 1572864),
        ("5G", 5 << 30),
    ],
)
def test_each_way_to_write_a_size_gives_its_bytes(text, size):
    blocks = "".join(f"malloc {n} {n}\n" for n in (4096, 65536, 1572864, 5 << 30))
    trace = scripted("thread 1 a\n" + blocks)
    assert trace.total("heap", "--min-size", text, "--max-size", text) == (1, size)


@pytest.mark.parametrize("text", ["", "-1", "1.5", "12 apples", "1,500 MiB", "99999999999G"])
def test_what_is_not_clearly_a_size_is_wrong_usage(text):
    assert "64k" in explanation("heap", game().path, "--min-size", text, status=2)


@pytest.mark.parametrize("text", ["0x4000", "4000", "0X4007", "00000000`00004000"])
def test_an_address_is_hex_as_debuggers_print_it(text):
    assert query("search", game().path, text)["blocks"][0]["address"] == "0x4000"


@pytest.mark.parametrize(
    "time, facts",
    [
        ("180.000001", ["outside", "0.000000 s", "180.000000 s"]),
        ("-1", ["outside", "180.000000 s"]),
        ("2024-02-28T12:00:00Z", ["outside", "2024-02-29T12:00:00", "2024-02-29T12:03:00"]),
        ("event:19", ["event:18"]),
        ("frame:4", ["frame:3"]),
        ("Level start#3", ["2 times"]),
        ("Level 1 load", ['no mark called "Level 1 load"', '"Level 1 loaded"']),
        ("level START", ['"Level start"']),
        ("peek", ['"peak"']),
    ],
)
def test_a_time_that_is_not_in_the_trace_says_what_is(time, facts):
    message = explanation("heap", game().path, "--at", time)
    assert [fact for fact in facts if fact not in message] == []


def test_times_in_the_wrong_order_are_refused():
    assert "earlier time first" in explanation("delta", game().path, "5", "1")
    assert "earlier time first" in explanation("heap", game().path, "--freed", "5..1")


@pytest.mark.parametrize(
    "flag, value, status, suggestion",
    [
        ("--by", "heap,fucntion", 2, 'mean "function"'),
        ("--by", "asset_type", 2, 'mean "asset-type"'),
        ("--heap", "Malloc", 1, 'mean "malloc"'),
        ("--thread", "laoder", 1, 'mean "loader"'),
        ("--scope", "Audio", 2, "KIND=TEXT"),
        ("--allocated", "1-2", 2, "A..B"),
        ("--sort", "size", 2, "bytes, count or name"),
        ("--top", "ten", 2, "whole number"),
    ],
)
def test_a_value_that_names_nothing_gets_the_nearest_that_does(flag, value, status, suggestion):
    assert suggestion in explanation("heap", game().path, flag, value, status=status)


@pytest.mark.parametrize(
    "flag, value, near",
    [("--in", "laod_level", "load_level"), ("--scope", "component=Aduio", "Audio")],
)
def test_a_pattern_that_matches_nothing_is_an_empty_answer_with_a_warning(flag, value, near):
    assert game().total("allocations", flag, value) == (0, 0)
    assert f'mean "{near}"' in memtrace("allocations", game().path, flag, value).stderr
