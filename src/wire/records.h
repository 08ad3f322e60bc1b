// The records that a thread of the traced program appends to its ring.
//
// A record is a run of 64-bit words: a header, a time stamp, the fields of its kind, and for kinds
// with a stack the frames to push, outermost first. Each ring has a current stack; such a record
// keeps that stack's `keep` outermost frames and pushes the rest.
#pragma once

#include <stdint.h>

enum wire_kind {
    WIRE_ALLOCATE = 1,     // address, size; stack
    WIRE_FREE,             // address; stack
    WIRE_FREE_BARE,        // address
    WIRE_REALLOCATE_BEGIN, // old address; stack. Other threads may get that address from here on.
    WIRE_REALLOCATE,       // address, size, old address; stack
    WIRE_STACK,            // stack: the outer part of one too long for a single record
    WIRE_NEXT_BUFFER,      // index of the buffer where the ring goes on. Its stamp is unused.
    WIRE_THREAD,           // struct wire_thread: who writes to this ring from here on
    WIRE_THREAD_NAME,      // struct wire_thread_name
    WIRE_MODULE_LOAD,      // struct wire_module, then its path with a NUL
    WIRE_MODULE_UNLOAD,    // the module's start address
    WIRE_KIND_COUNT,
};

enum {
    WIRE_HEADER_WORDS = 2,
    WIRE_MAX_PUSH = 512,     // Frames in one record.
    WIRE_MAX_FRAMES = 16384, // A deeper stack loses its outer frames.
    WIRE_FRAME_CUT = 1,      // In place of the outermost frame: the stack goes on, unseen.
    WIRE_MAX_PATH = 4096,
    WIRE_MAX_BUILD_ID = 64,
    WIRE_NAME_BYTES = 16,
};

// Header: kind in bits 0-7, length in words in 8-19, keep in 20-35, heap (0 is malloc) in 36-63.
static inline uint64_t wire_header(enum wire_kind kind, uint64_t words, uint64_t keep) {
    return (uint64_t)kind | words << 8 | keep << 20;
}

static inline unsigned wire_header_kind(uint64_t header) {
    return (unsigned)(header & 0xff);
}

static inline uint32_t wire_header_words(uint64_t header) {
    return (uint32_t)(header >> 8 & 0xfff);
}

static inline uint32_t wire_header_keep(uint64_t header) {
    return (uint32_t)(header >> 20 & 0xffff);
}

static inline uint32_t wire_header_heap(uint64_t header) {
    return (uint32_t)(header >> 36);
}

struct wire_thread {
    uint64_t serial; // Never reused. A signal handler's extra ring repeats its thread's.
    uint64_t tid;
};

struct wire_thread_name {
    uint64_t tid;
    uint64_t is_initial; // Read at the thread's start, so a rename that raced with it wins.
    char name[WIRE_NAME_BYTES];
};

struct wire_module {
    uint64_t start_addr;
    uint64_t end_addr;
    uint64_t load_bias;  // Run-time address less ELF address.
    uint64_t is_runtime; // Its frames are left out of stacks.
    uint64_t build_id_size;
    uint8_t build_id[WIRE_MAX_BUILD_ID];
};
