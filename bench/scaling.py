"""How queries grow with a trace's length, its number of stacks, and their depth."""

import resource
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

from . import targets
from .context import Context
from .process import Command, interleaved, progress, wall_seconds
from .report import duration, mebibytes
from .tools import Trace, find_program

EVENTS = 100_000_000
STACKS = (100_000, 1_000_000)
DEPTHS = (6_000, 60_000)


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{duration(self.wall_seconds)} ({duration(self.cpu_seconds)} of CPU)"


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _cost(command: Command) -> Cost:
    cpu_before = _children_cpu_seconds()
    seconds = wall_seconds(command)
    return Cost(seconds, _children_cpu_seconds() - cpu_before)


def _median(costs: list[Cost]) -> Cost:
    return Cost(
        median(cost.wall_seconds for cost in costs), median(cost.cpu_seconds for cost in costs)
    )


def _costs(context: Context, commands: Mapping[str, Command]) -> dict[str, Cost]:
    runs: dict[str, list[Cost]] = {label: [] for label in commands}
    for _, label in interleaved(list(commands), context.rounds):
        runs[label].append(_cost(commands[label]))
    return {label: _median(costs) for label, costs in runs.items()}


def _ratio_cell(context: Context, cost: Cost, base: Cost, most: float) -> str:
    ratio = cost.wall_seconds / base.wall_seconds
    text = f"{ratio:.2f}x ({cost.cpu_seconds / base.cpu_seconds:.2f}x in CPU)"
    return context.report.verdict(text, ratio <= most)


def report_trim(context: Context, trace: Trace) -> None:
    """Trims to the middle half, beside a plain copy of the result."""
    progress("trim beside a copy")
    part, copy = context.work_dir / "part.memtrace", context.work_dir / "copy.memtrace"
    ends = (f"event:{trace.events * quarters // 4}" for quarters in (1, 3))
    trim = context.memtrace.query(trace, "trim", *ends, "-o", part)
    trims, copies = [], []
    for _ in range(context.rounds):
        trims.append(_cost(trim))
        copies.append(_cost(Command([find_program("cp"), "--reflink=never", part, copy])))
        size_bytes = part.stat().st_size
        part.unlink()
        copy.unlink()
    most = targets.MAX_TRIM_OVER_COPY
    cells = [str(_median(trims)), str(_median(copies))]
    cells.append(_ratio_cell(context, _median(trims), _median(copies), most))
    context.report.table(
        [f"{trace.events:,} events", "`trim`", "`cp` of its output", f"ratio (≤ {most}x)"],
        [[f"the middle half, {mebibytes(size_bytes)}", *cells]],
    )


def _report_against_seek(context: Context, trace: Trace) -> None:
    progress("report beside heap --at")
    query = context.memtrace.query
    commands = {
        "report": query(trace, "report"),
        "heap --at": query(trace, "heap", "--at", f"{trace.seconds / 2:.6f}"),
        "info": query(trace, "info"),  # It does little but check the file for damage.
    }
    costs = _costs(context, commands)
    seek, check, seeks = costs["heap --at"], costs["info"], targets.MAX_SEEKS_PER_REPORT
    allowed = Cost(
        seeks * seek.wall_seconds + check.wall_seconds, seeks * seek.cpu_seconds + check.cpu_seconds
    )
    header = [f"{trace.events:,} events", *(f"`{label}`" for label in costs)]
    cells = [*map(str, costs.values()), _ratio_cell(context, costs["report"], allowed, 1)]
    context.report.table(
        [*header, f"`report` over {seeks} `heap --at` and an `info` (≤ 1x)"], [["time", *cells]]
    )


def _report_growth(
    context: Context, what: str, programs: Mapping[int, Command], queries: list[str]
) -> None:
    traces = {}
    for size, program in programs.items():
        path = context.work_dir / f"scaling-{size}.memtrace"
        record = context.memtrace.command("record", "--snapshot", "exit", "-o", path, "--")
        wall_seconds(program.under(*record.arguments))
        traces[f"{size:,} {what}"] = context.memtrace.inspect(path)
    most = targets.MAX_SLOWDOWN_OVER_LINEAR * max(programs) / min(programs)
    rows = []
    for words in queries:
        progress(f"{words}, by {what}")
        query = context.memtrace.query
        commands = {label: query(trace, *words.split()) for label, trace in traces.items()}
        small, large = _costs(context, commands).values()
        rows.append(
            [f"`{words}`", str(small), str(large), _ratio_cell(context, large, small, most)]
        )
    context.report.table(["command", *traces, f"ratio (≤ {most:.0f}x)"], rows)


def run(context: Context) -> None:
    programs = context.programs
    context.report.section(
        "How queries scale", f"The median of {context.rounds} interleaved rounds."
    )
    progress(f"recording {programs.scaled(EVENTS):,} events")
    trace = context.record(programs.churn_of_events(EVENTS), "scaling")
    _report_against_seek(context, trace)
    trace.path.unlink()
    _report_growth(
        context,
        "stacks",
        {programs.scaled(stacks): programs.many_stacks(stacks, stacks) for stacks in STACKS},
        ["report", "leaks", "export --format html"],
    )
    _report_growth(
        context,
        "frames deep",
        {depth: programs.recursion(depth) for depth in DEPTHS},
        ["heap", "heap --by callers", "report", "leaks", "export --format html"],
    )
