"""Budget files: how they are read, and their rules against a plain replay."""

import json
import random
from pathlib import Path

import pytest
from harness import BUILD_DIR, PROGRAMS, memtrace, record
from known_traces import explanation, game, outline, scripted

SAMPLE = PROGRAMS / "query" / "game.budget.json"
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "ci" / "budget.json"


def judged(trace, budget, *flags):
    result = memtrace("check", trace.path, "--budget", budget, "--json", *flags, status=None)
    answer = json.loads(result.stdout)
    assert result.returncode == (0 if answer["passed"] else 3)
    return answer["rules"]


@pytest.fixture
def judge(tmp_path):
    def judge(trace, rules, *flags):
        (tmp_path / "budget.json").write_text(json.dumps({"rules": rules}))
        return judged(trace, tmp_path / "budget.json", *flags)

    return judge


def test_the_sample_gives_each_limit_a_verdict():
    rules = judged(game(), SAMPLE, "--by", "function")
    assert [(rule["name"], rule["limit"], rule["actual"], rule["passed"]) for rule in rules] == [
        ("quiet frames", 0, 2, False),
        ("textures (max-peak)", 1536, 12, True),
        ("textures (max-live)", 8, 8, True),
        ("level one", 27, 28, False),
        ("max-allocated, thread loader, in load_level, in Pool::grow", 12, 12, True),
        ("max-findings", 0, 0, True),
    ]
    worst = {"name": "frame 2", "number": 2, "from": 3.001, "to": 7}
    assert rules[0]["periods"] == {"count": 3, "failed": 3, "worst": worst}
    assert outline(rules[0]["tree"]) == {"read_file": 192}
    assert '"Level start" never ends' in rules[3]["warning"]


def test_the_example_budget_catches_the_games_leak_and_double_free(tmp_path):
    rules = judged(record(tmp_path, BUILD_DIR.resolve() / "examples" / "game"), EXAMPLE)
    assert {rule["kind"]: rule["actual"] for rule in rules if not rule["passed"]} == {
        "max-left": 384 * 1024 + 64 * 48,
        "max-findings": 1,
    }
    assert rules[0]["periods"]["count"] == 360 and all(rule["matched"] for rule in rules)


def random_run(generator):
    """A script, and its steps: ("+" or "-", heap, size, id), ("mark", name) or ("frame",)."""
    lines, steps, live = ["thread 1 main", "stack main"], [], []
    for number in range(1, 150):
        lines.append(f"at {number}")
        dice = generator.random()
        if dice < 0.25:
            step = generator.choice([("mark", "a1"), ("mark", "a2"), ("mark", "b"), ("frame",)])
            lines.append(" ".join(step))
        elif dice < 0.65 or not live:
            step = ("+", generator.choice(["malloc", "gpu"]), generator.randrange(100), number)
            live.append(step)
            lines += [f"heap {step[1]}", f"malloc {number}000 {step[2]}"]
        else:
            step = ("-", *live.pop(generator.randrange(len(live)))[1:])
            lines += [f"heap {step[1]}", f"free {step[3]}000"]
        steps.append(step)
    return "\n".join(lines), steps


def plain_periods(steps, rule):
    def matches(step, key):
        return key in rule and step[0] == "mark" and step[1].startswith(rule[key].rstrip("*"))

    periods, opened = [], None if "from" in rule else 0
    for index, step in enumerate(steps):
        if opened is not None and matches(step, "to"):
            periods.append((opened, index))
            opened = None if "from" in rule else index
        if opened is None and matches(step, "from"):
            opened = index
    if "to" not in rule:
        periods.append((opened, len(steps)))
    if "each" not in rule:
        return periods
    frames = [index for index, step in enumerate(steps) if step == ("frame",)] + [len(steps)]
    return [
        (first, min(following, end))
        for start, end in periods
        for first, following in zip(frames, frames[1:])
        if start <= first < end
    ]


def plain_readings(steps, start, end, heap):
    def level(steps):
        signs = {"+": 1, "-": -1}
        return sum(signs[s[0]] * s[2] for s in steps if s[0] in signs and heap in ("*", s[1]))

    made = [step for step in steps[start:end] if step[0] == "+" and heap in ("*", step[1])]
    return {
        "max-peak": max(level(steps[:index]) for index in range(start, end + 1)),
        "max-live": level(steps[:end]),
        "max-left": level(step for step in made if ("-", *step[1:]) not in steps[:end]),
        "max-allocations": len(made),
        "max-allocated": level(made),
    }


@pytest.mark.parametrize("seed", range(12))
def test_every_limit_in_every_kind_of_period_equals_a_plain_replay(seed, judge):
    script, steps = random_run(random.Random(seed))
    times = [{}, {"from": "a*", "to": "b"}, {"from": "b", "to": "b"}, {"from": "a1"}, {"to": "b"}]
    limits = {"max-peak": 300, "max-live": 300, "max-left": 50}
    limits |= {"max-allocations": 3, "max-allocated": 150}
    rules = [
        {**period, **each, "heap": heap, kind: limit}
        for period in times
        for each in ({}, {"each": "frame"})
        for heap in ("*", "gpu")
        for kind, limit in limits.items()
    ]
    for rule, verdict in zip(rules, judge(scripted(script, 7), rules), strict=True):
        kind = verdict["kind"]
        periods = plain_periods(steps, rule)
        values = [plain_readings(steps, *period, rule["heap"])[kind] for period in periods]
        failed = sum(value > rule[kind] for value in values)
        assert (verdict["matched"], verdict["passed"]) == (
            bool(values),
            bool(values) and not failed,
        )
        explained = verdict["tree"]["count" if kind == "max-allocations" else "bytes"]
        assert verdict["actual"] == explained == max(values, default=0), rule
        if "periods" in verdict:
            assert verdict["periods"]["count"] == len(values), rule
            assert verdict["periods"]["failed"] == failed, rule


def test_a_limit_at_a_mark_holds_at_each_occurrence(judge):
    (rule,) = judge(game(), [{"at": "Level start", "max-live": 3}])
    assert (rule["actual"], rule["time"], rule["periods"]["failed"]) == (11, 5, 1)
    assert judge(game(), [{"at": "Level start#1", "max-live": 3}])[0]["passed"]


def test_a_nested_heap_counts_once_in_the_total_and_in_full_under_a_filter(judge):
    rules = [{"max-peak": 0}, {"in": "game+0x1234", "max-peak": 0}]
    assert [rule["actual"] for rule in judge(game(), rules)] == [game().info["peak"]["bytes"], 768]


@pytest.mark.parametrize(
    "rule",
    [
        {"in": "never_allocates"},
        {"from": "Level 9 *", "to": "end"},
        {"from": "Level start#2", "to": "Level 1 loaded"},
        {"each": "frame", "from": "100"},
    ],
)
def test_a_rule_that_matches_nothing_fails_unless_it_may(rule, judge):
    rule = {**rule, "max-allocations": 0}
    strict, lenient = judge(game(), [rule, {**rule, "may-match-nothing": True}])
    assert (strict["passed"], lenient["passed"], lenient["matched"]) == (False, True, False)


def test_filters_on_the_command_line_are_defaults_and_growth_can_be_per_heap(judge):
    rules = [{"max-growth": "0%"}, {"heap": "arena", "max-growth": 0, "may-match-nothing": True}]
    baseline = scripted("thread 1 t\nheap gpu\nmalloc 10 1000").path
    verdicts = judge(game(), rules, "--heap", "gpu", "--baseline", baseline)
    assert [(rule["baseline"], rule["actual"]) for rule in verdicts] == [(1000, 24), (0, 768)]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\ufeff// Ours\n" + text.replace(" }", ", } /* x */")).encode(),
        lambda text: text.replace("max-peak", "MaxPeak").replace('"in"', '"function"').encode(),
        lambda text: text.replace("1.5 KiB", "1,5\u00a0kb").replace(": 0", ": 0.0").encode(),
        lambda text: json.dumps(json.loads(text)["rules"]).encode(),
    ],
)
def test_a_budget_as_people_save_it_reads_the_same(change, tmp_path):
    (tmp_path / "budget").write_bytes(change(SAMPLE.read_text()))
    assert judged(game(), tmp_path / "budget") == judged(game(), SAMPLE)


@pytest.mark.parametrize(
    "rule, expected",
    [
        ('{"max-peek": 1}', 'did you mean "max-peak"'),
        ('{"heap": "gpu"}', "has no limit"),
        ('{"max-peak": "1,500 MiB"}', "1.5MiB"),
        ('{"max-peak": -1}', "does not take"),
        ('{"max-peak": null}', "needs a text or a number"),
        ('{"max-peak": 1, "max_peak": 2}', "twice"),
        ('{"max-peak": 1, "heap": []}', "needs a text"),
        ('{"max-peak": 1, "scope": "textures"}', "KIND=TEXT"),
        ('{"max-peak": 1, "each": "level"}', '"from" and "to"'),
        ('{"max-peak": 1, "at": "end"}', 'with "to"'),
        ('{"max-peak": 1, "measure": "count"}', "max-growth"),
        ('{"max-peak": 1, "may-match-nothing": "maybe"}', "true nor false"),
        ('{"max-findings": 0, "each": "frame"}', "whole run"),
        ('{"allocated": "8k"}', "max-allocated"),
        ('"max-peak"', "must be an object"),
        ("{'max-peak': 1}", "double quotes"),
        (",".join(['{"max-peak": 1}'] * 1001), "at most 1000"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_rule_is_refused_with_its_line(rule, expected, tmp_path):
    (tmp_path / "budget.json").write_text(f'{{"rules": [\n\n{rule}]}}')
    message = explanation("check", game().path, "--budget", tmp_path / "budget.json")
    assert "budget.json: line 3: " in message and expected in message


@pytest.mark.parametrize("text", [None, "", "{}", '{"rules": []}', '{"rule": [{"max-peak": 1}]}'])
def test_a_missing_or_empty_budget_is_never_a_pass(text, tmp_path):
    if text is not None:
        (tmp_path / "budget.json").write_text(text)
    flags = ["--max-peak", "1g", "--budget", tmp_path / "budget.json"]
    assert "cannot read the budget" in explanation("check", game().path, *flags)
