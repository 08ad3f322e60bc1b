"""Stacks go on through the code of Go, Java and Node.js, which has no unwind tables."""

import os

from conftest import from_conda_forge
from harness import functions, record, require, run

GO = """package main

// #include <stdlib.h>
// void *allocate(void) { return malloc(88888); }
import "C"

//go:noinline
func work() { C.allocate() }

func main() {
    done := make(chan bool)
    go func() { work(); done <- true }()
    <-done
    work()
}
"""
JAVA = """public class Direct {
    static Object kept;
    public static void main(String[] arguments) {
        kept = java.nio.ByteBuffer.allocateDirect(777777);
    }
}
"""
NODE = """const kept = [];
for (let i = 0; i < 1000; i++) kept[i % 5] = [1, 2].map(() => Buffer.allocUnsafeSlow(77777));
"""


def stacks(trace, *filters):
    return [functions(block["allocated"]) for block in trace.blocks(*filters)]


def test_a_malloc_through_cgo_has_its_goroutines_stack(tmp_path):
    (tmp_path / "main.go").write_text(GO)
    variables = {**os.environ, "CC": "gcc", "CGO_ENABLED": "1", "GO111MODULE": "off"}
    go = from_conda_forge("go", "go", "go-nocgo")
    run(go, "build", "-o", tmp_path / "app", tmp_path / "main.go", env=variables)
    found = stacks(record(tmp_path, tmp_path / "app"), "--min-size", 88888, "--max-size", 88888)
    assert [stack[stack.index("main.work") + 1] for stack in found] == [
        "main.main.func1",
        "main.main",
    ]
    assert all(stack[-1].startswith("runtime.goexit") for stack in found)


def test_no_stack_of_java_is_cut_when_it_keeps_frame_pointers(tmp_path):
    (tmp_path / "Direct.java").write_text(JAVA)
    trace = record(tmp_path, require("java"), "-XX:+PreserveFramePointer", tmp_path / "Direct.java")
    found = stacks(trace, "--min-size", 400)
    assert sum("(unnamed code)" in stack for stack in found) > 100
    assert [stack for stack in found if stack[-1] == "(stack cut)"] == []
    (direct,) = stacks(trace, "--min-size", 777777, "--max-size", 778000)
    assert "JavaMain" in direct


def test_stacks_go_through_javascript_to_the_start_of_node(tmp_path):
    trace = record(tmp_path, require("node"), "-e", NODE)
    found = stacks(trace, "--min-size", 77777, "--max-size", 77777)
    assert [stack[-1] for stack in found] == ["_start"] * 2000
