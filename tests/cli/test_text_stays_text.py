"""Users' text drives no terminal, and stays one operand in a command that we suggest."""

import json
import os
import pty
import re
import shutil
import subprocess
from urllib.parse import quote

import pytest
from harness import memtrace, run
from known_traces import QUESTIONS, ask, explanation, game, scripted

NAME = "a\x1b]0;title\x07\r\x08\x7f\x9b2J\x85\u061c\u200f\u2028\u202e\u2066é"
CONTROLS = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|\r(?!\n)"
)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    name = quote(NAME)
    made = scripted(
        f"command {name}\nthread 1 {name}\nheap {name}\nscope asset={name}\nmark {name}\n"
        f"warning {name}\nstack main {name},{name},1,{name}\nat 1\nframe\nmalloc 10 5\nfree 20\n"
        f"reserve 10 1 {name}\nat 2\nframe"
    )
    return type(made)(shutil.copy(made.path, tmp_path_factory.mktemp("text") / NAME))


def output(*arguments, **options):
    return memtrace(*arguments, errors=None, stderr=subprocess.STDOUT, **options).stdout.decode()


@pytest.mark.parametrize("format", ["folded", "speedscope", "massif", "heaptrack", "csv", "html"])
def test_no_export_holds_a_control_character(trace, format):
    text = output("export", trace.path, "--format", format)
    assert "title" in text and not CONTROLS.search(text)


def test_a_cell_shows_the_bytes_of_each_control_character(trace):
    text = output("export", trace.path, "--format=csv")
    assert r"a\x1b]0;title\x07\x0d\x08\x7f\xc2\x9b2J" in text and r"\xe2\x81\xa6é" in text


@pytest.mark.parametrize("command", QUESTIONS)
def test_no_answer_holds_a_control_character(trace, command):
    for flags in ([], ["--json"]):
        assert not CONTROLS.search(output(command, trace.path, *QUESTIONS[command], *flags))


def test_json_gives_the_name_back_whole(trace):
    assert json.loads(ask("heap", trace, "--json").stdout)["children"][0]["name"] == NAME


def test_no_path_or_verdict_holds_a_control_character(trace, tmp_path):
    for arguments in (
        ["diff", trace.path, trace.path],
        ["check", trace.path, "--max-peak=1", f"--heap={NAME}"],
        ["trim", trace.path, "start", "end", "-o", tmp_path / NAME],
        ["options"],
    ):
        variables = {**os.environ, "XDG_CONFIG_HOME": str(tmp_path / f"{NAME}.d")}
        text = output(*arguments, env=variables, status=None, cwd=tmp_path)
        assert "title" in text and not CONTROLS.search(text), arguments


def test_a_compressed_export_is_not_written_to_a_terminal():
    ours, theirs = pty.openpty()
    with open(ours), open(theirs):
        assert "not text" in explanation(
            "export", game().path, "--format=pprof", "-o", os.ttyname(theirs), status=2
        )


PATHS = ["plain", "a b", "$(touch x);*", "it's \\ `x` !", "-o", "~", NAME, os.fsdecode(b"\xff\n")]


def operands(command, directory):
    """What bash makes of a suggested command."""
    script = f"memtrace() {{ printf '%s\\0' \"$@\"; }}; {command}"
    words = run("bash", "-c", script, cwd=directory, errors=None).stdout.split(b"\0")[:-1]
    return [os.fsdecode(word) for word in words]


@pytest.mark.parametrize("path", PATHS, ids=range(len(PATHS)))
def test_a_hints_command_names_the_same_file(path, tmp_path):
    shutil.copy(game().path, tmp_path / path)
    for flag in ("--at=nothing", "--heap=nothing", "--thread=nothing"):
        message = explanation("heap", flag, "--", path, cwd=tmp_path)
        words = operands(re.search("`(memtrace .*)` lists", message)[1], tmp_path)
        assert words[1] == ("./-o" if path == "-o" else path)


def test_a_path_too_long_for_a_hint_is_not_cut(tmp_path):
    directory = tmp_path.joinpath(*["d" * 200] * 6)
    directory.mkdir(parents=True)
    path = shutil.copy(game().path, directory)
    assert "`memtrace info TRACE` lists" in explanation("heap", path, "--heap=nothing")
