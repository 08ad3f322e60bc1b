// Finds the names of frames on a thread of its own, while the program runs.
// All functions are for the one thread that owns the builder.
#pragma once

#include "symbols/search/module_search.h"
#include "trace/write/builder.h"

#include <sys/types.h>

struct resolver;

struct resolver *resolver_create(struct symbol_places places, struct error *err);
// Abandons what is still unresolved.
void resolver_destroy(struct resolver *resolver);

struct symbol_places resolver_places(const struct resolver *resolver);

// Takes over the descriptor, and copies the texts.
void resolver_add_module(struct resolver *resolver, struct module_id module,
                         struct wanted_module wanted);
void resolver_add_frame(struct resolver *resolver, struct frame_id frame, struct module_id module,
                        uint64_t offset);

struct resolver_progress {
    size_t done;
    size_t total;
};

enum missing_file {
    MISSING_MODULE,     // Or on Windows its PDB.
    MISSING_DEBUG_FILE, // The module is stripped, and a frame in it has no name.
    MISSING_SPLIT_FILE, // A `.dwo` or a `.dwp`, so a frame may lack its inlined functions.
};

// Told once for each module and kind.
struct missing_names {
    struct module_id module;
    enum missing_file file;
    // For the user: which module, what was not found, and where we looked. It lasts as long as the
    // resolver.
    const char *text;
};

struct resolver_listener {
    void *context;
    void (*on_frame)(void *context, struct frame_id frame);
    void (*on_missing)(void *context, const struct missing_names *missing);
};

// Hands new frames to the thread and moves its results into the catalog, after waiting up to
// `wait_ns` for it to finish.
struct resolver_progress resolver_collect(struct resolver *resolver, struct catalog *catalog,
                                          const struct resolver_listener *listener,
                                          uint64_t wait_ns);
// The same, with a builder as the listener.
struct resolver_progress resolver_exchange(struct resolver *resolver, struct builder *builder,
                                           uint64_t wait_ns);
