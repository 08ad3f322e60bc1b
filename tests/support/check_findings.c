#include "support/checks.h"
#include "support/plain_finding.h"
#include "support/question.h"

#include <inttypes.h>

static void expect_finding(const struct subject *subject, const struct finding *actual,
                           const struct note *note) {
    testing_describe("the finding at position %" PRIu64 ", address %#" PRIx64, note->position,
                     note->address);
    EXPECT_EQUAL(actual->note.position, note->position);
    EXPECT_EQUAL(actual->note.time_ns, note->time_ns);
    EXPECT_EQUAL(actual->note.address, note->address);
    EXPECT_EQUAL(actual->note.size, note->size);
    EXPECT_EQUAL(subject->heaps.items[actual->note.heap], note->heap);
    EXPECT_EQUAL(subject->stacks.items[actual->note.stack], note->stack);
    EXPECT_EQUAL(subject->threads.items[actual->note.thread], note->thread);
    struct plain_finding expected = plain_finding_explain(subject->history, note);
    EXPECT_EQUAL(actual->kind, expected.kind);
    EXPECT_EQUAL(actual->has_block, expected.block != NULL);
    if (expected.block)
        subject_expect_block(subject, &actual->life, expected.block);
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
    array_each (note, &subject->history->notes) {
        struct plain_block like_it = {.heap = note->heap, .thread = note->thread};
        if (note_group_of(note->kind) != NOTES_FINDINGS || !question_holds(&question, &like_it))
            continue;
        if (total < findings.kept.count)
            expect_finding(subject, &findings.kept.items[total], note);
        total++;
    }
    EXPECT_EQUAL(findings.total, total);
    EXPECT_EQUAL(findings.kept.count, limit ? min_u64(limit, total) : total);
}
