// The sizes of the sender's tables, which a port keeps small.
#pragma once

#include "wire/raw_format.h"

#ifdef MEMTRACE_PORT

#include <memtrace/port.h>

enum {
    PACKER_FULL_BYTES = MEMTRACE_PORT_BUFFER_BYTES,
    // The longest records are a stack, and a module with its path.
    PACKER_MOST_WORDS =
        16 + MEMTRACE_PORT_FRAMES + MEMTRACE_PORT_SCRIPT_FRAMES + 2 * MEMTRACE_PORT_TEXT_BYTES / 8,
    PACKER_RINGS = MEMTRACE_PORT_THREADS,
    PACKER_SLOTS = 32,
    PACKER_CHECKSUM_STEP_BYTES = 4,
    LIVE_STATE_BUCKETS = 16,
    STORAGE_FRESH_BYTES = 512,
};

#else

enum {
    PACKER_FULL_BYTES = 128 << 10,
    PACKER_MOST_WORDS = 4096,
    PACKER_RINGS = RAW_RINGS,
    PACKER_SLOTS = RAW_SLOTS,
    PACKER_CHECKSUM_STEP_BYTES = 8,
    LIVE_STATE_BUCKETS = 16384,
    STORAGE_FRESH_BYTES = 128 << 10,
};

#endif
