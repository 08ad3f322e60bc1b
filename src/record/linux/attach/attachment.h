// Gets the runtime into a running process, and its hooks out again.
#pragma once

#include "base/error.h"
#include "wire/pool.h"

#include <sys/types.h>

struct attachment;

// Does nothing to the process yet. NULL when it is clear beforehand that attaching cannot work.
struct attachment *attachment_create(pid_t pid, struct error *err);
void attachment_destroy(struct attachment **attachment);

// One thread must make all the other calls, since it is the one that ptrace knows.

// Stops a thread, loads the runtime and has the process make the memory of a pool. Returns our
// descriptor of that, or -1.
int attachment_make_memory(struct attachment *attachment, struct error *err);
// Starts the recording, and lets the thread go.
bool attachment_join(struct attachment *attachment, const struct pool *pool, struct error *err);
// Once the pool is closed.
bool attachment_leave(struct attachment *attachment, struct error *err);
// At any point: lets the thread go.
void attachment_release(struct attachment *attachment);
