// Finds the names of frames on a thread of its own, while the program runs.
// All functions are for the one thread that owns the builder.
#pragma once

#include "trace/builder.h"

#include <sys/types.h>

struct resolver;

// `debug_directories` is NULL-terminated, and borrowed.
struct resolver *resolver_create(const char *const *debug_directories, struct error *err);
// Abandons what is still unresolved.
void resolver_destroy(struct resolver *resolver);

// Takes over the descriptor, which is -1 if the file is gone.
void resolver_add_module(struct resolver *resolver, uint32_t module, int fd, const char *path,
                         const char *build_id);
void resolver_add_frame(struct resolver *resolver, uint32_t frame, uint32_t module,
                        uint64_t offset);

struct resolver_progress {
    size_t done;
    size_t total;
};

// Hands new frames to the thread and moves its results into the builder, after waiting up to
// `wait_ns` for it to finish.
struct resolver_progress resolver_exchange(struct resolver *resolver, struct builder *builder,
                                           uint64_t wait_ns);
