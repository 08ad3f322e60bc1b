"""A target that memtrace does not know: examples/port/posix_port.c, built for 32-bit x86."""

import pytest
from api_harness import HEADERS, by_heap, recording_to
from api_harness import played as played_natively
from harness import BUILD_DIR, Trace, build, functions, memtrace, run
from server_harness import serving
from test_api_heaps import MISUSE, kinds, random_calls
from test_api_scripts import assert_stacks_are_as_printed, assert_stacks_are_cut


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """The flags that add the installed sources of a port to a program."""
    prefix = tmp_path_factory.mktemp("port")
    run("cmake", "--install", BUILD_DIR, "--prefix", prefix)
    share = prefix / "share/memtrace"
    flags = [
        "-m32",
        "-O2",
        "-g",
        "-Wall",
        "-Werror",
        "-DMEMTRACE_PORT",
        f"-I{share}/port",
        f"-I{prefix}/include",
    ]
    # Plain C11 has no more of POSIX than a console has.
    run("gcc", *flags, "-std=c11", "-pedantic", "-c", *share.glob("port/**/*.c"), cwd=prefix)
    return ("-m32", *HEADERS, share / "posix_port.c", *sorted(prefix.glob("*.o")))


def played(port, directory, lines):
    path = directory / "port.raw"
    return Trace(
        path, run(build("api_script.c", *port), input="\n".join(lines), env=recording_to(path))
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_agree_with_a_plain_replay(port, tmp_path, seed):
    lines, expected = random_calls(seed)
    trace = played(port, tmp_path, [*lines, "shutdown"])
    trace.assert_is_sound()
    assert {mark: by_heap(trace, "--at", mark) for mark in expected} == expected


def test_each_misuse_is_found_as_on_linux(port, tmp_path):
    lines = [line.strip() for line in MISUSE.replace(";", "\n").splitlines()]
    assert kinds(played(port, tmp_path, [*lines, "shutdown"])) == kinds(played_natively(MISUSE))


def test_addresses_in_the_top_half_of_32_bits_work_throughout(port, in_tmp_path):
    top = 0xFFFF0000
    lines = [
        "create 0 :pool",
        f"add_core 0 {top} 65536",
        f"reserve {top} 65536 :all",
        f"commit {top} 4096",
    ]
    lines += ["enter 0 :asset=a.b", f"allocate 0 {top + 65526} 10 1", "frame", "shutdown"]
    memtrace("import", played(port, in_tmp_path, lines).path, "-o", "port.memtrace")
    trace = Trace("port.memtrace")
    trace.assert_is_sound()
    assert (trace.info["pointer_size"], trace.info["platform"]) == (4, "port")
    (block,) = trace.query("search", "0xffffffff", "--scope", "asset=a.b")["blocks"]
    assert (block["address"], functions(block["allocated"])[0]) == ("0xfffffff6", "site_1")
    assert block["allocated"]["stack"][0]["file"].endswith("api_script.c")
    assert trace.query("fragmentation", "--heap", "pool")["ranges"][0]["size"] == 65536
    assert trace.query("rss")["reservations"][0]["committed"] == 4096
    assert "site_1 10" in memtrace("export", trace.path, "--format", "folded", "-o", "-").stdout


def test_many_threads_agree_with_their_own_count(port, tmp_path):
    path = tmp_path / "port.raw"
    count = int(run(build("port_threads.c", *port), env=recording_to(path)).stdout)
    Trace(path).assert_is_sound()
    assert by_heap(Trace(path)) == {"pool": (64 * count, count)}


def test_it_sends_to_a_collector_and_knows_older_heaps(port, tmp_path):
    with serving(tmp_path) as server:
        host, number = server.collector.split(":")
        run(build("port_threads.c", *port), host, number)
        assert "pool" in by_heap(server.trace())


def test_a_device_that_is_switched_off_leaves_what_it_flushed(port, tmp_path):
    trace = played(port, tmp_path, ["create 0 :pool", "allocate 0 64 10 0", "flush"])
    assert by_heap(trace) == {"pool": (10, 1)} and not trace.info["complete"]


def test_it_needs_only_a_few_functions_of_the_c_library(port):
    objects = [flag for flag in port if str(flag).endswith(".o")]
    symbols = [
        line.split()[-2:] for line in run("nm", "-g", *objects).stdout.splitlines() if " " in line
    ]
    defined = {name for kind, name in symbols if kind != "U" and not name.startswith("__x86")}
    needed = {
        name for kind, name in symbols if kind == "U" and not name.startswith(("memtrace_", "_"))
    }
    assert needed <= {"memcpy", "memmove", "memset", "memcmp", "strlen", "vsnprintf"}
    assert defined and all(name.startswith("memtrace_") for name in defined)


def walked(port, directory, *arguments):
    path = directory / "port.raw"
    return Trace(path, run(build("api_walker.c", *port), *arguments, env=recording_to(path)))


def test_script_frames_stand_in_their_place_among_native_ones(port, tmp_path):
    assert_stacks_are_as_printed(walked(port, tmp_path, 1, 600, 14), 600)


def test_a_script_stack_past_the_limit_loses_its_outer_frames(port, tmp_path):
    assert_stacks_are_cut(walked(port, tmp_path, 1, 10, -40), 16)
