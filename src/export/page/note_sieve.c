#include "export/page/note_sieve.h"

#include "base/os/os.h"
#include "export/page/snapshot_sieve.h"
#include "trace/model/note_cells.h"
#include "trace/write/trim/sieve.h"

#include <string.h>

// For each block that a page may hold: bytes of game frames, and of ranges, as the file has them;
// and the blocks and pointers of snapshots. Marks get half a byte.
enum { NOTE_BYTES_PER_BLOCK = 2, SNAPSHOT_ROWS_PER_BLOCK = 3, BYTES_PER_MARK = 8 };

void note_sieve_free(struct note_sieve *sieve) {
    map_free(&sieve->kept_findings);
}

static uint64_t key_of_call(uint64_t position, struct stack_id stack, uint64_t address) {
    return hash_u64(hash_u64(position) ^ stack.value) ^ address;
}

static void list_findings(struct note_sieve *sieve) {
    array_each (finding, sieve->terms.findings) {
        sieve->keeps_crash |= finding->kind == FINDING_CRASH;
        if (!finding->has_block ||
            births_find(&sieve->terms.choice->births, finding->life.block.birth) != SIZE_MAX)
            map_put(&sieve->kept_findings,
                    key_of_call(finding->position, finding->stack, finding->address), true);
    }
}

// Half of the ranges or of the game frames would give wrong answers, so they go or stay together.
static bool is_group_too_large(const struct note_terms *terms, enum note_group group) {
    const struct export *export = terms->export;
    // The ranges that are in force at the start may have been noted at any time before.
    size_t first_span =
        group == NOTES_RANGES ? 0 : trace_span_before(export->trace, export->from.end);
    size_t end_span = (size_t)min_u64(trace_span_before(export->trace, export->to.end) + 2,
                                      export->trace->spans.count);
    struct chunk_slice chunks =
        trace_chunks(export->trace, (enum chunk_type)(CHUNK_NOTES + group), first_span, end_span);
    uint64_t bytes = 0;
    array_each (chunk, &chunks)
        bytes += chunk->size;
    return bytes > NOTE_BYTES_PER_BLOCK * terms->most_blocks;
}

static bool do_snapshots_fit(const struct note_terms *terms) {
    uint64_t rows = 0;
    array_each (snapshot, &terms->export->trace->snapshots)
        if (export_holds(terms->export, snapshot->position, snapshot->time_ns))
            rows = add_saturating(rows, add_saturating(snapshot->blocks, snapshot->edges));
    return rows <= SNAPSHOT_ROWS_PER_BLOCK * terms->most_blocks;
}

void note_sieve_init(struct note_sieve *sieve, struct note_terms terms) {
    *sieve = (struct note_sieve){.terms = terms,
                                 .is_filtered = export_is_filtered(terms.export),
                                 .keeps_earlier_snapshots = terms.choice->kind == CHOICE_OF_ALL &&
                                                            do_snapshots_fit(&terms)};
    sieve->keeps_crash = !sieve->is_filtered;
    sieve->has_excess[EXCESS_GAME_FRAMES] = is_group_too_large(&terms, NOTES_GAME_FRAMES);
    sieve->has_excess[EXCESS_RANGES] = is_group_too_large(&terms, NOTES_RANGES);
    list_findings(sieve);
}

static bool keeps_finding(struct note_sieve *sieve, const struct note *note) {
    if (note->kind == NOTE_CRASH || note->kind == NOTE_CRASH_POINTER)
        return sieve->keeps_crash;
    if (sieve->terms.choice->kind == CHOICE_OF_SAMPLE)
        return false;
    if (!sieve->is_filtered && sieve->terms.choice->kind == CHOICE_OF_ALL) {
        sieve->has_excess[EXCESS_FINDINGS] |= ++sieve->findings_seen > MOST_FINDINGS_IN_PAGE;
        return !sieve->has_excess[EXCESS_FINDINGS];
    }
    sieve->has_excess[EXCESS_FINDINGS] |= sieve->terms.findings->count >= MOST_FINDINGS_IN_PAGE;
    return map_get(&sieve->kept_findings,
                   key_of_call(note->position, note->stack, note_to_cells(note).address));
}

static bool keeps_heap(const struct note_sieve *sieve, struct heap_id heap) {
    return !sieve->is_filtered || sieve->terms.choice->heaps[heap.value];
}

static bool keeps_range(const struct note_sieve *sieve, const struct note *note) {
    if (sieve->has_excess[EXCESS_RANGES] || sieve->terms.choice->kind == CHOICE_OF_SAMPLE)
        return false;
    if (note->kind == NOTE_CORE_ADD || note->kind == NOTE_CORE_REMOVE)
        return keeps_heap(sieve, note->core.heap);
    return !sieve->is_filtered;
}

static bool keeps_mark(struct note_sieve *sieve, const struct note *note) {
    sieve->mark_bytes += BYTES_PER_MARK + strlen(note->mark.name);
    sieve->has_excess[EXCESS_MARKS] |= sieve->mark_bytes > sieve->terms.most_blocks / 2;
    return !sieve->has_excess[EXCESS_MARKS];
}

static bool keeps_snapshot_note(struct note_sieve *sieve, const struct note *note) {
    if (sieve->terms.choice->kind == CHOICE_OF_SAMPLE)
        return false;
    const struct snapshot_entry *last = export_last_snapshot(sieve->terms.export);
    bool is_kept = sieve->keeps_earlier_snapshots || (last && last->span == note->span);
    sieve->has_excess[EXCESS_SNAPSHOTS] |= !is_kept;
    return is_kept;
}

static bool keeps_general(struct note_sieve *sieve, const struct note *note) {
    if (note->kind == NOTE_HEAP_CREATE || note->kind == NOTE_HEAP_DESTROY)
        return keeps_heap(sieve, note->heap.id);
    // Of those before the period, the builder keeps only what is still in force.
    if (!export_holds(sieve->terms.export, note->position, note->time_ns))
        return true;
    if (note->kind == NOTE_MARK)
        return keeps_mark(sieve, note);
    return note->kind != NOTE_SNAPSHOT || keeps_snapshot_note(sieve, note);
}

bool note_sieve_keeps(struct note_sieve *sieve, struct note *note) {
    enum note_group group = note_group_of(note->kind);
    bool is_in_period = export_holds(sieve->terms.export, note->position, note->time_ns);
    if (group == NOTES_FINDINGS)
        return is_in_period && keeps_finding(sieve, note);
    // The call that made a heap or a range may be of code or of a time that is left out.
    if (sieve->is_filtered || !is_in_period)
        note->stack = NO_STACK;
    if (sieve->is_filtered)
        note->thread = NO_THREAD;
    if (group == NOTES_GAME_FRAMES)
        return !sieve->has_excess[EXCESS_GAME_FRAMES];
    return group == NOTES_RANGES ? keeps_range(sieve, note) : keeps_general(sieve, note);
}

bool note_sieve_keeps_snapshot(struct note_sieve *sieve, struct snapshot *snapshot) {
    if (sieve->is_filtered)
        snapshot_keep_blocks(snapshot, &sieve->terms.choice->births, sieve->terms.stand_in);
    bool fits = snapshot->blocks.count + snapshot->edges.count <=
                SNAPSHOT_ROWS_PER_BLOCK * sieve->terms.most_blocks;
    sieve->has_excess[EXCESS_SNAPSHOTS] |= !fits;
    return fits;
}

char *note_sieve_describe_excess(const struct note_sieve *sieve) {
    static const char *const names[EXCESS_COUNT] = {[EXCESS_MARKS] = "the later marks",
                                                    [EXCESS_FINDINGS] =
                                                        "the findings after the first 10,000",
                                                    [EXCESS_GAME_FRAMES] = "game frames",
                                                    [EXCESS_RANGES] = "cores, mappings and RSS",
                                                    [EXCESS_SNAPSHOTS] = "some or all snapshots"};
    struct text_stream text;
    FILE *out = text_stream_open(&text);
    const char *lead = TO_STAY_SMALL "the page leaves out ";
    for (enum excess excess = 0; excess < EXCESS_COUNT; excess++) {
        if (!sieve->has_excess[excess])
            continue;
        fprintf(out, "%s%s", lead, names[excess]);
        lead = ", and ";
    }
    CLEANUP(memory_cleanup) char *description = text_stream_close(&text);
    return text.length ? TAKE(description) : NULL;
}
