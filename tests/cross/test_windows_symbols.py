"""Names, lines and inlined frames from PDBs and from DWARF, wherever a user keeps them."""

import os
import re
import shutil

import legacy_files
import pytest
from harness import PROGRAMS, Trace, memtrace, run
from wine import build, record, record_raw, windows_path

pytestmark = pytest.mark.usefixtures("wine")
SOURCE = (PROGRAMS / "windows/named.c").read_text().splitlines()
EXPECTED = [
    (name, "named.c", next(i for i, line in enumerate(SOURCE, 1) if f"// In {name}." in line))
    for name in ("inner", "outer", "main")
]


def with_pdb(*flags):
    """The module has only its PDB's name, so a copy does not lead back to the build's folder."""
    pdb = ("-gcodeview", "-Wl,--pdb=named.pdb", "-Wl,-Xlink=-pdbaltpath:named.pdb")
    return build("windows/named.c", *pdb, "-s", *flags, compiler="clang")


def places(trace):
    (block,) = trace.blocks_of_size(3001)
    stack = block["allocated"]["stack"]
    return [
        (f["function"], re.split(r"[\\/]", f.get("file", ""))[-1], f.get("line")) for f in stack[:3]
    ]


@pytest.mark.parametrize(
    "program", [with_pdb, lambda: build("windows/named.c")], ids=["pdb", "dwarf"]
)
def test_names_lines_and_inlined_frames_arrive(program):
    assert places(record(program())) == EXPECTED


@pytest.fixture(scope="module")
def orphan(tmp_path_factory):
    """A raw recording whose program is gone, and the folder that it ran in."""
    folder = tmp_path_factory.mktemp("Game") / "Bin"
    folder.mkdir()
    raw, _ = record_raw(windows_path(shutil.copy(with_pdb(), folder)))
    shutil.rmtree(folder)
    return raw, folder


def imported(raw, *flags, **options):
    return Trace("out.memtrace", memtrace("import", raw, "-o", "out.memtrace", *flags, **options))


def store_key():
    summary = run("llvm-pdbutil", "dump", "-summary", with_pdb().with_suffix(".pdb")).stdout
    guid, age = re.search(r"GUID: {(.*)}", summary)[1], re.search(r"Age: (\d+)", summary)[1]
    return guid.replace("-", "") + age


@pytest.mark.parametrize(
    "layout",
    [
        "named.pdb",
        "NAMED.PDB",
        "other name.pdb",
        "named.pdb/{}/named.pdb",
        "na/Named.pdb/{}/Named.pdb",
    ],
)
def test_a_pdb_alone_is_enough_in_a_folder_or_a_symbol_store(orphan, in_tmp_path, layout):
    path = in_tmp_path / "symbols" / layout.format(store_key())
    path.parent.mkdir(parents=True)
    shutil.copy(with_pdb().with_suffix(".pdb"), path)
    assert places(imported(orphan[0], "--symbol-path", "symbols")) == EXPECTED


def test_a_path_is_remapped_whatever_its_case_and_slashes(orphan, in_tmp_path):
    raw, folder = orphan
    shutil.copytree(with_pdb().parent, "copy/bin")
    rule = f"z:{str(folder.parent).upper()}={in_tmp_path}/copy"
    assert places(imported(raw, "--remap", rule)) == EXPECTED


def test_a_pdb_of_another_build_is_refused_by_name_and_the_right_one_can_follow(
    orphan, in_tmp_path
):
    trace = imported(orphan[0], "--symbol-path", with_pdb("-O1").parent)
    assert "of another build" in trace.result.stderr and places(trace)[0][0] != "inner"
    memtrace("resolve", trace.path, "--symbol-path", with_pdb().parent)
    assert places(trace) == EXPECTED


def test_a_missing_or_old_symbolizer_is_named_with_the_remedy(orphan, in_tmp_path):
    environment = {**os.environ, "MEMTRACE_SYMBOLIZER": "/nowhere"}
    trace = imported(orphan[0], "--symbol-path", with_pdb().parent, env=environment)
    assert "llvm-symbolizer 15" in trace.result.stderr
    assert len(trace.blocks_of_size(3001)) == 1


def test_a_legacy_trace_resolves_the_same_way(in_tmp_path, monkeypatch):
    (block,) = record(with_pdb()).blocks_of_size(3001)
    offsets = [
        int(frame["offset"], 16)
        for frame in block["allocated"]["stack"]
        if frame["module"] == "named.exe" and "inlined" not in frame
    ]
    monkeypatch.setattr(legacy_files, "MODULES", [("C:\\Games\\Named.EXE", 0x7000000, 0x100000)])
    stack = tuple(0x7000000 + offset for offset in offsets)
    events = [
        legacy_files.Event(1, "create", (1, "Main")),
        legacy_files.Event(2, "allocate", (1, 64, 3001), stack=stack),
    ]
    (in_tmp_path / "old.stream").write_bytes(legacy_files.stream(events))
    assert places(imported("old.stream", "--symbol-path", with_pdb().parent)) == EXPECTED
