"""What each process adds to a run of a thousand short ones."""

import shutil
from statistics import median

from .context import Context
from .process import BenchError, Command, interleaved, wall_seconds
from .report import duration, median_and_range
from .tools import find_program

PROCESSES = 1000


def _measure(context: Context, name: str, separator: str) -> list[str]:
    count, directory = context.programs.scaled(PROCESSES), context.work_dir / "children"
    script = f"for i in $(seq {count}); do {find_program('true')} {separator} done; wait"
    program = Command([find_program("sh"), "-c", script])
    commands = [program, context.memtrace.record(program, directory / "run.memtrace")]
    seconds: list[list[float]] = [[], []]
    for _, index in interleaved([0, 1], context.rounds):
        directory.mkdir()
        seconds[index].append(wall_seconds(commands[index]))
        if index and len(list(directory.glob("run.true.*"))) != count:
            raise BenchError(f"some of the {count} processes have no trace")
        shutil.rmtree(directory)
    plain, traced = median(seconds[0]), median(seconds[1])
    ratio = f"{traced / plain:.1f}x"
    return [name, *map(median_and_range, seconds), ratio, duration((traced - plain) / count)]


def run(context: Context) -> None:
    rows = [_measure(context, "one after another", ";"), _measure(context, "all at once", "&")]
    context.report.section(
        "Short processes",
        f"A shell runs `true` {context.programs.scaled(PROCESSES):,} times, and each gets a trace: "
        f"median and range of {context.rounds} interleaved rounds.",
    )
    context.report.table(["started", "untraced", "memtrace", "ratio", "added to each"], rows)
