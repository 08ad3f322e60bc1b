"""Traces whose answers are known, and ways to look at those answers."""

import tempfile
from functools import lru_cache
from pathlib import Path

from harness import BUILD_DIR, PROGRAMS, Trace, build, build_directory, memtrace, record, run

# Every command that answers a question, with operands that suit any trace.
QUESTIONS = {
    "report": [],
    "info": [],
    "timeline": [],
    "heap": [],
    "allocations": [],
    "delta": ["start", "end"],
    "blocks": [],
    "search": ["0", "0xffffffffffffffff"],
    "findings": [],
    "frames": [],
    "fragmentation": [],
    "rss": [],
}


def new_directory():
    return Path(tempfile.mkdtemp(dir=build_directory()))


@lru_cache(maxsize=None)
def scripted(script, span_operations=5):
    """The trace of a script for tests/tools/make_trace.c. Tests share it, so none may change it."""
    path = new_directory() / "test.memtrace"
    run(BUILD_DIR.resolve() / "tests" / "make_trace", path, span_operations, input=script)
    return Trace(path)


def game(span_operations=5):
    return scripted((PROGRAMS / "query" / "game.script").read_text(), span_operations)


def troubles():
    return scripted((PROGRAMS / "query" / "troubles.script").read_text())


def workloads():
    return build("query/workloads.c")


@lru_cache(maxsize=None)
def recorded(scenario, *flags, **options):
    """The shared trace of a scenario of workloads.c."""
    return record(new_directory(), workloads(), scenario, flags=flags, **options)


def trimmed(trace, start, end):
    path = new_directory() / "part.memtrace"
    return Trace(path, memtrace("trim", trace.path, start, end, "-o", path))


def ask(command, trace, *flags, **options):
    return memtrace(command, trace.path, *QUESTIONS[command], *flags, **options)


def outline(tree):
    """A tree's children as {name: bytes}, or {name: their own outline} for those with children."""
    return {node["name"]: outline(node) or node["bytes"] for node in tree["children"]}


def names(tree):
    return [node["name"] for node in tree["children"]]


def sizes(answer):
    return [block["size"] for block in answer["blocks"]]


def nodes(tree):
    yield tree
    for child in tree["children"]:
        yield from nodes(child)


def explanation(*arguments, status=1, **options):
    """The messages of a command that must fail, print no result, and give a cause and a remedy."""
    result = memtrace(*arguments, status=status, **options)
    assert result.stdout == ""
    assert "error: " in result.stderr and "\nhint: " in result.stderr
    return result.stderr
