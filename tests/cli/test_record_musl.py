"""What depends on musl's loader: plugins, attaching, and a runtime that is preloaded by hand."""

# flake8: noqa: F401
import os
from collections import Counter

import pytest
from harness import RUNTIME, Trace, build, functions, record, run
from linkages import Linkage, linkage_fixture
from server_harness import serving
from test_record_attach import attached, made_after_lines, step, target
from test_record_calls import (
    assert_all_made_and_freed_in,
    c_calls,
    test_calls_before_and_after_main_are_recorded,
)
from test_record_modules import (
    host,
    leak_of,
    leaks,
    plugin,
    test_dlerror_keeps_its_message,
)
from test_record_threads import (
    test_a_handler_that_interrupts_a_hook_loses_nothing,
    test_a_thread_keeps_recording_after_jumping_out_of_hooks,
)

linkage = linkage_fixture({"musl": Linkage("musl")})


def test_a_plugin_has_names_from_its_constructor_on(tmp_path):
    trace = record(tmp_path, host(), "keep_loaded", plugin("first"), plugin("other"))
    assert leaks(trace) == [leak_of("first"), leak_of("other")]
    calls = [block["allocated"] for block in trace.blocks_of_size(5001)]
    assert [functions(call)[0] for call in calls] == ["on_load"] * 2


@pytest.mark.parametrize("scenario", ["among_threads", "on_two_threads"])
def test_plugins_are_loaded_while_other_threads_allocate(tmp_path, scenario):
    trace = record(tmp_path, host(), scenario, plugin("first"), plugin("other"))
    assert Counter(leaks(trace)) == {leak_of("first"): 100, leak_of("other"): 100}


def test_a_program_that_the_loader_is_told_to_run_has_names(tmp_path):
    trace = record(tmp_path, "/lib/ld-musl-x86_64.so.1", c_calls(), "every_function")
    assert_all_made_and_freed_in(trace, "every_function")


def test_it_records_between_attach_and_detach_and_again_later(tmp_path):
    with target() as running:
        for turn in range(2):
            path = tmp_path / f"{turn}.memtrace"
            with attached(running.pid, "-o", path):
                assert step(running) == "hooked 0"
            Trace(path).assert_is_sound()
            assert made_after_lines(Trace(path)) == [1000 * (2 * turn + 1)]
            assert step(running) == "plain 0"


def test_the_preloaded_runtime_alone_records_to_a_collector(tmp_path):
    with serving(tmp_path) as server:
        variables = {"LD_PRELOAD": str(RUNTIME), "MEMTRACE_CONNECT": server.collector}
        result = run(c_calls(), "every_function", env={**os.environ, **variables})
        trace = server.trace()
    assert trace.info["ending"]["kind"] == "shutdown"
    trace.result = result
    assert_all_made_and_freed_in(trace, "every_function")
