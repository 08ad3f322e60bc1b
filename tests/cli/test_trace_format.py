"""Files are as docs/formats/trace.md says: a reader written from it agrees with memtrace."""

import os
import random
from collections import Counter, defaultdict, namedtuple

import pytest
import second_reader as spec
from known_traces import game, recorded, scripted, trimmed, troubles
from snapshot_harness import held

Operation = namedtuple("Operation", "position tick sign block death")


def random_script(steps):
    """Churn on three heaps, with enough live blocks for a checkpoint to take several spans."""
    choose = random.Random(1)
    lines, live = ["heap pool malloc", "heap gpu"], {}
    for step in range(steps):
        heap, address = choose.choice(["malloc", "pool", "gpu"]), choose.randrange(1, 20) << 12
        lines += [f"at {step // 3}us", f"thread {step // 7 % 3} worker", f"heap {heap}"]
        lines.append(f"stack main f{choose.randrange(4)} g{choose.randrange(3)}")
        if (heap, address) not in live:
            live[heap, address] = choose.randrange(2000)
            lines.append(f"malloc {address:x} {live[heap, address]}")
        elif choose.random() < 0.6:
            live[heap, address] += 8
            lines.append(f"realloc {address:x} {address:x} {live[heap, address]}")
        else:
            del live[heap, address]
            lines.append(f"free {address:x}")
    return "\n".join(lines)


def churn():
    return scripted(random_script(1500), 16)


TRACES = {
    "recorded": lambda: recorded("ledger"),
    "recorded with threads": lambda: recorded("threads"),
    "recorded and trimmed": lambda: trimmed(recorded("threads"), "event:9000", "event:12000"),
    "recorded with --keep": lambda: recorded("rounds", "--keep", "128k", input="\n" * 4),
    "marks, scopes and heaps": game,
    "findings and gaps": troubles,
    "trimmed after a gap": lambda: trimmed(troubles(), "9.5", "end"),
    "many checkpoints": churn,
}


@pytest.fixture(scope="module", params=TRACES)
def trace(request):
    return TRACES[request.param]()


@pytest.fixture(scope="module")
def reader(trace):
    return spec.Reader(trace.path.read_bytes())


@pytest.fixture(scope="module")
def operations(reader):
    """In order, starting with the births of the blocks that a trimmed trace inherits."""
    births = [Operation(block.birth, block.tick, 1, block, None) for block, _ in reader.lives]
    deaths = [Operation(end.position, end.tick, -1, born, end) for born, end in reader.lives if end]
    return sorted(births + deaths)


def each_span(reader, operations):
    """The number, row and operations of each span. Those of span 0 are the inherited births."""
    skipped = sum(operation.position < reader.spans[0].first for operation in operations)
    yield 0, reader.spans[0], operations[:skipped]
    for number, span in enumerate(reader.spans[1:], 1):
        start = skipped + span.first - reader.spans[0].first
        yield number, span, operations[start : start + span.operations]


def heap_of(reader, block):
    return reader.sites[block.site][0]


def seconds(reader, tick):
    return tick * reader.tick_ns / 1e9


def frames_of(reader, stack):
    for frame in reader.stack_frames(stack):
        module, offset = reader.frames[frame]
        module = os.path.basename(reader.modules[module][0])
        for function, file, line in reader.symbols.get(frame, [("", "", 0)]):
            # memtrace never shows the allocation functions themselves.
            if function not in ("malloc", "calloc", "realloc", "free"):
                yield function or f"{module}+{offset:#x}", file, line, module


def call_from_file(reader, tick, thread, stack):
    name = "{} ({})".format(*reader.threads[thread]) if thread else "(unknown thread)"
    return seconds(reader, tick), name, list(frames_of(reader, stack))


def call_from_json(call):
    frames = [(f["function"], f["file"], f["line"], f["module"]) for f in call["stack"]]
    return call["time"], call["thread"], frames


def test_both_readers_find_the_same_blocks(trace, reader):
    blocks = trace.blocks()
    assert len(blocks) == len(reader.lives) > 0
    for shown, (block, death) in zip(blocks, reader.lives):
        heap, stack = reader.sites[block.site]
        assert shown["heap"] == reader.heaps[heap].name
        assert (int(shown["address"], 16), shown["size"]) == (block.address, block.size)
        scopes = [(scope["kind"], scope["text"]) for scope in shown.get("scopes", [])]
        assert scopes == list(reader.scope_chain(block.scope))
        born = call_from_file(reader, block.tick, block.thread, stack)
        assert call_from_json(shown["allocated"]) == born
        assert (shown["allocated"].get("by") == "realloc") == block.from_realloc
        assert bool(shown["freed"]) == bool(death)
        if death:
            died = call_from_file(reader, death.tick, death.thread, death.stack)
            assert call_from_json(shown["freed"]) == died
            assert shown["freed"].get("by", "free") == death.cause


def test_both_readers_find_the_same_facts_about_the_run(trace, reader):
    info, notes = trace.info, reader.notes
    assert reader.is_finished and reader.release == "0.1.0"
    assert info["events"] == sum(span.events for span in reader.spans)
    assert info["allocations"] == sum(span.births for span in reader.spans)
    assert info["start"] == seconds(reader, reader.spans[0].first_tick)
    assert info["end"] == reader.properties[8][0] / 1e9
    assert info["command"] == reader.properties.get(2, (0, ""))[1]
    peak = max(reader.spans, key=lambda span: span.peak)
    assert info["peak"] == {"bytes": peak.peak, "time": seconds(reader, peak.peak_tick)}
    assert [heap["name"] for heap in info["heaps"]] == [heap.name for heap in reader.heaps[1:]]
    assert [(mark["name"], mark["time"]) for mark in info["marks"]] == [
        (note.text, seconds(reader, note.tick)) for note in notes if note.kind == spec.MARK
    ]
    assert [(gap["from"], gap["to"], gap["events"]) for gap in info["gaps"]] == [
        (note.address / 1e9, (note.address + note.size) / 1e9, note.value)
        for note in notes
        if note.kind == spec.GAP
    ]
    assert [(module["path"], module["build_id"]) for module in info["modules"]] == [
        reader.modules[note.module] for note in notes if note.kind == spec.MODULE_LOADED
    ]
    assert [(finding["address"], finding["time"]) for finding in trace.findings] == [
        (hex(note.address), seconds(reader, note.tick))
        for note in notes
        if note.kind in (32, 33, 38)
    ]


def test_each_position_has_exactly_one_operation(reader, operations):
    first, last = reader.spans[0], reader.spans[-1]
    positions = [each.position for each in operations if each.position >= first.first]
    assert positions == list(range(first.first, last.first + last.operations))


def test_span_rows_sum_up_their_operations(reader, operations):
    for number, span, own in each_span(reader, operations):
        if number == 0 or not own:
            assert span.operations == span.events == span.births == 0
            continue
        births = sum(each.sign > 0 for each in own)
        frees = sum(each.death.cause == "free" for each in own if each.death)
        assert (span.births, span.events) == (births, births + frees)
        assert span.first_tick == own[0].tick and span.last_tick >= own[-1].tick
        blocks = [each.block for each in own]
        assert span.lowest == min(block.address for block in blocks)
        assert span.highest == max(block.address + max(block.size, 1) - 1 for block in blocks)
        assert span.earliest_birth == min(span.first, *(block.birth for block in blocks))


def test_totals_and_heap_levels_match_a_replay(reader, operations):
    size, count, total = Counter(), Counter(), 0
    levels = defaultdict(dict)
    for level in reader.levels:
        levels[level.span][level.heap] = level
    for number, span, own in each_span(reader, operations):
        peaks = {total: (size[total], span.first, None)}
        for position, tick, sign, block, _ in own:
            heap = heap_of(reader, block)
            for level in [heap] if reader.heaps[heap].parent else [heap, total]:
                peaks.setdefault(level, (size[level], span.first, None))
                size[level] += sign * block.size
                count[level] += sign
                if size[level] > peaks[level][0]:
                    moment = (position + 1, tick) if number else (span.first, span.first_tick)
                    peaks[level] = (size[level], *moment)
        assert span.total == size[total]
        assert {heap: (row.bytes, row.count) for heap, row in levels[number].items()} == {
            heap: (size[heap], count[heap]) for heap in peaks if heap != total
        }
        for level, row in {total: span, **levels[number]}.items():
            peak, position, tick = peaks[level]
            assert (row.peak, row.peak_position) == (peak, position)
            # The level that a span began with has no operation to give it a tick.
            assert row.peak_tick <= span.last_tick if tick is None else row.peak_tick == tick


def test_site_changes_and_totals_match_a_replay(reader, operations):
    live = defaultdict(lambda: [0, 0])
    assert reader.of_type(spec.SITE_TOTALS, 0)
    for number, _, own in each_span(reader, operations):
        changes = defaultdict(lambda: [0] * 8)
        for _, _, sign, block, death in own:
            counts = (sign, not death, bool(death and death.temporary))
            counts += (not death and block.growth >= 3,)
            for pair, amount in enumerate(counts):
                changes[block.site][2 * pair] += amount
                changes[block.site][2 * pair + 1] += amount * block.size
            live[block.site][0] += sign
            live[block.site][1] += sign * block.size
        assert reader.by_site(spec.SITE_CHANGES, number, 9) == (changes if number else {})
        if totals := reader.by_site(spec.SITE_TOTALS, number, 3):
            assert totals == {0: [0, 0], **{site: pair for site, pair in live.items() if pair[0]}}


def test_site_sums_add_up_the_changes_of_32_spans():
    reader = spec.Reader(scripted(random_script(1500), 16).path.read_bytes())
    spans = [chunk.span for chunk in reader.of_type(spec.SITE_SUMS)]
    assert spans == list(range(32, len(reader.spans), 32)) != []
    for last in spans:
        sums = defaultdict(lambda: [0] * 8)
        for number in range(last - 31, last + 1):
            for site, change in reader.by_site(spec.SITE_CHANGES, number, 9).items():
                sums[site][2:] = map(sum, zip(sums[site][2:], change[2:]))
        assert reader.by_site(spec.SITE_SUMS, last, 9) == sums


def test_a_block_is_temporary_when_its_thread_frees_it_before_allocating_again(reader, operations):
    latest = {}
    for position, _, _, block, death in operations:
        if death:
            assert death.temporary == (latest.get(death.thread) == block)
        elif position >= reader.spans[0].first:
            latest[block.thread] = block


def test_seeking_from_checkpoints_matches_a_replay(reader):
    first, last = reader.spans[0].first, reader.spans[-1].first + reader.spans[-1].operations
    completions = [span.first + span.operations for span in reader.spans if span.checkpoint]
    anywhere = random.Random(1).choices(range(first, last + 1), k=4)
    for position in {last, *anywhere, *completions, *(max(end - 1, first) for end in completions)}:
        assert reader.seek(position) == reader.replay(position)


def assert_directory_lists_all(reader):
    listed = [
        (chunk.type, chunk.span, chunk.rows, len(chunk.payload), chunk.offset)
        for chunk in reader.chunks
        if chunk.flags & spec.COPY or not spec.LEVELS <= chunk.type <= spec.TRAILER
    ]
    assert reader.directory() == listed
    for kind, count in ((spec.SPANS, 14), (spec.LEVELS, 7)):
        copies = [c for c in reader.chunks if c.type == kind and c.flags & spec.COPY]
        assert [row for c in copies for row in c.table.rows(count)] == reader.rows(kind, count)


def test_the_directory_lists_every_chunk_or_a_copy_of_it(reader):
    assert_directory_lists_all(reader)


def test_a_long_trace_has_a_chain_of_directories():
    calls = "".join(f"malloc {n + 1:x} 1\n" for n in range(3000))
    trace = scripted("thread 1 main\n" + calls, 1)
    reader = spec.Reader(trace.path.read_bytes())
    assert len(reader.of_type(spec.DIRECTORY)) > 1
    assert_directory_lists_all(reader)
    assert trace.total("heap", "--at", "event:2999") == (2999, 2999)


def test_the_traces_here_reach_the_hard_cases():
    spans = spec.Reader(churn().path.read_bytes()).spans
    assert any(0 < span.checkpoint <= number for number, span in enumerate(spans))
    assert TRACES["recorded with --keep"]().info["start"] > 0


def test_a_snapshots_edges_give_the_leaks_that_memtrace_finds():
    trace = held("every_kind")
    reader = spec.Reader(trace.path.read_bytes())
    _before_destructors, note = [note for note in reader.notes if note.kind == 9]
    (_, blocks), (_, roots), (_, edges) = (reader.of_type(kind) for kind in (25, 26, 27))
    assert (blocks.rows, edges.rows) == (note.size, note.value)
    sources, targets = (
        list(spec.from_steps(map(spec.unzigzag, edges.table.column(i)))) for i in (0, 1)
    )
    reached = set(range(blocks.rows, blocks.rows + roots.rows))
    for _ in range(blocks.rows):
        reached |= {target for source, target in zip(sources, targets) if source in reached}
    assert blocks.rows + roots.rows - len(reached) == trace.total("leaks")[0]
    variables = [reader.symbols.get(frame) for kind, frame in roots.table.rows(2) if kind == 0]
    assert [("slots", "", 40)] in variables
