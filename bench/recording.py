"""What recording costs in time and disk, beside heaptrack."""

from dataclasses import dataclass
from statistics import median

from . import targets
from .context import Context
from .process import interleaved, progress, wall_seconds
from .programs import WORKLOADS
from .report import median_and_range
from .tools import Trace

RUNNERS = ["untraced", "floor", "memtrace", "heaptrack"]


@dataclass(frozen=True)
class Result:
    workload: str
    seconds: dict[str, list[float]]  # By runner.
    trace: Trace  # That of the round with the most bytes per event.

    def slowdown(self, runner: str) -> float:
        return median(self.seconds[runner]) / median(self.seconds["untraced"])


def _measure(context: Context, workload: str) -> Result:
    program = WORKLOADS[workload](context.programs)
    trace_path = context.work_dir / "recording.memtrace"
    heaptrack_stem = context.work_dir / "recording.heaptrack"
    commands = {
        "untraced": program,
        "floor": context.programs.with_stamps_only(program),
        "memtrace": context.memtrace.record(program, trace_path),
        "heaptrack": context.heaptrack.record(program, heaptrack_stem),
    }
    wall_seconds(program)  # Brings the program's files into the page cache.
    seconds: dict[str, list[float]] = {runner: [] for runner in RUNNERS}
    traces = []
    for round_index, runner in interleaved(RUNNERS, context.rounds):
        seconds[runner].append(wall_seconds(commands[runner]))
        progress(f"{workload}, round {round_index + 1}: {runner} {seconds[runner][-1]:.2f} s")
        if runner == "memtrace":
            traces.append(context.memtrace.inspect(trace_path))
            trace_path.unlink()
        elif runner == "heaptrack":
            context.heaptrack.recording(heaptrack_stem).unlink()
    return Result(workload, seconds, max(traces, key=lambda trace: trace.bytes_per_event))


def _share_of_overhead(context: Context, result: Result) -> str:
    ours, theirs = result.slowdown("memtrace") - 1, result.slowdown("heaptrack") - 1
    if theirs <= 0:
        return context.report.verdict("heaptrack added nothing:", False)
    share = ours / theirs
    text = f"{share:.3f} (1/{1 / share:.1f})" if 0 < share < 1 else f"{share:.3f}"
    return context.report.verdict(text, share <= targets.MAX_SHARE_OF_HEAPTRACK_OVERHEAD)


def run(context: Context) -> None:
    report = context.report
    results = [_measure(context, workload) for workload in context.workloads]
    report.section(
        "Recording",
        f"Wall time of the whole command, symbols included: median and range of {context.rounds} "
        "interleaved rounds. memtrace takes stacks on frees too; heaptrack does not. "
        "The floor is hooks that only read the time stamp counter.",
    )
    report.table(
        ["workload", *RUNNERS],
        [
            [result.workload, *(median_and_range(result.seconds[runner]) for runner in RUNNERS)]
            for result in results
        ],
    )
    report.table(
        [
            "workload",
            "memtrace's slowdown",
            "heaptrack's",
            f"added time over heaptrack's (≤ 1/{1 / targets.MAX_SHARE_OF_HEAPTRACK_OVERHEAD:g})",
            "the floor's",
            "events",
            f"bytes per event (≤ {targets.MAX_BYTES_PER_EVENT})",
        ],
        [
            [
                result.workload,
                f"{result.slowdown('memtrace'):.2f}x",
                f"{result.slowdown('heaptrack'):.2f}x",
                _share_of_overhead(context, result),
                f"{(result.slowdown('floor') - 1) / (result.slowdown('heaptrack') - 1):.3f}",
                f"{result.trace.events:,}",
                bytes_per_event_cell(context, result.trace),
            ]
            for result in results
        ],
    )


def bytes_per_event_cell(context: Context, trace: Trace) -> str:
    met = trace.bytes_per_event <= targets.MAX_BYTES_PER_EVENT
    return context.report.verdict(f"{trace.bytes_per_event:.2f}", met)
