"""Snapshots under Yama's ptrace_scope=1, which is Ubuntu's default, on Debian's kernel in qemu."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import PROGRAMS_DIR
from harness import MEMTRACE, RUNTIME, build, require, run

GUEST_SECONDS = 300

# The attach shows that Yama is at work: it is refused for a process that is no descendant.
INIT = """#!/bin/sh
export PATH=/bin XDG_CONFIG_HOME=/work
mount -t proc proc /proc
mount -t devtmpfs dev /dev
cd /work
as_user="setpriv --reuid 1000 --regid 1000 --clear-groups"
$as_user sh -c 'sleep 1000 & memtrace record --pid $! --duration 1s -o attach' >/work/said 2>&1
$as_user memtrace record -q --snapshot exit -o t.memtrace daemon_leak >>/work/said 2>&1
memtrace leaks t.daemon_leak.*.memtrace --json >/work/leaks 2>>/work/said
echo "<said>"; cat said; echo "</said><leaks>"; cat leaks; echo "</leaks>"
echo o >/proc/sysrq-trigger
sleep 1000
"""


@pytest.fixture(scope="module")
def kernel():
    directory = PROGRAMS_DIR / "kernel"
    if not list(directory.glob("boot/vmlinuz-*")):
        directory.mkdir(parents=True, exist_ok=True)
        needs = run(require("apt-cache"), "depends", "linux-image-cloud-amd64").stdout
        run("apt-get", "download", re.search(r"Depends: (linux-image\S+)", needs)[1], cwd=directory)
        unpack = "dpkg-deb --fsys-tarfile linux-image*.deb | tar x ./boot && rm linux-image*.deb"
        run("sh", "-c", unpack, cwd=directory)
    return next(directory.glob("boot/vmlinuz-*"))


def install(program, root):
    shutil.copy(program, root / "bin")
    for library in re.findall(r"(/\S+) \(0x", run("ldd", program, status=None).stdout):
        copy = root / Path(library).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def make_initramfs(directory):
    root = directory / "root"
    for name in ("bin", "dev", "proc", "work"):
        (root / name).mkdir(parents=True)
    (root / "work").chmod(0o777)
    tools = map(require, ("sh", "mount", "setpriv", "sleep", "cat"))
    attached_runtime = MEMTRACE.with_name("libmemtrace-attach.so")
    for program in (*tools, MEMTRACE, RUNTIME, attached_runtime, build("daemon_leak.c", "-O0")):
        install(program, root)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    run("sh", "-c", f"find . | {require('cpio')} -o -H newc >../initramfs", cwd=root)
    return directory / "initramfs"


def test_a_daemonised_child_has_its_snapshot(kernel, tmp_path):
    settings = "console=ttyS0 quiet loglevel=0 panic=-1 sysctl.kernel.yama.ptrace_scope=1"
    machine = "-nodefaults -display none -serial stdio -no-reboot -m 512 -accel tcg".split()
    files = ["-kernel", kernel, "-initrd", make_initramfs(tmp_path), "-append", settings]
    console = run(require("qemu-system-x86_64"), *machine, *files, timeout=GUEST_SECONDS).stdout
    print(console)
    said, leaks = re.search(r"<said>(.*)</said><leaks>(.*)</leaks>", console, re.S).groups()
    assert "ptrace_scope" in said and "snapshot" not in said
    assert (json.loads(leaks)["count"], json.loads(leaks)["bytes"]) == (1, 4321)
