// What threads add to the roots: registers, the used part of each stack, and thread-local storage.
#pragma once

#include "record/linux/snapshot/root_map.h"
#include "record/linux/snapshot/thread_stacks.h"

// Whether it is in the middle of a heap call, or of anything else in the runtime but waiting for
// us.
bool thread_is_in_hook(const struct address_space *space, const struct stopped_thread *thread,
                       const thread_frames *frames);

// `exiting_tid` has called exit(), or is 0. Names go to `texts`.
void thread_roots_add(struct root_map *roots, const struct stopped_threads *threads,
                      struct Dwfl *stacks, pid_t exiting_tid, struct strings *texts);
