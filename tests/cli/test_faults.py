"""Whatever is killed or fails, and whenever, the program is unharmed and the trace is honest."""

import itertools
import os
import resource
import signal
import time

import pytest
from api_harness import linked, recording_to
from fault_harness import assert_is_unharmed, assert_says_what_it_lacks, blocks_in, fail_in_turn
from harness import MEMTRACE, Trace, build, record_command, run, seeded, start, wait_until
from server_harness import serving

ENDLESS = 1 << 60
seeds = pytest.mark.parametrize("seed", range(4))


class Progress:
    """The file in which the program counts its blocks."""

    def __init__(self, directory):
        self.path = directory / "progress"
        self.path.write_bytes(bytes(8))

    def read(self):
        return int.from_bytes(self.path.read_bytes(), "little")

    def wait_for_a_random_step(self, seed, most):
        step = seeded(seed).randrange(most)
        wait_until(lambda: self.read() > step)


@seeds
def test_a_program_that_is_killed_loses_no_block(tmp_path, seed):
    progress, trace = Progress(tmp_path), Trace(tmp_path / "killed.memtrace")
    command = record_command(trace.path, build("counting.c"), ENDLESS, progress.path)
    with start(*command) as running:
        pid = int(running.read_line())
        progress.wait_for_a_random_step(seed, 300000)
        os.kill(pid, signal.SIGKILL)
        running.finish(128 + signal.SIGKILL)
    assert blocks_in(trace) - progress.read() in (0, 1)
    assert not trace.info["complete"] and "signal 9" in " ".join(trace.info["warnings"])


@seeds
def test_a_program_outlives_its_recorder(tmp_path, seed):
    steps, progress, path = 2000000, Progress(tmp_path), tmp_path / "orphan.memtrace"
    with start(*record_command(path, build("counting.c"), steps, progress.path)) as running:
        progress.wait_for_a_random_step(seed, steps // 2)
        running.process.kill()
        output, _ = running.process.communicate()
    assert_is_unharmed(output, steps)
    assert_says_what_it_lacks(path, steps)


@pytest.mark.parametrize("seed", range(12))
def test_a_recorder_that_is_killed_as_it_starts_leaves_the_program_whole_or_unstarted(
    tmp_path, seed
):
    steps, path = 100000, tmp_path / "early.memtrace"
    with start(*record_command(path, build("counting.c"), steps)) as running:
        time.sleep(seeded(seed).uniform(0, 0.03))
        running.process.kill()
        output, errors = running.process.communicate()
    if output:
        assert_is_unharmed(output, steps)
    assert errors == ""
    assert_says_what_it_lacks(path, steps)


@pytest.mark.parametrize("way, seed", [("record", 1), ("api", 2)])
def test_a_program_outlives_its_collector(tmp_path, way, seed):
    steps, progress = 2000000, Progress(tmp_path)
    with serving(tmp_path / "traces") as server:
        if way == "record":
            command = [MEMTRACE, "record", "--connect", server.collector, build("counting.c")]
        else:
            variable = f"MEMTRACE_CONNECT={server.collector}"
            command = ["env", variable, linked("counting.c", "static", "-DRECORDS_ITSELF")]
        with start(*command, steps, progress.path) as running:
            progress.wait_for_a_random_step(seed, steps // 2)
            wait_until(server.traces)
            server.running.process.kill()
            output, _ = running.process.communicate()
    assert_is_unharmed(output, steps)
    (path,) = (tmp_path / "traces").glob("*.memtrace")
    assert_says_what_it_lacks(path, steps)


@pytest.mark.parametrize("lasts", [False, True], ids=["once", "disk full"])
def test_every_write_of_the_recorder_may_fail(tmp_path, lasts):
    assert fail_in_turn(tmp_path, 150000, "write", lasts=lasts) >= 4


def test_allocations_of_the_recorder_may_fail(tmp_path):
    """`make compat` tries every one."""
    numbers = (round(1.25**power) + power for power in itertools.count())
    assert fail_in_turn(tmp_path, 1000, "allocation", numbers) >= 15


def test_a_program_that_records_itself_survives_any_limit_on_the_file(tmp_path):
    steps, program = 50000, linked("counting.c", "static", "-DRECORDS_ITSELF")
    outcomes = []
    for limit in (0, 10, 100, 3000, 100000, 300000, resource.RLIM_INFINITY):
        path = tmp_path / f"{limit}.raw"
        result = run(
            program,
            steps,
            env=recording_to(path),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert_is_unharmed(result.stdout, steps)
        outcomes.append(assert_says_what_it_lacks(path, steps))
    assert outcomes[-1] and not outcomes[0]
