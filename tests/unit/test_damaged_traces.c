// A file that is cut or has a wrong byte, against the replay of its sound prefix.
#include "analysis/select/block_list.h"
#include "support/checks.h"
#include "support/sample.h"
#include "support/scratch.h"

#include <inttypes.h>
#include <string.h>

enum { SEEDS = 8, CALLS = 250, FLAWS_PER_SEED = 12, FEW_CALLS = 6 };

struct victim {
    struct sample sample;
    byte_array bytes;
    ARRAY(struct chunk) chunks; // In the order of the file.
    const char *path;
};

static void victim_make(struct victim *victim, uint64_t seed, size_t call_count) {
    sample_make(&victim->sample, seed, call_count);
    victim->bytes = scratch_read(victim->sample.trace->path);
    victim->path = scratch_path("damaged.memtrace");
    struct chunk chunk;
    for (uint64_t offset = TRACE_HEADER_BYTES; offset < victim->bytes.count;
         offset = chunk_end(&chunk)) {
        EXPECT(chunk_read_header(victim->sample.trace->source, offset, &chunk));
        array_push(&victim->chunks, chunk);
    }
}

static void victim_free(struct victim *victim) {
    sample_free(&victim->sample);
    array_free(&victim->bytes);
    array_free(&victim->chunks);
}

// Each chunk is as likely as any other, and the last few, which are unlike the rest, more so.
static const struct chunk *any_chunk(struct victim *victim) {
    struct random *random = &victim->sample.subject.random;
    size_t count = victim->chunks.count;
    EXPECT(count > 0);
    size_t from_end = random_below(random, random_one_in(random, 4) ? min_u64(count, 7) : count);
    return &victim->chunks.items[count - 1 - from_end];
}

// The spans whose rows end by `sound_bytes`.
static struct history_bounds sound_prefix(const struct victim *victim, uint64_t sound_bytes) {
    const struct trace *whole = victim->sample.trace;
    size_t spans = 0;
    bool has_end_time = false;
    array_each (chunk, &victim->chunks) {
        if (chunk_end(chunk) > sound_bytes || chunk->flags & CHUNK_IS_COPY)
            continue;
        spans += chunk->type == CHUNK_SPANS;
        has_end_time |= chunk->type == CHUNK_PROPERTIES && spans == whole->spans.count;
    }
    const struct span *last = &whole->spans.items[spans ? spans - 1 : 0];
    return (struct history_bounds){{0, last->positions.to},
                                   {0, sample_count_notes(whole, spans)},
                                   0,
                                   has_end_time ? whole->end_ns : last->last_ns};
}

static void expect_prefix(struct victim *victim, const struct trace *trace, uint64_t sound_bytes,
                          void (*check)(struct subject *)) {
    CLEANUP(history_free) struct history prefix = {0};
    history_take_part(&prefix, &victim->sample.history, sound_prefix(victim, sound_bytes));
    CLEANUP(subject_free) struct subject subject = {0};
    subject_init(&subject, trace, &prefix, random_next(&victim->sample.subject.random));
    check(&subject);
}

static void expect_cut(struct victim *victim, uint64_t size, void (*check)(struct subject *)) {
    testing_describe("a cut at byte %" PRIu64, size);
    scratch_write(victim->path, victim->bytes.items, size);
    struct error err;
    CLEANUP(trace_cleanup)
    struct trace *trace = trace_open(victim->path, TRACE_CHECK_AS_READ, &err);
    if (size < TRACE_HEADER_BYTES) {
        EXPECT(!trace && err.hint[0]);
        return;
    }
    EXPECT_OK(trace, err);
    EXPECT_EQUAL(trace->chunks.state, FILE_CUT);
    EXPECT(!trace_is_complete(trace));
    expect_prefix(victim, trace, size, check);
}

static void check_cuts(uint64_t seed) {
    CLEANUP(victim_free) struct victim victim = {0};
    victim_make(&victim, seed, CALLS);
    struct random *random = &victim.sample.subject.random;
    for (int i = 0; i < FLAWS_PER_SEED; i++) {
        const struct chunk *chunk = any_chunk(&victim);
        uint64_t last = random_one_in(random, 3) ? chunk->offset : chunk_end(chunk) - 1;
        expect_cut(&victim, random_between(random, chunk->offset, last),
                   check_everything_but_names);
    }
}

// Opened without checking, it may find the flaw only when a query reads it, but never misleads.
static void expect_right_or_refused(struct victim *victim, uint64_t sound_bytes) {
    CLEANUP(trace_cleanup)
    struct trace *trace = subject_open_trace(victim->path, TRACE_CHECK_AS_READ);
    struct selection all = selection_of_all();
    CLEANUP(block_list_free) struct block_list list = {0};
    struct error err;
    bool has_everything = trace->positions.to == victim->sample.history.positions.to &&
                          trace->end_ns == victim->sample.history.end_ns;
    if (block_list_make(&list, trace, &all, BLOCKS_OLDEST_FIRST, 0, &err))
        expect_prefix(victim, trace, has_everything ? UINT64_MAX : sound_bytes, check_all_blocks);
    else
        EXPECT_EQUAL(err.kind, ERROR_DAMAGED);
}

static void write_flipped(struct victim *victim, uint64_t offset) {
    testing_describe("a wrong byte at %" PRIu64, offset);
    EXPECT(offset < victim->bytes.count);
    uint8_t bits = (uint8_t)random_between(&victim->sample.subject.random, 1, 255);
    victim->bytes.items[offset] ^= bits;
    scratch_write(victim->path, victim->bytes.items, victim->bytes.count);
    victim->bytes.items[offset] ^= bits;
}

static void check_flips(uint64_t seed) {
    CLEANUP(victim_free) struct victim victim = {0};
    victim_make(&victim, seed, CALLS);
    for (int i = 0; i < FLAWS_PER_SEED; i++) {
        const struct chunk *chunk = any_chunk(&victim);
        uint64_t offset =
            random_between(&victim.sample.subject.random, chunk->offset, chunk_end(chunk) - 1);
        write_flipped(&victim, offset);
        bool loses_nothing = offset >= chunk->offset + CHUNK_HEADER_BYTES &&
                             (chunk->type == CHUNK_SYMBOLS || chunk->type >= CHUNK_DIRECTORY ||
                              chunk->flags & CHUNK_IS_COPY);
        uint64_t sound_bytes = loses_nothing ? UINT64_MAX : chunk->offset;
        CLEANUP(trace_cleanup)
        struct trace *trace = subject_open_trace(victim.path, TRACE_CHECK_ALL);
        EXPECT_EQUAL(trace->chunks.state, FILE_DAMAGED);
        EXPECT_EQUAL(trace->chunks.flaw_offset, chunk->offset);
        EXPECT(!trace_is_complete(trace));
        expect_prefix(&victim, trace, sound_bytes, check_everything_but_names);
        expect_right_or_refused(&victim, sound_bytes);
    }
}

TEST(a_cut_file_answers_as_its_sound_prefix) {
    for_each_seed(SEEDS, check_cuts);
}

TEST(a_small_file_cut_at_every_offset_keeps_all_its_whole_spans) {
    CLEANUP(victim_free) struct victim victim = {0};
    victim_make(&victim, 2, FEW_CALLS);
    EXPECT(victim.sample.trace->spans.count > 2);
    for (uint64_t size = 0; size < victim.bytes.count; size++)
        expect_cut(&victim, size, check_summary);
}

TEST(a_file_with_a_wrong_byte_answers_as_its_sound_prefix) {
    for_each_seed(SEEDS, check_flips);
}

TEST(any_wrong_byte_in_the_file_header_is_refused_with_a_reason) {
    CLEANUP(victim_free) struct victim victim = {0};
    victim_make(&victim, 2, FEW_CALLS);
    for (uint64_t offset = 0; offset < TRACE_HEADER_BYTES; offset++) {
        write_flipped(&victim, offset);
        struct error err;
        EXPECT(!trace_open(victim.path, TRACE_CHECK_AS_READ, &err));
        EXPECT(strstr(err.message,
                      offset < TRACE_MAGIC_BYTES ? "not a memtrace trace" : "header is damaged"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_file_answers_as_its_sound_prefix),
        cmocka_unit_test(a_small_file_cut_at_every_offset_keeps_all_its_whole_spans),
        cmocka_unit_test(a_file_with_a_wrong_byte_answers_as_its_sound_prefix),
        cmocka_unit_test(any_wrong_byte_in_the_file_header_is_refused_with_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
