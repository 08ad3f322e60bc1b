// The property tests prove only as much as their runs hold, so this checks what the first seeds
// reach.
#include "support/plain_finding.h"
#include "support/run_writer.h"
#include "support/sample.h"
#include "support/scratch.h"

enum { SEEDS = 16 };

static struct {
    size_t empty_blocks, huge_blocks, blocks_past_the_last_address, shared_addresses;
    size_t reallocs_in_place, moving_reallocs, split_reallocs, longest_chains;
    size_t temporaries, frees_by_other_threads, causes[DEATH_UNSEEN + 1];
    size_t equal_times, long_pauses, heaps_with_equal_names, nested_blocks;
    size_t findings[FINDING_DOUBLE_ALLOCATION + 1], marks, frame_boundaries, gaps;
    size_t inlined_frames, unresolved_frames, late_symbols;
    size_t reused_thread_ids, spans_of_notes_alone, slow_checkpoints, chained_directories;
    size_t later_site_totals;
} seen;

static void survey_blocks(const struct history *history) {
    const struct plain_operation *before = NULL;
    array_each (operation, &history->operations) {
        const struct plain_block *block = operation->block;
        bool follows_realloc_death =
            before && before->is_death && before->block->death.cause == DEATH_BY_REALLOC;
        seen.equal_times += before && before->time_ns == operation->time_ns;
        seen.long_pauses +=
            before && (operation->time_ns - before->time_ns) >> 8 >= history->run->tick_ns;
        if (operation->is_death) {
            seen.causes[block->death.cause]++;
            seen.temporaries += block->death.is_temporary;
            seen.frees_by_other_threads += block->death.thread != block->thread;
        } else if (follows_realloc_death) {
            bool stays = block->address == before->block->address;
            seen.reallocs_in_place += block->is_from_realloc && stays;
            seen.moving_reallocs += block->is_from_realloc && !stays;
            seen.split_reallocs += block->thread != before->block->death.thread && stays;
        }
        seen.shared_addresses += before && before->block->address == block->address &&
                                 before->block->heap != block->heap;
        seen.empty_blocks += block->size == 0;
        seen.huge_blocks += block->size >> 48 != 0;
        seen.blocks_past_the_last_address += block->address + block->size < block->address;
        seen.longest_chains += block->growth == BLOCK_MAX_GROWTH;
        seen.nested_blocks += cast_heaps[cast_heaps[block->heap].parent].parent != 0;
        before = operation;
    }
}

static void survey_notes(const struct history *history) {
    array_each (note, &history->notes) {
        seen.marks += note->kind == NOTE_MARK;
        seen.frame_boundaries += note->kind == NOTE_GAME_FRAME;
        seen.gaps += note->kind == NOTE_GAP;
        if (note_group_of(note->kind) == NOTES_FINDINGS)
            seen.findings[plain_finding_explain(history, note).kind]++;
    }
}

static void survey_file(const struct trace *trace) {
    array_each (frame, &trace->catalog.frames) {
        seen.inlined_frames += frame->symbol_count > 1;
        seen.unresolved_frames += id_is_set(frame->module) && frame->symbol_count == 0;
    }
    array_each (chunk, &trace->chunks.by_type[CHUNK_SYMBOLS])
        seen.late_symbols += chunk->span == trace->spans.count;
    array_each (heap, &trace->catalog.heaps)
        for (const struct heap *other = trace->catalog.heaps.items + 1; other < heap; other++)
            seen.heaps_with_equal_names += id_equal(other->name, heap->name);
    for (size_t number = 1; number < trace->spans.count; number++) {
        const struct span *span = &trace->spans.items[number];
        seen.spans_of_notes_alone += interval_is_empty(span->positions);
        seen.slow_checkpoints += span->checkpoint_span != span[-1].checkpoint_span &&
                                 span->checkpoint_span + 2 <= number;
        seen.later_site_totals += span->totals_span == number;
    }
    seen.chained_directories += trace->chunks.by_type[CHUNK_DIRECTORY].count > 1;
}

static void survey_thread_ids(const struct run *run) {
    struct run_writer writer;
    run_writer_begin(&writer, run, scratch_path("threads.memtrace"), 0);
    array_each (call, &run->calls)
        run_writer_play(&writer, call);
    seen.reused_thread_ids += writer.threads.count - writer.catalog.threads.count;
    run_writer_finish(&writer);
}

TEST(the_first_seeds_reach_every_awkward_case) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(sample_free) struct sample sample = {0};
        sample_make(&sample, seed, 0);
        CLEANUP(trace_cleanup)
        struct trace *walked = subject_open_trace(sample.trace->path, TRACE_CHECK_ALL);
        survey_blocks(&sample.history);
        survey_notes(&sample.history);
        survey_file(walked);
        survey_thread_ids(&sample.run);
    }
    EXPECT(seen.empty_blocks && seen.huge_blocks);
    EXPECT(seen.blocks_past_the_last_address && seen.shared_addresses);
    EXPECT(seen.reallocs_in_place && seen.moving_reallocs && seen.split_reallocs);
    EXPECT(seen.longest_chains);
    EXPECT(seen.temporaries && seen.frees_by_other_threads);
    for (size_t cause = 0; cause < COUNT_OF(seen.causes); cause++)
        EXPECT(seen.causes[cause]);
    EXPECT(seen.equal_times && seen.long_pauses);
    EXPECT(seen.heaps_with_equal_names && seen.nested_blocks);
    for (size_t kind = 0; kind < COUNT_OF(seen.findings); kind++)
        EXPECT(seen.findings[kind]);
    EXPECT(seen.marks && seen.frame_boundaries && seen.gaps);
    EXPECT(seen.inlined_frames && seen.unresolved_frames && seen.late_symbols);
    EXPECT(seen.reused_thread_ids);
    EXPECT(seen.spans_of_notes_alone && seen.slow_checkpoints && seen.later_site_totals);
    EXPECT(seen.chained_directories);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_seeds_reach_every_awkward_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
