// The modules that are loaded now, and telling the recorder when they come and go.
#pragma once

#include "runtime/write/ring_writer.h"

// Read on every event.
struct modules_shared {
    uintptr_t loader_start_addr; // Where the loader has to be followed by its heap calls.
    uintptr_t loader_size_bytes;
    _Atomic uint32_t epoch;
};

extern INTERNAL struct modules_shared modules_shared;

// Changes with the modules, after which remembered stacks and rules may be wrong.
ALWAYS_INLINE uint32_t modules_epoch(void) {
    // The program's own synchronisation orders the load of a new module before any use of it.
    return atomic_load_explicit(&modules_shared.epoch, memory_order_relaxed);
}

ALWAYS_INLINE bool modules_is_in_loader(uintptr_t address) {
    return address - modules_shared.loader_start_addr < modules_shared.loader_size_bytes;
}

// Lists them all, as a recording begins.
void modules_start(struct ring_writer *writer);
// The same in a forked child, which keeps its table and what it knows of the modules' code.
void modules_send_again(struct ring_writer *writer);
// Sends what has changed.
void modules_update(struct ring_writer *writer);
