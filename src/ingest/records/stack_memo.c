#include "ingest/records/stack_memo.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 10, MOST_CAPACITY = 1 << 20 };

static void make_room(struct stack_memo *memo) {
    struct stack_memo old = *memo;
    bool is_largest = old.capacity == MOST_CAPACITY;
    size_t capacity = is_largest ? old.capacity : max_u64(2 * old.capacity, FIRST_CAPACITY);
    if (is_largest)
        stack_memo_free(&old);
    *memo = (struct stack_memo){.slots = memory_zeroed_for_lookups(capacity, sizeof *memo->slots),
                                .capacity = capacity,
                                .count = old.count};
    for (const struct memo_slot *slot = old.slots; old.count && slot < old.slots + old.capacity;
         slot++)
        if (id_is_set(slot->id))
            *stack_memo_probe(memo, slot->low, slot->high) = *slot;
    stack_memo_free(&old);
}

void stack_memo_put(struct stack_memo *memo, struct stack_hash hash, struct stack_id id) {
    if (memo->count >= memo->capacity / 8 * 3)
        make_room(memo);
    struct memo_slot entry = {.low = hash.low, .high = (uint32_t)(hash.high >> 32), .id = id};
    *stack_memo_probe(memo, entry.low, entry.high) = entry;
    memo->count++;
}

void stack_memo_clear(struct stack_memo *memo) {
    if (memo->capacity > FIRST_CAPACITY && memo->count < memo->capacity / 32)
        stack_memo_free(memo);
    if (memo->count)
        memset(memo->slots, 0, memo->capacity * sizeof *memo->slots);
    memo->count = 0;
}

void stack_memo_free(struct stack_memo *memo) {
    free(memo->slots);
    *memo = (struct stack_memo){0};
}
