#include "ingest/slices/address_table.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 10 };

static void make_empty(struct address_table *table, size_t capacity) {
    table->slots = memory_zeroed_for_lookups(capacity, sizeof *table->slots);
    table->capacity = capacity;
}

void address_table_free(struct address_table *table) {
    free(table->slots);
}

void address_table_clear(struct address_table *table) {
    if (!table->slots ||
        (table->capacity > FIRST_CAPACITY && table->count < table->capacity / 32)) {
        free(table->slots);
        make_empty(table, max_u64(table->capacity / 2, FIRST_CAPACITY));
    } else {
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    }
    table->count = 0;
}

void address_table_grow(struct address_table *table) {
    struct address_table old = *table;
    make_empty(table, 2 * old.capacity);
    for (const struct address_slot *slot = old.slots; slot < old.slots + old.capacity; slot++)
        if (slot->state != ADDRESS_IS_NEW)
            *address_table_probe(table, slot->heap, slot->address) = *slot;
    free(old.slots);
}
