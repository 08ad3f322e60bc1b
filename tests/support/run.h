// A made-up run of a program, as a plain log of its calls. Ids are the cast's, and threads are
// numbered from 1 and never reused.
#pragma once

#include "base/containers/array.h"
#include "support/cast.h"

enum logged_kind {
    LOGGED_ALLOCATE,
    LOGGED_FREE,
    LOGGED_REALLOC_BEGIN, // One that fails has no LOGGED_REALLOC.
    LOGGED_REALLOC,
    LOGGED_RELEASE, // A live block goes with its heap.
    LOGGED_THREAD_START,
    LOGGED_THREAD_NAME,
    LOGGED_THREAD_END,
    LOGGED_MARK,
    LOGGED_GAME_FRAME,
    LOGGED_GAP, // `size` events were lost just before it.
    LOGGED_FLUSH,
};

struct logged_call {
    enum logged_kind kind;
    uint64_t time_ns;
    uint32_t thread, stack, scope, heap;
    uint64_t address, old_address, size;
    const char *text;
};

struct run {
    uint32_t tick_ns, span_operations;
    struct cast_code code;
    ARRAY(struct logged_call) calls;
    text_array thread_names; // The last that each had, or NULL.
    uint64_t end_ns;
};

enum { RUN_FIRST_TID = 4000 };

// `call_count` is 0 to leave the length to the seed.
void run_generate(struct run *run, uint64_t seed, size_t call_count);
void run_free(struct run *run);
