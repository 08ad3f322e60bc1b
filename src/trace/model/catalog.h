// The definitions that blocks refer to by dense id. In every table, id 0 means "none".
// Knows nothing about files. One thread at a time may change it.
#pragma once

#include "base/containers/string_table.h"
#include "trace/model/model.h"

struct module {
    uint32_t path;     // Text.
    uint32_t build_id; // Text, in hex.
};

// A return address: an ELF address in a module, or without one a run-time address.
struct frame {
    uint64_t offset;
    uint32_t module;
    uint32_t first_symbol;
    uint32_t symbol_count; // 0 while unresolved.
};

// With no module, this offset marks where the unwinder could not go on.
enum { FRAME_CUT_OFFSET = 1 };

// A frame has one for each inlined function, innermost first, and last the real function's.
struct symbol {
    uint32_t function; // Text.
    uint32_t file;     // Text.
    uint32_t line;
};

// A call from `parent`, the stack one frame shorter, which always has a lower id.
struct stack {
    uint32_t parent;
    uint32_t frame;
};

enum { HEAP_IS_MALLOC = 1, HEAP_IS_OFFSETS = 2 };

struct heap {
    uint32_t name;   // Text.
    uint32_t parent; // The heap whose blocks hold this one's, so that totals count them once.
    uint32_t flags;
};

struct site {
    uint32_t heap;
    uint32_t stack;
};

struct thread {
    uint64_t tid;
    char
        *name; // Owned, and may be NULL. Not a text, so that an ended thread leaves nothing behind.
};

// Opened inside `parent`, which always has a lower id.
struct scope {
    uint32_t parent;
    uint32_t kind; // Text.
    uint32_t text; // Text.
};

struct property_value {
    uint64_t number;
    uint32_t text;
};

struct catalog {
    struct strings texts;
    ARRAY(struct module) modules;
    ARRAY(struct frame) frames;
    ARRAY(struct symbol) symbols;
    ARRAY(struct stack) stacks;
    ARRAY(struct heap) heaps;
    ARRAY(struct site) sites;
    ARRAY(struct thread) threads;
    ARRAY(struct scope) scopes;
    struct property_value properties[PROPERTY_COUNT];

    // Only for the catalog_intern functions; a catalog read from a file leaves them empty.
    struct map frame_ids, stack_ids, site_ids, scope_ids;
    u32_array last_site_of_stack;
};

void catalog_init(struct catalog *catalog);
// But for its properties, of which it keeps none.
void catalog_copy(struct catalog *copy, const struct catalog *catalog);
void catalog_free(struct catalog *catalog);

static inline const char *catalog_text(const struct catalog *catalog, uint32_t text) {
    return strings_get(&catalog->texts, text);
}

uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id);
uint32_t catalog_add_heap(struct catalog *catalog, const char *name, uint32_t parent,
                          uint32_t flags);
void catalog_name_thread(struct catalog *catalog, uint32_t thread, const char *name);
void catalog_set_property(struct catalog *catalog, enum property key, uint64_t number,
                          const char *text);

// A frame's symbols are added in a row; level 0 replaces any that it had.
void catalog_add_symbol(struct catalog *catalog, uint32_t frame, size_t level,
                        struct symbol symbol);

bool catalog_module_has_names(const struct catalog *catalog, uint32_t module);

// These give equal things the same id.
uint32_t catalog_intern_frame(struct catalog *catalog, uint32_t module, uint64_t offset);
uint32_t catalog_intern_scope(struct catalog *catalog, struct scope scope);
uint32_t catalog_add_new_stack(struct catalog *catalog, uint32_t parent, uint32_t frame);
uint32_t catalog_find_site(struct catalog *catalog, uint32_t heap, uint32_t stack);

static inline uint32_t catalog_intern_stack(struct catalog *catalog, uint32_t parent,
                                            uint32_t frame) {
    uint32_t stack = map_get(&catalog->stack_ids, map_key(parent, frame));
    return stack ? stack : catalog_add_new_stack(catalog, parent, frame);
}

static inline uint32_t catalog_intern_site(struct catalog *catalog, uint32_t heap, uint32_t stack) {
    const u32_array *last = &catalog->last_site_of_stack;
    uint32_t site = stack < last->count ? last->items[stack] : 0;
    return catalog->sites.items[site].heap == heap ? site : catalog_find_site(catalog, heap, stack);
}
