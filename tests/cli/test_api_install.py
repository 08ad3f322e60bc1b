"""What `make install` puts in place is enough to build against, in C and for the legacy API."""

import os
import shlex

import pytest
from api_harness import HEADERS, by_heap
from harness import BUILD_DIR, PROGRAMS, Trace, build, functions, record, require, run
from known_traces import outline


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD_DIR, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


def package_flags(prefix):
    (found,) = prefix.glob("lib*/**/memtrace.pc")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(found.parent)}
    command = [require("pkg-config"), "--cflags", "--libs", "memtrace"]
    return shlex.split(run(*command, env=environment).stdout)


def test_pkg_config_is_enough_and_the_installed_tool_records(prefix, in_tmp_path):
    run("gcc", PROGRAMS / "api_user.c", *package_flags(prefix), "-o", "user")
    run("./user", "user.raw", status=1)
    run(prefix / "bin/memtrace", "record", "-o", "user.memtrace", "./user", status=11)
    for path in ("user.raw", "user.memtrace"):
        assert by_heap(Trace(path), "--at", "made 1") == {"pool": (10, 1)}
        Trace(path).assert_is_sound()


@pytest.mark.parametrize("target", ["memtrace::memtrace", "memtrace::static"])
def test_the_cmake_package_is_enough(prefix, in_tmp_path, target):
    (in_tmp_path / "user.cpp").write_bytes((PROGRAMS / "api_user.c").read_bytes())
    (in_tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user CXX)\n"
        "find_package(memtrace 0.1 REQUIRED)\nadd_executable(user user.cpp)\n"
        f"target_link_libraries(user PRIVATE {target})\n"
    )
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    run("out/user", "user.raw", status=1)
    tree = Trace("user.raw").query("heap", "--at", "made 1", "--by", "asset-type,component")
    assert outline(tree) == {".b": {"AI": 10}}


def test_the_libraries_export_only_the_api(prefix):
    for pattern, flag in (("libmemtrace.so", "-D"), ("libmemtrace.a", "-g")):
        (library,) = prefix.glob(f"lib*/**/{pattern}")
        lines = run("nm", flag, "--defined-only", library).stdout.splitlines()
        names = [line.split()[2] for line in lines if len(line.split()) == 3]
        header = (prefix / "include/memtrace/memtrace.h").read_text()
        names.remove("memtrace_attach")  # For `record --pid` alone.
        assert names and [name for name in names if f"{name}(" not in header] == []


@pytest.mark.parametrize("flags", ["-std=c++98 -O0", "-std=c++20 -O2"])
@pytest.mark.parametrize("starter", ["record", "temporary file"])
def test_a_program_for_the_legacy_api_compiles_unchanged(prefix, in_tmp_path, flags, starter):
    flags += " -g -Wall -Wextra -Werror" + " -DMEMTRACE_USE_TEMP_FILE" * (starter != "record")
    run("g++", *flags.split(), PROGRAMS / "legacy_api.cpp", *package_flags(prefix), "-o", "game")
    run("./game")
    assert (in_tmp_path / "memtrace.tmp").exists() == (starter != "record")
    trace = record(in_tmp_path, "./game") if starter == "record" else Trace("memtrace.tmp")
    trace.assert_is_sound()
    at = ("--at", "Level 1")
    assert by_heap(trace, *at) == {"Early": (11, 1), "Main": (2100, 6), "CRT Heap": (700, 1)}
    assert not any("parent" in heap for heap in trace.info["heaps"])
    assert outline(trace.query("heap", *at, "--heap", "Main", "--by", "asset-type,component")) == {
        ".texture": {"(no component)": 400, "Render": 200},
        ".anim": {"(no component)": 600},
        "(no asset)": {"AI": 400, "(no component)": 500},
    }
    assert functions(trace.blocks_of_size(100)[0]["allocated"])[0].startswith("LoadTexture")
    assert trace.query("fragmentation", *at, "--heap", "Main")["ranges"][0]["size"] == 65536
    assert trace.query("rss", *at)["reservations"][0]["committed"] == 32768


def test_the_legacy_api_compiles_out():
    program = build("legacy_api.cpp", *HEADERS, "-DMEMTRACE_ENABLE=0")
    assert "memtrace" not in run("nm", program).stdout.lower()
