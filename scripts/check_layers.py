"""Checks that each directory of src/ includes only those that src/CMakeLists.txt lets it link."""

import re
import sys
from pathlib import Path

# The code that runs inside programs is built by other rules, and may use nothing of the tool's.
GUESTS = {"runtime": {"send"}, "run": {"send"}}


def declared_uses(rules: str) -> dict[str, set[str]]:
    uses = {name: set(used) for name, used in GUESTS.items()}
    for name, libraries in re.findall(r"^memtrace_library\((\w+)([^)]*)\)", rules, re.MULTILINE):
        uses[name] = set(re.findall(r"\bmemtrace_(\w+)", libraries))
    (linked,) = re.findall(r"target_link_libraries\(memtrace PRIVATE([^)]*)\)", rules)
    return {**uses, "cli": set(re.findall(r"\bmemtrace_(\w+)", linked)), "pages": {"base"}}


def reachable(uses: dict[str, set[str]], name: str) -> set[str]:
    found: set[str] = set()
    waiting = list(uses.get(name, ()))
    while waiting:
        if (used := waiting.pop()) not in found:
            found.add(used)
            waiting += uses.get(used, ())
    return found


def complaints(source: Path) -> list[str]:
    uses = declared_uses((source / "CMakeLists.txt").read_text())
    found = [f"{name} depends on itself" for name in uses if name in reachable(uses, name)]
    for path in sorted(source.glob("*/**/*.[ch]")):
        name = path.relative_to(source).parts[0]
        allowed = {name, *reachable(uses, name)}
        for used in re.findall(r'^#include "([\w.]+)/', path.read_text(), re.MULTILINE):
            if used not in allowed:
                found.append(f"{path}: {name} may not use {used}")
    return found


if __name__ == "__main__":
    lines = complaints(Path(sys.argv[1] if len(sys.argv) > 1 else "src"))
    sys.exit("\n".join(lines) if lines else 0)
