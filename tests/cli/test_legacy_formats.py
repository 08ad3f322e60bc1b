"""The legacy MemTrace's streams and files, sound and not."""

import os
import random
import struct
import subprocess

import pytest
from api_harness import by_heap
from harness import MEMTRACE, Trace, memtrace, start
from known_traces import QUESTIONS, ask, explanation, outline
from legacy_files import GAME, Event, mtrace, stream, stream_pieces

FORMS = {"stream": stream(GAME), **{f"v{v}": mtrace(GAME, v) for v in range(5)}}


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "legacy").write_bytes(data)
        return Trace(tmp_path / "legacy")

    return save


def warnings(trace):
    return " ".join(trace.info["warnings"])


def test_a_windows_program_is_not_told_to_take_a_snapshot(saved):
    path = saved(FORMS["stream"]).path
    report = memtrace("report", path).stdout
    assert "Live at the end" in report and "--snapshot" not in report
    for command in ("leaks", "retained"):
        assert "Windows programs take none" in memtrace(command, path, status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers_directly_and_imported(form, saved, tmp_path):
    direct = saved(FORMS[form])
    memtrace("import", direct.path, "-o", tmp_path / "out")
    for trace in (direct, Trace(tmp_path / "out")):
        assert [heap["name"] for heap in trace.info["heaps"]] == ["CRT Heap", "Main", "Doomed"]
        assert trace.info["marks"][0] == {"name": "loaded", "time": 0.000002}
        assert trace.info["complete"] and trace.info["platform"] == "Windows"
        assert by_heap(trace, "--at", "loaded") == {"Main": (120, 2)}
        assert outline(trace.query("heap", "--by", "asset-path")) == {"ui": {"café.font": 300}}
        assert trace.query("fragmentation")["ranges"][0]["cells"] == [0, 300]
        assert [finding["kind"] for finding in trace.findings] == ["destroyed-with-blocks"]
        answer = trace.query("rss", "--at", "loaded")
        assert answer["resident"] is None and answer["reservations"][0]["committed"] == 0x10000


@pytest.mark.parametrize("form", ["stream", "v4"])
def test_every_command_opens_it_and_leaves_it_alone(form, saved, tmp_path):
    trace = saved(FORMS[form])
    for command in QUESTIONS:
        assert ask(command, trace).stdout
    memtrace("trim", trace.path, "loaded", "end", "-o", tmp_path / "part")
    assert "is being read" in explanation("trim", trace.path, "start", "end", "-o", trace.path)
    assert "keeps the names" in memtrace("resolve", trace.path).stderr
    assert trace.path.read_bytes() == FORMS[form]


def test_a_file_has_its_symbols_and_an_unresolved_frame_has_its_module(saved):
    stack = saved(FORMS["v4"]).blocks()[0]["allocated"]["stack"]
    assert [(frame["function"], frame["line"], frame["module"]) for frame in stack] == [
        ("Demo.exe+0x4000", 0, "Demo.exe"),
        ("LoadLevel", 9, "Demo.exe"),
        ("main", 5, "Demo.exe"),
    ]


@pytest.mark.parametrize("form", ["stream", "v4"])
def test_import_reads_a_pipe_in_pieces_of_any_size(form, tmp_path):
    with start(MEMTRACE, "import", "-", "-o", tmp_path / "out") as running:
        for offset in range(0, len(FORMS[form]), 7):
            os.write(running.process.stdin.fileno(), FORMS[form][offset : offset + 7])
        running.finish()
    assert by_heap(Trace(tmp_path / "out")) == {"Main": (300, 1)}


def test_events_that_straddle_reads_are_whole(saved):
    events = [Event(1, "create", (1, "H"))] + [
        Event(i, "allocate", (1, i << 20, 3), (1, f"{i:0200}.a"), (i + 5, 7))
        for i in range(1, 20001)
    ]
    assert by_heap(saved(stream(events)), "--scope", "asset=*.a") == {"H": (60000, 20000)}


def test_a_cut_stream_keeps_its_complete_events(saved):
    pieces = stream_pieces(GAME)
    whole = b"".join(pieces[:10])
    for extra in range(len(pieces[10])):
        trace = saved(whole + pieces[10][:extra])
        assert by_heap(trace) == {"Main": (100, 1)} and not trace.info["complete"]
        assert (f"cut short after byte {len(whole)};" in warnings(trace)) == (extra > 0)


@pytest.mark.parametrize(
    "bad, offset, cause",
    [
        (b"\x8e", 0, "unknown event code"),
        (b"\x96\x83", 1, "kind of scope"),
        (b"\x96\x81\xff", 2, "string is used before"),
        (b"\x96\x80\x81\xff", 3, "stack is used before"),
        (b"\x96\x80" + bytes(10), 2, "no end"),
        (b"\x81", 0, "out of place"),
    ],
)
def test_a_bad_byte_is_reported_with_its_offset(saved, tmp_path, bad, offset, cause):
    pieces = stream_pieces(GAME)
    before = b"".join(pieces[:10])
    trace = saved(before + bad + b"".join(pieces[10:]))
    errors = memtrace("import", trace.path, "-o", tmp_path / "out").stderr
    assert f"at byte {len(before) + offset} " in errors and cause in errors
    assert by_heap(Trace(tmp_path / "out")) == {"Main": (100, 1)}
    assert cause in warnings(Trace(tmp_path / "out"))


def test_an_older_files_tail_after_the_end_is_ignored(saved):
    trace = saved(FORMS["stream"] + FORMS["stream"][40:])
    assert trace.info["complete"] and trace.info["warnings"] == []


def test_a_clock_that_steps_back_keeps_the_order_of_events(saved):
    ticks = [50, 40, 2**64 - 5, 60]
    events = [Event(1, "create", (1, "H"))]
    events += [Event(t, "allocate", (1, 64 * i + 64, i)) for i, t in enumerate(ticks)]
    blocks = saved(stream(events, ticks_per_second=10)).blocks()
    assert [(b["size"], b["allocated"]["time"]) for b in blocks] == [(0, 5), (1, 5), (2, 5), (3, 6)]


@pytest.mark.parametrize("version", [2, 4])
def test_a_block_of_no_known_heap_goes_by_the_cores(saved, version):
    events = GAME[:7] + [Event(9, "allocate", (77, address, 5)) for address in (0x100000, 0x120000)]
    assert by_heap(saved(mtrace(events, version))) == {"Main": (5, 1), "(unknown heap)": (5, 1)}


@pytest.mark.parametrize("version", [0, 4])
def test_a_capture_that_broke_off_before_its_footer_keeps_its_records(saved, version):
    data = mtrace(GAME, version)
    trace = saved(bytes(16) + data[16 : struct.unpack_from("<q", data)[0] - 3])
    assert by_heap(trace) == {"Heap 1": (300, 1)}
    assert "no footer" in warnings(trace) and not trace.info["complete"]


def test_a_bad_record_is_reported_with_its_offset(saved):
    data = bytearray(FORMS["v4"])
    offset = data.index(struct.pack("<ii", 23, 48))
    data[offset] = 99
    trace = saved(data)
    assert by_heap(trace) == {"Main": (120, 2)} and f"damaged at byte {offset};" in warnings(trace)


def test_the_legacy_tools_warnings_are_kept(saved):
    trace = saved(mtrace(GAME, warnings=["first", "second"]))
    assert trace.info["legacy_warnings"] == ["first", "second"] and "left 2 " in warnings(trace)


def test_what_is_no_recording_is_refused_and_replaces_nothing(saved, tmp_path):
    (tmp_path / "out").write_text("mine")
    for data, cause in [
        (b"", "empty"),
        (random.Random(1).randbytes(5000), "neither"),
        (mtrace(GAME, 5), "version 5"),
    ]:
        assert cause in explanation("import", saved(data).path, "-o", tmp_path / "out")
    assert (tmp_path / "out").read_text() == "mine"
    piped = memtrace("import", "-", "-o", tmp_path / "out", stdin=subprocess.DEVNULL, status=1)
    assert "nothing comes from it" in piped.stderr
