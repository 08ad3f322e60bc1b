"""What recording to a collector on loopback costs, beside a local `record`."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from . import targets
from .context import Context
from .process import BenchError, Command, interleaved, progress, wall_seconds
from .programs import WORKLOADS
from .report import duration, mebibytes

CLIENTS = 64
ALLOCATIONS_PER_CLIENT = 500_000
RUNNERS = ["untraced", "local", "remote"]


@dataclass(frozen=True)
class Collector:
    pid: int
    url: str

    def listing(self) -> Any:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url.replace("/?", "/api/traces?")) as response:
            return json.load(response)

    def wait_for(self, count: int, is_live: bool) -> list[Any]:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            traces = self.listing()["traces"]
            live = [trace["status"] in ("recording", "finishing") for trace in traces]
            if live == [is_live] * count:
                return list(traces)
            time.sleep(0.05)
        raise BenchError(f"the collector does not have {count} traces")

    def take_traces(self, count: int) -> list[Any]:
        """Their entries, once they are finished. The files are deleted."""
        traces = self.wait_for(count, is_live=False)
        for path in Path(self.listing()["directory"]).iterdir():
            path.unlink()
        return traces

    def memory_bytes(self, field: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024


@contextmanager
def _collector(context: Context) -> Iterator[Collector]:
    places = ["--dir", str(context.work_dir / "collected"), "--listen=0", "--http=0"]
    command = context.memtrace.command("serve", *places, "--no-browser")
    environment = {**command.environment(), "XDG_CONFIG_HOME": str(context.work_dir)}
    with subprocess.Popen(
        command.arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            url = process.stdout.readline().decode().strip() if process.stdout else ""
            if not url:
                raise BenchError(f"`{command}` did not start")
            yield Collector(process.pid, url)
        finally:
            process.terminate()


def _remote(context: Context, collector: Collector, program: Command) -> Command:
    place = collector.listing()["collector"]
    return program.under(*context.memtrace.command("record", "-q", "--connect", place).arguments)


def _one_client(context: Context, collector: Collector, workload: str) -> list[str]:
    program = WORKLOADS[workload](context.programs)
    commands = {
        "untraced": program,
        "local": context.memtrace.record(program, context.work_dir / "local.memtrace"),
        "remote": _remote(context, collector, program),
    }
    seconds: dict[str, list[float]] = {runner: [] for runner in RUNNERS}
    for round_index, runner in interleaved(RUNNERS, context.rounds):
        seconds[runner].append(wall_seconds(commands[runner]))
        progress(f"{workload}, round {round_index + 1}: {runner} {seconds[runner][-1]:.2f} s")
    traces = collector.take_traces(context.rounds)
    if any(trace["status"] != "complete" for trace in traces):
        raise BenchError(f"a trace of {workload} is incomplete")
    untraced, local, remote = (median(seconds[runner]) for runner in RUNNERS)
    ratio = (remote - untraced) / (local - untraced)
    wire = max(trace["wire_bytes"] / trace["events"] for trace in traces)
    return [
        workload,
        *map(duration, (untraced, local, remote)),
        context.report.verdict(f"{ratio:.2f}x", ratio <= targets.MAX_REMOTE_OVER_LOCAL),
        context.report.verdict(f"{wire:.2f}", wire <= targets.MAX_WIRE_BYTES_PER_EVENT),
    ]


@contextmanager
def _all_at_once(command: Command) -> Iterator[None]:
    """Runs it CLIENTS times. At the end their input is closed, and they are waited for."""
    with ExitStack() as stack:
        clients = [
            stack.enter_context(subprocess.Popen(command.arguments, stdin=subprocess.PIPE))
            for _ in range(CLIENTS)
        ]
        yield
    for client in clients:
        command.check_status(client.returncode, b"")


def _many_clients(context: Context) -> list[list[str]]:
    program = context.programs.churn(ALLOCATIONS_PER_CLIENT)
    expected = CLIENTS * context.record(program, "one-client").events
    with _collector(context) as collector:
        empty_bytes = collector.memory_bytes("VmRSS")
        with _all_at_once(_remote(context, collector, Command(["cat"]))):
            collector.wait_for(CLIENTS, is_live=True)
            time.sleep(2)
            idle_bytes = (collector.memory_bytes("VmRSS") - empty_bytes) // CLIENTS
        collector.take_traces(CLIENTS)

        started = time.perf_counter()
        with _all_at_once(_remote(context, collector, program)):
            progress(f"{CLIENTS} clients")
        traces = collector.take_traces(CLIENTS)
        seconds = time.perf_counter() - started
        peak_bytes = collector.memory_bytes("VmHWM")
    events = sum(trace["events"] for trace in traces)
    is_whole = events == expected and all(trace["status"] == "complete" for trace in traces)
    return [
        ["events received", context.report.verdict(f"{events:,} of {expected:,}", is_whole)],
        ["time", duration(seconds)],
        ["the collector's peak memory", mebibytes(peak_bytes)],
        ["memory per idle connection, its share of symbols included", mebibytes(idle_bytes)],
    ]


def run(context: Context) -> None:
    with _collector(context) as collector:
        rows = [_one_client(context, collector, workload) for workload in context.workloads]
    many = _many_clients(context)
    context.report.section(
        "Collector",
        f"`record --connect` until its trace is finished, on the same cores as the collector: "
        f"medians of {context.rounds} interleaved rounds.",
    )
    limits = targets.MAX_REMOTE_OVER_LOCAL, targets.MAX_WIRE_BYTES_PER_EVENT
    ratios = f"added time over local's (≤ {limits[0]})", f"wire bytes per event (≤ {limits[1]})"
    context.report.table(["workload", *RUNNERS, *ratios], rows)
    context.report.table([f"{CLIENTS} clients of churn at once", ""], many)
