// Measures the traced process's resident memory on a thread of its own, so that the recorder never
// waits for the kernel. Each sample is stamped like a record, to take its place among them.
#pragma once

#include "base/containers/array.h"
#include "wire/stamp_clock.h"

#include <sys/types.h>

struct sample {
    uint64_t stamp;
    u64_array records; // Each is a header and its fields, with no stamp.
};

typedef ARRAY(struct sample) sample_array;

struct sample_thread;

// NULL when no thread can be started: there are then no samples.
struct sample_thread *sample_thread_start(struct pool *pool, pid_t pid, bool uses_shared_clock);
// Accepts NULL, as the next does.
void sample_thread_stop(struct sample_thread *thread);

// Moves those stamped before `until` to `taken`, oldest first. The caller frees their records.
void sample_thread_take(struct sample_thread *thread, uint64_t until, sample_array *taken);

// A /proc of another namespace has other processes under the same numbers.
bool sample_thread_sees_proc(void);
// One of the process's files in /proc, or -1.
int sample_thread_open(pid_t pid, const char *name);
