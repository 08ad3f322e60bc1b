"""Every query on a billion events: memory must not follow the length of the trace."""

import shutil

from . import targets
from .context import Context
from .every_query import measure_every_query
from .process import BenchError, progress
from .recording import bytes_per_event_cell
from .report import duration, mebibytes
from .scaling import report_trim

EVENTS = 1_000_000_000


def _check_disk(context: Context, events: int) -> None:
    needed_bytes = 2 * events * targets.MAX_BYTES_PER_EVENT  # The trace, and two of its half.
    free_bytes = shutil.disk_usage(context.work_dir).free
    if free_bytes < needed_bytes:
        raise BenchError(
            f"{events:,} events need {needed_bytes / 1e9:.1f} GB, but {context.work_dir.parent} "
            f"has {free_bytes / 1e9:.1f} GB free\nhint: make room, or lower --scale"
        )


def run(context: Context) -> None:
    report = context.report
    events = context.programs.scaled(EVENTS)
    _check_disk(context, events)
    progress(f"recording {events:,} events")
    trace = context.record(context.programs.churn_of_events(EVENTS), "large")
    limit = targets.MAX_QUERY_PEAK_BYTES
    rows = []
    for label, query in measure_every_query(context, trace).items():
        peak_bytes = query.main.peak_bytes
        verdict = report.verdict(mebibytes(peak_bytes), peak_bytes < limit)
        rows.append([f"`{label}`", duration(query.seconds), verdict])
    report.section(
        f"Queries on {trace.events:,} events",
        f"The trace takes {mebibytes(trace.size_bytes)}. Bytes per event "
        f"(≤ {targets.MAX_BYTES_PER_EVENT}): {bytes_per_event_cell(context, trace)}. Each query "
        "ran once. EARLY, MIDDLE and LATE are a quarter, half and three quarters into the run.",
    )
    report.table(["command", "time", f"peak RSS (< {mebibytes(limit)})"], rows)
    report_trim(context, trace)
    trace.path.unlink()
