// The records that a thread of the traced program appends to its ring.
//
// A record is a run of 64-bit words: a header, a time stamp, the fields of its kind, and for kinds
// with a stack the frames to push, outermost first. Each ring has a current stack; such a record
// keeps that stack's `keep` outermost frames and pushes the rest.
//
// Raw recordings store these records, so numbers and layouts never change: kinds are only added.
#pragma once

#include "wire/compiler.h"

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

    // The kinds from here on end in texts, each with its NUL, where they have any. Those with a
    // "caller" follow a WIRE_STACK that gives it, and have a `keep` of 1 unless that was dropped.
    WIRE_SCOPE_ENTER,  // token, the outer token; kind, text. The ring's allocations are now in it.
    WIRE_SCOPE,        // token that the ring's allocations are now in, or 0
    WIRE_MARK,         // text
    WIRE_FRAME,        // its number
    WIRE_HEAP_CREATE,  // parent, flags; name; caller
    WIRE_HEAP_DESTROY, // caller
    WIRE_FREE_RANGE,   // first and last address; caller
    WIRE_CORE_ADD,     // address, size; caller
    WIRE_CORE_REMOVE,  // address, size
    WIRE_RESERVE,      // address, size; name; caller
    WIRE_RELEASE,      // address; caller
    WIRE_COMMIT,       // address, size
    WIRE_DECOMMIT,     // address, size
    WIRE_MAP,          // address, size, enum wire_mapping; caller
    WIRE_UNMAP,        // address, size
    WIRE_REMAP_BEGIN,  // old address. Other threads may map that address from here on.
    WIRE_REMAP,        // address, size, old address, the size that is gone from there; caller
                       // These come from whoever reads the rings, and only some from a thread too.
    WIRE_RESIDENT,     // any number of struct wire_pages that have changed
    WIRE_SAMPLE,       // resident bytes in all; it completes the changes before it
    WIRE_GAP,     // events lost; the nanoseconds of the first and of the last, or zeros for now
    WIRE_RUN,     // struct wire_run; platform, host, release, then each of the arguments
    WIRE_ENDING,  // enum wire_ending, status; detail. A later one replaces it.
    WIRE_WARNING, // text

    WIRE_PAUSE, // 1 when block events stop, 0 when they go on
    WIRE_FORK,  // its number; whether the process has other threads
    WIRE_KIND_COUNT,
};

static inline int wire_may_be_in_ring(unsigned kind) {
    return kind < WIRE_RESIDENT || kind == WIRE_GAP ||
           (kind >= WIRE_WARNING && kind < WIRE_KIND_COUNT);
}

enum {
    WIRE_HEADER_WORDS = 2,
    WIRE_MAX_PUSH = 512,     // Frames in one record.
    WIRE_MAX_FRAMES = 16384, // A deeper stack loses its outer frames.
    WIRE_FRAME_CUT = 1,      // In place of the outermost frame: the stack goes on, unseen.
    WIRE_MAX_PATH = 4096,
    WIRE_MAX_BUILD_ID = 64,
    WIRE_NAME_BYTES = 16,
    WIRE_MAX_TEXT = 8191,
    WIRE_MAX_SCOPE_KIND = 255,
    WIRE_MAX_WORDS = 2040,
    WIRE_HEAP_SHIFT = 36,
    WIRE_NO_SUCH_HEAP = (1 << 28) - 1, // Custom heaps are numbered from 1, below this.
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
    return (uint32_t)(header >> WIRE_HEAP_SHIFT);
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

// A parent is one of these, or a heap's number.
#define WIRE_PARENT_INFERRED UINT32_C(0)
#define WIRE_PARENT_MALLOC UINT32_C(0xfffffffe)
#define WIRE_PARENT_NONE UINT32_C(0xfffffffd)

enum { WIRE_HEAP_IS_OFFSETS = 1, WIRE_HEAP_IS_OLDER = 2 /* than the recording */ };

enum wire_mapping {
    WIRE_MAPPING_ANONYMOUS,
    WIRE_MAPPING_FILE,
    WIRE_MAPPING_BREAK,
    WIRE_MAPPING_ALLOCATOR, // Made by the library that serves malloc.
    WIRE_MAPPING_COUNT,
};

// What the kernel's list of mappings tells about resident pages.
enum wire_residence {
    WIRE_NOT_RESIDENT,
    WIRE_IN_ANONYMOUS,
    WIRE_IN_FILE,
    WIRE_IN_STATIC_DATA,
    WIRE_IN_STACK,
    WIRE_IN_BREAK,
    WIRE_IN_ARENA, // One of glibc's heaps for threads.
    WIRE_IN_TRACER,
    WIRE_RESIDENCE_COUNT,
};

enum { WIRE_RESIDENCE_MASK = 0xff };

struct wire_pages {
    uint64_t address;
    uint64_t size_and_residence; // The size is whole pages, which leaves its low byte free.
};

struct wire_run {
    uint64_t started_unix_ns;
    uint64_t pid;
    uint64_t pointer_bytes;
    uint64_t argument_count;
    uint64_t sample_bytes; // 0 when every block is recorded.
};

enum wire_ending {
    WIRE_ENDING_NONE,
    WIRE_ENDING_EXIT,
    WIRE_ENDING_ABRUPT_EXIT,
    WIRE_ENDING_SIGNAL,
    WIRE_ENDING_EXEC,
    WIRE_ENDING_STOPPED,
    WIRE_ENDING_SHUTDOWN,
    WIRE_ENDING_EXCEPTION,
    WIRE_ENDING_COUNT,
};
