"""Runs each kind of query once on a trace, for its time and its peak memory."""

from .context import Context
from .peak_memory import Measurement, measure
from .process import progress
from .tools import Trace


def measure_every_query(context: Context, trace: Trace) -> dict[str, Measurement]:
    early, middle, late = (f"{trace.seconds * share:.6f}" for share in (0.25, 0.5, 0.75))
    trimmed = context.work_dir / "trimmed.memtrace"
    queries = {
        "info": ["info"],
        "report": ["report"],
        "heap": ["heap"],
        "heap --at MIDDLE": ["heap", "--at", middle],
        "heap --by thread,size": ["heap", "--by", "thread,size"],
        "delta start end": ["delta", "start", "end"],
        "delta EARLY LATE --net": ["delta", early, late, "--net"],
        "blocks": ["blocks"],
        "allocations": ["allocations"],
        "allocations --by lifetime": ["allocations", "--by", "lifetime"],
        "search ADDRESS": ["search", context.memtrace.live_address(trace)],
        "timeline": ["timeline"],
        "trim EARLY LATE": ["trim", early, late, "-o", str(trimmed)],
    }
    measurements = {}
    for label, arguments in queries.items():
        measurements[label] = measure(context.memtrace.query(trace, *arguments))
        progress(f"{label}: {measurements[label].seconds:.2f} s")
    trimmed.unlink()
    return measurements
