"""DuckDB, Spark and pyarrow read our tables; examples/fleet agrees with `heap` and `diff`."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from export_harness import AWKWARD_TEXT, awkward_trace, exported, leaves
from harness import build, memtrace, query, record, run
from known_traces import game, scripted, trimmed

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "fleet"
AT = "61.5"
ODD_RUN = "007 é/'%41"
SPARK_TIMEOUT_SECONDS = 900

# Deltas that need all 64 bits, blocks of no bytes, and no block that dies.
EXTREMES = "thread 1 t\nstack f\n" + "".join(
    f"malloc {(i * 0x9E3779B97F4A7C15) % 2**64:x} {i % 3 << 40}\n" for i in range(1, 300)
)
QUESTIONS = {
    "live": (EXAMPLES / "live_at.sql").read_text(),
    "growth": (EXAMPLES / "growth.sql").read_text(),
    "totals": """
        SELECT run, count(*), sum(size), count(death_ns), count(DISTINCT birth_position)
        FROM blocks GROUP BY run;""",
    "at_peak": """
        SELECT run, function, sum(size) FROM blocks JOIN sites USING (run, site_id)
        JOIN runs USING (run) WHERE birth_position < peak_position
        AND (death_position IS NULL OR death_position >= peak_position) GROUP BY run, function;""",
    "addresses": "SELECT address FROM blocks WHERE run = 'extremes';",
    "pruned": """
        SELECT count(*) FROM blocks WHERE run = 'many' AND birth_position BETWEEN 300000 AND 899999;
        """,
    "awkward": """
        SELECT hex(heap), hex(frames.function), hex(text), hex(name), hex(thread), hex(command)
        FROM blocks JOIN sites USING (run, site_id) JOIN frames USING (run, stack_id)
        JOIN scopes USING (run, scope_id) JOIN marks USING (run) JOIN runs USING (run)
        WHERE run LIKE '007%' AND frames.depth = 0;""",
    "started": "SELECT year(started), complete FROM runs WHERE run = 'game';",
}


def export(trace, directory, run_name, *flags):
    memtrace("export", trace.path, "--format=parquet", "-o", directory, "--run", run_name, *flags)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A directory of runs, and the trace of each."""
    directory = tmp_path_factory.mktemp("fleet")
    traces = {"game": game(), "empty": scripted(""), ODD_RUN: awkward_trace()}
    traces["extremes"] = scripted(EXTREMES)
    traces["part"] = trimmed(game(), "2.5", "70")
    for name, trace in traces.items():
        export(trace, directory, name, "--build", "scripted")
    builds = {"old": [], "moved": ["-DMOVED"], "new": ["-DMOVED", "-DMORE"]}
    builds["many"] = ["-DMORE", "-DROUNDS=700000"]
    for name, flags in builds.items():
        traces[name] = record(tmp_path_factory.mktemp(name), build("compared.c", *flags))
        export(game(), directory, name)  # To be replaced.
        export(traces[name], directory, name, "--build", name)
    return directory, traces


def ask_duckdb(duckdb, directory, sql):
    script = (EXAMPLES / "duckdb.sql").read_text() + sql
    flags = ["-bail", "-noheader", "-list", "-separator", "\t", "-nullvalue", "NULL"]
    variables = {**os.environ, "FLEET": str(directory), "AT": AT}
    return run(duckdb, *flags, input=script, env=variables).stdout


def ask_spark(spark_sql, directory, sql, scratch):
    (scratch / "questions.sql").write_text(sql)
    variables = {"FLEET": str(directory), "AT": AT, "SPARK_LOCAL_IP": "127.0.0.1"}
    variables |= {"PATH": f"{spark_sql.parent}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
    settings = ["spark.ui.enabled=false", "spark.sql.shuffle.partitions=2"]
    command = [spark_sql, "-S", "--master", "local[2]", *(f"--conf={each}" for each in settings)]
    result = subprocess.run(
        [*command, "-i", EXAMPLES / "spark.sql", "-f", "questions.sql"],
        env={**os.environ, **variables},
        cwd=scratch,
        capture_output=True,
        text=True,
        timeout=SPARK_TIMEOUT_SECONDS,
    )
    assert result.returncode == 0, result.stderr[-5000:]
    return result.stdout


@pytest.fixture(scope="module", params=["duckdb", "spark_sql"])
def answers(request, fleet, tmp_path_factory):
    """The rows of each question, as text. Spark starts slowly, so all go in one script."""
    sql = "".join(f"SELECT '=== {name}';\n{text}\n" for name, text in QUESTIONS.items())
    engine = request.getfixturevalue(request.param)
    if request.param == "duckdb":
        output = ask_duckdb(engine, fleet[0], sql)
    else:
        output = ask_spark(engine, fleet[0], sql, tmp_path_factory.mktemp("spark"))
    parts = [part.splitlines() for part in output.split("=== ")[1:]]
    return {name: [tuple(row.split("\t")) for row in rows] for name, *rows in parts}


def test_live_bytes_at_a_time_are_those_of_heap(answers, fleet):
    expected = {
        (name, node["name"], str(node["bytes"]), str(node["count"]))
        for name in ("game", "part")
        for node in fleet[1][name].query("heap", "--at", AT, "--by", "heap")["children"]
    }
    assert set(answers["live"]) == expected and len(expected) == 4


def test_growth_across_builds_is_that_of_diff(answers, fleet):
    for earlier, later, grown in (("old", "moved", 0), ("moved", "new", 500)):
        paths = [fleet[1][name].path for name in (earlier, later)]
        tree = query("diff", *paths, "--at", "peak", "--by", "heap,callers")
        expected = [(str(size), *path[:3]) for path, size in leaves(tree).items()]
        found = [row[2:6] for row in answers["growth"] if row[:2] == (earlier, later)]
        assert found == expected and tree["bytes"] == grown


def test_every_block_is_there_once(answers, fleet):
    expected = set()
    for name, trace in fleet[1].items():
        count, size = trace.total("allocations", "--allocated", "..end")
        row = (name, count, size, count - trace.total("heap")[0], count)
        expected |= {tuple(map(str, row))} if count else set()
    assert set(answers["totals"]) == expected


def test_positions_find_the_exact_peak(answers, fleet):
    for name in ("game", "part", "many"):
        flags = ("--at", "peak", "--by", "function", "--all-frames")
        expected = leaves(fleet[1][name].query("heap", *flags))
        assert {(row[1],): int(row[2]) for row in answers["at_peak"] if row[0] == name} == expected


def test_extreme_values_statistics_and_awkward_names_survive(answers, fleet):
    addresses = {int(block["address"], 16) for block in fleet[1]["extremes"].blocks()}
    assert {int(address) % 2**64 for address, in answers["addresses"]} == addresses
    # In that stretch of the run, every other operation is a birth.
    assert answers["pruned"] == [("300000",)]
    assert answers["awkward"] == [(AWKWARD_TEXT.encode().hex().upper(),) * 6]
    assert answers["started"] == [("2024", "true")]


def rows(duckdb, sql):
    return json.loads(run(duckdb, "-json", "-c", sql).stdout.replace("[{]", "[]") or "[]")


def test_row_groups_are_compressed_and_their_statistics_are_exact(duckdb, fleet):
    path = fleet[0] / "run=many" / "blocks.parquet"
    chunks = rows(duckdb, f"FROM parquet_metadata('{path}')")
    assert {chunk["compression"] for chunk in chunks} == {"ZSTD"}
    assert {chunk["row_group_id"] for chunk in chunks} == {0, 1, 2}
    for chunk in chunks:
        column = chunk["path_in_schema"]
        (actual,) = rows(
            duckdb,
            f"SELECT min({column})::TEXT stats_min_value, max({column})::TEXT stats_max_value,"
            f" count(*) - count({column}) AS stats_null_count"
            f" FROM read_parquet('{path}', file_row_number = true)"
            f" WHERE file_row_number // 262144 = {chunk['row_group_id']}",
        )
        assert actual == {key: chunk[key] for key in actual}, column


@pytest.mark.parametrize(
    "flags, like",
    [
        ([], []),
        (["--from", "3", "--to", "6"], ["--allocated", "..6", "--freed", "3.."]),
        (["--in", "load_level", "--min-size", "8"], ["--in", "load_level", "--min-size", "8"]),
    ],
)
def test_blocks_have_their_times_stacks_and_scopes(duckdb, flags, like):
    run_dir = exported(game(), "parquet", *flags) / "run=test"
    found = rows(
        duckdb,
        f"""SELECT heap, address, size, birth_ns, death_ns, thread,
          (SELECT list(function ORDER BY depth) FROM '{run_dir}/frames.parquet' AS frames
           WHERE frames.stack_id = sites.stack_id) AS stack,
          (SELECT list(text ORDER BY depth) FROM '{run_dir}/scopes.parquet' AS scopes
           WHERE scopes.scope_id = blocks.scope_id) AS scopes
        FROM '{run_dir}/blocks.parquet' AS blocks JOIN '{run_dir}/sites.parquet' AS sites
        USING (site_id) ORDER BY birth_position""",
    )
    end = 6 if "--to" in flags else 180
    for row, block in zip(found, game().blocks(*like), strict=True):
        made, freed = block["allocated"], block["freed"]
        assert list(row.values()) == [
            *(block["heap"], int(block["address"], 16), block["size"], round(made["time"] * 1e9)),
            round(freed["time"] * 1e9) if freed and freed["time"] <= end else None,
            made["thread"].split()[0],
            [frame["function"] for frame in made["stack"]] or None,
            [scope["text"] for scope in block.get("scopes", [])] or None,
        ]


def test_sites_have_their_totals_and_marks_their_numbers(duckdb):
    run_dir = exported(game(), "parquet") / "run=test"
    sites = rows(duckdb, f"FROM '{run_dir}/sites.parquet'")
    for command, flags, columns in (
        ("allocations", [], ("allocated_bytes", "allocations")),
        ("heap", ["--at", "peak"], ("peak_bytes", "peak_count")),
        ("heap", [], ("end_bytes", "end_count")),
    ):
        tree = game().query(command, *flags, "--by", "heap,function")
        for measure, column in zip(("bytes", "count"), columns):
            sums = [Counter({(site["heap"], site["function"]): site[column]}) for site in sites]
            assert sum(sums, Counter()) == leaves(tree, measure)
    marks = rows(duckdb, f"SELECT kind, name, number, time_ns FROM '{run_dir}/marks.parquet'")
    assert [tuple(mark.values()) for mark in marks[2:4]] == [
        ("mark", "Level start", 2, 5_000_000_000),
        ("frame", "", 1, 2_000_000_000),
    ]


def test_duckdb_reads_our_csv(duckdb):
    path = exported(game(), "csv", "--measure", "allocations")
    (total,) = rows(duckdb, f"SELECT count(*), sum(size)::BIGINT FROM read_csv('{path}')")
    assert tuple(total.values()) == game().total("allocations")


PYARROW_READER = """
import glob, json, sys
import pyarrow.dataset, pyarrow.parquet

def rows_of(table, reader):
    paths = glob.glob(f"{sys.argv[1]}/run=*/{table}.parquet")
    if reader == "dataset":
        return pyarrow.dataset.dataset(paths, partitioning="hive").to_table()
    return pyarrow.parquet.read_table(paths)

tables = {table: rows_of(table, sys.argv[2]) for table in sys.argv[3:]}
sums = tables["blocks"].unify_dictionaries().group_by("run").aggregate([("size", "sum")])
print(json.dumps({
    "runs": tables["runs"].select(["run", "run_name"]).to_pylist(),
    "bytes": {row["run"]: row["size_sum"] for row in sums.to_pylist()},
    "have_run": [name for name, table in tables.items() if "run" in table.column_names],
}))
"""
TABLES = ["runs", "blocks", "sites", "frames", "scopes", "marks"]


def ask_pyarrow(python, directory, reader):
    return json.loads(run(python, "-c", PYARROW_READER, directory, reader, *TABLES).stdout)


@pytest.mark.parametrize("reader", ["read_table", "dataset"])
def test_pyarrow_reads_every_table_by_its_glob(python_with_pyarrow, fleet, reader):
    directory, traces = fleet
    found = ask_pyarrow(python_with_pyarrow, directory, reader)
    assert found["have_run"] == TABLES
    assert {row["run"]: row["run_name"] for row in found["runs"]} == {name: name for name in traces}
    assert found["bytes"] == {
        name: trace.total("allocations", "--allocated", "..end")[1]
        for name, trace in traces.items()
        if name != "empty"
    }


def test_a_run_that_pyarrow_takes_for_a_number_keeps_its_name(python_with_pyarrow, tmp_path):
    export(game(), tmp_path, "007")
    found = ask_pyarrow(python_with_pyarrow, tmp_path, "read_table")
    assert found["runs"] == [{"run": 7, "run_name": "007"}]


def test_the_table_of_runs_has_what_each_trace_lacks(duckdb, fleet):
    for name in ("game", "part"):
        (found,) = rows(duckdb, f"SELECT lacks FROM '{fleet[0]}/run={name}/runs.parquet'")
        assert ("lacks the peak" in found["lacks"]) if name == "part" else not found["lacks"]
