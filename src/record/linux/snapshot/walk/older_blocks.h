// Gives a trace the blocks that a process made before it was recorded, by walking its heap.
#pragma once

#include "ingest/records/interpreter.h"
#include "record/linux/snapshot/process/target.h"
#include "record/linux/snapshot/roots/hints.h"
#include "record/linux/snapshot/roots/thread_stacks.h"
#include "record/linux/snapshot/walk/heap_walk.h"

// A zeroed one is empty.
struct older_blocks {
    struct target target;
    struct Dwfl *stacks; // Borrowed.
    uint64_t executable_addr;
    struct range allocator_code; // Empty if it is not known.
    struct walked_heap heap;
};

// Once the threads have stopped. It loads the process's modules into a space that has none, and
// refuses a process whose malloc is not glibc's. Call older_blocks_close() whatever this returns.
bool older_blocks_open(struct older_blocks *older, struct address_space *space,
                       const struct stopped_threads *threads, struct Dwfl *stacks,
                       struct error *err);
void older_blocks_close(struct older_blocks *older);

// Whether the thread may be in the middle of changing the heap.
bool older_blocks_is_in_allocator(const struct older_blocks *older,
                                  const struct stopped_thread *thread, const thread_frames *frames);

// Once none is.
bool older_blocks_find(struct older_blocks *older, const struct address_space *space,
                       const struct process_memory *memory, const struct stopped_threads *threads,
                       struct error *err);
// Those that the trace does not have are born now. Says in the trace what is not known of them.
void older_blocks_add(const struct older_blocks *older, struct interpreter *interpreter,
                      const struct process_memory *memory);

// Fills in what a runtime that had been there from the start would have told.
void older_blocks_amend_hints(const struct older_blocks *older, struct hints *hints);
