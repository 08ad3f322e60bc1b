"""`trim` and `record --keep`: a part of a run, with the blocks that were live at the cut."""

import os
import shutil
import signal

import pytest
from harness import Trace, functions, record_command, start, without_lacks
from known_traces import explanation, game, recorded, sizes, trimmed, troubles, workloads


def test_a_part_keeps_its_times_and_the_stacks_and_ages_of_older_blocks():
    part = trimmed(game(), "2.5", "61")
    assert part.result.stdout == "" and str(part.path) in part.result.stderr
    assert (part.info["start"], part.info["end"], part.info["duration"]) == (2.5, 61, 58.5)
    assert part.info["started"] == game().info["started"] and part.info["complete"]
    assert without_lacks(part.query("search", "0x3000")) == without_lacks(
        game().query("search", "0x3000")
    )
    for time in ("2.5", "3", "frame:2", "6", "61"):
        arguments = ["heap", "--at", time, "--by", "heap,thread,asset-path,stack"]
        assert without_lacks(part.query(*arguments)) == without_lacks(game().query(*arguments))


def test_a_part_holds_only_what_happened_in_it():
    part = trimmed(game(), "4.5", "8")
    assert part.info["marks"] == [{"name": "Level start", "time": 5}]
    assert (part.info["events"], part.total("allocations")) == (2, (2, 64 + 128))
    assert sizes({"blocks": part.blocks()}) == [1, 2, 8, 64, 128]
    assert "from 4.500000 s to 8.000000 s" in explanation("heap", part.path, "--at", "3")


def test_trimming_nothing_off_changes_no_answer():
    whole = recorded("threads")
    copy = trimmed(whole, "start", "end")
    arguments = ["allocations", "--by", "thread,lifetime,size,stack"]
    assert copy.query(*arguments) == whole.query(*arguments)
    assert {**copy.info, "file": None} == {**whole.info, "file": None}


def test_a_part_of_a_part_is_the_same_as_that_part_of_the_whole():
    twice = trimmed(trimmed(game(), "1.7", "100"), "3.5", "61")
    assert twice.blocks() == trimmed(game(), "3.5", "61").blocks()


def test_a_part_of_no_length_holds_the_blocks_of_that_moment():
    assert without_lacks(trimmed(game(), "peak", "peak").query("heap")) == without_lacks(
        game().query("heap", "--at", "peak")
    )


def test_a_part_remembers_events_that_were_lost_before_it():
    part = trimmed(troubles(), "9.5", "end")
    assert not part.info["complete"]
    assert without_lacks(part.query("blocks")) == without_lacks(troubles().query("blocks"))


def test_a_trim_that_fails_loses_nothing(in_tmp_path):
    shutil.copy(game().path, "game")
    os.symlink("game", "link")
    (in_tmp_path / "old").write_text("precious")
    assert "-o" in explanation("trim", "game", "1", "2", status=2)
    assert "being read" in explanation("trim", "game", "1", "2", "-o", "link")
    assert "No such file" in explanation("trim", "game", "1", "2", "-o", "nowhere/part")
    for output in ("old", "new"):
        assert "earlier" in explanation("trim", "game", "2", "1", "-o", output)
    assert sorted(os.listdir()) == ["game", "link", "old"]
    assert (in_tmp_path / "old").read_text() == "precious"
    assert (in_tmp_path / "game").read_bytes() == game().path.read_bytes()


def disk_used(directory, recorder):
    """Stops the recorder meanwhile, so that all sizes are of one moment."""
    os.kill(recorder.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
    used = sum(path.stat().st_size for path in directory.iterdir())
    os.kill(recorder.pid, signal.SIGCONT)
    return used


@pytest.mark.parametrize("keep", [128 << 10, 1 << 20])
def test_keep_bounds_the_disk_throughout_and_old_blocks_keep_their_stacks_and_ages(keep, tmp_path):
    trace, used = Trace(tmp_path / "test.memtrace"), []
    # A small ring keeps the recorder in step with the program.
    flags = ["--keep", keep, "--ring-size", "256k"]
    with start(*record_command(trace.path, workloads(), "rounds", flags=flags)) as running:
        address = running.read_line().split()[0]
        for _ in range(40):
            running.send_line()
            assert running.read_line() == "done"
            used.append(disk_used(tmp_path, running))
        assert running.finish() == ("", "")
    assert keep / 2 < max(used) <= keep
    assert list(tmp_path.iterdir()) == [trace.path] and trace.path.stat().st_size <= keep
    trace.assert_is_sound()

    (elder,) = trace.blocks_of_size(77777)
    assert (elder["address"], elder["freed"]) == (address, None)
    assert functions(elder["allocated"])[:3] == ["make_elder", "rounds", "main"]
    assert 0 < elder["allocated"]["time"] < trace.info["start"]
    assert trace.total("heap") == recorded("rounds", input="\n" * 40).total("heap")


def test_keep_that_cannot_hold_the_live_blocks_says_so_and_loses_none():
    trace = recorded("hoard", "--keep", "64k")
    assert "raise --keep" in trace.result.stderr
    assert trace.total("heap")[0] == 60000


def test_keep_with_room_to_spare_keeps_all():
    trace = recorded("ledger", "--keep", "1M")
    assert (trace.info["start"], trace.info["events"], trace.result.stderr) == (0, 107, "")


def test_keep_too_small_for_any_trace_is_refused_before_the_program_runs(in_tmp_path):
    assert "64k" in explanation("record", "--keep", "500", "--", "touch", "ran", status=2)
    assert os.listdir() == []
