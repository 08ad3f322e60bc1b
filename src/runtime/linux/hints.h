// Keeps the hints of wire/linux/snapshot_hints.h. Every function may be called from any thread or
// signal handler, and does nothing in a recording that can have no snapshot.
#pragma once

#include "runtime/cpu.h"
#include "wire/linux/snapshot_hints.h"
#include "wire/pool.h"

// As the process joins a recording.
void hints_start(struct pool *pool);
// In a forked child, which has its parent's hints and a pool of its own.
void hints_after_fork(struct pool *pool);

void hints_note_python(struct python_hints python);

// The program has been told that the block has this many bytes. With `has_size_classes`, all blocks
// that start in one page have the same size at one time.
void hints_note_usable_size(const void *block, size_t usable_bytes, bool has_size_classes);
// It has been told that a block of `size_bytes` would have this many.
void hints_note_size_class(size_t size_bytes, size_t usable_bytes);

enum { HINTS_KNOWN_CALLERS = 1024 };

extern INTERNAL bool hints_are_wanted;
// Some of the callers that have a hint. Once there are threads, an entry is not replaced: if
// callers took turns in it, every thread would keep writing to memory that all the others read.
extern INTERNAL _Atomic uintptr_t hints_known_callers[HINTS_KNOWN_CALLERS];

void hints_add_function(uintptr_t return_addr, const char *name);

// The name must last. Where hooks call each other, the first one's counts.
ALWAYS_INLINE void hints_note_function(uintptr_t return_addr, const char *name) {
    _Atomic uintptr_t *known = &hints_known_callers[return_addr % HINTS_KNOWN_CALLERS];
    if (hints_are_wanted &&
        UNLIKELY(atomic_load_explicit(known, memory_order_relaxed) != return_addr))
        hints_add_function(return_addr, name);
}
