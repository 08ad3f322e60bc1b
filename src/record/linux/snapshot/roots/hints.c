#include "record/linux/snapshot/roots/hints.h"

#include "wire/linux/own_mappings.h"

static void take_table(void *context, uint64_t address, const uint64_t *words, size_t count) {
    (void)address;
    struct hints *hints = context;
    for (size_t i = 0; i + 1 < count; i += sizeof(struct hint) / sizeof *words) {
        uint64_t key = words[i], value = words[i + 1];
        if (key) {
            hints->has_usable_sizes |= hint_kind_of(key) != HINT_FUNCTION_CALLED;
            array_push(&hints->values, value);
            map_put(&hints->places, key, (uint32_t)hints->values.count);
        }
    }
}

static void read_own_mappings(struct hints *hints, const struct process_memory *memory,
                              uint64_t address) {
    CLEANUP(memory_cleanup)
    struct own_mapping *table = memory_zeroed(OWN_MAPPINGS_MOST, sizeof *table);
    process_memory_read(memory, address, table, OWN_MAPPINGS_MOST * sizeof *table);
    for (const struct own_mapping *each = table; each < table + OWN_MAPPINGS_MOST; each++) {
        uint64_t start = each->start_addr, end = start + each->size_bytes;
        if (start && start < end)
            range_map_join(&hints->own_mappings, (struct range){.start = start, .end = end});
    }
}

void hints_read(struct hints *hints, const struct process_memory *memory, uint64_t address) {
    struct snapshot_hints kept;
    process_memory_read(memory, address, &kept, sizeof kept);
    *hints = (struct hints){.descriptor = kept.descriptor.size_bytes ? kept.descriptor
                                                                     : GLIBC_OLD_DESCRIPTOR_LAYOUT,
                            .executable_addr = kept.executable_addr,
                            .default_suppressions_addr = kept.default_suppressions_addr,
                            .main_arena_addr = kept.main_arena_addr,
                            .python = kept.python};
    read_own_mappings(hints, memory, kept.own_mappings_addr);
    for (size_t table = 0; table < HINT_TABLE_COUNT; table++) {
        uint64_t start = kept.table_addrs[table];
        if (start)
            process_memory_each(memory, start, add_saturating(start, hint_table_bytes(table)),
                                take_table, hints);
    }
}

void hints_free(struct hints *hints) {
    range_map_free(&hints->own_mappings);
    range_map_free(&hints->walked_memory);
    map_free(&hints->places);
    array_free(&hints->values);
}
