#include "ingest/slices/address_table.h"

#include <string.h>

enum { LEAST_SLOTS = 256 };

void address_table_free(struct address_table *table) {
    free(table->slots);
}

void address_table_clear(struct address_table *table, size_t most_addresses) {
    uint32_t count = LEAST_SLOTS;
    while (count < 2 * most_addresses)
        count *= 2;
    table->mask = count - 1;
    if (count <= table->capacity) {
        memset(table->slots, 0, count * sizeof *table->slots);
        return;
    }
    free(table->slots);
    table->slots = memory_zeroed(count, sizeof *table->slots);
    table->capacity = count;
}
