"""With the flags that `record` prints, leaks in Node.js and Java lead to their own functions."""

import os
import re
from pathlib import Path

import pytest
from harness import functions, memtrace, record, require, run

NODE = """const kept = [];
function cacheAvatar() { kept.push(Buffer.alloc(77777)); }
function handleRequest() { cacheAvatar(); }
for (let i = 0; i < 300; i++) handleRequest();
"""
JAVA = """public class Leak {
    static java.util.List<Object> kept = new java.util.ArrayList<>();
    static void cacheAvatar() { kept.add(java.nio.ByteBuffer.allocateDirect(7777)); }
    public static void main(String[] arguments) {
        for (int i = 0; i < 3000; i++) cacheAvatar();
    }
}
"""


def recorded(directory, *command, **variables):
    trace = record(directory, *command, cwd=directory, env={**os.environ, **variables})
    Path(f"/tmp/perf-{trace.info['pid']}.map").unlink(missing_ok=True)
    return trace


def printed_flags(trace):
    found = re.findall(r"start (?:node|java) with `(.*?)`", trace.result.stderr)
    stored = [lack for lack in trace.info["lacks"] if lack["kind"] == "names"]
    assert len(found) == len(stored) <= 1
    return found[0].split() if found else []


def stacks(trace, size):
    blocks = trace.blocks("--min-size", size, "--max-size", size + 16)
    return [functions(block["allocated"]) for block in blocks]


def largest_site(trace):
    """The name in the first row of the report, after its bytes and blocks."""
    return memtrace("report", trace.path).stdout.split("At the peak")[1].splitlines()[1].split()[3]


def test_leaked_buffers_are_traced_to_their_javascript_functions(tmp_path):
    node, script = require("node"), tmp_path / "leak.js"
    script.write_text(NODE)
    flags = printed_flags(recorded(tmp_path, node, script))
    assert flags == ["--perf-basic-prof", "--interpreted-frames-native-stack"]
    assert printed_flags(recorded(tmp_path, node, script, NODE_OPTIONS=flags[0])) == flags[1:]

    trace = recorded(tmp_path, node, *flags, script)
    assert printed_flags(trace) == []
    found = stacks(trace, 77777)
    callers = [stack[stack.index("cacheAvatar") + 1] for stack in found]
    assert callers == ["handleRequest"] * 300
    assert trace.total("heap", "--in", "cacheAvatar", "--min-size", 77777, "--at", "peak")[0] == 300
    assert largest_site(trace) == "cacheAvatar"


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    directory = tmp_path_factory.mktemp("java")
    (directory / "Leak.java").write_text(JAVA)
    run(require("javac"), directory / "Leak.java")
    # With -Xbatch a method is compiled after a fixed number of calls, however busy the machine is.
    return require("java"), "-Xbatch", "-cp", directory


def test_leaked_direct_buffers_are_traced_to_their_java_method(java, tmp_path):
    flags = printed_flags(recorded(tmp_path, *java, "Leak"))
    assert flags[0] == "-XX:+PreserveFramePointer"

    trace = recorded(tmp_path, *java, *flags, "Leak")
    assert printed_flags(trace) == []
    found = stacks(trace, 7777)
    assert len(found) >= 3000 and all("JavaMain" in stack for stack in found)
    assert not any("(unnamed code)" in stack for stack in found)
    # It is interpreted for its first few hundred calls.
    assert sum("Leak.cacheAvatar()" in stack for stack in found) > 2500
    assert largest_site(trace).startswith("Leak.")


def test_java_is_told_only_the_flag_that_it_lacks(java, tmp_path):
    others = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-MethodFlushing"
    trace = recorded(tmp_path, *java, "Leak", JAVA_TOOL_OPTIONS=others)
    assert printed_flags(trace) == ["-XX:+PreserveFramePointer"]
