// Unwinds the stacks of stopped threads, with libdw.
#pragma once

#include "record/linux/snapshot/process/stopped_threads.h"
#include "wire/records.h"

enum { CALLEE_SAVED_REGISTERS = 6 };

struct thread_frame {
    uint64_t return_addr; // One more than an address inside the current instruction.
    uint64_t stack_addr;  // Where its part of the stack starts; 0 if that is not known.
    uint64_t saved[CALLEE_SAVED_REGISTERS]; // Its values of the registers that survive calls.
    bool was_interrupted;                   // By a signal, whose handler is inside it.
};

typedef ARRAY(struct thread_frame) thread_frames; // Innermost first.

struct Dwfl;

// NULL if that fails, and stacks then have one frame. The process must be stopped.
struct Dwfl *thread_stacks_open(const struct stopped_threads *threads);
void thread_stacks_close(struct Dwfl **stacks);

// The address of a symbol, exported or not, of the module at `module_addr`. 0 if it has none.
uint64_t thread_stacks_find_symbol(struct Dwfl *stacks, uint64_t module_addr, const char *name);

// There is always a frame.
void thread_stacks_unwind(struct Dwfl *stacks, const struct stopped_thread *thread,
                          thread_frames *frames);
