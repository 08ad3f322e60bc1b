// What is known of the process's CPython. Only the first that is loaded is followed.
#pragma once

#include "runtime/python/layout.h"
#include "runtime/unwind/stack_bounds.h"

#include <link.h>
#include <stdatomic.h>

enum python_phase {
    PHASE_ABSENT,
    PHASE_WAITING, // For Python to make its first interpreter.
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_FINALIZED, // A program that embeds it may start it again.
    PHASE_UNKNOWN,   // In its version or its layout. Stacks are native from then on.
};

struct python_interpreter {
    _Atomic enum python_phase phase;
    struct python_layout layout;
    const struct link_map *module;
    struct address_range extent;
    bool is_whole_module;           // Not part of a program that has it linked in.
    struct address_range eval_loop; // Without any part that the compiler has moved away as cold.
    struct address_range greenlet;  // That module, if it is loaded.
    uintptr_t code_type;
    const _Atomic uintptr_t *finalizing; // The state of the thread that is shutting Python down.
    uintptr_t (*thread_state)(void);     // The calling thread's, or 0. It needs no GIL.
    unsigned long (*thread_ident)(void);
};

extern INTERNAL struct python_interpreter python;

// One of its functions or variables, or NULL.
void *python_find(const char *name);

// Python frees the states of daemon threads as it shuts down, while those threads may be in native
// code. So a thread says when it reads its state, and the first free after the shutdown has begun
// waits for those that are reading. Later ones see the shutdown, and do not begin.
struct python_reader {
    atomic_bool is_reading;
    struct python_reader *next;
};

void python_add_reader(struct python_reader *reader);
void python_wait_for_readers(void);
// For another recording, whose threads add themselves again.
void python_forget_readers(void);
