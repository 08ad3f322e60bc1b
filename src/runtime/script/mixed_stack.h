// Writes a record whose stack has script frames among the native ones. Once tracer.has_scripts is
// set, every record with a stack is written here.
#pragma once

#include "runtime/write/thread.h"

enum { MIXED_MOST_FIELD_WORDS = 3 };

struct mixed_record {
    enum wire_kind kind;
    uint32_t heap;
    enum call_form form;
    uint64_t fields[MIXED_MOST_FIELD_WORDS];
};

// Between thread_enter() and thread_leave(). False if it was dropped.
bool mixed_stack_put(struct thread *writing, struct caller caller,
                     const struct mixed_record *record);
