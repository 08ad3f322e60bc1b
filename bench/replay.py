"""How near `memtrace replay` comes to really running with each allocator."""

import shlex
from collections.abc import Callable
from statistics import median

from . import targets
from .context import Context
from .peak_memory import measure
from .process import Command, interleaved, progress
from .programs import SOURCES, WORKLOADS
from .report import mebibytes
from .tools import find_program, json_of

ALLOCATORS = ["glibc", "glibc-1-arena", "glibc-low-mmap", "jemalloc", "tcmalloc", "mimalloc"]


def _python_workers(_: Context) -> Command:
    variables = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}
    return Command([find_program("/usr/bin/python3"), SOURCES / "workers.py"], variables)


def _xz_threads(context: Context) -> Command:
    data = context.work_dir / "numbers.txt"
    data.write_text("".join(f"{i} {i * 7919 % 100003}\n" for i in range(1_500_000)))
    return Command([find_program("xz"), "-T4", "-2", "--block-size=3MiB", "-kf", data])


def _usual(name: str) -> Callable[[Context], Command]:
    return lambda context: WORKLOADS[name](context.programs)


PROGRAMS: dict[str, Callable[[Context], Command]] = {
    "objects.py": _usual("objects.py"),
    "rows.sql": _usual("rows.sql"),
    "headers.cpp": _usual("headers.cpp"),
    "workers.py, 5 threads": _python_workers,
    "xz, 5 threads": _xz_threads,
    "churn-2-threads": _usual("churn-2-threads"),
}


def _real_peak_bytes(program: Command, setting: str) -> int:
    variables = dict(word.split("=", 1) for word in shlex.split(setting))
    return measure(Command(program.arguments, {**program.variables, **variables})).main.peak_bytes


def _measure(context: Context, name: str) -> list[str]:
    program = PROGRAMS[name](context)
    trace = context.record(program, "replayed")
    flags = [f"--allocator={allocator}" for allocator in ALLOCATORS]
    answer = json_of(context.memtrace.query(trace, "replay", "--json", *flags))
    predicted = {row["name"]: row for row in answer["allocators"]}
    peaks: dict[str, list[int]] = {allocator: [] for allocator in ALLOCATORS}
    for _, allocator in interleaved(ALLOCATORS, context.rounds):
        setting = predicted[allocator]["setting"]
        peaks[allocator].append(_real_peak_bytes(program, setting))
    cells = [name]
    for allocator in ALLOCATORS:
        real = round(median(peaks[allocator]))
        error = predicted[allocator]["peak_rss"] / real - 1
        figures = f"{mebibytes(real)}, {error:+.1%}"
        progress(f"{name} on {allocator}: {figures}")
        cells.append(context.report.verdict(figures, abs(error) <= targets.MAX_REPLAY_ERROR))
    return cells


def run(context: Context) -> None:
    rows = [_measure(context, name) for name in PROGRAMS]
    context.report.section(
        "Replay",
        f"The real peak of resident memory with each allocator (median of {context.rounds} runs), "
        "and the error of what `memtrace replay` predicts from one recording on glibc "
        f"(within {targets.MAX_REPLAY_ERROR:.0%}).",
    )
    context.report.table(["program", *ALLOCATORS], rows)
