"""Recording Python programs and reporting on them, beside memray."""

import resource
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import targets
from .context import Context
from .process import Command, interleaved, output_of, progress, wall_seconds
from .programs import SOURCES
from .report import duration

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = ("objects.py", "arrays.py", "deep.py")
# numpy's own threads would take the recorder's core.
VARIABLES = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Times:
    wall: float
    cpu: float  # Of all the command's processes.


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _time(command: Command) -> Times:
    before = _cpu_seconds()
    return Times(wall=wall_seconds(command), cpu=_cpu_seconds() - before)


def _medians(commands: dict[str, Command], rounds: int) -> dict[str, Times]:
    runs: dict[str, list[Times]] = defaultdict(list)
    for _, way in interleaved(list(commands), rounds):
        runs[way].append(_time(commands[way]))
        progress(f"{commands[way]}: {runs[way][-1].wall:.2f} s, {runs[way][-1].cpu:.2f} s of CPU")
    return {
        way: Times(wall=median(run.wall for run in times), cpu=median(run.cpu for run in times))
        for way, times in runs.items()
    }


def _measure(context: Context, python: Path, script: Path) -> dict[str, Times]:
    program = Command([python, script], VARIABLES)
    trace, capture = context.work_dir / "python.memtrace", context.work_dir / "python.memray"

    def record(output: Path, *flags: str) -> Command:
        launcher = context.memtrace.command("record", *flags, "-o", output, "--")
        return program.under(*launcher.arguments)

    def memray(output: Path, *flags: str) -> Command:
        return Command(
            [python, "-m", "memray", "run", "-qf", *flags, "-o", output, script], VARIABLES
        )

    recordings = {
        "untraced": program,
        "memtrace": record(trace),
        "memray": memray(capture, "--native", "--trace-python-allocators"),
        "memtrace, no objects": record(trace.with_stem("less"), "--no-python-objects"),
        "memray, plain": memray(capture.with_stem("less")),
    }
    times = _medians(recordings, context.rounds)
    context.memtrace.inspect(trace)
    reports = {
        "report": context.memtrace.command("report", trace),
        "stats": Command([python, "-m", "memray", "stats", capture]),
    }
    return times | _medians(reports, context.rounds)


def _added(
    context: Context, times: dict[str, Times], ours: str, theirs: str, most: float
) -> list[str]:
    plain = times["untraced"]
    wall = [times[way].wall - plain.wall for way in (ours, theirs)]
    cpu = [times[way].cpu - plain.cpu for way in (ours, theirs)]
    verdict = context.report.verdict(f"{wall[0] / wall[1]:.2f}", wall[0] <= most * wall[1])
    return [duration(wall[0]), duration(wall[1]), verdict, f"{cpu[0] / cpu[1]:.2f}"]


def run(context: Context) -> None:
    pythons = output_of(Command([ROOT / "scripts/install-pythons", "work"])).strip()
    python = Path(pythons) / "work/bin/python3"
    results = {name: _measure(context, python, SOURCES / name) for name in SCRIPTS}
    version = output_of(Command([python, "-m", "memray", "--version"])).strip()
    context.report.section(
        "Python",
        f"The wall time that recording adds, beside memray {version}: median of {context.rounds} "
        "interleaved rounds. First with small objects, beside `memray run --native "
        "--trace-python-allocators`; then with `--no-python-objects`, beside plain `memray run`.",
    )
    for ours, theirs, most in (
        ("memtrace", "memray", targets.MAX_SHARE_OF_MEMRAY_OVERHEAD),
        ("memtrace, no objects", "memray, plain", targets.MAX_SHARE_OF_PLAIN_MEMRAY_OVERHEAD),
    ):
        rows = [
            [name, duration(times["untraced"].wall), *_added(context, times, ours, theirs, most)]
            for name, times in results.items()
        ]
        header = ["workload", "untraced", ours, theirs, f"ratio (≤ {most:g})", "in CPU time"]
        context.report.table(header, rows)

    least = targets.MIN_SPEEDUP_OVER_MEMRAY_STATS
    rows = []
    for name, times in results.items():
        report, stats = times["report"], times["stats"]
        speedup = stats.wall / report.wall
        verdict = context.report.verdict(f"{speedup:.0f}x", speedup >= least)
        cpu = f"{stats.cpu / report.cpu:.0f}x"
        rows.append([name, duration(report.wall), duration(stats.wall), verdict, cpu])
    header = ["workload", "`report`", "`memray stats`", f"faster (≥ {least}x)", "in CPU time"]
    context.report.table(header, rows)
