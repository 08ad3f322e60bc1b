"""What an event costs on Windows, beside one call of RtlCaptureStackBackTrace. Run under Wine."""

from statistics import median

from . import targets
from .context import Context
from .process import Command, interleaved, output_of
from .programs import SOURCES
from .tools import built_program, find_program


def run(context: Context) -> None:
    work_dir, report = context.work_dir, context.report
    program, raw = work_dir / "events.exe", work_dir / "events.raw"
    compiler = find_program("x86_64-w64-mingw32-gcc")
    output_of(Command([compiler, "-O2", SOURCES / "windows_events.c", "-o", program]))
    launcher = built_program(context.memtrace.build_dir / "windows" / "memtrace-run.exe")
    variables = {
        "WINEPREFIX": str(work_dir / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=d",
        "DISPLAY": "",
    }
    wine = find_program("wine")
    commands = {
        "untraced": Command([wine, program], variables),
        "recorded": Command([wine, launcher, "-o", f"Z:{raw}", f"Z:{program}"], variables),
    }
    event_ns: dict[str, list[float]] = {name: [] for name in commands}
    walk_ns = []
    for _, name in interleaved(list(commands), context.rounds):
        event, walk = map(float, output_of(commands[name]).split())
        event_ns[name].append(event)
        walk_ns.append(walk)
    events = context.memtrace.inspect(raw).events

    whole = median(event_ns["recorded"])
    speedup = median(walk_ns) / whole
    report.section(
        "Windows",
        f"{events:,} events from stacks of 20 frames under Wine, as the program times them: "
        f"medians of {context.rounds} interleaved rounds. A call includes the allocator's work.",
    )
    least = targets.MIN_SPEEDUP_OVER_SYSTEM_BACKTRACE
    report.table(
        ["untraced call", "recorded call", "RtlCaptureStackBackTrace", f"cheaper (≥ {least}x)"],
        [
            [
                *(f"{ns:,.0f} ns" for ns in (median(event_ns["untraced"]), whole, median(walk_ns))),
                report.verdict(f"{speedup:.1f}x", speedup >= least),
            ]
        ],
    )
