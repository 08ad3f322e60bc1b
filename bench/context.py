"""What every part of the benchmark is given."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .process import Command, wall_seconds
from .programs import Programs
from .release import build_release
from .report import Report
from .tools import Heaptrack, Memtrace, Trace


@dataclass
class Context:
    work_dir: Path  # Deleted after the run.
    memtrace: Memtrace
    programs: Programs
    report: Report
    workloads: list[str]
    rounds: int
    seed: int
    release_build_dir: Path | None

    @cached_property
    def release(self) -> Memtrace:
        if self.release_build_dir:
            return Memtrace(self.release_build_dir.resolve())
        return build_release(self.memtrace.build_dir / "bench")

    @cached_property
    def heaptrack(self) -> Heaptrack:
        return Heaptrack(self.work_dir)

    def record(self, program: Command, name: str) -> Trace:
        path = self.work_dir / f"{name}.memtrace"
        wall_seconds(self.memtrace.record(program, path))
        return self.memtrace.inspect(path)
