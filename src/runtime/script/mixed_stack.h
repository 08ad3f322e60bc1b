// Writes a record whose stack has script frames among the native ones. Once tracer.has_scripts is
// set, every record with a stack is written here.
#pragma once

#include "runtime/script/script_stack.h"
#include "runtime/write/stack_record.h"
#include "runtime/write/thread.h"

struct script_sources {
    const struct script_reader *_Atomic reader;
    atomic_bool has_had_walker; // Its frames have no hash.
};

extern INTERNAL struct script_sources script_sources;

// These are for use between thread_enter() and thread_leave().

// Of the mixed stack that the record would get. It is far quicker than finding that stack. 0 when
// there is none to be had.
ALWAYS_INLINE uint64_t mixed_stack_hash(struct thread *writing, const struct stack_view *native,
                                        enum stack_purpose purpose) {
    const struct script_reader *reader = atomic_load(&script_sources.reader);
    return reader && !atomic_load(&script_sources.has_had_walker)
               ? reader->hash(writing, native, purpose)
               : 0;
}

// False if it was dropped.
bool mixed_stack_put(struct thread *writing, const struct stack_view *native,
                     enum stack_purpose purpose, const struct stack_record *record);

// Whether the stack that has just been put is what its hash will always stand for.
bool mixed_stack_is_told_by_hash(const struct thread *writing);
