"""Vendors' programs with an allocator linked in: the same output, no finding, and live bytes that
agree with the allocator's own statistics or with Valgrind's count. Each test prints its figures."""

import re
import shutil
from contextlib import contextmanager

import pytest
from conftest import from_conda_forge
from harness import MEMTRACE, Trace, memtrace, record, record_command, run, start, wait_until

RUST_SOURCE = """use std::collections::BTreeMap;
fn main() {
    let names: BTreeMap<_, _> = (0..9).map(|i| (i, i.to_string())).collect();
    println!("{names:?}");
}
"""
MONGO_LOAD = """import sys, urllib.parse, pymongo
client = pymongo.MongoClient("mongodb://" + urllib.parse.quote_plus(sys.argv[1]))
if sys.argv[2] == "load":
    rows = client.test.rows
    rows.insert_many({"_id": i, "group": i % 7, "text": "x" * 2000} for i in range(50000))
    rows.create_index("group")
    sums = rows.aggregate([{"$group": {"_id": "$group", "sum": {"$sum": "$_id"}}}])
    print(sorted(map(str, sums)))
else:
    print(client.admin.command("serverStatus")["tcmalloc"]["generic"]["current_allocated_bytes"])
"""


def assert_sees_every_call(trace):
    assert [lack for lack in trace.info["lacks"] if lack["kind"] == "allocator"] == []
    assert (trace.info["gaps"], trace.findings) == ([], [])


def assert_agrees(name, ours, theirs, tolerance):
    print(f"{name}: {ours:,} by memtrace, {theirs:,} by its own count ({ours / theirs - 1:+.2%})")
    assert ours == pytest.approx(theirs, rel=tolerance)


def size_class(size):
    """jemalloc's, with a quantum of 8: four classes to each doubling."""
    step = max(8, 1 << max(0, (size - 1).bit_length() - 3))
    return max(step, -(-size // step) * step)


def live_sizes(trace, moment):
    return [block["size"] for block in trace.query("blocks", "--at", moment, "--top", 0)["blocks"]]


@contextmanager
def serving(command, socket, path=None):
    """With a path, it is recorded. The body gets the id of the process that takes marks."""
    with start(*(record_command(path, *command) if path else command)) as running:
        wait_until(lambda: running.process.poll() is not None or socket.exists())
        yield running.pid
        running.process.terminate()
        running.finish()


@pytest.mark.parametrize("name", ["redis", "valkey"])
def test_redis_and_valkey_hold_what_they_say(tmp_path, name):
    server = from_conda_forge(name, f"{name}-server", f"{name}-server")
    socket, path = tmp_path / "socket", tmp_path / "test.memtrace"
    command = [server, "--port", 0, "--unixsocket", socket, "--dir", tmp_path, "--save", ""]
    command += ["--logfile", tmp_path / "log", "--enable-debug-command", "yes"]

    def ask(*words):
        return run(server.with_name(f"{name}-cli"), "-s", socket, *words).stdout

    def load():
        ask("debug", "populate", 100000, "key", 1000)
        flags = ["-s", socket, "-q", "-c", 20, "-n", 20000, "-t", "set,lpush,incr,hset,lpop"]
        run(server.with_name(f"{name}-benchmark"), *flags)
        ask("eval", "for i = 1, 5000 do redis.call('append', 'long', i) end", 0)
        ask("eval", "for i = 1, 50000, 2 do redis.call('del', 'key:' .. i) end", 0)
        return [ask("dbsize"), ask("strlen", "long"), ask("get", "counter:__rand_int__")]

    with serving(command, socket):
        untraced = load()
    with serving(command, socket, path) as recorder:
        assert load() == untraced
        # It counts what its Lua interpreters hold apart.
        figures = dict(re.findall(r"(\w+):(\d+)", ask("info", "memory")))
        memtrace("mark", recorder, "loaded")
    trace = Trace(path)
    assert_sees_every_call(trace)
    ours = sum(map(size_class, live_sizes(trace, "loaded")))
    assert_agrees(
        name, ours, int(figures["used_memory"]) + int(figures["used_memory_vm_total"]), 0.01
    )


def test_mongodb_holds_what_its_tcmalloc_says(tmp_path):
    server = from_conda_forge("mongodb", "mongod", "mongodb")
    python = from_conda_forge("pymongo", "python", "pymongo")
    socket, path, data = tmp_path / "mongo.sock", tmp_path / "test.memtrace", tmp_path / "data"
    command = [server, "--bind_ip", socket, "--nounixsocket", "--dbpath", data]
    command += ["--logpath", tmp_path / "log"]

    def ask(what):
        return run(python, "-c", MONGO_LOAD, socket, what).stdout

    data.mkdir()
    with serving(command, socket):
        untraced = ask("load")
    shutil.rmtree(data)
    data.mkdir()
    with serving(command, socket, path) as recorder:
        assert ask("load") == untraced
        theirs = int(ask("status"))
        memtrace("mark", recorder, "loaded")
    trace = Trace(path)
    assert_sees_every_call(trace)
    # tcmalloc counts whole size classes, which are at most an eighth apart.
    ours = trace.total("heap", "--at", "loaded")[1]
    assert_agrees("mongod", ours, theirs, 0.125)
    assert ours < theirs


def test_duckdb_holds_what_its_buffer_manager_says(tmp_path, duckdb):
    script = f"""create table t as
        select range as a, hash(range) as b, 'row ' || range as c from range(4000000);
        select count(*), sum(a), max(c) from t where b % 3 = 0;
        select sum(memory_usage_bytes) from duckdb_memory();
.shell {MEMTRACE} mark $PPID loaded
"""
    command = [duckdb, "-csv", "-noheader"]
    untraced = run(*command, input=script.rpartition(".shell")[0]).stdout.split("\n")
    trace = record(tmp_path, *command, input=script, flags=["--only", "first"])
    answer, theirs, _ = trace.result.stdout.split("\n")
    assert answer == untraced[0]
    assert_sees_every_call(trace)
    ours = trace.total("heap", "--at", "loaded", "--in", "duckdb::Allocator::DefaultAllocate*")[1]
    assert_agrees("duckdb", ours, int(theirs), 0.01)


def official_rustc():
    """Debian's has no allocator of its own."""
    if shutil.which("rustup"):
        return run("rustup", "which", "rustc").stdout.strip()
    return from_conda_forge("rust", "rustc", "rust")


def test_rustc_makes_the_blocks_that_valgrind_counts(tmp_path):
    (tmp_path / "main.rs").write_text(RUST_SOURCE)
    command = [official_rustc(), "--emit=asm=-", "-Ccodegen-units=1", tmp_path / "main.rs"]
    options = {"cwd": tmp_path}
    trace = record(tmp_path, *command, **options)
    assert trace.result.stdout == run(*command, **options).stdout != ""
    assert_sees_every_call(trace)

    flags = ["--soname-synonyms=somalloc=NONE", "--leak-check=no", "--undef-value-errors=no"]
    flags += ["--run-libc-freeres=no", "--run-cxx-freeres=no"]
    # Debian 12's refuses the small alignments that LLVM asks for.
    valgrind = from_conda_forge("valgrind", "valgrind", "valgrind")
    report = run(valgrind, *flags, *command, timeout=900, **options).stderr
    count, size = re.search(r"heap usage: (\S+) allocs, \S+ frees, (\S+) bytes", report).groups()
    left = re.search(r"in use at exit: (\S+) bytes", report)[1]
    ours = [*trace.total("allocations"), trace.total("heap")[1]]
    for name, figure, theirs in zip(["blocks", "bytes", "live bytes"], ours, [count, size, left]):
        assert_agrees(f"rustc's {name}", figure, int(theirs.replace(",", "")), 0.01)
