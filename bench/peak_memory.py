"""Measures the peak resident memory of each process of a command, apart from all others.

ru_maxrss will not do: it includes waited-for children, and the size of the parent before exec.
VmHWM in /proc has neither fault, but vanishes with the process, and polling would miss a last
spike. So ptrace stops each process as it exits, and VmHWM is read then. Threads are not traced.
"""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .process import BenchError, Command

PTRACE_TRACEME = 0
PTRACE_CONT = 7
PTRACE_SETOPTIONS = 0x4200
PTRACE_EVENT_EXEC = 4
PTRACE_EVENT_EXIT = 6
PTRACE_O_TRACEFORK = 0x02
PTRACE_O_TRACEVFORK = 0x04
PTRACE_O_TRACEEXEC = 0x10
PTRACE_O_TRACEEXIT = 0x40
PTRACE_O_EXITKILL = 0x100000
TRACE_OPTIONS = (
    PTRACE_O_TRACEFORK
    | PTRACE_O_TRACEVFORK
    | PTRACE_O_TRACEEXEC
    | PTRACE_O_TRACEEXIT
    | PTRACE_O_EXITKILL
)
SAMPLE_INTERVAL_SECONDS = 0.002

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p]
_libc.ptrace.restype = ctypes.c_long


@dataclass
class ProcessMemory:
    executable: Path | None = None  # Set when the process is seen to exit.
    peak_bytes: int = 0  # VmHWM: exact, and includes shared memory.
    shared_bytes: int = 0  # The largest RssShmem sampled: the rings.
    sampled_own_bytes: int = 0

    @property
    def own_bytes(self) -> int:
        """The peak without the rings. The kernel keeps no such peak, and the rings may be at
        their largest at another moment, so this is the larger of two estimates."""
        return max(self.peak_bytes - self.shared_bytes, self.sampled_own_bytes)

    def sample(self, pid: int) -> None:
        sizes = _read_status_sizes(pid)
        if "VmHWM" in sizes:
            self.peak_bytes = max(self.peak_bytes, sizes["VmHWM"])
            self.shared_bytes = max(self.shared_bytes, sizes["RssShmem"])
            self.sampled_own_bytes = max(self.sampled_own_bytes, sizes["VmRSS"] - sizes["RssShmem"])


@dataclass(frozen=True)
class Measurement:
    seconds: float  # From exec to the end of the last process.
    main: ProcessMemory
    descendants: list[ProcessMemory]

    def descendant(self, executable: str | Path) -> ProcessMemory:
        for memory in self.descendants:
            if memory.executable == Path(executable).resolve():
                return memory
        raise BenchError(f"no process that ran {executable} was seen to exit")


def _ptrace(request: int, pid: int, data: int = 0) -> None:
    if _libc.ptrace(request, pid, None, data) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "ptrace")


def _read_status_sizes(pid: int) -> dict[str, int]:
    try:
        lines = Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    fields = (line.split() for line in lines if line.startswith(("Vm", "Rss")))
    return {name.rstrip(":"): int(kibibytes) * 1024 for name, kibibytes, _ in fields}


class _ProcessTree:
    """Follows a child that is stopped at its exec, and all that it starts, until they end."""

    def __init__(self, main_pid: int) -> None:
        self.main_pid = main_pid
        self.main_status = 0
        self.main = ProcessMemory()
        self.descendants: list[ProcessMemory] = []
        self.running = {main_pid: self.main}

    def follow(self, sample_rings: bool) -> None:
        _ptrace(PTRACE_SETOPTIONS, self.main_pid, TRACE_OPTIONS)
        _ptrace(PTRACE_CONT, self.main_pid)
        while self.running:
            pid, status = os.waitpid(-1, os.WNOHANG if sample_rings else 0)
            if pid == 0:
                for running_pid, memory in self.running.items():
                    memory.sample(running_pid)
                time.sleep(SAMPLE_INTERVAL_SECONDS)
            elif os.WIFSTOPPED(status):
                # A stopped process can still be killed; its end is then the next event.
                with suppress(ProcessLookupError, FileNotFoundError):
                    _ptrace(PTRACE_CONT, pid, self._handle_stop(pid, status))
            else:
                self.running.pop(pid, None)
                if pid == self.main_pid:
                    self.main_status = os.waitstatus_to_exitcode(status)

    def _handle_stop(self, pid: int, status: int) -> int:
        """Returns the signal to pass on, or 0."""
        event, stop_signal = status >> 16, os.WSTOPSIG(status)
        if pid not in self.running:
            self.running[pid] = ProcessMemory()
            self.descendants.append(self.running[pid])
        memory = self.running[pid]
        if event == PTRACE_EVENT_EXIT:
            memory.sample(pid)
            memory.executable = Path(os.readlink(f"/proc/{pid}/exe"))
        elif event == PTRACE_EVENT_EXEC:
            # Earlier samples were of the parent's image.
            memory.peak_bytes = memory.shared_bytes = memory.sampled_own_bytes = 0
        # ptrace starts each new process with a SIGSTOP of its own.
        return 0 if event or stop_signal == signal.SIGSTOP else stop_signal


def _start_traced(command: Command, stderr: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command.arguments,
            env=command.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            preexec_fn=lambda: _ptrace(PTRACE_TRACEME, 0),
        )
    except subprocess.SubprocessError as error:
        raise BenchError(
            "cannot measure memory, since ptrace is refused\n"
            "hint: run outside any debugger, with kernel.yama.ptrace_scope at 0 or 1"
        ) from error


def measure(command: Command, *, sample_rings: bool = False) -> Measurement:
    """Sampling takes processor time, so leave it off where the seconds matter."""
    with tempfile.TemporaryFile() as stderr:
        child = _start_traced(command, stderr.fileno())
        os.waitpid(child.pid, 0)
        tree = _ProcessTree(child.pid)
        started = time.perf_counter()
        tree.follow(sample_rings)
        seconds = time.perf_counter() - started
        child.returncode = tree.main_status  # Or Popen would wait for it again.
        stderr.seek(0)
        command.check_status(tree.main_status, stderr.read())
    if tree.main.executable is None:
        raise BenchError(f"`{command}` ended before its peak memory could be read")
    return Measurement(seconds, tree.main, tree.descendants)
