// What threads add to the roots: registers, the used part of each stack, and thread-local storage.
#pragma once

#include "record/linux/snapshot/roots/thread_stacks.h"
#include "record/linux/snapshot/roots/thread_storage.h"

// Whether it is in the middle of a heap call, or of anything else in the runtime but waiting for
// us.
bool thread_is_in_hook(const struct address_space *space, const struct stopped_thread *thread,
                       const thread_frames *frames);

struct thread_roots_source {
    const struct stopped_threads *threads;
    const struct thread_storage *storage;
    struct Dwfl *stacks;
    pid_t exiting_tid; // It has called exit(), or this is 0.
};

// The threads' names go to `texts`.
void thread_roots_add(struct root_map *roots, struct thread_roots_source source,
                      struct strings *texts);
