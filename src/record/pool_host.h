// The recorder's end of the shared memory: makes the pool and hands it to the program.
#pragma once

#include "base/error.h"
#include "wire/pool.h"

#include <sys/types.h>

struct pool_options {
    uint64_t ring_bytes;
    uint64_t max_wait_ns;
    bool record_free_stacks;
    bool use_shared_clock;
    bool takes_snapshots, wants_snapshot_at_exit;
};

struct pool_host {
    struct pool *pool;
    uint32_t buffer_count; // Our own copy, which the program cannot change.
    int memory_fd;
    int listening_fd;                         // -1 once the program has the pool.
    char address[2 * POOL_SECRET_BYTES + 16]; // For POOL_ENVIRONMENT_NAME.
};

// The calling thread must outlive the recording: its end tells the program that we are gone.
bool pool_host_open(struct pool_host *host, struct pool_options options, struct error *err);
void pool_host_close(struct pool_host *host);

// When listening_fd is readable. Returns whether `program` now has the pool; others are refused.
bool pool_host_accept(struct pool_host *host, pid_t program);

// Tells the program to stop recording.
void pool_host_give_up(struct pool_host *host);
