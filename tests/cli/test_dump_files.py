"""Dumps as people save them: in logs, in other encodings, cut short or damaged."""

import gzip
import json
import os
from pathlib import Path

import pytest
from dump_files import DIALECTS, Heap, Raw, server
from harness import memtrace, query
from known_traces import explanation

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def before_lines(stamp):
    def change(text):
        lines = text.split("\n")
        return "\n".join(stamp.format(97 * n) + line for n, line in enumerate(lines)).encode()

    return change


def with_stray_lines(text):
    stray = "===== pointer to tail???\n"
    return text.replace('"code_alloc"', stray + '"code_alloc"').replace("\n{", f"\n{stray}{{")


FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "two-gzip-members": lambda t: gzip.compress(t[:99].encode()) + gzip.compress(t[99:].encode()),
    "gzipped-utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "clock": before_lines("[12:00:01.{}] "),
    "uptime": before_lines("[{:8}.000100] "),
    "iso-time": before_lines("2024-05-01T12:00:00.{}Z\t"),
    "arrow": before_lines("12:00:01.{} -> "),
    "seconds": before_lines("{} "),
    "coloured-stamp": before_lines("\x1b[32m{}\x1b[0m uart0: "),
    "colours": lambda text: text.replace(",\n", ",\x1b[0m\n\x1b[1;32m").encode(),
    "line-noise": lambda text: b"\xff\x00\xfa\x00\x00 boot\n" + text.encode(),
    "prompt": lambda text: (">>> " + text.lstrip() + ">>> ").encode(),
    "stray-lines": lambda text: with_stray_lines(text).encode(),
}
RESAVED = {
    "pretty": {"indent": 2},
    "no-indent": {"indent": 0},
    "sorted": {"indent": "\t", "sort_keys": True},
    "one-line": {"separators": (",", ":")},
    "unescaped": {"ensure_ascii": False},
}


def answers(content):
    Path("dump").write_bytes(content)
    results = [memtrace("objects", "dump", *flags) for flags in ([], ["--json"])]
    assert "warning" not in results[0].stderr
    return [result.stdout for result in results]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_dump_gives_the_answers_of_a_clean_one(form, dialect):
    text = server(dialect)[0].text()
    assert answers(FORMS[form](text)) == answers(text.encode())


def test_spaces_at_the_ends_of_lines_do_not_hide_where_an_unescaped_text_ends():
    text = server("2021")[0].text()
    padded = text.replace(",\n", ",  \n").replace("[\n", "[ \n").replace("]\n", "] \n")
    assert answers(padded.encode()) == answers(text.encode())


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_log_gives_its_dump_and_its_gc_table(form):
    heap, _ = server("device")
    assert answers(heap.text().encode()) == answers(FORMS[form](heap.log()))
    largest = query("objects", "dump", "--summary")["gc"]["largest_free"]
    assert largest == (heap.blocks - 10 - heap.used) * 16


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("form", RESAVED)
def test_a_dump_that_another_tool_saved_again_gives_the_same_answers(form, dialect):
    heap, _ = server(dialect)
    clean = heap.text()
    if dialect == "2021":  # Only valid JSON gets through such a tool.
        for text in ('say "x"', "a\\d"):
            clean = clean.replace(f'\n"{text}",', f"\n{json.dumps(text)},")
    again = json.dumps(json.loads(clean, strict=False), **RESAVED[form])
    assert answers(again.encode()) == answers(heap.text().encode())


def test_standard_input_may_be_a_pipe_or_a_file_and_gzipped():
    text = server()[0].text()
    expected = answers(text.encode())[0]
    assert memtrace("objects", "-", input=text).stdout == expected
    assert memtrace("objects", "/dev/stdin", input=text).stdout == expected
    Path("packed").write_bytes(gzip.compress(text.encode()))
    with open("packed") as stdin:
        assert memtrace("objects", "-", stdin=stdin).stdout == expected


def pointers(content):
    Path("dump").write_bytes(content)
    result = memtrace("objects", "dump", "--json")
    return {row["ptr"] for row in json.loads(result.stdout)["objects"]}, result.stderr


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("sequel", ["", '\nbooting "v2"\n[usb] link up\n'])
def test_a_cut_dump_gives_what_is_there_with_a_warning(dialect, sequel):
    heap, _ = server(dialect, 1)
    text = heap.text()
    entries = [element for element in heap.elements if getattr(element, "address", 0)]
    ends = {e.ptr: text.index(heap.element(e)) + len(heap.element(e)) for e in entries}
    for length in range(min(ends.values()), len(text) - 3, 173):
        found, messages = pointers((text[:length] + sequel).encode())
        whole = {ptr for ptr, end in ends.items() if end <= length}
        assert whole <= found <= set(ends) and len(found) <= len(whole) + 1, length
        assert "the dump is cut at line" in messages
    assert not query("objects", "dump", "--summary")["complete"]


def test_a_cut_gzip_file_gives_what_is_there_with_a_warning():
    text = server(sessions=50)[0].text().encode()
    packed = gzip.compress(text)
    found, messages = pointers(packed[: len(packed) // 2])
    assert set() < found < pointers(text)[0]
    assert "gzip data is cut" in messages


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_byte_order_mark_is_refused_with_the_remedy(encoding):
    Path("dump").write_bytes(server()[0].text().encode(encoding))
    assert "as UTF-16 with a byte order mark" in explanation("objects", "dump")


def test_a_broken_character_in_a_utf_16_log_is_passed_over():
    text = server()[0].text()
    noisy = ("boot \ud800 \udc00\n" + text).encode("utf-16", "surrogatepass")
    assert answers(noisy) == answers(text.encode())


def test_utf_16_that_is_cut_inside_a_character_gives_what_is_there():
    text = server()[0].text()[:3000]
    assert pointers(text.encode("utf-16") + b"x") == pointers(text.encode())


def test_a_log_that_lost_the_dumps_start_gives_the_rest():
    heap, known = server("device", 50)
    log = heap.log()
    found, messages = pointers(log[log.index("request 47") :].encode())
    assert known["session48"].ptr in found and known["session46"].ptr not in found
    cells = "".join(memtrace("objects", "dump").stdout.split()[1::2])
    assert cells[(known["pager"].address - heap.start) // 16] == "G"
    assert "the dump's start is lost" in messages
    assert query("objects", "dump", "--summary")["heap"]["address"] == hex(heap.start)


def test_a_log_with_several_dumps_says_so_and_lets_the_user_choose():
    logs = [server("device", sessions)[0].log() for sessions in (1, 2, 3)]
    Path("log").write_text(logs[0] + logs[1][:3000] + "\n" + logs[2])

    def sessions(*flags):
        return query("objects", "log", "--find", "Session()", *flags)["count"]

    assert "holds 3 dumps, and this is the last" in memtrace("objects", "log").stderr
    assert (sessions(), sessions("--dump", 1), sessions("--dump", 3)) == (3, 1, 3)
    assert "warning" not in memtrace("objects", "log", "--dump", 1).stderr
    assert "is cut" in memtrace("objects", "log", "--dump", 2).stderr
    assert "it holds 3" in memtrace("objects", "log", "--dump", 4, status=1).stderr
    assert query("diff", "log", "log", "--dump", 1, "--dump", 3)["count"] == 2 * 8


@pytest.mark.parametrize(
    "good, bad, cause",
    [
        ('"dict_main",', '"dict_main",\n0.42 app INFO tick', "expected an entry or a label"),
        ('"module", "alloc": 1', '"module", "alloc": -1', 'a count as "alloc"'),
        ('"module", "alloc": 1', '"module", "alloc": 67108865', "at most 67,108,864 blocks"),
        ('"module", "alloc": 1,', '"module",', 'an entry with "type", "ptr" and "alloc"'),
        ('"module", "alloc": 1, "ptr": "0x', '"module", "alloc": 1, "ptr": "0xg', "a pointer"),
        ('"module", "alloc"', '"module" "alloc"', "a comma or }"),
        ('"module", "alloc"', '"module", "deep": ' + "[" * 40 + '"alloc"', "32 levels"),
        (", 32],", ", 0],", "[start, end, bytes in a block]"),
        ("[139642271692800, ", "[0, ", "a heap of at most 67,108,864 blocks"),
    ],
)
def test_any_other_fault_names_the_line_and_the_cause(good, bad, cause):
    text = server()[0].text()
    line = text[: text.index(good)].count("\n") + 1 + bad.count("\n")
    result = memtrace("objects", "-", input=text.replace(good, bad), status=1)
    assert f"line {line}, column " in result.stderr and cause in result.stderr
    assert "hint:" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "it is empty"),
        ('[usb] up\n{"type": "Ping"}\n[1, 2]\n', "no line of it starts an object dump"),
        ('[\n[0, 64, 32],\n"dict_locals",\nnull\n]\n', "the dump is empty"),
        ('["dict_locals",\n{"type": "di', "cut before its first object"),
    ],
)
def test_a_file_with_no_objects_is_refused(content, cause):
    assert cause in memtrace("objects", "-", input=content, status=1).stderr


def test_a_file_past_the_size_limit_is_refused_unread():
    Path("huge").write_text("[")
    os.truncate("huge", (2000 << 20) + 1)
    assert "larger than 2000 MiB" in memtrace("objects", "huge", status=1).stderr


def test_a_2021_dump_of_far_apart_objects_is_refused():
    heap = Heap("2021")
    heap.add("object")
    heap.add("object", at=heap.start + (1 << 40))
    assert "spread over" in memtrace("objects", heap.save("dump"), status=1).stderr


def test_text_from_a_dump_cannot_steer_the_terminal():
    heap = Heap()
    heap.label("\x1b[2J")
    heap.label("dict_main")
    main = heap.dict([("__name__", "\x1b[2J")], blocks=0)
    odd = main["\x1b[2J"] = heap.add("\\u001b[2J", extra=Raw('"\\u001b[2J"'))
    path = heap.save("dump")
    for question in (["--object", odd.ptr], ["--find", "2J"], ["--summary"]):
        result = memtrace("objects", path, *question)
        assert "\\x1b[2J" in result.stdout and "\x1b" not in result.stdout + result.stderr
    assert "\x1b" not in memtrace("retained", path).stdout + memtrace("why", path, odd.ptr).stdout
