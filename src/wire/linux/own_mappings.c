#include "wire/linux/own_mappings.h"

static struct own_mapping table[OWN_MAPPINGS_MOST];

void own_mappings_add(const void *memory, size_t size_bytes) {
    for (struct own_mapping *place = table; place < table + OWN_MAPPINGS_MOST; place++) {
        if (!atomic_load(&place->start_addr) &&
            atomic_compare_exchange_strong(&place->start_addr, &(uint64_t){0}, (uintptr_t)memory)) {
            atomic_store(&place->size_bytes, size_bytes);
            return;
        }
    }
}

void own_mappings_remove(const void *memory) {
    for (struct own_mapping *place = table; place < table + OWN_MAPPINGS_MOST; place++) {
        if (atomic_load(&place->start_addr) == (uintptr_t)memory) {
            atomic_store(&place->size_bytes, 0);
            atomic_store(&place->start_addr, 0);
            return;
        }
    }
}

const struct own_mapping *own_mappings_table(void) {
    return table;
}
