// Hooks for allocation functions that are described by a table.
#pragma once

#include "runtime/hooks/hook_calls.h"

enum entry_kind {
    ENTRY_ALLOCATES,
    ENTRY_ALLOCATES_INTO, // Through its first argument, and returns 0, as posix_memalign() does.
    ENTRY_COPIES_TEXT,
    ENTRY_COPIES_WIDE_TEXT, // Of 16-bit units.
    ENTRY_FREES,
    ENTRY_REALLOCATES,
    ENTRY_IS_SPECIAL,
};

// Every entry point takes at most six arguments, all of them words, so one signature passes on any.
struct entry_call {
    struct caller caller;
    uintptr_t arguments[6];
    // A patched function's way to make the call. With NULL, the entry's `real` is called.
    uintptr_t (*pass_on)(const struct entry_call *call);
};

// For a call with other arguments, or of another entry.
static inline struct entry_call entry_call_copy(const struct entry_call *call) {
    struct entry_call copy = *call;
    copy.pass_on = NULL;
    return copy;
}

typedef uintptr_t entry_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct entry_point {
    const char *name;
    entry_function *hook;
    entry_function **real; // NULL in there until it is hooked.
    enum entry_kind kind;
    enum call_form form;        // An operator's.
    uint8_t block, size, count; // Which arguments these are, counted from 1; 0 for none.
    uint8_t usable;             // And the one through which it tells the block's usable size.
    uint8_t alignment;
    uint8_t flags; // jemalloc's, which hold an alignment and whether to zero the block.
    bool is_zeroed, is_page_aligned, gives_whole_pages;
    bool returns_pair; // The block, and a second word.
    uintptr_t (*special)(const struct entry_point *entry, const struct entry_call *call);
};

// For lists of X(name, kind, designated members). `record` is entry_record() or a wrapper of it.
#define ENTRY_DEFINE_WITH(record, function, ...)                                                   \
    static entry_function hook_##function, *real_##function;                                       \
    static const struct entry_point entry_##function = {.name = #function,                         \
                                                        .hook = hook_##function,                   \
                                                        .real = &real_##function,                  \
                                                        .kind = __VA_ARGS__};                      \
    static uintptr_t hook_##function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,           \
                                     uintptr_t e, uintptr_t f) {                                   \
        return record(&entry_##function,                                                           \
                      &(struct entry_call){.caller = CALLER(), .arguments = {a, b, c, d, e, f}});  \
    }
#define ENTRY_LIST(name, ...) &entry_##name,

// Makes the call, and records it as the entry's kind says.
uintptr_t entry_record(const struct entry_point *entry, const struct entry_call *call);

// The block that it frees or reallocates.
static inline uintptr_t entry_block(const struct entry_point *entry,
                                    const struct entry_call *call) {
    return call->arguments[entry->block ? entry->block - 1 : 0];
}

// For the special ones.
uintptr_t entry_pass_on(const struct entry_point *entry, const struct entry_call *call);
// After the call.
void entry_record_resize(struct caller caller, uintptr_t address, size_t size);
// SIZE_MAX if the product overflows, in which case the call fails.
size_t entry_asked_size(const struct entry_point *entry, const struct entry_call *call);
