#include "analysis/tree/tally.h"
#include "support/checks.h"
#include "support/plain_path.h"
#include "support/question.h"

#include <string.h>

// A tally's group in the cast's ids. It has no padding, so that it compares as bytes.
struct plain_group {
    struct {
        uint32_t heap, stack, thread, scope, size_class, lifetime_class;
    } key;
    struct amount amount;
};

typedef ARRAY(struct plain_group) group_array;

static int compare_groups(const void *a, const void *b) {
    return memcmp(a, b, offsetof(struct plain_group, amount));
}

static struct plain_group group_of(const struct plain_block *block, unsigned keys) {
    uint32_t lifetime_class = block->death.position == POSITION_NEVER
                                  ? LIFETIME_NEVER_FREED
                                  : plain_class((block->death.time_ns - block->birth_ns) / 1000);
    return (struct plain_group){
        {keys & KEY_SITE ? block->heap : 0, keys & KEY_SITE ? block->stack : 0,
         keys & KEY_THREAD ? block->thread : 0, keys & KEY_SCOPE ? block->scope : 0,
         keys & KEY_SIZE ? plain_class(block->size) : 0u, keys & KEY_LIFETIME ? lifetime_class : 0},
        {block->size, 1}};
}

// `parts` may repeat a key; the tally may not.
static void expect_groups(const struct subject *subject, const struct tally *tally,
                          group_array *parts) {
    CLEANUP(array_cleanup) group_array actual = {0};
    array_each (group, &tally->groups) {
        struct site site = *catalog_site(&subject->trace->catalog, group->key.site);
        array_push(&actual, (struct plain_group){{subject->heaps.items[site.heap.value],
                                                  subject->stacks.items[site.stack.value],
                                                  subject->threads.items[group->key.thread.value],
                                                  subject->scopes.items[group->key.scope.value],
                                                  group->key.size_class, group->key.lifetime_class},
                                                 group->amount});
    }
    array_sort(&actual, compare_groups);
    array_sort(parts, compare_groups);
    size_t next = 0;
    array_each (group, &actual) {
        struct amount sum = {0};
        size_t first = next;
        for (; next < parts->count && compare_groups(&parts->items[next], group) == 0; next++) {
            sum.bytes += parts->items[next].amount.bytes;
            sum.count += parts->items[next].amount.count;
        }
        EXPECT(next > first);
        EXPECT_EQUAL(group->amount.count, sum.count);
        EXPECT_EQUAL(group->amount.bytes, sum.bytes);
    }
    EXPECT_EQUAL(next, parts->count);
}

void check_tally(struct subject *subject) {
    struct question question = question_of_any_kind(subject);
    // Only these keys let the index answer.
    unsigned keys =
        random_id(&subject->random, 0, random_one_in(&subject->random, 2) ? KEY_SITE : 31);
    testing_describe("a tally by keys %#x of %s", keys, question_text(&question));
    CLEANUP(question_selection_free)
    struct selection selection = question_selection(&question, subject);
    CLEANUP(tally_free) struct tally tally = {.keys = keys};
    struct error err;
    EXPECT_OK(tally_add(&tally, subject->trace, &selection, &err), err);

    CLEANUP(array_cleanup) group_array parts = {0};
    array_each (block, &subject->history->blocks)
        if (question_holds(&question, block))
            array_push(&parts, group_of(block, keys));
    expect_groups(subject, &tally, &parts);
}
