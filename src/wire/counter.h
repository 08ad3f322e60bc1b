// The CPU's time stamp counter, which runtime and recorder must read alike.
#pragma once

#include "wire/system.h"

#if defined(__x86_64__) && defined(__linux__)

#define COUNTER_EXISTS true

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

#else

// Arm's counter moves in steps that many events fit into, and Windows does not say whether the
// CPUs' agree. So events are ordered by the pool's shared stamp, and these only tell the time.
#define COUNTER_EXISTS false

static inline uint64_t counter_read(void) {
    return system_monotonic_ns();
}

static inline uint64_t counter_read_ordered(void) {
    return system_monotonic_ns();
}

static inline void counter_fence(void) {}

#endif
