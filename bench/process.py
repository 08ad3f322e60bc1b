"""Runs commands, and turns their failures into errors that show what they said."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class BenchError(Exception):
    """A failure that makes the measurements worthless."""


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)

    def under(self, *launcher: str | Path) -> "Command":
        return Command([*launcher, *self.arguments], self.variables)

    def environment(self) -> dict[str, str]:
        # No tool may spend its measured time fetching debug files from a server.
        return {**os.environ, "DEBUGINFOD_URLS": "", **self.variables}

    def check_status(self, status: int, stderr: bytes) -> None:
        if status != 0:
            ending = f"exit status {status}" if status > 0 else f"signal {-status}"
            last_words = stderr[-2000:].decode(errors="replace")
            raise BenchError(f"`{self}` ended with {ending}\n{last_words}".rstrip())

    def __str__(self) -> str:
        return shlex.join(map(str, self.arguments))


def _run(command: Command, stdout: int) -> bytes:
    result = subprocess.run(
        command.arguments,
        env=command.environment(),
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
    )
    command.check_status(result.returncode, result.stderr)
    return result.stdout


def output_of(command: Command) -> str:
    return _run(command, subprocess.PIPE).decode(errors="replace")


def save_output(command: Command, path: Path) -> None:
    with path.open("wb") as file:
        _run(command, file.fileno())


def wall_seconds(command: Command) -> float:
    started = time.perf_counter()
    _run(command, subprocess.DEVNULL)
    return time.perf_counter() - started


@dataclass(frozen=True)
class Times:
    wall: float
    own_cpu: float  # Of all its threads.
    children_cpu: float


def times_of(command: Command) -> Times:
    with tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            command.arguments,
            env=command.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        # Only until it is reaped does the kernel tell its own time from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - started
        after_name = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        user, system, children_user, children_system = map(int, after_name[11:15])
        status = process.wait()
        errors.seek(0)
        command.check_status(status, errors.read())
    tick = 1 / os.sysconf("SC_CLK_TCK")
    return Times(wall, (user + system) * tick, (children_user + children_system) * tick)


def interleaved(items: Sequence[T], rounds: int) -> Iterator[tuple[int, T]]:
    """Each item once a round, starting one later each time, so that drift hits all alike."""
    for round_index in range(rounds):
        for position in range(len(items)):
            yield round_index, items[(round_index + position) % len(items)]


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)
