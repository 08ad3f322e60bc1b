"""memtrace_add_test(), from an installed package, under the real ctest."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from harness import BUILD_DIR, PROGRAMS, run

HEADER = "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(memtrace REQUIRED)\n"
TESTS = r"""
enable_testing()
add_executable(old compared.c)
add_executable(new compared.c)
target_compile_definitions(new PRIVATE MORE)
memtrace_add_test(NAME within COMMAND old MAX_PEAK "1 MiB" MAX_FINDINGS 0 MAX_LEAKED 1k)
memtrace_add_test(NAME over COMMAND new BUDGET "the budget.json")
memtrace_add_test(NAME grown COMMAND new MAX_GROWTH 499
  BASELINE ${CMAKE_CURRENT_BINARY_DIR}/memtrace/within.memtrace)
set_tests_properties(grown PROPERTIES DEPENDS within)
memtrace_add_test(NAME wrapped_within COMMAND timeout 600 sh -c [["$0" && true]] $<TARGET_FILE:old>
  BUDGET "the budget.json")
memtrace_add_test(NAME wrapped_over COMMAND timeout 600 sh -c [["$0" && true]] $<TARGET_FILE:new>
  BUDGET "the budget.json")
memtrace_add_test(NAME broken COMMAND false MAX_PEAK 1g)
memtrace_add_test(NAME words COMMAND printf "<%s>" "a b" "" "c;d" "$HOME" MAX_PEAK 1g
  RECORD_FLAGS --no-free-stacks CHECK_FLAGS --heap malloc)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD_DIR, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved here")


def test_a_test_passes_only_if_its_program_does_and_keeps_the_limits(prefix, in_tmp_path):
    shutil.copy(PROGRAMS / "compared.c", in_tmp_path)
    (in_tmp_path / "the budget.json").write_text('[{"in": "load_names", "max-live": 1000}]')
    (in_tmp_path / "CMakeLists.txt").write_text(HEADER + TESTS)
    run("cmake", "-B", "out dir", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out dir")
    log = run("ctest", "--test-dir", "out dir", "--verbose", status=8).stdout
    results = dict(re.findall(r"Test +#\d: (\w+) \.+\W*(Passed|Failed)", log))
    passed = [name for name in results if results[name] == "Passed"]
    assert passed == ["within", "wrapped_within", "words"], log
    assert len(results) == 7 and "<a b><><c;d><$HOME>" in log
    assert "FAIL  max-growth: +500 B" in log and "load_names" in log
    reports = in_tmp_path / "out dir" / "memtrace"
    assert ElementTree.parse(reports / "over.xml").getroot().get("failures") == "1"
    assert "the process is new" in (reports / "wrapped_over.xml").read_text()
    assert not (reports / "broken.xml").exists()


@pytest.mark.parametrize(
    "call, cause",
    [("NAME a COMMAND true", "no limit"), ("NAME a MAX_PEEK 1 COMMAND true", "MAX_PEEK")],
)
def test_a_call_that_would_check_nothing_is_refused(prefix, in_tmp_path, call, cause):
    (in_tmp_path / "CMakeLists.txt").write_text(HEADER + f"memtrace_add_test({call})")
    assert cause in run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", status=1).stderr
