"""Snapshots with `record --connect`: the collector's trace gives what a local one does."""

from harness import MEMTRACE, build, memtrace, start
from server_harness import serving
from snapshot_harness import held, holders_with_api, leaked
from test_snapshot_occasions import occasions_of, retained_by


def sent(directory, *arguments, status=0):
    with serving(directory) as server:
        result = memtrace("record", "--connect", server.collector, *arguments, status=status)
        trace = server.trace("incomplete" if status else "complete")
    trace.result = result
    return trace


def test_the_leaks_and_the_holders_at_the_exit_are_those_of_a_local_trace(tmp_path):
    trace, local = sent(tmp_path, "--snapshot", "exit", build("holders.c"), "every_kind"), held(
        "every_kind"
    )
    assert leaked(trace) == leaked(local) != {}
    assert retained_by(trace) == retained_by(local)
    assert trace.query("leaks")["lacks"] == []


def test_the_peak_and_a_crash_are_sent_too(tmp_path):
    program = build("occasions.cpp")
    trace = sent(tmp_path, "--snapshot", "peak,crash", program, "fault", status=139)
    assert occasions_of(trace) == ["peak", "crash"]
    assert retained_by(trace)["crash_holding_a_block"] == 7777


def test_a_missing_one_is_explained_in_the_collectors_trace(tmp_path):
    trace = sent(tmp_path, "--snapshot", "exit", build("holders.c"), "killed", status=137)
    assert "a signal ended the program" in memtrace("leaks", trace.path, status=1).stderr


def test_the_program_may_ask_for_one_with_no_flag(tmp_path):
    trace = sent(tmp_path, holders_with_api(), "asks")
    assert trace.result.stdout == "0\n" and occasions_of(trace) == ["request"]


def test_a_user_may_too_and_the_blocks_keep_their_stacks_and_sizes(tmp_path):
    with serving(tmp_path) as server:
        command = ["record", "--connect", server.collector, build("unrecorded_heap.c")]
        with start(MEMTRACE, *command) as running:
            while not running.process.stdout.readline().startswith("ready"):
                pass
            memtrace("snapshot", running.pid)
            running.finish()
        trace = server.trace("incomplete")
    assert leaked(trace, "--at", "snapshot:1") == {"leak": (7000, 1)}
    assert trace.info["snapshots"][0]["blocks"] == trace.total("heap")[0]
    lacks = trace.query("leaks", "--at", "snapshot:1")["lacks"]
    assert [lack["kind"] for lack in lacks] == ["abrupt-end"]
