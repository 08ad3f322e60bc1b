#include "analysis/select/block_list.h"
#include "support/checks.h"
#include "support/question.h"

#include <inttypes.h>

struct ranked_block {
    uint64_t rank; // The lowest comes first, and then the oldest.
    const struct plain_block *block;
};

static uint64_t rank_of(const struct plain_block *block, enum block_order order) {
    const uint64_t ranks[] = {[BLOCKS_OLDEST_FIRST] = block->birth,
                              [BLOCKS_NEWEST_FIRST] = ~block->birth,
                              [BLOCKS_BY_LIFETIME] = ~(block->death.time_ns - block->birth_ns),
                              [BLOCKS_BY_SIZE] = ~block->size,
                              [BLOCKS_BY_ADDRESS] = block->address};
    return ranks[order];
}

static int compare_ranks(const void *left, const void *right) {
    const struct ranked_block *a = left, *b = right;
    return a->rank != b->rank ? compare_u64(a->rank, b->rank)
                              : compare_u64(a->block->birth, b->block->birth);
}

static void expect_list(const struct subject *subject, const struct question *question,
                        enum block_order order, uint64_t limit) {
    testing_describe("a list in order %d, limit %" PRIu64 ", of %s", (int)order, limit,
                     question_text(question));
    CLEANUP(array_cleanup) ARRAY(struct ranked_block) expected = {0};
    uint64_t bytes = 0;
    array_each (block, &subject->history->blocks) {
        if (!question_holds(question, block))
            continue;
        array_push(&expected, (struct ranked_block){rank_of(block, order), block});
        bytes += block->size;
    }
    array_sort(&expected, compare_ranks);

    CLEANUP(question_selection_free)
    struct selection selection = question_selection(question, subject);
    CLEANUP(block_list_free) struct block_list list = {0};
    struct error err;
    EXPECT_OK(block_list_make(&list, subject->trace, &selection, order, limit, &err), err);
    EXPECT_EQUAL(list.total.count, expected.count);
    EXPECT_EQUAL(list.total.bytes, bytes);
    const struct block_life *life;
    for (size_t i = 0; i < expected.count && (limit == 0 || i < limit); i++) {
        EXPECT_OK(block_list_next(&list, &life, &err), err);
        EXPECT(life);
        subject_expect_block(subject, life, expected.items[i].block);
    }
    EXPECT_OK(block_list_next(&list, &life, &err), err);
    EXPECT(!life);
}

void check_all_blocks(struct subject *subject) {
    struct question question = question_of_all();
    expect_list(subject, &question, BLOCKS_OLDEST_FIRST, 0);
}

void check_block_list(struct subject *subject) {
    struct random *random = &subject->random;
    struct question question = question_of_any_kind(subject);
    enum block_order order = (enum block_order)random_id(random, 0, BLOCKS_BY_ADDRESS);
    expect_list(subject, &question, order, random_one_in(random, 2) ? random_below(random, 30) : 0);
}

void check_search(struct subject *subject) {
    struct question question = question_of_all();
    question_add_any_ranges(&question, subject);
    expect_list(subject, &question,
                random_one_in(&subject->random, 2) ? BLOCKS_OLDEST_FIRST : BLOCKS_BY_LIFETIME, 0);
}
