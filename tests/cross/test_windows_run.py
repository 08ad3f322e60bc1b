"""memtrace-run.exe passes everything on, and leaves a readable trace however the program ends."""

import shlex
import shutil

import pytest
from api_harness import HEADERS
from harness import Trace, functions
from server_harness import reserved_port, serving
from wine import LINKINGS, RUN, build, record, self_recorded, wine, windows_path

pytestmark = pytest.mark.usefixtures("wine")
ACCESS_VIOLATION = 0xC0000005


def endings(*flags):
    return build("windows/endings.c", *HEADERS, *flags)


@pytest.mark.parametrize("starter", ["run", *LINKINGS])
@pytest.mark.parametrize(
    "scenario, status, ending",
    [
        ("returns", 0, "exit"),
        ("exit_process", 7, "exit"),
        ("exit_under_load", 7, "exit"),
        ("terminated", 9, "abrupt-exit"),
        ("crashes", ACCESS_VIOLATION, "exception"),
        ("crashes_with_a_filter", ACCESS_VIOLATION, "exception"),
    ],
)
def test_the_last_block_is_there_however_the_program_ends(scenario, status, ending, starter):
    if starter == "run":
        trace = record(endings(), scenario, status=status % 256)
    else:
        trace = self_recorded(
            endings("-DUSES_API", *LINKINGS[starter]), scenario, status=status % 256
        )
    (block,) = trace.blocks_of_size(2001)
    assert functions(block["allocated"])[0] == "last_block"
    assert trace.info["ending"]["kind"] == ending
    assert trace.info["ending"]["status"] % 2**32 == status
    assert ("filtered" in trace.result.stdout) == ("filter" in scenario)
    assert trace.findings == []


def test_arguments_streams_and_status_pass_through():
    words = ["two words", "", 'a "quote"', "back\\slash\\", "-o", "--help", "żółć"]
    trace = record(endings(), "echo", *words, input="typed", status=42)
    assert trace.result.stdout.splitlines() == [f"[{word}]" for word in words]
    assert trace.result.stderr == "typed"
    assert shlex.split(trace.info["command"])[1:] == ["echo", *words]


def test_the_file_is_named_after_the_program_wherever_the_tools_lie(in_tmp_path):
    folder = in_tmp_path / "my tools é"
    folder.mkdir()
    for file in (RUN, RUN.with_name("memtrace.dll")):
        shutil.copy(file, folder)
    shutil.copy(endings(), "my game.exe")
    result = wine(folder / RUN.name, "my game.exe", "returns")
    (raw,) = in_tmp_path.glob("my game.*.raw")
    assert raw.name in result.stderr and len(Trace(raw).blocks_of_size(2001)) == 1


def test_flags_leave_out_the_stacks_of_frees():
    flags = ["--no-free-stacks", "--when-full=wait"]
    trace = record(
        build("windows/crt_calls.c", *HEADERS, crt="msvcrt"), "every_function", flags=flags
    )
    assert trace.blocks_of_size(11)[-1]["freed"]["stack"] == []


def test_it_records_to_a_collector_that_names_the_frames(tmp_path):
    with serving(tmp_path, "--token", "secret") as server:
        wine(
            RUN,
            "--connect",
            f"secret@{server.collector}",
            windows_path(endings()),
            "exit_process",
            status=7,
        )
        (block,) = server.trace().blocks_of_size(2001)
        refusal = wine(
            RUN, "--connect", server.collector, windows_path(endings()), "returns", status=125
        )
    assert functions(block["allocated"])[0] == "last_block"
    assert "MEMTRACE_TOKEN" in refusal.stderr


def test_the_program_runs_when_the_collector_is_not_there():
    with reserved_port() as place:
        result = wine(RUN, "--connect", place, windows_path(endings()), "echo", "ran", status=125)
    assert result.stdout == "[ran]\n" and "memtrace serve" in result.stderr


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 125, "no program"),
        (["--fast", "a.exe"], 125, "no such flag"),
        (["-o"], 125, "needs a value"),
        (["--when-full", "never", "a.exe"], 125, "wait or drop"),
        (["-o", "a.raw", "--connect", "localhost", "a.exe"], 125, "do not go together"),
        (["missing.exe"], 127, "no such program"),
        (["-o", "no\\folder.raw", "game.exe", "echo", "ran"], 125, "can be written"),
    ],
)
def test_a_mistake_is_named_and_nothing_runs(in_tmp_path, arguments, status, words):
    shutil.copy(endings(), "game.exe")
    result = wine(RUN, *arguments, status=status)
    assert words in result.stderr and "hint: " in result.stderr and result.stdout == ""
    assert list(in_tmp_path.glob("*.raw")) == []
