#include "support/checks.h"
#include "support/plain_finding.h"
#include "support/question.h"

#include <inttypes.h>

static void expect_finding(const struct subject *subject, const struct finding *actual,
                           const struct plain_note *note) {
    testing_describe("the finding at position %" PRIu64 ", address %#" PRIx64, note->position,
                     note->address);
    EXPECT_EQUAL(actual->position, note->position);
    EXPECT_EQUAL(actual->time_ns, note->time_ns);
    EXPECT_EQUAL(actual->block_address, note->address);
    EXPECT_EQUAL(actual->size, note->size);
    EXPECT_EQUAL(subject->heaps.items[actual->heap.value], note->heap);
    EXPECT_EQUAL(subject->stacks.items[actual->stack.value], note->stack);
    EXPECT_EQUAL(subject->threads.items[actual->thread.value], note->thread);
    struct plain_finding expected = plain_finding_explain(subject->history, note);
    EXPECT_EQUAL(actual->kind, expected.kind);
    EXPECT_EQUAL(actual->has_block, expected.block != NULL);
    if (expected.block)
        subject_expect_block(subject, &actual->life, expected.block);
}

static bool lies_over(const struct plain_block *block, const struct plain_block *older) {
    return older->heap == block->heap && plain_is_live_at(older, block->birth) &&
           max_u64(block->address, older->address) <
               min_u64(add_saturating(block->address, block->size),
                       add_saturating(older->address, older->size));
}

static bool is_misplaced(const struct subject *subject, const struct plain_block *block) {
    const struct trace *trace = subject->trace;
    array_each (gap, &trace->gaps)
        if (block->birth_ns >= gap->from_ns / trace->tick_ns * trace->tick_ns)
            return false;
    if (cast_heaps[block->heap].flags & HEAP_IS_MALLOC || block->birth < trace->positions.from)
        return false;
    for (const struct plain_block *older = subject->history->blocks.items; older < block; older++)
        if (lies_over(block, older))
            return true;
    return false;
}

static void expect_overlap(const struct subject *subject, const struct finding *actual,
                           const struct plain_block *block) {
    testing_describe("the overlap at position %" PRIu64, block->birth);
    EXPECT_EQUAL(actual->kind, FINDING_OVERLAP);
    EXPECT_EQUAL(actual->time_ns, block->birth_ns);
    EXPECT_EQUAL(actual->address, block->address);
    EXPECT_EQUAL(subject->stacks.items[actual->stack.value], block->stack);
    const struct plain_block *older = subject->history->blocks.items;
    while (older < block && older->birth != actual->life.block.birth)
        older++;
    EXPECT(actual->has_block && lies_over(block, older));
    subject_expect_block(subject, &actual->life, older);
}

// Checks those born before the position, from `*next` on, and counts them in `*total`.
static void expect_overlaps(const struct subject *subject, const struct question *question,
                            const struct findings *findings, uint64_t position, size_t *next,
                            uint64_t *total) {
    for (; *next < subject->history->blocks.count &&
           subject->history->blocks.items[*next].birth < position;
         ++*next) {
        const struct plain_block *block = &subject->history->blocks.items[*next];
        if (!question_holds(question, block) || !is_misplaced(subject, block))
            continue;
        if (*total < findings->kept.count)
            expect_overlap(subject, &findings->kept.items[*total], block);
        ++*total;
    }
}

void check_findings(struct subject *subject) {
    struct random *random = &subject->random;
    struct question question = question_of_all();
    question.heaps = random_one_in(random, 3) ? subject_any_heaps(subject) : 0;
    question.thread_salt = random_one_in(random, 3) ? random_next(random) : 0;
    uint64_t limit = random_one_in(random, 4) ? random_between(random, 1, 20) : 0;
    testing_describe("findings, limit %" PRIu64 ", of %s", limit, question_text(&question));

    CLEANUP(question_selection_free)
    struct selection selection = question_selection(&question, subject);
    CLEANUP(memory_cleanup) bool *heaps = subject_list_heaps(subject, question.heaps);
    struct filters filters = {selection, heaps};
    CLEANUP(findings_free) struct findings findings = {0};
    struct error err;
    EXPECT_OK(findings_make(&findings, subject->trace, &filters, limit, &err), err);

    uint64_t total = 0;
    size_t next_block = 0;
    array_each (note, &subject->history->notes) {
        struct plain_block like_it = {.heap = note->heap, .thread = note->thread};
        if (note_group_of(note->kind) != NOTES_FINDINGS || !question_holds(&question, &like_it))
            continue;
        expect_overlaps(subject, &question, &findings, note->position, &next_block, &total);
        if (total < findings.kept.count)
            expect_finding(subject, &findings.kept.items[total], note);
        total++;
    }
    expect_overlaps(subject, &question, &findings, POSITION_UNBOUNDED, &next_block, &total);
    EXPECT_EQUAL(findings.total, total);
    EXPECT_EQUAL(findings.kept.count, limit ? min_u64(limit, total) : total);
}
