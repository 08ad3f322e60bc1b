"""The memory of the recorder and of the traced program, and what a live block costs."""

from dataclasses import dataclass

from . import targets
from .context import Context
from .every_query import measure_every_query
from .peak_memory import ProcessMemory, measure
from .process import Command, progress
from .programs import CHURN_ALLOCATIONS
from .report import duration, mebibytes
from .tools import Trace

SHORT_THREADS = 10_000
LIVE_BLOCKS = 10_000_000


@dataclass(frozen=True)
class Result:
    label: str
    trace: Trace
    recorder: ProcessMemory
    traced: ProcessMemory
    untraced: ProcessMemory


def _measure(context: Context, label: str, program: Command) -> Result:
    progress(f"memory of {label}")
    path = context.work_dir / "memory.memtrace"
    path.unlink(missing_ok=True)
    untraced = measure(program)
    recording = measure(context.memtrace.record(program, path), sample_rings=True)
    traced = recording.descendant(program.arguments[0])
    return Result(label, context.memtrace.inspect(path), recording.main, traced, untraced.main)


def _report_recorder(context: Context, pairs: list[tuple[Result, Result]]) -> None:
    def row(result: Result, growth: str) -> list[str]:
        recorder = result.recorder
        sizes = [recorder.peak_bytes, recorder.shared_bytes, recorder.own_bytes]
        return [result.label, f"{result.trace.events:,}", *map(mebibytes, sizes), growth]

    limit = targets.MAX_RECORDER_GROWTH_AT_10X
    rows = []
    for short, long in pairs:
        growth = long.recorder.own_bytes / short.recorder.own_bytes
        verdict = context.report.verdict(f"{growth:.2f}x", growth <= limit)
        rows += [row(short, ""), row(long, verdict)]
    context.report.section(
        "The recorder's memory",
        "Peak RSS is VmHWM at exit. The rings are the largest RssShmem sampled; the program maps "
        "the same pages. The recorder's own peak leaves them out.",
    )
    header = ["workload", "events", "peak RSS", "rings", "own peak", f"growth (≤ {limit}x)"]
    context.report.table(header, rows)


def _report_program(context: Context, results: list[Result]) -> None:
    limit = targets.MAX_PROGRAM_GROWTH_BYTES
    rows = []
    for result in results:
        sizes = [result.untraced.peak_bytes, result.traced.peak_bytes, result.traced.shared_bytes]
        growth = result.traced.own_bytes - result.untraced.own_bytes
        verdict = context.report.verdict(mebibytes(growth), growth <= limit)
        rows.append([result.label, *map(mebibytes, sizes), verdict])
    context.report.section("The traced program's memory", "Peak RSS of the program's process.")
    header = [
        "workload",
        "untraced",
        "traced",
        "rings",
        f"growth less rings (≤ {mebibytes(limit)})",
    ]
    context.report.table(header, rows)


def _report_live_blocks(context: Context, result: Result) -> None:
    blocks = context.programs.scaled(LIVE_BLOCKS)
    limit = targets.MAX_BYTES_PER_LIVE_BLOCK

    def row(label: str, time: str, peak_bytes: int) -> list[str]:
        cost = peak_bytes / blocks
        verdict = context.report.verdict(f"{cost:.1f}", cost <= limit)
        return [f"`{label}`", time, mebibytes(peak_bytes), verdict]

    rows = [row("record", "", result.recorder.own_bytes)]
    for label, query in measure_every_query(context, result.trace).items():
        rows.append(row(label, duration(query.seconds), query.main.peak_bytes))
    context.report.section(
        f"Memory with {blocks:,} live blocks",
        "The whole peak over the number of blocks, fixed costs included; `record` without rings.",
    )
    context.report.table(["command", "time", "peak RSS", f"bytes per block (≤ {limit})"], rows)


def run(context: Context) -> None:
    programs = context.programs

    def churn(allocations: int) -> Result:
        label = f"churn, {programs.scaled(allocations):,} allocations"
        return _measure(context, label, programs.churn(allocations))

    def threads(count: int) -> Result:
        label = f"{programs.scaled(count):,} short threads"
        return _measure(context, label, programs.short_threads(count))

    pairs = [
        (churn(CHURN_ALLOCATIONS), churn(10 * CHURN_ALLOCATIONS)),
        (threads(SHORT_THREADS), threads(10 * SHORT_THREADS)),
    ]
    _report_recorder(context, pairs)
    # Last, since each recording replaces the one before and this one is queried.
    label = f"{programs.scaled(LIVE_BLOCKS):,} live blocks"
    live = _measure(context, label, programs.live_blocks(LIVE_BLOCKS))
    _report_program(context, [*(result for pair in pairs for result in pair), live])
    _report_live_blocks(context, live)
    live.trace.path.unlink()
