#include "runtime/patch/x86_64/catalog.h"

#include <string.h>

enum { MOST_REPLACEMENTS = 64 };

static struct replacement replacements[MOST_REPLACEMENTS];
static size_t replacement_count;

void catalog_add_replacement(struct replacement replacement) {
    if (replacement_count < MOST_REPLACEMENTS)
        replacements[replacement_count++] = replacement;
}

bool catalog_has_replacements(void) {
    return replacement_count != 0;
}

const struct allocator *catalog_allocator(enum patch_group group) {
    static const struct allocator *const allocators[PATCH_GROUP_COUNT] = {
        [PATCH_GROUP_JEMALLOC] = &hooks_jemalloc,
        [PATCH_GROUP_TCMALLOC] = &hooks_tcmalloc,
        [PATCH_GROUP_MIMALLOC] = &hooks_mimalloc};
    return allocators[group];
}

static struct catalog_item item_of_entry(enum patch_group group, const struct entry_point *entry) {
    return (struct catalog_item){.group = group, .name = entry->name, .entry = entry};
}

struct catalog_item catalog_item(size_t place) {
    for (enum patch_group group = 0; group < PATCH_GROUP_COUNT; group++) {
        if (place < patched_entries[group].count)
            return item_of_entry(group, &patched_entries[group].entries[place]);
        place -= patched_entries[group].count;
        const struct allocator *allocator = catalog_allocator(group);
        if (!allocator)
            continue;
        if (place < allocator->entry_count)
            return item_of_entry(group, allocator->entries[place]);
        place -= allocator->entry_count;
        for (const char *const *name = allocator->helper_names; name && *name; name++)
            if (place-- == 0)
                return (struct catalog_item){.group = group, .name = *name, .is_helper = true};
    }
    if (place >= replacement_count)
        return (struct catalog_item){0};
    return (struct catalog_item){.group = PATCH_GROUP_REPLACED,
                                 .name = replacements[place].name,
                                 .replacement = &replacements[place]};
}

static enum patch_effect effect_of(struct catalog_item item) {
    if (item.is_helper)
        return PATCH_IS_ONLY_CALLED;
    if (!item.entry || item.entry->kind == ENTRY_IS_SPECIAL)
        return PATCH_IS_OTHER;
    return item.entry->kind == ENTRY_FREES ? PATCH_FREES : PATCH_ALLOCATES;
}

void catalog_publish(struct patch_exchange *exchange) {
    uint32_t count = 0;
    for (struct catalog_item item;
         count < PATCH_MOST_ENTRIES && (item = catalog_item(count)).name;) {
        struct patch_entry *entry = &exchange->entries[count++];
        entry->group = (uint8_t)item.group;
        entry->effect = (uint8_t)effect_of(item);
        memcpy(entry->name, item.name, strnlen(item.name, sizeof entry->name - 1));
    }
    exchange->entry_count = count;
}
