"""The man page, the reference and the completions, as man, bash, zsh and fish read them."""

import os
import pty
import re
import select
import subprocess

import pytest
from harness import PROGRAMS, TIMEOUT_SECONDS, memtrace, require, run
from known_traces import explanation, game, recorded
from test_usage import COMMANDS


def generated(what):
    return memtrace("generate", what).stdout


def test_the_man_page_has_every_command_and_flag():
    result = run(require("groff"), "-man", "-Tascii", "-ww", "-P-cbou", input=generated("man"))
    assert result.stderr == ""
    for command in COMMANDS:
        assert f"memtrace {command} [FLAG...]" in result.stdout
        flags = set(re.findall(r"--[a-z-]+", memtrace(command, "--help").stdout)) - {"--help"}
        assert [flag for flag in flags if flag not in result.stdout] == []


def test_the_manual_has_the_current_reference():
    assert (PROGRAMS.parents[1] / "docs/reference/commands.md").read_text() == generated(
        "markdown"
    ), "`make docs` renews it"


def test_something_else_is_refused():
    assert "bash, zsh or fish" in explanation("generate", "csh", status=2)


def by_bash(line):
    words = line.replace("=", " = ").split(" ")
    call = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _memtrace memtrace "${@: -1}" "${@: -2:1}"'
    script = f'{generated("bash")}\n{call}; printf "%s\\n" "${{COMPREPLY[@]}}"'
    return run("bash", "-c", script, "bash", *words).stdout.split()


def by_fish(line):
    script = f"{generated('fish')}\ncomplete --do-complete $argv[1]"
    lines = run(require("fish"), "--no-config", "-c", script, line).stdout.splitlines()
    return [each.split("\t")[0].split("=")[-1] for each in lines]


def by_zsh(line):
    """zsh completes only at a terminal, so this types the line and Tab, and then runs it."""
    with open("_memtrace", "w") as file:
        file.write(generated("zsh"))
    setup = "fpath=($PWD $fpath); autoload compinit; compinit -u -D\n"
    setup += 'memtrace() { print -r -- "<$@[-1]>"; exit }'
    terminal, own = pty.openpty()
    with subprocess.Popen(
        [require("zsh"), "-f", "-i"], stdin=own, stdout=own, stderr=own, start_new_session=True
    ) as shell:
        try:
            os.write(terminal, f"{setup}\n{line}\t\n".encode())
            seen = b""
            while not (found := re.search(rb"<([^$<>]*)>\r", seen)):
                assert select.select([terminal], [], [], TIMEOUT_SECONDS)[0], seen
                seen += os.read(terminal, 4096)
        finally:
            shell.kill()
            os.close(terminal), os.close(own)
    return [found[1].decode().split("=")[-1]]


@pytest.mark.parametrize("complete", [by_bash, by_zsh, by_fish])
@pytest.mark.parametrize(
    "line, word",
    [
        ("memtrace frag", "fragmentation"),
        ("memtrace heap app.m", "app.memtrace"),
        ("memtrace heap app.memtrace --all-f", "--all-frames"),
        ("memtrace heap app.memtrace --at pe", "peak"),
        ("memtrace blocks app.memtrace --sort=ol", "oldest"),
        ("memtrace record --when-full d", "drop"),
        ("memtrace resolve app.memtrace --sysroot ap", "apples"),
    ],
)
def test_a_shell_completes(in_tmp_path, complete, line, word):
    (in_tmp_path / "app.memtrace").touch()
    (in_tmp_path / "apples").mkdir()
    assert [each.rstrip("/") for each in complete(line)] == [word]


@pytest.mark.parametrize(
    "command, flag",
    [
        ("heap", "by"),
        ("heap", "sort"),
        ("heap", "at"),
        ("blocks", "sort"),
        ("frames", "sort"),
        ("diff", "measure"),
    ],
)
def test_the_values_that_are_offered_are_accepted(command, flag):
    values = by_bash(f"memtrace {command} --{flag} ")
    assert len(values) > 2
    for value in values:
        trace = recorded("ledger") if value == "rss" else game()  # A script has no RSS.
        memtrace(command, *[trace.path] * (2 if command == "diff" else 1), f"--{flag}", value)
