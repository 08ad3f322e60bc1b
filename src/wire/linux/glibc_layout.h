// All that memtrace assumes of glibc's private structures on a 64-bit system. It holds from 2.28
// to 2.43, and `make test-distros` tries the newest.
//
// Nothing here is taken on trust. The runtime checks where a thread's id is before it records
// (libc_threads.c), and a snapshot checks the threads (thread_storage.c) and the heap (root_map.c)
// of the process, and says in the trace what it could not recognise. So does `rss`
// (residency.c).
#pragma once

#include <stdint.h>

// ---- The heap
//
// The main arena grows the break. Where that fails, or with the tunable hugetlb=2, it maps
// segments that hold nothing but chunks. Every other arena is a chain of heaps, each with a
// header. A large block is a mapping of its own, with one chunk.

// It comes just before each block.
struct glibc_chunk {
    // Of a mapped chunk: its distance from the start of the mapping, with a flag from 2.43 on.
    uint64_t previous_size;
    // With flags. From 2.43 on, that of a mapped chunk leaves out the mapping's last 16 bytes.
    uint64_t size;
};

enum {
    GLIBC_CHUNK_ALIGNMENT = 16,
    GLIBC_CHUNK_PREVIOUS_IN_USE = 1,
    GLIBC_CHUNK_IS_MAPPED = 2,
    GLIBC_CHUNK_FLAGS = 7,
    GLIBC_LEAST_SEGMENT_BYTES = 1 << 20,
    GLIBC_LEAST_MAPPED_BLOCK_BYTES = 128 << 10, // Unless the program has tuned it.
};

// The variable `main_arena` has the main arena's lists, and is at most this large.
enum { GLIBC_ARENA_BYTES = 2200 };

struct glibc_heap_header {
    uint64_t arena; // It follows the header of its first heap.
    uint64_t previous_heap;
    uint64_t used_bytes;
    uint64_t accessible_bytes;
};

// A heap is aligned to its greatest size, which with hugetlb=2 is four huge pages.
enum { GLIBC_HEAP_BYTES = 64 << 20, GLIBC_LEAST_HEAP_BYTES = 8 << 20 };

// ---- Threads
//
// A stack starts with a guard: pages with no access, or from 2.42 on a guard region inside the
// mapping. It ends with the thread's descriptor, where the thread pointer points on x86-64. The
// thread-local variables of the first modules lie just below that.

enum { GLIBC_LARGEST_GUARD_BYTES = 1 << 20 };

// On x86-64, the function of a fiber from makecontext() returns to this: mov %rbx, %rsp.
#define GLIBC_FIBER_START_CODE "\x48\x89\xdc"

// The start of a descriptor on x86-64.
struct glibc_descriptor_head {
    uint64_t self;
    uint64_t dtv; // Entry n has the variables of the nth module with any; entry -1 has the count.
    uint64_t self_again;
};

enum { GLIBC_DESCRIPTOR_ALIGNMENT = 64, GLIBC_DTV_ENTRY_BYTES = 16 };

// From 2.34 on, glibc exports these for debuggers.
struct glibc_descriptor_layout {
    uint32_t size_bytes;   // _thread_db_sizeof_pthread
    uint32_t tid_offset;   // _thread_db_pthread_tid
    uint32_t state_offset; // _thread_db_pthread_cancelhandling
};

// What such a symbol holds for a member.
struct glibc_member_description {
    uint32_t bits, count, offset;
};

// Before that. The rest is needed on x86-64 alone.
#ifdef __aarch64__
enum { GLIBC_OLD_TID_OFFSET = 0xd0 };
#else
enum { GLIBC_OLD_TID_OFFSET = 0x2d0 };
#endif
#define GLIBC_OLD_DESCRIPTOR_LAYOUT                                                                \
    ((struct glibc_descriptor_layout){                                                             \
        .size_bytes = 2304, .tid_offset = GLIBC_OLD_TID_OFFSET, .state_offset = 0x308})

enum {
    GLIBC_THREAD_IS_RELEASED = 0x20, // It was joined, or was detached and has ended.
    GLIBC_THREAD_STATE_BITS = 0x7f,
};
