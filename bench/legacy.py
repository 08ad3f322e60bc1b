"""How fast `memtrace import` reads a legacy MemTrace stream."""

from statistics import median

from . import targets
from .context import Context
from .process import progress, save_output, wall_seconds
from .report import mebibytes, median_and_range

EVENTS = 10_000_000
# The legacy runtime remembers 1024 stacks. With 4000, three events in four define theirs again.
STACK_COUNTS = [1000, 4000]


def _measure(context: Context, stacks: int) -> list[str]:
    stream, trace = context.work_dir / "legacy.stream", context.work_dir / "legacy.memtrace"
    save_output(context.programs.legacy_stream(EVENTS, stacks), stream)
    command = context.memtrace.command("import", stream, "-o", trace)
    seconds = [wall_seconds(command) for _ in range(context.rounds)]
    rate = context.memtrace.inspect(trace).events / median(seconds)
    progress(f"import with {stacks} stacks: {median(seconds):.2f} s")
    size = mebibytes(stream.stat().st_size)
    stream.unlink()
    trace.unlink()
    is_met = rate >= targets.MIN_IMPORTED_EVENTS_PER_SECOND
    verdict = context.report.verdict(f"{rate / 1e6:.1f} million", is_met)
    return [f"{stacks:,}", size, median_and_range(seconds), verdict]


def run(context: Context) -> None:
    rows = [_measure(context, stacks) for stacks in STACK_COUNTS]
    context.report.section(
        "Legacy import",
        f"A stream of {context.programs.scaled(EVENTS):,} events with 100,000 live blocks and "
        "stacks of 20 frames. The legacy tool does not run here, so there is no peer.",
    )
    least = f"{targets.MIN_IMPORTED_EVENTS_PER_SECOND / 1e6:g}"
    context.report.table(["stacks", "stream", "time", f"events a second (≥ {least} million)"], rows)
