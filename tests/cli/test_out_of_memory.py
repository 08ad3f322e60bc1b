"""Failed allocations, and resident memory on the report and in the gates."""

import json

import pytest
from api_harness import played
from harness import build, memtrace, query, record
from known_traces import explanation, game, new_directory

MIB = 1 << 20


def recorded(scenario, status=0):
    return record(new_directory(), build("shortages.cpp"), scenario, status=status)


def counted_findings(trace):
    flags = ["--max-findings", 99, "--allow-incomplete"]
    return trace.query("check", *flags)["rules"][0]["actual"]


def test_the_report_leads_with_the_allocation_that_ended_the_run():
    trace = recorded("throws", status=128 + 6)
    probe, failure, crash = trace.findings
    assert [probe["survived"], failure["survived"], crash["kind"]] == [True, False, "crash"]
    assert (failure["kind"], failure["size"]) == ("failed-allocation", 1 << 60)
    assert MIB <= failure["live"]["bytes"] < MIB + 100_000
    assert trace.query("report", "--top", 1)["ended_by"] == [failure, crash]
    assert counted_findings(trace) == 2
    lead = memtrace("report", trace.path).stdout.partition("At the peak")[0]
    assert "`read_header` (shortages.cpp:14) asked malloc for 1.00 EiB" in lead
    assert "with 1.00 MiB from `innocent`" in lead


@pytest.mark.parametrize(
    "scenario, status, is_survived",
    [("gives_up", 1, False), ("goes_on", 0, True), ("fails_much_later", 1, True)],
)
def test_one_that_the_program_survives_is_listed_but_not_counted(scenario, status, is_survived):
    trace = recorded(scenario, status)
    assert [finding["survived"] for finding in trace.findings] == [is_survived]
    assert counted_findings(trace) == (not is_survived)


@pytest.mark.parametrize(
    "size, state", [(601, "full"), (301, "fragmented"), (300, "had-room")], ids=str
)
def test_a_custom_heap_was_full_or_fragmented(size, state):
    blocks = [f"allocate 0 {4096 + offset} 200 0" for offset in (100, 600)]
    trace = played(["create 0 :H", "add_core 0 4096 1000", *blocks, f"allocate 0 0 {size} 1"])
    (failure,) = trace.findings
    assert (failure["heap"], failure["size"], failure["heap_state"]) == ("H", size, state)
    assert (failure["free"], failure["largest_free"]) == (600, 300)
    assert failure["live"] == {"bytes": 400, "count": 2}
    assert "the largest free run was 300 B" in memtrace("findings", trace.path).stdout


def test_the_report_shows_rss_only_when_it_is_far_above_the_live_bytes():
    trace = recorded("maps")
    excess = trace.query("report")["rss_excess"]
    assert 64 * MIB <= excess["resident"] <= 72 * MIB and excess["live"] < 2 * MIB
    reason = "64.0 MiB is memory that the program mapped itself, mostly in `map_table`"
    assert excess["reason"].startswith(reason)
    assert trace.query("rss")["excess"] == excess
    assert reason in memtrace("report", trace.path).stdout

    plain = recorded("goes_on")
    assert plain.query("report")["rss_excess"] is None
    assert "Resident" not in memtrace("report", plain.path).stdout


def test_rss_is_gated_and_compared_without_the_tracers_share(tmp_path):
    small, large = recorded("goes_on"), recorded("maps")
    parts = {part["name"]: part["bytes"] for part in large.query("rss")["parts"]}
    (rule,) = large.query("check", "--max-rss", "80M")["rules"]
    assert rule["actual"] == sum(parts.values()) - parts["tracer"] > 64 * MIB
    assert "anonymous maps" in memtrace("check", large.path, "--max-rss", "60M", status=3).stdout
    (tmp_path / "budget.json").write_text(json.dumps({"rules": [{"max-rss": "60M"}]}))
    memtrace("check", large.path, "--budget", tmp_path / "budget.json", status=3)
    memtrace("check", small.path, "--budget", tmp_path / "budget.json")

    largest = query("diff", small.path, large.path, "--measure", "rss")["children"][0]
    assert (largest["name"], largest["bytes"]) == ("anonymous maps", 64 * MIB)
    growth = ["--baseline", small.path, "--measure", "rss", "--max-growth"]
    memtrace("check", large.path, *growth, "60M", status=3)
    memtrace("check", large.path, *growth, "70M")


def test_rss_cannot_be_judged_without_a_reading():
    path = game().path
    assert "no reading" in memtrace("check", path, "--max-rss", "1G", status=3).stdout
    assert "no reading" in explanation("diff", path, path, "--measure", "rss")
    assert "resident" in explanation("export", path, "--format=folded", "--measure=rss", status=2)
