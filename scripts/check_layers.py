"""Checks that the dependencies in src/ point one way, by reading each #include.

usage: check_layers.py [SOURCE_DIR]

- A top folder uses only the libraries that src/CMakeLists.txt lets it link.
- No files include each other in a circle, and neither do the sub-folders of one folder.
- The reading side includes no header of an operating system.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

Graph = dict[str, set[str]]

# These run inside programs or beside them on Windows. They are built by other rules, and may use
# nothing of the tool's.
GUESTS: Graph = {"runtime": {"runtime/send"}, "record/windows/run": {"runtime/send"}}

# Its folders are split both by job and by system, so they need each other even where no files do.
FOLDERS_MAY_CIRCLE = "runtime/"

# It also runs on Windows and in a browser, so it reaches the system only through base/os.
READING_SIDE = ("base/", "trace/model/", "trace/read/", "analysis/", "engine/")
SYSTEM_LAYER = "base/os/"
POSIX_ONLY_HEADERS = {"base/os/file.h", "base/os/fd_source.h"}
PORTABLE_HEADERS = {
    *("assert.h", "ctype.h", "errno.h", "float.h", "inttypes.h", "limits.h", "math.h"),
    *("stdalign.h", "stdarg.h", "stdatomic.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h"),
    *("stdlib.h", "string.h", "strings.h", "time.h"),
    *("iconv.h", "memtrace/version.h", "xxhash.h", "zlib.h", "zstd.h", "zstd_errors.h"),
}


@dataclass(frozen=True)
class Source:
    path: str  # From src/.
    own_headers: list[str]
    system_headers: list[str]


def read_sources(root: Path) -> list[Source]:
    sources = []
    for path in sorted(root.glob("*/**/*.[ch]")):
        text = path.read_text()
        sources.append(
            Source(
                path=path.relative_to(root).as_posix(),
                own_headers=re.findall(r'^#include "([^"]+/[^"]+)"', text, re.MULTILINE),
                system_headers=re.findall(r"^#include <([^>]+)>", text, re.MULTILINE),
            )
        )
    return sources


def declared_uses(rules: str) -> Graph:
    """The folders that each library's folder may use."""
    libraries = re.findall(r"^memtrace_library\(([\w/]+)([^)]*)\)", rules, re.MULTILINE)
    (linked_by_cli,) = re.findall(r"target_link_libraries\(memtrace PRIVATE([^)]*)\)", rules)
    folders = {PurePosixPath(folder).name: folder for folder, _ in libraries}
    uses = {"pages": {"base"}, "viewer": {"engine", "ingest"}, **GUESTS}
    for folder, linked in [*libraries, ("cli", linked_by_cli)]:
        uses[folder] = {folders.get(name, name) for name in re.findall(r"\bmemtrace_(\w+)", linked)}
    return uses


def reachable(graph: Graph, start: str) -> set[str]:
    found: set[str] = set()
    waiting = list(graph.get(start, ()))
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += graph.get(node, ())
    return found


def circles(graph: Graph) -> Iterator[str]:
    """Spells out circles, and leaves out one edge of each, until none is left."""
    remaining = {node: sorted(used - {node}) for node, used in sorted(graph.items())}
    while True:
        try:
            TopologicalSorter(remaining).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
            remaining[circle[0]].remove(circle[1])
            yield " -> ".join(circle)


def library_of(path: str, uses: Graph) -> str:
    """The innermost folder of the path that is a library."""
    folders = [str(parent) for parent in PurePosixPath(path).parents][:-1]
    return next((folder for folder in folders if folder in uses), folders[-1])


def check_libraries(sources: list[Source], uses: Graph) -> Iterator[str]:
    yield from (f"libraries in a circle: {circle}" for circle in circles(uses))
    for source in sources:
        library = library_of(source.path, uses)
        allowed = {library, *reachable(uses, library)}
        for header in source.own_headers:
            if (used := library_of(header, uses)) not in allowed:
                yield f"{source.path}: {library} may not use {used}"


def check_files(sources: list[Source]) -> Iterator[str]:
    """A .c file and its header count as one."""
    graph: Graph = defaultdict(set)
    for source in sources:
        used = {header.removesuffix(".h") for header in source.own_headers}
        graph[source.path.rpartition(".")[0]] |= used
    return (f"files in a circle: {circle}" for circle in circles(graph))


def check_sub_folders(sources: list[Source]) -> Iterator[str]:
    graph: Graph = defaultdict(set)
    for source in sources:
        if source.path.startswith(FOLDERS_MAY_CIRCLE):
            continue
        for header in source.own_headers:
            # The paths part ways at two folders, or at a file, which check_files() covers.
            ours, theirs = source.path.split("/")[:-1], header.split("/")[:-1]
            for depth, (our_folder, their_folder) in enumerate(zip(ours, theirs), start=1):
                if our_folder != their_folder:
                    if depth > 1:
                        graph["/".join(ours[:depth])].add("/".join(theirs[:depth]))
                    break
    return (f"folders in a circle: {circle}" for circle in circles(graph))


def check_reading_side(sources: list[Source]) -> Iterator[str]:
    for source in sources:
        if source.path.startswith(READING_SIDE) and not source.path.startswith(SYSTEM_LAYER):
            for header in source.system_headers:
                if header not in PORTABLE_HEADERS:
                    yield f"{source.path}: <{header}> is not portable; go through {SYSTEM_LAYER}"
            for header in POSIX_ONLY_HEADERS.intersection(source.own_headers):
                yield f"{source.path}: {header} is for the shells; use {SYSTEM_LAYER}os.h"


def complaints(root: Path) -> list[str]:
    sources = read_sources(root)
    return [
        *check_libraries(sources, declared_uses((root / "CMakeLists.txt").read_text())),
        *check_files(sources),
        *check_sub_folders(sources),
        *check_reading_side(sources),
    ]


if __name__ == "__main__":
    lines = complaints(Path(sys.argv[1] if len(sys.argv) > 1 else "src"))
    sys.exit("\n".join(lines) if lines else 0)
