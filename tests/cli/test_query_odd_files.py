"""Files that are cut, damaged, unfinished, from a later memtrace, or not traces at all."""

import gzip
import json
import os
import struct
from dataclasses import replace
from itertools import cycle

import pytest
import second_reader as spec
from harness import Trace, memtrace, record_command, start, wait_until, without_lacks
from known_traces import QUESTIONS, ask, explanation, game, trimmed, workloads


@pytest.fixture
def save(tmp_path):
    def write(data):
        path = tmp_path / "odd.memtrace"
        path.write_bytes(data)
        return Trace(path)

    return write


@pytest.fixture(scope="module")
def data():
    return game().path.read_bytes()


@pytest.fixture(scope="module")
def chunks(data):
    return list(spec.walk(data))


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1 :]


def sound_part(data):
    """The events and the bytes live at the end, by the second reader."""
    reader = spec.Reader(data)
    live = sum(block.size for block, death in reader.lives if not death) if reader.spans else 0
    return sum(span.events for span in reader.spans), live


def events_and_live_bytes(trace):
    report = trace.query("report")
    assert not report["info"]["complete"]
    return report["info"]["events"], report["live"]["bytes"]


def answers(trace):
    found = {command: json.loads(ask(command, trace, "--json").stdout) for command in QUESTIONS}
    del found["info"]["file"], found["report"]["info"]["file"]
    return found


def test_a_cut_file_opens_as_far_as_it_is_sound_and_says_so(data, chunks, save):
    events_seen = set()
    for chunk, command, into in zip(chunks, cycle(QUESTIONS), cycle([0, 1, 31, 32, 33])):
        cut = data[: chunk.offset + into]
        trace = save(cut)
        assert events_and_live_bytes(trace) == sound_part(cut)
        assert f"cut short at byte {chunk.offset}" in ask(command, trace).stderr
        events_seen.add(sound_part(cut)[0])
    assert {0, 18} < events_seen


def test_a_flipped_bit_ends_the_trace_at_the_span_before_it(data, chunks, save):
    for chunk, in_header in zip(chunks, cycle([False, False, True])):
        trace = save(flipped(data, chunk.offset + 13 if in_header else chunk.end - 1))
        stands_alone = chunk.type in (spec.SYMBOLS, spec.DIRECTORY) or chunk.flags & spec.COPY
        sound = data if stands_alone and not in_header else data[: chunk.offset]
        result = ask("report", trace, "--json")
        report = json.loads(result.stdout)
        assert (report["info"]["events"], report["live"]["bytes"]) == sound_part(sound)
        assert f"damaged at byte {chunk.offset}" in result.stderr
        assert not report["info"]["complete"]


@pytest.mark.parametrize("command", sorted(set(QUESTIONS) - {"report", "info"}))
def test_a_command_that_reads_only_part_of_a_file_is_right_or_says_that_it_is_damaged(
    command, data, chunks, save
):
    whole, warnings = ask(command, game(), "--json").stdout, 0
    last_of_each_type = {chunk.type: chunk for chunk in chunks}
    for chunk in last_of_each_type.values():
        result = ask(command, save(flipped(data, chunk.end - 1)), "--json")
        json.loads(result.stdout)
        assert result.stdout == whole or f"damaged at byte {chunk.offset}" in result.stderr
        warnings += "damaged" in result.stderr
    assert warnings


@pytest.mark.parametrize("spoil", [lambda data, offset: data[:offset], flipped])
def test_trim_saves_the_sound_part_without_calling_it_complete(spoil, data, chunks, save):
    offset = next(c.end - 1 for c in chunks if c.type == spec.TIMES and c.span == 4)
    part = trimmed(save(spoil(data, offset)), "start", "end")
    assert "warning" in part.result.stderr
    assert events_and_live_bytes(part) == sound_part(data[:offset])
    assert part.info["file"]["state"] == "whole"


def test_a_mark_that_was_cut_off_is_explained_by_the_cut(data, save):
    assert "cut short" in explanation("heap", save(data[:600]).path, "--at", "Level 1 loaded")


def test_bytes_after_the_trailer_lose_nothing(data, save):
    trace = save(data + b"\0" * 100)
    assert without_lacks(trace.query("heap")) == without_lacks(game().query("heap"))
    assert trace.info["events"] == 18


def test_a_newer_version_says_which_memtrace_it_needs(data, save):
    header = spec.sealed(spec.MAGIC + struct.pack("<I12sI", 7, b"3.14.0", 1000))
    for command, operands in QUESTIONS.items():
        message = explanation(command, save(header + data[32:]).path, *operands)
        assert "version 7" in message and "memtrace 3.14.0" in message


def with_columns(chunk, columns):
    payload = spec.encode_table(columns, chunk.table.texts[1:])
    return replace(chunk, rows=len(columns[0]), payload=payload)


def with_row(chunk, row):
    return with_columns(chunk, [(*old, new) for old, new in zip(chunk.table.columns, row)])


def with_unknown_chunks(chunk):
    return [chunk, spec.Chunk(999, 0, chunk.span, 1, b"not even a table")]


def with_unknown_columns(chunk):
    known = [chunk.table.column(index) for index in range(14)]
    return [with_columns(chunk, known + [[spec.MASK] * chunk.rows] * 30)]


def with_unknown_notes_and_properties(chunk):
    if chunk.type == spec.PROPERTIES:
        return [with_row(chunk, (500, 1, 0))]
    if spec.NOTES <= chunk.type <= spec.RANGE_NOTES:
        last_kind_of_group = 32 * (chunk.type - spec.NOTES) + 31
        return [with_row(chunk, (last_kind_of_group, *chunk.table.rows(11)[-1][1:]))]
    return [chunk]


@pytest.mark.parametrize(
    "extend", [with_unknown_chunks, with_unknown_columns, with_unknown_notes_and_properties]
)
def test_what_a_later_memtrace_may_add_is_passed_over(extend, data, chunks, save):
    extended = [new for chunk in chunks if chunk.type != spec.TRAILER for new in extend(chunk)]
    trace = save(spec.encode_file(data[:32], extended))
    assert answers(trace) == answers(game())
    assert trimmed(trace, "frame:1", "end").blocks() == trimmed(game(), "frame:1", "end").blocks()


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:20], "header is cut short"),
        (lambda data: flipped(data, 25), "header is damaged"),
        (lambda data: b"Dear diary,\n" * 10, "not a memtrace trace"),
        (lambda data: data.replace(b"\n", b"\r\n"), "copy it as binary"),
        (gzip.compress, "unpack"),
    ],
)
def test_a_file_that_is_no_trace_gets_a_cause_and_a_remedy(make, cause, data, save):
    path = save(make(data)).path
    message = explanation("report", path)
    assert cause in message and str(path) in message


def test_a_path_that_is_no_file_gets_a_cause_and_a_remedy(in_tmp_path):
    os.mkfifo("pipe")
    assert "No such file" in explanation("heap", "missing.memtrace")
    assert "directory" in explanation("heap", ".")
    assert "not a regular file" in explanation("heap", "pipe")


def test_a_trace_is_known_by_its_content_not_its_name(data, in_tmp_path):
    (in_tmp_path / "-my run (1).TXT").write_bytes(data)
    assert memtrace("heap", "--", "-my run (1).TXT").stdout == ask("heap", game()).stdout


def test_a_trace_opens_while_it_is_being_recorded(tmp_path):
    trace = Trace(tmp_path / "test.memtrace")
    with start(*record_command(trace.path, workloads(), "rounds")) as running:
        running.read_line()
        wait_until(lambda: trace.path.stat().st_size and trace.query("info")["events"] == 1)
        assert trace.info["file"]["state"] == "recording" and not trace.info["complete"]
        assert trace.total("heap") == (1, 77777)
        for command in QUESTIONS:
            message = ask(command, trace).stderr
            assert "still being recorded" in message and "cut" not in message
        running.finish()
    assert trace.query("info")["complete"]
