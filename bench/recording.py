"""What recording costs in time and disk, beside an earlier release and heaptrack."""

from dataclasses import dataclass
from statistics import median

from . import targets
from .context import Context
from .process import Times, interleaved, progress, times_of, wall_seconds
from .programs import REAL_WORKLOADS, WORKLOADS
from .release import COMMIT
from .report import median_and_range
from .stages import IN_ORDER, IN_PARALLEL, Stages, stages_of
from .tools import Trace

RUNNERS = ["untraced", "floor", "memtrace", COMMIT, "heaptrack"]


@dataclass(frozen=True)
class Result:
    workload: str
    times: dict[str, list[Times]]  # By runner.
    stages: list[Stages]
    trace: Trace  # That of the round with the most bytes per event.

    def seconds(self, runner: str) -> list[float]:
        return [times.wall for times in self.times[runner]]

    def slowdown(self, runner: str) -> float:
        return median(self.seconds(runner)) / median(self.seconds("untraced"))

    def ns_per_event(self, seconds: float) -> float:
        return seconds * 1e9 / self.trace.events

    def recorder_ns(self, runner: str) -> float:
        return self.ns_per_event(median(times.own_cpu for times in self.times[runner]))

    def hook_ns(self, runner: str) -> float:
        plain = median(times.own_cpu + times.children_cpu for times in self.times["untraced"])
        return self.ns_per_event(median(times.children_cpu for times in self.times[runner]) - plain)


def _measure(context: Context, workload: str) -> Result:
    program = WORKLOADS[workload](context.programs)
    trace_path = context.work_dir / "recording.memtrace"
    heaptrack_stem = context.work_dir / "recording.heaptrack"
    commands = {
        "untraced": program,
        "floor": context.programs.with_stamps_only(program),
        "memtrace": context.memtrace.record(program, trace_path),
        COMMIT: context.release.record(program, trace_path),
        "heaptrack": context.heaptrack.record(program, heaptrack_stem),
    }
    wall_seconds(program)  # Brings the program's files into the page cache.
    times: dict[str, list[Times]] = {runner: [] for runner in RUNNERS}
    stages, traces = [], []
    for round_index, runner in interleaved(RUNNERS, context.rounds):
        if runner == "memtrace":
            stages.append(stages_of(commands[runner], context.work_dir))
            times[runner].append(stages[-1].times)
            traces.append(context.memtrace.inspect(trace_path))
        else:
            times[runner].append(times_of(commands[runner]))
        progress(f"{workload}, round {round_index + 1}: {runner} {times[runner][-1].wall:.2f} s")
        if runner == COMMIT:
            context.release.inspect(trace_path)
        elif runner == "heaptrack":
            context.heaptrack.recording(heaptrack_stem).unlink()
        trace_path.unlink(missing_ok=True)
    return Result(workload, times, stages, max(traces, key=lambda trace: trace.bytes_per_event))


def _share_of_overhead(context: Context, result: Result, peer: str, most: float) -> str:
    ours, theirs = result.slowdown("memtrace") - 1, result.slowdown(peer) - 1
    if theirs <= 0:
        return context.report.verdict(f"{peer} added nothing:", False)
    share = ours / theirs
    text = f"{share:.3f} (1/{1 / share:.1f})" if 0 < share < 1 else f"{share:.3f}"
    return context.report.verdict(text, share <= most)


def _print_wall_times(context: Context, results: list[Result]) -> None:
    report = context.report
    of_release = targets.MAX_SHARE_OF_RELEASE_OVERHEAD
    of_heaptrack = targets.MAX_SHARE_OF_HEAPTRACK_OVERHEAD
    report.section(
        "Recording",
        f"Wall time of the whole command, symbols included: median and range of {context.rounds} "
        "interleaved rounds. memtrace takes stacks on frees too; heaptrack does not. "
        "The floor is hooks that only read the time stamp counter.",
    )
    report.table(
        ["workload", *RUNNERS],
        [
            [result.workload, *(median_and_range(result.seconds(runner)) for runner in RUNNERS)]
            for result in results
        ],
    )
    report.table(
        [
            "workload",
            "memtrace's slowdown",
            f"added time over {COMMIT}'s (≤ {of_release})",
            f"over heaptrack's (≤ 1/{1 / of_heaptrack:g})",
            "the floor's over heaptrack's",
            "events",
            f"bytes per event (≤ {targets.MAX_BYTES_PER_EVENT})",
        ],
        [
            [
                result.workload,
                f"{result.slowdown('memtrace'):.2f}x",
                _share_of_overhead(context, result, COMMIT, of_release),
                _share_of_overhead(context, result, "heaptrack", of_heaptrack),
                f"{(result.slowdown('floor') - 1) / (result.slowdown('heaptrack') - 1):.3f}",
                f"{result.trace.events:,}",
                bytes_per_event_cell(context, result.trace),
            ]
            for result in results
        ],
    )


def _cpu_row(context: Context, result: Result) -> list[str]:
    ours, theirs = result.recorder_ns("memtrace"), result.recorder_ns(COMMIT)
    is_met = ours <= targets.MAX_SHARE_OF_RELEASE_CPU * theirs
    return [
        result.workload,
        f"{result.hook_ns('memtrace'):.0f}",
        f"{result.hook_ns(COMMIT):.0f}",
        f"{ours:.0f}",
        f"{theirs:.0f}",
        context.report.verdict(f"{ours / theirs:.2f}", is_met),
    ]


def _stage_row(context: Context, result: Result) -> list[str]:
    by_stage = [
        *(median(run.seconds[stage] for run in result.stages) for stage in IN_ORDER + IN_PARALLEL),
        median(run.elsewhere for run in result.stages),
    ]
    share = median(run.in_order / run.times.own_cpu for run in result.stages)
    share_cell = f"{share:.0%}"
    if result.workload in REAL_WORKLOADS:
        share_cell = context.report.verdict(share_cell, share <= targets.MAX_SHARE_IN_ORDER)
    ceiling = result.trace.events / median(run.in_order for run in result.stages)
    costs = (f"{result.ns_per_event(seconds):.1f}" for seconds in by_stage)
    return [result.workload, *costs, share_cell, f"{ceiling / 1e6:.0f} million"]


def _print_cpu_times(context: Context, results: list[Result]) -> None:
    report = context.report
    report.section(
        "CPU time of recording",
        "Nanoseconds for each event, in the same rounds. The hooks' is what the program took more "
        f"than untraced. The first {len(IN_ORDER)} stages run in order on one thread, which sets "
        "the ceiling. The last column of times is for names and resident memory.",
    )
    ratio = f"recorder over {COMMIT}'s (≤ {targets.MAX_SHARE_OF_RELEASE_CPU})"
    report.table(
        ["workload", "hooks", f"{COMMIT}'s", "recorder", f"{COMMIT}'s", ratio],
        [_cpu_row(context, result) for result in results],
    )
    in_order = f"in order (≤ {targets.MAX_SHARE_IN_ORDER:.0%})"
    report.table(
        ["workload", *IN_ORDER, *IN_PARALLEL, "other", in_order, "ceiling, events a second"],
        [_stage_row(context, result) for result in results],
    )


def run(context: Context) -> None:
    results = [_measure(context, workload) for workload in context.workloads]
    _print_wall_times(context, results)
    _print_cpu_times(context, results)


def bytes_per_event_cell(context: Context, trace: Trace) -> str:
    met = trace.bytes_per_event <= targets.MAX_BYTES_PER_EVENT
    return context.report.verdict(f"{trace.bytes_per_event:.2f}", met)
