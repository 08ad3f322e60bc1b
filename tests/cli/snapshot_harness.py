"""Records the scenarios of tests/programs/holders.c with a snapshot at their end."""

from functools import lru_cache

from api_harness import linked
from harness import build, record
from known_traces import new_directory

AT_EXIT = ("--snapshot", "exit")


def holders_with_api(linking="static"):
    return linked("holders.c", linking, "-DWITH_API")


@lru_cache(maxsize=None)
def held(scenario, *flags, compiler=None):
    program = build("holders.c", *flags, compiler=compiler)
    return record(new_directory(), program, scenario, flags=AT_EXIT)


def leaked(trace, *flags):
    """The bytes and the count of blocks that each function leaked."""
    nodes = trace.query("leaks", "--by", "function", *flags)["children"]
    return {node["name"]: (node["bytes"], node["count"]) for node in nodes}
