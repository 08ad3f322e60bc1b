// What the player, the process that makes a replay's calls, reads and writes. Both ends are of one
// build, and the player includes nothing else of the tool's.
#pragma once

#include <stdint.h>

enum {
    PLAYER_PAGE_BYTES = 4096,
    // The player writes all of a smaller block as it makes it, and a larger one only as it is told.
    LEAST_LARGE_BLOCK_BYTES = 2 * PLAYER_PAGE_BYTES,
};

// A slot holds the address of one live block. Threads are numbered from 0, the main one.
enum command_kind {
    COMMAND_ALLOCATE,        // slot, bytes, alignment_shift
    COMMAND_ALLOCATE_ZEROED, // slot, bytes
    COMMAND_REALLOCATE,      // slot, bytes, old_slot
    COMMAND_FREE,            // slot
    COMMAND_TOUCH,           // slot; from first_page up to the offset `bytes`
    COMMAND_SWITCH,          // thread: it makes the calls that follow, and starts if it must.
    COMMAND_END_THREAD,      // thread: not the one that is running. Its number may be used again.
    COMMAND_SET_CLOCK,       // time_ns
    COMMAND_MEASURE,         // The player replies with a measurement.
};

struct player_command {
    union {
        uint64_t bytes;
        uint64_t time_ns;
    };
    union {
        uint32_t slot;
        uint32_t thread;
    };
    union {
        uint32_t old_slot;
        uint32_t first_page;
    };
    uint32_t kind; // enum command_kind
    uint32_t alignment_shift;
};

// The player's first words.
struct player_greeting {
    char library_path[4096]; // Of the library whose malloc it got.
};

// Of the allocator's resident memory, which is the player's anonymous memory less its own.
struct measurement {
    uint64_t bytes;
    uint64_t peak_bytes; // Since the last measurement.
    uint64_t file_bytes; // Apart from those: code, the allocator's library's among it.
    uint64_t cpu_ns;     // In calls and page faults, since the start.
};
