"""The runtime works on glibc 2.28, whose files MEMTRACE_TEST_GLIBC_ROOT names."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import LIBRARY, RUNTIME, Trace, build, functions, record, require, run
from test_record_attach import attached, made_after_lines, step, target


def old_root():
    root = os.environ.get("MEMTRACE_TEST_GLIBC_ROOT")
    return Path(root) if root else pytest.skip("MEMTRACE_TEST_GLIBC_ROOT is not set")


def build_old(source, *flags, **options):
    root = old_root()
    return build(
        source,
        f"--sysroot={root}",
        f"-B{root}/usr/lib64",
        f"-L{root}/usr/lib64",
        f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2",
        f"-Wl,--disable-new-dtags,-rpath,{root}/lib64",
        "-static-libgcc",
        *flags,
        **options,
    )


def record_old(directory, *command):
    trace = record(directory, *command)
    paths = [Path(module["path"]).resolve() for module in trace.info["modules"]]
    assert (old_root() / "lib64" / "libc-2.28.so").resolve() in paths
    trace.assert_is_sound()
    return trace


@pytest.mark.parametrize(
    "name, imports",
    [
        ("libmemtrace-preload.so", set()),
        ("libmemtrace-attach.so", {"malloc", "calloc", "realloc", "free", "sigaction", "syscall"}),
    ],
)
def test_the_runtime_needs_no_library_and_no_version_of_a_symbol(name, imports):
    library = RUNTIME.with_name(name)
    listing = run(require("readelf"), "--wide", "--dynamic", library).stdout
    assert "(SONAME)" in listing and "(NEEDED)" not in listing and "(VERNEED)" not in listing
    symbols = run("nm", "--dynamic", "--undefined-only", library).stdout
    assert set(re.findall(r" U (\S+)", symbols)) <= imports


def test_each_c_function_is_recorded_on_one_thread_from_before_main(tmp_path):
    program = build_old("c_calls.c", build_old("early_and_late.c", *LIBRARY))
    trace = record_old(tmp_path, program, "every_function")
    blocks = [f"{each['address']} {each['size']}" for each in trace.blocks("--in", "main")]
    assert blocks == trace.result.stdout.splitlines()
    assert trace.blocks_of_size(7001)[0]["freed"]
    assert trace.info["threads"] == 1


@pytest.mark.parametrize("scenario", ["racing_reallocs", "short_threads"])
def test_totals_of_threads_agree(tmp_path, scenario):
    trace = record_old(tmp_path, build_old("threads.c"), scenario)
    totals = [trace.total(command, "--in", "counted_*") for command in ("allocations", "heap")]
    assert [*totals[0], *totals[1]] == [int(word) for word in trace.result.stdout.split()]


def test_threads_have_their_names(tmp_path):
    trace = record_old(tmp_path, build_old("threads.c"), "names")
    names = [block["allocated"]["thread"].split(" (")[0] for block in trace.blocks_of_size(9000)]
    assert names == ["threads", "by self", "by prctl, and t", "early", 'late "<b>"']


@pytest.mark.parametrize("scenario", ["among_threads", "on_two_threads"])
def test_plugins_that_come_and_go_have_their_own_names(tmp_path, scenario):
    plugins = [
        build_old("plugin.c", *LIBRARY, f"-DLEAK=leak_{size}", f"-DFRAME_BYTES={size}")
        for size in (200, 1000)
    ]
    trace = record_old(tmp_path, build_old("plugin_host.c"), scenario, *plugins)
    stacks = [tuple(functions(block["allocated"])[:3]) for block in trace.blocks_of_size(5000)]
    assert Counter(stacks) == {
        (leak, "plugin_run", "run_plugin"): 100 for leak in ("leak_200", "leak_1000")
    }


def own_stacks(trace):
    return Counter(
        tuple(each["function"] for each in block[call]["stack"] if each["module"] == "stacks")
        for block in trace.blocks("--in", "leaf")
        for call in ("allocated", "freed")
    )


# The system's libgcc_s, which backtrace() loads, is too new for this glibc.
@pytest.mark.parametrize("scenario", ["mixed_frames", "qsort_callback", "alternate_stack"])
def test_stacks_equal_those_on_the_systems_glibc(tmp_path, scenario):
    stacks = own_stacks(record_old(tmp_path, build_old("stacks.c"), scenario))
    assert stacks and stacks == own_stacks(record(tmp_path, build("stacks.c"), scenario))


@pytest.mark.parametrize("scenario", ["by_fork", "by_vfork", "by_posix_spawn"])
def test_children_stay_out_of_the_trace(tmp_path, scenario):
    trace = record_old(tmp_path, build_old("children.c"), scenario)
    assert trace.result.stdout == "child sees nothing\n"
    assert trace.blocks_of_size(3333) == []


def test_a_program_of_that_glibc_that_loads_its_own_plugins_is_recorded(tmp_path):
    libraries = old_root() / "lib64"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    command = [*loader, old_root() / "usr/bin/getent", "--service=files", "passwd", "root"]
    trace = record_old(tmp_path, *command)
    assert trace.result.stdout == run(*command).stdout
    stacks = [[each["module"] for each in block["allocated"]["stack"]] for block in trace.blocks()]
    through_plugin = [stack for stack in stacks if "libnss_files.so.2" in stack]
    assert through_plugin and all(stack[-1] == "getent" for stack in through_plugin)


def test_a_running_program_is_attached_to(tmp_path):
    with target(program=build_old("attached.c")) as running:
        with attached(running.pid, "-o", tmp_path / "test.memtrace"):
            assert step(running) == "hooked 0"
        assert step(running) == "plain 0"
    assert made_after_lines(Trace(tmp_path / "test.memtrace")) == [1000]
