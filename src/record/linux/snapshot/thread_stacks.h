// Unwinds the stacks of stopped threads, with libdw.
#pragma once

#include "record/linux/snapshot/stopped_threads.h"
#include "wire/records.h"

enum { KEPT_REGISTERS = 6 };

struct thread_frame {
    uint64_t return_addr;          // One more than an address inside the current instruction.
    uint64_t stack_addr;           // Where its part of the stack starts; 0 if that is not known.
    uint64_t kept[KEPT_REGISTERS]; // Its values of the registers that survive calls.
    bool was_interrupted;          // By a signal, whose handler is inside it.
};

typedef ARRAY(struct thread_frame) thread_frames; // Innermost first.

struct Dwfl;

// NULL if that fails, and stacks then have one frame. The process must be stopped.
struct Dwfl *thread_stacks_open(const struct stopped_threads *threads);
void thread_stacks_close(struct Dwfl **stacks);

// There is always a frame.
void thread_stacks_unwind(struct Dwfl *stacks, const struct stopped_thread *thread,
                          thread_frames *frames);
