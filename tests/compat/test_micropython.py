"""examples/micropython in MicroPython's own unix port, built from Debian's source package."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD_DIR, memtrace, query, run

PROJECT = Path(__file__).resolve().parents[2]
EXAMPLE = PROJECT / "examples/micropython"
# Debian 12 has no such package.
SOURCES = "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {} trixie main\n"
# The standard variant, less what needs other libraries.
LEFT_OUT = ["PY_BTREE", "PY_FFI", "PY_SSL", "VFS_FAT", "VFS_LFS1", "VFS_LFS2"]


def fetch_source(folder):
    (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
    mirror = run(PROJECT / "scripts/debian-mirror").stdout.strip()
    (folder / "sources.list").write_text(SOURCES.format(mirror))
    places = {
        "Etc::SourceList": folder / "sources.list",
        "Etc::SourceParts": "-",
        "State::Lists": folder / "lists",
        "Cache": folder,
    }
    apt = ["apt-get", *(f"-oDir::{name}={place}" for name, place in places.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", "micropython"], cwd=folder, check=True)
    subprocess.run(["tar", "xf", *folder.glob("*.orig.tar.xz")], cwd=folder, check=True)


@pytest.fixture(scope="module")
def micropython():
    folder = BUILD_DIR.resolve() / "compat/micropython"
    if not list(folder.glob("micropython-*/")):
        fetch_source(folder)
    (source,) = folder.glob("micropython-*/")
    settings = [
        f"BUILD={folder / 'build'}",
        f"USER_C_MODULES={EXAMPLE}",
        f"MEMTRACE_LIBS={BUILD_DIR.resolve() / 'libmemtrace.a'} -pthread",
        "FROZEN_MANIFEST=",
        "COPT=-O0",
        "STRIP=",
        *(f"MICROPY_{name}=0" for name in LEFT_OUT),
    ]
    subprocess.run(
        ["make", f"-j{os.cpu_count()}", "-C", source / "ports/unix", *settings], check=True
    )
    return folder / "build/micropython"


def record(micropython, folder, script):
    """The trace, and the number that the script printed."""
    trace = folder / "run.memtrace"
    done = memtrace("record", "-o", trace, "--", micropython, "-X", "heapsize=256k", script)
    return trace, int(done.stdout)


@pytest.fixture(scope="module")
def leak(micropython, tmp_path_factory):
    return record(micropython, tmp_path_factory.mktemp("leak"), EXAMPLE / "leak.py")


def live(trace, *options):
    return query("heap", trace, "--heap=MicroPython", "--at=done", *options)


def test_live_bytes_are_those_of_gc_mem_alloc(leak):
    trace, used = leak
    assert live(trace)["bytes"] == used
    assert "gc 2" in [mark["name"] for mark in query("info", trace)["marks"]]


def test_the_leak_has_its_function_and_line(leak):
    largest = live(leak[0], "--by=line")["children"][0]
    assert (largest["name"], Path(largest["file"]).name, largest["line"]) == (
        "handle",
        "leak.py",
        11,
    )
    # 300 bytearrays of a block and their 100 bytes in four more, and the list's own storage.
    assert (largest["count"], largest["bytes"]) == (601, 300 * 5 * 32 + 512 * 8)


def test_growth_counts_what_survives_the_collections_and_not_the_garbage(leak):
    growing = query("growth", leak[0], "--heap=MicroPython", "--by=line")
    assert [(row["name"], row["line"]) for row in growing["children"]] == [("handle", 11)]


def test_a_snapshot_tells_what_holds_the_leak(leak):
    found = query("objects", leak[0], "--find", "handle")["objects"]
    items = next(row for row in found if row["bytes"] == 512 * 8)
    assert items["retained"] > 0.9 * 300 * 5 * 32
    assert query("why", leak[0], items["ptr"])["reachable"]


def test_threads_generators_and_exceptions_leave_the_sum_exact(micropython, tmp_path):
    script = tmp_path / "busy.py"
    script.write_text(
        """
import _thread, gc, memtrace, time
finished = []
def numbers():
    for number in range(3000):
        try:
            raise ValueError("x" * (number % 200))
        except ValueError as error:
            yield [error] * 9
def work():
    kept = []
    for row in numbers():
        kept.append(row)
        del kept[:-20]
    finished.append(kept)
for _ in range(2):
    _thread.start_new_thread(work, ())
while len(finished) < 2:
    time.sleep_ms(1)
gc.collect()
used = 0
used = gc.mem_alloc()
memtrace.mark("done")
print(used)
"""
    )
    trace, used = record(micropython, tmp_path, script)
    assert live(trace)["bytes"] == used
    assert query("findings", trace, "--heap=MicroPython")["findings"] == []


def test_a_real_map_agrees_with_the_totals_that_are_printed_above_it(micropython, tmp_path):
    program = (
        "import gc, micropython; kept = [[i] * i for i in range(99)][::3];"
        " gc.collect(); micropython.mem_info(1)"
    )
    printed = run(micropython, "-c", program).stdout
    (tmp_path / "log").write_text(printed)
    total, used, free, largest = re.search(
        r"total: (\d+), used: (\d+), free: (\d+).*max free sz: (\d+)", printed, re.DOTALL
    ).groups()
    found = query("fragmentation", tmp_path / "log")
    assert [found["gc"]["size"], found["bytes"], found["gc"]["free"]] == [
        int(total),
        int(used),
        int(free),
    ]
    assert found["gc"]["largest_free"] == int(largest) * found["heap"]["block_size"]
