// What the thread that records an attached process asks of record/attach/.
#pragma once

#include "base/error.h"
#include "wire/pool.h"

struct attachment;

// Stops a thread, loads the runtime and has the process make the memory of a pool. Returns our
// descriptor of that, or -1.
int attachment_make_memory(struct attachment *attachment, struct error *err);
// Starts the recording, and lets the thread go.
bool attachment_join(struct attachment *attachment, const struct pool *pool, struct error *err);
// Once the pool is closed.
bool attachment_leave(struct attachment *attachment, struct error *err);

// At any point: lets the thread go.
void attachment_release(struct attachment *attachment);
