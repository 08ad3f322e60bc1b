"""Describes the hardware and the versions that a run measured."""

import os
import platform
import re
import shutil
from pathlib import Path

from .context import Context
from .process import Command, output_of

PROGRAMS = ["heaptrack", "gcc", "clang++", "/usr/bin/python3", "sqlite3"]


def _processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def _version(command: Command) -> str:
    number = re.search(r"\d+(\.\d+)+", output_of(command))
    return number[0] if number else "unknown"


def describe(context: Context) -> None:
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    versions = [f"memtrace {_version(context.memtrace.command('--version'))}"]
    for program in filter(shutil.which, PROGRAMS):
        versions.append(f"{Path(program).name} {_version(Command([program, '--version']))}")
    lines = [
        f"- {_processor()}, {memory_gib:.0f} GiB; load at the start {os.getloadavg()[0]:.2f}",
        f"- {system}, Linux {platform.release()}, {' '.join(platform.libc_ver())}",
        f"- {', '.join(versions)}",
    ]
    context.report.section("Machine", "\n".join(lines))
