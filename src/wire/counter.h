// The CPU's time stamp counter, which runtime and recorder must read alike.
#pragma once

#include <stdint.h>

#if !defined(__x86_64__)
#error "memtrace records on x86-64 only"
#endif

// May be read before earlier instructions finish: good only while one thread makes all events.
static inline uint64_t counter_read(void) {
    return __builtin_ia32_rdtsc();
}

// Read after every earlier load, so an event caused by another thread's gets the later stamp.
static inline uint64_t counter_read_ordered(void) {
    uint32_t low, high;
    __asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
    return (uint64_t)high << 32 | low;
}

// Keeps later loads from running before the counter is read.
static inline void counter_fence(void) {
    __asm__ volatile("lfence" : : : "memory");
}
