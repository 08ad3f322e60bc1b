// Writes the records that have a stack: by the stack's number where the reader knows one, and
// otherwise with the frames that differ from the ring's current stack.
//
// All of it is for use between thread_enter() and thread_leave(), and returns false for a record
// that was dropped.
#pragma once

#include "runtime/write/stack_record.h"
#include "runtime/write/thread.h"

// A route keeps its stack's number, to save looking that up. It holds for one hash, which script
// frames may change, and only until some stack loses its number.
ALWAYS_INLINE uint64_t stack_writer_number_key(const struct thread *writing, uint64_t hash) {
    return hash + writing->numbers_taken_back;
}

// `route` is what unwinder_find_route() has just returned.
bool stack_writer_put_call(struct thread *writing, struct caller caller, struct route *route,
                           const struct stack_record *record);

// For a record with a caller, which is to follow.
bool stack_writer_put_caller(struct thread *writing, struct caller caller);
// The same for a crash, whose `count` return addresses are in the unwinder's `walked`.
bool stack_writer_put_crash(struct thread *writing, size_t count);
