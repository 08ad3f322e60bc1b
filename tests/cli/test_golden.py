"""What was stored with a release, or written against one, keeps working."""

import json
import re
import shutil

import pytest
from api_harness import linked
from harness import PROGRAMS, memtrace, query, record, run
from server_harness import serving

RELEASES = sorted(path for path in (PROGRAMS.parent / "golden").iterdir() if path.is_dir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def known_part(answer, old):
    """Without the members that were added since."""
    if isinstance(answer, dict) and isinstance(old, dict):
        return {key: known_part(answer[key], old[key]) for key in old if key in answer}
    if isinstance(answer, list) and isinstance(old, list) and len(answer) == len(old):
        return [known_part(*pair) for pair in zip(answer, old)]
    return answer


def questions(release, name):
    lines = map(json.loads, (release / "answers.jsonl").read_text().splitlines())
    found = [(line["question"], line["answer"]) for line in lines if line["file"] == name]
    assert found
    return found


def assert_answers_stand(release, name, path):
    for (command, *arguments), old in questions(release, name):
        assert known_part(query(command, path, *arguments), old) == old, (command, arguments)


@pytest.mark.parametrize("name", ["program.memtrace", "program.raw"])
def test_a_stored_recording_gives_the_same_answers(release, name):
    assert_answers_stand(release, name, release / name)


@pytest.mark.parametrize("linking", ["static", "shared"])
@pytest.mark.parametrize("starter", ["record", "api"])
def test_the_program_compiles_and_a_new_run_gives_the_same_answers(
    release, tmp_path, linking, starter
):
    program, path = linked(release / "program.c", linking, "-Werror"), tmp_path / "new.raw"
    if starter == "record":
        path = record(tmp_path, program).path
    else:
        run(program, path)
    assert_answers_stand(release, "program.c", path)


def test_the_routes_give_the_same_answers(release, tmp_path):
    name = "program.memtrace"
    shutil.copy(release / name, tmp_path)
    with serving(tmp_path) as server:
        assert [(entry["name"], entry["status"]) for entry in server.traces()] == [
            (name, "complete")
        ]
        for (command, *flags), old in questions(release, name):
            if command != "check" and all(flag.startswith("--") for flag in flags):
                parameters = dict(flag[2:].partition("=")[::2] for flag in flags)
                assert known_part(server.ask(name, command, **parameters), old) == old, command


def test_the_options_are_read_whole(release, own_home):
    (own_home / "config/memtrace").mkdir(parents=True)
    shutil.copy(release / "options.json", own_home / "config/memtrace")
    old = json.loads((release / "options.json").read_text())
    assert known_part(query("options"), old) == old
    assert (
        "fill_video" not in memtrace("heap", release / "program.memtrace", "--at", "Level 1").stdout
    )


def test_every_command_keeps_its_flags(release):
    for command, *flags in map(str.split, (release / "flags.txt").read_text().splitlines()):
        today = re.findall(r"(?<![\w-])--?[a-z-]+", memtrace(command, "--help").stdout)
        assert set(flags) <= set(today), command
