"""Builds and records the programs that use the API."""

import os

import harness
from harness import PROGRAMS, Trace, build, record, run
from known_traces import new_directory

INCLUDE = PROGRAMS.parents[1] / "include"
HEADERS = (f"-I{INCLUDE}", f"-I{INCLUDE}/memtrace/compat")
LINKINGS = ("static", "shared")
WAYS = [(starter, linking) for starter in ("record", "api") for linking in LINKINGS]
WITHOUT_MALLOC, WITHOUT_FREE_STACKS = 1, 2


def link_flags(linking):
    directory = harness.target.libraries
    if linking == "static":
        return (f"{directory}/libmemtrace.a",)
    return (f"-L{directory}", "-lmemtrace", f"-Wl,-rpath,{directory}")


def linked(source, linking="static", *flags):
    return build(source, *HEADERS, *link_flags(linking), *flags)


def recording_to(path, flags=0, **variables):
    return {**os.environ, "RECORD_TO": str(path), "RECORD_FLAGS": str(flags), **variables}


def traced(program, *arguments, starter="record", flags=0, variables={}, **options):
    """The trace of a program that `memtrace record` starts, or that records itself."""
    directory = new_directory()
    if starter == "record":
        return record(directory, program, *arguments, env={**os.environ, **variables}, **options)
    path = directory / "test.raw"
    environment = recording_to(path, flags, **variables)
    return Trace(
        path, run(*harness.target.launcher, program, *arguments, env=environment, **options)
    )


def scenario(name, starter="record", linking="static", **options):
    return traced(linked("api_scenarios.c", linking), name, starter=starter, **options)


def played(script, starter="record", linking="static", **options):
    """The trace of a script for tests/programs/api_script.c. Semicolons end lines too."""
    lines = script if isinstance(script, list) else script.replace(";", "\n").splitlines()
    text = "".join(line.strip() + "\n" for line in lines)
    return traced(linked("api_script.c", linking), starter=starter, input=text, **options)


def by_heap(trace, *flags):
    """The live bytes and blocks of each custom heap."""
    nodes = trace.query("heap", "--by", "heap", *flags)["children"]
    return {n["name"]: (n["bytes"], n["count"]) for n in nodes if n["name"] != "malloc"}
