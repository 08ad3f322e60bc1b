"""The manual names each system call of the runtime, for those who write a seccomp filter."""

import re

from harness import PROGRAMS

ROOT = PROGRAMS.parents[1]
CALL = re.compile(r"(?:SYSCALL|syscall)\(\s*SYS_(\w+)|\bCALL\((\w+),")


def test_the_limits_name_every_system_call_in_the_runtimes_source():
    sources = [*ROOT.glob("src/runtime/**/*.[ch]"), *ROOT.glob("src/wire/linux/*.[ch]")]
    made = {"".join(name) for source in sources for name in CALL.findall(source.read_text())}
    made.discard("name")  # A macro's parameter.
    section = (ROOT / "docs/limits.md").read_text().split("## System calls")[1].split("\n## ")[0]
    assert {"futex", "sendto"} <= made
    assert made - set(re.findall(r"`(\w+)`", section)) == set()
