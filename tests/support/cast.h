// The heaps, code and scopes of a made-up program, in plain tables that share nothing with the
// catalog. In every table, id 0 means "none".
#pragma once

#include "support/random.h"

enum {
    CAST_HEAPS = 8,
    CAST_MODULES = 4,
    CAST_FUNCTIONS = 14,
    CAST_FRAMES = 30,
    CAST_MOST_SYMBOLS = 3,
    CAST_STACKS = 60,
    CAST_SCOPES = 13,
};

// No two are alike in all three fields, which is how a file's heaps are recognised.
struct cast_heap {
    const char *name;
    uint32_t parent, flags;
};

struct cast_module {
    const char *path, *name;
};

enum cast_role { ROLE_PROGRAM, ROLE_NOISE, ROLE_ALLOCATOR };

struct cast_function {
    const char *name;
    const char *pattern; // Matches just the functions that have the same pattern.
    enum cast_role role;
};

// Stands for a name that is empty, and sorts as that does, where "" means no name at all.
#define CAST_EMPTY_NAME "\1"

static inline const char *cast_name(const char *name) {
    return *name ? name : CAST_EMPTY_NAME;
}

struct cast_scope {
    uint32_t parent;
    const char *kind, *text;
    const char *type, *elements[4]; // Of an asset's path.
};

extern const struct cast_heap cast_heaps[CAST_HEAPS];
extern const struct cast_module cast_modules[CAST_MODULES];
extern const struct cast_function cast_functions[CAST_FUNCTIONS];
extern const struct cast_scope cast_scopes[CAST_SCOPES];

struct cast_symbol {
    uint32_t function;
    const char *file;
    uint32_t line;
};

struct cast_frame {
    uint32_t module;
    uint64_t offset;
    char unresolved_name[48];
    size_t symbol_count;
    struct cast_symbol symbols[CAST_MOST_SYMBOLS]; // Innermost first.
    bool is_resolved_late;
};

struct cast_stack {
    uint32_t parent, frame;
};

// The part that differs from run to run.
struct cast_code {
    struct cast_frame frames[CAST_FRAMES];
    struct cast_stack stacks[CAST_STACKS];
};

void cast_code_generate(struct cast_code *code, struct random *random);

// Whether a heap is `outer`, or lies in it.
bool cast_heap_lies_in(uint32_t heap, uint32_t outer);

// A set of heaps has a bit for each id, and 0 stands for all.
bool cast_heap_is_listed(unsigned heaps, uint32_t heap);
// Whether the total of those heaps includes this one's bytes.
bool cast_heap_is_in_total(unsigned heaps, uint32_t heap);
