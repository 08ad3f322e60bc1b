// All the functions that can be patched by name, in the order in which a plan numbers them.
#pragma once

#include "runtime/hooks/linux/allocator.h"
#include "wire/patch_plan.h"

struct catalog_item {
    enum patch_group group;
    const char *name; // NULL past the last.
    // One of these three.
    const struct entry_point *entry;
    const struct replacement *replacement;
    bool is_helper;
};

struct replacement {
    const char *name;
    void *hook;
    void **next;
};

void catalog_add_replacement(struct replacement replacement);
bool catalog_has_replacements(void);

struct catalog_item catalog_item(size_t place);
void catalog_publish(struct patch_exchange *exchange);

// NULL for a group that is no allocator's.
const struct allocator *catalog_allocator(enum patch_group group);

struct entry_table {
    const struct entry_point *entries;
    size_t count;
};

// From entry_tables.c: those that are never interposed by a table.
extern INTERNAL const struct entry_table patched_entries[PATCH_GROUP_COUNT];
