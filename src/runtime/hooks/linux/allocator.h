// How an allocator is described. All that memtrace assumes of one is in its allocators_NAME.c.
#pragma once

#include "runtime/linux/modules/entry_binding.h"

// The address of another function of the allocator, or NULL.
typedef void *allocator_finder(const void *context, const char *name);

struct allocator {
    const char *mark; // A function that only this allocator has.
    const struct entry_point *const *entries;
    size_t entry_count;
    // Finds what its special hooks call, whose names end with NULL. Both may be NULL.
    void (*start)(allocator_finder *find, const void *context);
    const char *const *helper_names;
    bool specials_need_start; // So they are no use to a second copy of the allocator.

    // Each exported function that one of `own_names` matches must be an entry, or be known to make
    // and free no block. Both lists end with NULL, and a * stands for any text at either end.
    const char *const *own_names;
    const char *const *harmless_names;
};

extern INTERNAL const struct allocator hooks_jemalloc, hooks_tcmalloc, hooks_mimalloc;

// entry_record(), with the hints that a snapshot needs.
uintptr_t allocator_record(const struct entry_point *entry, const struct entry_call *call);

// For special entries. The first returns the usable size of its `block`, and the second that of a
// block of its `size`.
uintptr_t allocator_tell_usable_size(const struct entry_point *entry,
                                     const struct entry_call *call);
uintptr_t allocator_tell_size_class(const struct entry_point *entry, const struct entry_call *call);

#define ALLOCATOR_ENTRY(...) ENTRY_DEFINE_WITH(allocator_record, __VA_ARGS__)

// The arguments after ENTRIES are the other members.
#define ALLOCATOR_DEFINE(name, ENTRIES, ...)                                                       \
    ENTRIES(ALLOCATOR_ENTRY)                                                                       \
    static const struct entry_point *const entries[] = {ENTRIES(ENTRY_LIST)};                      \
    _Static_assert(sizeof entries / sizeof *entries <= ENTRY_MOST_IN_MODULE, "too many");          \
    const struct allocator name = {                                                                \
        .entries = entries, .entry_count = sizeof entries / sizeof *entries, __VA_ARGS__}
