"""What all commands share: help, exit statuses, streams, colour, and names that stay text."""

import json
import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress
from urllib.parse import quote

import pytest
from harness import MEMTRACE, TIMEOUT_SECONDS, memtrace, start
from known_traces import QUESTIONS, ask, explanation, game, names, scripted, troubles

COMMANDS = re.findall(r"^  (\w+)  ", memtrace("--help").stdout, re.MULTILINE)
COLOUR = re.compile("\033\\[[0-9;]*m")


def test_the_overview_lists_every_command():
    overview = memtrace("--help").stdout
    assert set(COMMANDS) >= {"record", "mark", *QUESTIONS, "trim", "import", "resolve", "serve"}
    bare = memtrace(status=2)
    assert (bare.stdout, bare.stderr) == ("", overview)


def test_version_prints_a_release_number():
    assert re.fullmatch(r"memtrace \d+\.\d+\.\d+\n", memtrace("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_examples_that_it_accepts(command, in_tmp_path):
    result = memtrace(command, "--help")
    assert result.stderr == "" and f"Usage: memtrace {command}" in result.stdout
    assert memtrace(command, "-h").stdout == memtrace("help", command).stdout == result.stdout
    examples = re.findall(f"^  memtrace ({command} .*)", result.stdout, re.MULTILINE)
    assert examples
    (in_tmp_path / "app.memtrace").write_bytes(game().path.read_bytes())
    for example in (line.split(" > ")[0] for line in examples):
        # Some would listen, connect or reach a process that is not ours: those are not run.
        assert memtrace(command, "--help", *shlex.split(example)[1:]).stderr == ""
        if command in ("open", "serve") or re.search("--connect|4711|make", example):
            continue
        # The programs, threads and marks that they name are not here, which is no wrong usage.
        assert memtrace(*shlex.split(example), status=None).returncode in (0, 1, 3, 127), example


@pytest.mark.parametrize(
    "arguments, remedy",
    [
        ("reprot x", 'mean "report"'),
        ("heap x --dept 1", "mean --depth"),
        ("heap x -json", "mean --json"),
        ("heap x --frobnicate", "heap --help"),
        ("heap x --at", "--at TIME"),
        ("heap", "memtrace heap TRACE"),
        ("heap x y", "memtrace heap TRACE"),
        ("delta x 1", "TRACE FROM TO"),
        ("record", "PROGRAM"),
        ("record --when-full panic true", "wait or drop"),
    ],
)
def test_wrong_usage_exits_with_2_and_gives_the_remedy(arguments, remedy):
    assert remedy in explanation(*arguments.split(), status=2)


def test_flags_go_anywhere_with_or_without_an_equals_sign():
    expected = memtrace("heap", game().path, "--at", "2", "--json").stdout
    assert memtrace("heap", "--json", "--at=2", game().path).stdout == expected


@pytest.mark.parametrize("command", QUESTIONS)
def test_results_go_to_stdout_and_warnings_to_stderr(command):
    for flags in ([], ["--json"]):
        clean, troubled = ask(command, game(), *flags), ask(command, troubles(), *flags)
        assert clean.stdout.endswith("\n") and clean.stderr == ""
        assert "warning: " in troubled.stderr and "warning: " not in troubled.stdout
        assert "\033" not in troubled.stdout + troubled.stderr
    assert isinstance(json.loads(troubled.stdout), dict)


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_trace_with_no_events_has_empty_answers(command):
    assert ask(command, scripted("")).stdout
    answer = json.loads(ask(command, scripted(""), "--json").stdout)
    assert not any(answer.get(key) for key in ("bytes", "events", "blocks", "findings", "children"))


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        assert "No space left" in ask("report", game(), stdout=full, status=1).stderr


def test_a_reader_that_stops_early_causes_no_message():
    reading, writing = os.pipe()
    os.close(reading)
    result = ask("report", game(), stdout=writing, status=None)
    os.close(writing)
    assert result.stderr == ""


def on_terminal(*arguments, stream="stdout", **variables):
    """What a terminal on one stream is sent, and what a pipe on the other one is."""
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    environment.update({"TERM": "xterm", **variables})
    ours, theirs = pty.openpty()
    with start(MEMTRACE, *arguments, env=environment, **{stream: theirs}) as running:
        os.close(theirs)
        shown = b""
        # Reading fails once the other side is closed.
        with suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
        os.close(ours)
        output, errors = running.process.communicate(timeout=TIMEOUT_SECONDS)
    return shown.decode().replace("\r\n", "\n"), errors if stream == "stdout" else output


@pytest.mark.parametrize("command", QUESTIONS)
def test_a_terminal_gets_colour_unless_no_color_is_set(command):
    arguments = [command, troubles().path, *QUESTIONS[command]]
    coloured, piped = on_terminal(*arguments)
    assert COLOUR.search(coloured) and "\033" not in piped
    assert on_terminal(*arguments, NO_COLOR="1")[0] == COLOUR.sub("", coloured)


def test_each_stream_decides_on_colour_by_itself():
    shown, piped = on_terminal("heap", troubles().path, stream="stderr")
    assert COLOUR.search(shown) and "\033" not in piped


def test_json_and_dumb_terminals_get_no_colour():
    assert json.loads(on_terminal("heap", game().path, "--json")[0]) == game().query("heap")
    assert "\033" not in on_terminal("heap", game().path, TERM="dumb")[0]


AWKWARD = b'a"\\%s%n\x1b[2J\x07\r\n\t\x7f\xc2\x9b\xff\xc3\xa9z'


def awkward_trace():
    name = quote(AWKWARD)
    return scripted(
        f"command {name}\nthread 1 {name}\nheap {name}\nscope asset={name}\nmark {name}\n"
        f"warning {name}\nstack main {name},{name},1,{name}\nat 1\nmalloc 10 5\nfree 20\n"
        f"heap inner {name}\nmalloc 10 1\nreserve 10 1 {name}\nat 2"
    )


@pytest.mark.parametrize("command", [name for name in QUESTIONS if name != "frames"])
def test_awkward_bytes_in_names_reach_neither_a_terminal_nor_json_as_anything_but_text(command):
    strictly = {"errors": None, "stderr": subprocess.STDOUT}
    text = ask(command, awkward_trace(), **strictly).stdout.decode()
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert text.count('a"\\%s%n\\x1b[2J') >= 2 and "\\x0d\n" not in text
    answer = json.loads(ask(command, awkward_trace(), "--json", errors=None).stdout)
    assert json.dumps(AWKWARD.decode(errors="replace")) in json.dumps(answer)


def test_a_name_with_awkward_bytes_can_be_typed_and_is_escaped_in_errors():
    typed = os.fsdecode(AWKWARD)
    tree = awkward_trace().query("heap", "--heap", typed, "--allocated", f"{typed}..")
    assert names(tree) == [AWKWARD.decode(errors="replace")]
    for arguments in (
        ["heap", typed],
        [typed],
        ["heap", awkward_trace().path, "--at", typed + "x"],
    ):
        message = memtrace(*arguments, status=None).stderr
        assert "\\x1b" in message and "\033" not in message
        assert message[message.index("error: ") :].count("\n") == 2
