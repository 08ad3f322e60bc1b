"""`source`, the quotes of `report`, embedded files, and which files a trace can have read."""

import os
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from json import loads

import pytest
from harness import memtrace, record, require, run
from known_traces import scripted
from server_harness import running_server

CODE = """\
#include <stdlib.h>
void *volatile kept;
static void descend(int depth) {
\tkept = malloc(1000); /* é */
\tif (depth)
\t\tdescend(depth - 1);
}
int main(void) {
\tdescend(2);
\tfree(malloc(50000));
\treturn 0;
}
"""
LINES = CODE.splitlines()


class Project:
    """A program that is built in a directory of its own, and a trace of it elsewhere."""

    def __init__(self, root, compiler="gcc", name="src/app.c", contents=CODE.encode()):
        self.directory = root.resolve() / "project"
        self.file = self.directory / name
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.file.write_bytes(contents)
        self.program = self.directory / "app"
        flags = ["-g", "-gdwarf-5", "-Wl,--build-id", "-fno-builtin", "-xc"]
        run(require(compiler), *flags, self.file, "-o", self.program)
        self.elsewhere = root / "elsewhere"
        self.elsewhere.mkdir()
        self.trace = record(self.elsewhere, self.program, flags=["--snapshot", "exit"]).path

    def ask(self, command, *words, cwd=None, **options):
        return memtrace(command, self.trace, *words, cwd=cwd or self.directory, **options)

    def listing(self, *flags, of="descend", **options):
        (file,) = loads(self.ask("source", of, *flags, "--json", **options).stdout)["files"]
        return file

    def texts(self, *flags, **options):
        return [line["text"] for line in self.listing(*flags, **options)["lines"] if line["text"]]

    def edit(self):
        self.file.write_text("// A new first line.\n" + CODE)
        later = self.program.stat().st_mtime + 10
        os.utime(self.file, (later, later))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def figures(file, member):
    return {line["line"]: line[member] for line in file["lines"] if line[member]}


def test_each_line_has_its_own_figures_and_a_recursion_counts_once(project):
    file = project.listing(of="app.c")
    assert (file["file"], file["state"]) == (str(project.file), "found")
    assert [line["text"] for line in file["lines"]] == LINES
    assert (figures(file, "bytes"), figures(file, "count")) == ({4: 3000}, {4: 3})
    assert figures(file, "through") == {4: 3000, 6: 2000, 9: 3000}
    assert figures(file, "allocations") == {4: 3, 10: 1}
    assert figures(file, "leaked") == {4: 2000}
    assert figures(project.listing("--at", "peak", of="src/app.c"), "bytes") == {4: 3000, 10: 50000}
    assert figures(project.listing("--at", "event:1"), "allocations") == {4: 1}
    assert project.texts() == LINES[:9]
    (row,) = [row for row in project.ask("source", "descend").stdout.splitlines() if "é" in row]
    assert row.split()[:6] == ["2.93", "KiB", "3", "1.95", "KiB", "4"]


def test_the_report_quotes_its_top_lines(project):
    quotes = loads(project.ask("report", "--json").stdout)["quotes"]
    assert [(quote["line"], quote["text"]) for quote in quotes] == [
        (10, LINES[9].strip()),
        (4, LINES[3].strip()),
    ]
    assert "app.c:10  free(malloc(50000));" in project.ask("report").stdout


def test_an_unknown_name_is_refused_with_a_suggestion(project):
    errors = project.ask("source", "decsend", status=1).stderr
    assert 'called "decsend"' in errors and '"descend"' in errors


def test_a_file_is_found_by_a_named_directory_or_a_remapping(project, tmp_path, monkeypatch):
    away = {"cwd": project.elsewhere}
    missing = project.listing(**away)
    assert missing["state"] == "missing"
    assert [(line["line"], line["text"]) for line in missing["lines"]] == [
        (4, None),
        (6, None),
        (9, None),
    ]
    assert "--source-dir" in project.ask("source", "descend", **away).stdout
    moved = shutil.move(project.directory, tmp_path / "moved")
    assert project.texts("--source-dir", moved, **away) == LINES[:9]
    assert project.texts("--remap", f"{project.directory}={moved}", **away) == LINES[:9]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    memtrace("options", "SourceDirectories", moved)
    assert project.texts(**away) == LINES[:9]


@pytest.mark.parametrize(
    "compiler, before, after", [("gcc", "found", "newer"), ("clang", "same", "differs")]
)
def test_a_file_that_differs_from_the_build_is_marked(tmp_path, compiler, before, after):
    project = Project(tmp_path, compiler)
    assert project.listing()["state"] == before
    project.edit()
    assert project.listing()["state"] == after
    assert "wrong lines" in project.ask("source", "descend").stdout
    assert "(this file " in project.ask("report").stdout
    project.file.write_text(CODE)
    assert project.listing()["state"] == ("same" if compiler == "clang" else "newer")


@pytest.mark.parametrize(
    "saved",
    [
        CODE.replace("\n", "\r\n").encode(),
        CODE.encode("utf-8-sig"),
        CODE.encode("utf-16"),
        CODE.rstrip().encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(project, saved):
    project.file.write_bytes(saved)
    assert project.texts(of="app.c") == LINES


def test_code_cannot_drive_the_terminal(project):
    project.file.write_bytes(CODE.replace("é", "\x1b[2J\xff").encode("latin-1"))
    for words in [("source", "descend"), ("report",)]:
        text = project.ask(*words).stdout
        assert "malloc(1000)" in text and "\x1b" not in text


def trace_naming(path):
    return scripted(f"thread 1 main\nstack leak,{path},1\nmalloc 0x1000 10\n").path


def test_a_trace_can_have_only_open_source_files_under_the_directory_read(tmp_path):
    start = tmp_path.resolve() / "start"
    for name in ["start/ok.c", "start/id_rsa", "start/.git/a.c", "start/.b.c", "c.c", "start2/d.c"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("contents\n")
    for link, target in [("out.c", "../c.c"), ("up", ".."), ("key.c", "id_rsa"), ("in.c", "ok.c")]:
        (start / link).symlink_to(target)
    (start / "git").symlink_to(".git")
    os.mkfifo(start / "pipe.c")

    def is_read(name, *flags):
        trace = shutil.copy(trace_naming(f"{start}/{name}"), tmp_path / "theirs.memtrace")
        outputs = [
            memtrace(*words, *flags, cwd=start).stdout
            for words in [("source", trace, "leak"), ("report", trace)]
        ]
        memtrace("resolve", trace, "--embed-source", *flags, cwd=start)
        outputs.append(memtrace("source", trace, "leak", cwd="/").stdout)
        (verdict,) = {"contents" in output for output in outputs}
        return verdict

    assert is_read("ok.c") and is_read("in.c")
    refused = ["id_rsa", ".git/a.c", "git/a.c", ".b.c", "../c.c", "../start2/d.c"]
    refused += ["out.c", "up/c.c", "key.c", "pipe.c"]
    assert [name for name in refused if is_read(name, "--source-dir", start)] == []
    # Nobody chooses the root directory by starting there.
    assert (
        "contents" not in memtrace("source", trace_naming(start / "ok.c"), "leak", cwd="/").stdout
    )


def test_the_server_reads_where_its_starter_said_and_not_where_a_url_says(project):
    def texts(server):
        (file,) = server.ask(project.trace.name, "source", of="descend")["files"]
        return [line["text"] for line in file["lines"] if line["text"]]

    with running_server("open", project.trace, cwd=project.elsewhere) as server:
        assert texts(server) == []
        for name, value in [("remap", "/=/"), ("source-dir", "/"), ("debuginfod", "1")]:
            server.ask(project.trace.name, "source", status=400, of="descend", **{name: value})
    flags = ["--source-dir", project.directory]
    with running_server("open", project.trace, *flags, cwd=project.elsewhere) as server:
        assert texts(server) == LINES[:9]


def test_embedded_source_travels_with_the_trace(tmp_path):
    long_tail = "".join(f"// Line {number} of many.\n" for number in range(60000))
    project = Project(tmp_path, contents=(CODE + long_tail).encode())
    before = project.ask("heap", "--json").stdout
    plain_bytes = project.trace.stat().st_size
    assert "holds 1 source file" in project.ask("resolve", "--embed-source").stderr
    embedded = project.trace.read_bytes()
    project.edit()
    project.ask("resolve", "--embed-source")
    assert project.trace.read_bytes() == embedded

    shutil.rmtree(project.directory)
    away = {"cwd": project.elsewhere}
    file = project.listing(of="app.c", **away)
    assert (file["state"], file["embedded"]) == ("found", True)
    assert [line["text"] for line in file["lines"]] == (CODE + long_tail).splitlines()
    assert project.ask("heap", "--json", **away).stdout == before
    # An addition that was cut short takes nothing from the trace.
    project.trace.write_bytes(embedded[: plain_bytes + 100])
    assert loads(project.ask("info", "--json", **away).stdout)["complete"]
    assert project.listing(**away)["state"] == "missing"


def test_debuginfod_is_asked_only_with_its_flag(project, tmp_path):
    modules = loads(project.ask("info", "--json").stdout)["modules"]
    (build_id,) = [each["build_id"] for each in modules if each["path"] == str(project.program)]
    served = tmp_path / f"served/buildid/{build_id}/source{project.file}"
    served.parent.mkdir(parents=True)
    shutil.move(project.file, served)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            **os.environ,
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        try:
            assert project.texts(env=environment) == []
            attempt = project.ask("source", "descend", "--debuginfod", env=environment, status=None)
            if "libdebuginfod" in attempt.stderr:
                pytest.skip("libdebuginfod is not installed")
            assert project.texts("--debuginfod", env=environment) == LINES[:9]
        finally:
            server.shutdown()
