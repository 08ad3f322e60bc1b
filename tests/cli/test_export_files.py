"""Where `export` writes: flags, whole files or none, and the directories of Parquet runs."""

import fcntl
import gzip
import os
import resource
import shutil
from pathlib import Path

import pytest
from export_harness import awkward_trace, exported
from harness import LIBRARY, MEMTRACE, build, memtrace, start, wait_until
from known_traces import explanation, game, scripted, troubles

FORMATS = ["pprof", "folded", "speedscope", "massif", "heaptrack", "csv", "html"]
TABLES = [f"{name}.parquet" for name in ("blocks", "frames", "marks", "runs", "scopes", "sites")]


def contents(directory):
    paths = Path(directory).rglob("*")
    return {str(path.relative_to(directory)): path.is_dir() or path.read_bytes() for path in paths}


def with_small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


@pytest.mark.parametrize("format", FORMATS)
def test_standard_output_gets_what_a_file_does(format):
    piped = memtrace("export", game().path, "--format", format, errors=None).stdout
    assert piped == exported(game(), format).read_bytes()


@pytest.mark.parametrize("format", [*FORMATS, "parquet"])
def test_empty_and_awkward_traces_export_and_an_incomplete_one_warns(format, tmp_path):
    for trace in (scripted(""), awkward_trace()):
        assert exported(trace, format).exists()
    result = memtrace("export", troubles().path, "--format", format, "-o", tmp_path / "out")
    assert "events were lost" in result.stderr


def test_the_files_name_can_give_the_format_and_the_compression(in_tmp_path):
    memtrace("export", game().path, "-o", "blocks.csv.gz")
    packed = Path("blocks.csv.gz").read_bytes()
    assert gzip.decompress(packed) == exported(game(), "csv").read_bytes()


@pytest.mark.parametrize("format", [*FORMATS, "parquet"])
def test_a_failed_export_leaves_the_earlier_one_and_nothing_else(format, in_tmp_path):
    command = ["export", game().path, "--format", format, "-o", "out"]
    memtrace(*command, "--heap", "gpu")
    before = contents(".")
    assert "File too large" in explanation(*command, preexec_fn=with_small_files)
    assert "no mark" in explanation(*command, "--to", "never")
    assert contents(".") == before


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_plainer_file_system_gets_the_same_files(format, in_tmp_path):
    plain = {**os.environ, "LD_PRELOAD": str(build("plain_file_system.c", *LIBRARY))}
    plain["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    command = ["export", game().path, "--format", format, "-o", "out"]
    memtrace(*command, "--heap", "gpu")
    expected = contents(".")
    memtrace(*command, env=plain)
    assert contents(".") != expected
    assert "refused" in memtrace(*command, "--heap", "gpu", env=plain).stderr
    explanation(*command, env=plain, preexec_fn=with_small_files)
    assert contents(".") == expected


def test_a_link_is_followed_and_the_trace_itself_is_never_overwritten(in_tmp_path):
    shutil.copy(game().path, "app.memtrace")
    os.symlink("app.memtrace", "same")
    assert "being read" in explanation("export", "app.memtrace", "--format=csv", "-o", "same")
    Path("target").touch(0o600)
    os.symlink("target", "link")
    memtrace("export", "app.memtrace", "--format=csv", "-o", "link")
    assert Path("target").read_text().startswith("heap,") and Path("link").is_symlink()
    assert Path("target").stat().st_mode & 0o777 == 0o600
    assert "No space" in explanation("export", "app.memtrace", "--format=csv", "-o", "/dev/full")
    assert "no/out" in explanation("export", "app.memtrace", "--format=csv", "-o", "no/out")


@pytest.mark.parametrize(
    "flags, remedy",
    [
        ("-o out", "--format"),
        ("--format xml", "speedscope"),
        ("--format parquet", "-o DIRECTORY"),
        ("--format csv another", "only parquet"),
        ("--format pprof --by thread", "--by means nothing to pprof"),
        ("--format massif --at 1 --to 2", "one of them"),
        ("--format csv --run x", "--run means nothing to csv"),
        ("--format folded --measure weight", "allocations"),
    ],
)
def test_wrong_usage(flags, remedy, in_tmp_path):
    assert remedy in explanation("export", game().path, *flags.split(), status=2)
    assert contents(".") == {}


@pytest.fixture
def nights(in_tmp_path):
    for night, trace in (("mon", game()), ("tue", troubles())):
        os.mkdir(night)
        shutil.copy(trace.path, f"{night}/app.memtrace")
    return ["mon/app.memtrace", "tue/app.memtrace"]


def test_each_run_gets_a_directory_of_tables(nights):
    flags = ["--format", "parquet", "-o", "a/fleet"]
    assert "{dir}" in explanation("export", *nights, *flags, status=2)
    memtrace("export", *nights, *flags, "--run", "{name} {dir}/..")
    assert sorted(os.listdir("a/fleet")) == ["run=app%20mon%2F..", "run=app%20tue%2F.."]
    for run in Path("a/fleet").iterdir():
        tables = contents(run)
        assert sorted(tables) == TABLES
        assert all(data[:4] == data[-4:] == b"PAR1" for data in tables.values())


def test_exporting_a_run_again_replaces_it_and_no_other(nights):
    flags = ["--format", "parquet", "-o", "fleet", "--quiet"]
    memtrace("export", *nights, *flags, "--run", "{dir}")
    before = contents("fleet")
    assert "replaced" in memtrace("export", nights[1], *flags[:-1], "--run", "mon").stderr
    after = contents("fleet")
    changed = {name.split("/")[0] for name in before if before[name] != after[name]}
    assert sorted(after) == sorted(before) and changed == {"run=mon"}


def test_a_bad_trace_does_not_stop_the_others(nights):
    Path("bad.memtrace").write_text("not a trace")
    flags = ["--format", "parquet", "-o", "fleet", "--run", "{dir}-{name}"]
    message = explanation("export", nights[0], "bad.memtrace", nights[1], *flags)
    assert "cannot export bad.memtrace" in message and "1 of 3" in message
    assert sorted(os.listdir("fleet")) == ["run=mon-app", "run=tue-app"]


def test_an_export_waits_for_another_of_its_run_and_clears_up_after_a_killed_one(nights):
    os.makedirs("fleet/.draft-app/new")
    Path("fleet/.draft-app/new/blocks.parquet").write_text("half")
    lock = os.open("fleet/.draft-app", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with start(MEMTRACE, "export", nights[0], "--format=parquet", "-o", "fleet") as export:
        wait_until(lambda: f"WRITE {export.pid} " in Path("/proc/locks").read_text())
        assert os.listdir("fleet") == [".draft-app"]
        os.close(lock)
        export.finish()
    assert os.listdir("fleet") == ["run=app"] and sorted(os.listdir("fleet/run=app")) == TABLES


def test_a_run_is_never_absent_while_it_is_replaced(nights):
    command = [MEMTRACE, "export", nights[0], "--format=parquet", "-o", "fleet", "--quiet"]
    memtrace(*command[1:])
    with start(
        "sh", "-c", 'for i in 1 2 3 4 5 6 7 8; do "$@" || exit; done', "sh", *command
    ) as job:
        while job.process.poll() is None:
            assert os.path.isdir("fleet/run=app")
        job.finish()
