// The sender's thread: takes the rings' records in order, adds what a recorder would (samples,
// gaps, marks from outside), and passes it all through the packer to the outlet.
#pragma once

#include "runtime/sender/outlet.h"
#include "runtime/sender/packer.h"
#include "wire/merge.h"
#include "wire/sampler.h"

// Starts as zeros.
struct pump {
    // Shared with the program's threads, which ring the pool's bell after a change. They store the
    // first two before they raise `flushes_asked`, and the pump reads them after it.
    _Atomic uint64_t ending;
    atomic_bool is_stopping;
    _Atomic uint32_t flushes_asked, flushes_done;
    _Atomic uint32_t progress;
    atomic_int failure;
    atomic_bool has_ended;

    struct pool *pool;
    struct outlet outlet;
    struct own_file smaps, pagemap, status, control;
    struct stamp_clock clock;
    uint64_t events_lost, sent_ending;
    uint64_t written_at_ns, looked_round_at_ns;
    bool has_stopped;                // Recording, for a problem or a failure.
    bool is_current[POOL_MAX_RINGS]; // Its thread has introduced itself to this recording.
    struct merge merge;
    struct packer packer;
    struct sampler sampler;
};

static inline uint64_t pump_ending(enum wire_ending ending, int status) {
    return (uint64_t)ending << 32 | (uint32_t)status;
}

void pump_init(struct pump *pump, struct pool *pool);

// On the thread that starts the recording, with the outlet open. Returns an errno value.
int pump_begin(struct pump *pump, bool lacks_malloc);

// Until it is told to stop, or, returning false, until it is the process's last thread.
bool pump_run(struct pump *pump);

void pump_close_files(struct pump *pump);
