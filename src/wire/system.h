// The few system calls that both ends of the shared memory make.
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline uint64_t system_clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now); // Through the vDSO; it cannot fail.
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

// Returns at a wake-up, at the timeout, or at once if the word is not `expected`. May set errno.
static inline void system_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {(time_t)(timeout_ns / 1000000000), (long)(timeout_ns % 1000000000)};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
}

static inline void system_wake(_Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

static inline void system_ring(_Atomic uint32_t *bell) {
    atomic_fetch_add(bell, 1);
    system_wake(bell);
}

// Zeroed memory that costs nothing until touched, or NULL. It passes by any hook of mmap(), and has
// the two flags that the sampler knows the tracer's memory by.
static inline void *system_map(size_t size_bytes) {
    long address = syscall(SYS_mmap, 0, size_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == -1)
        return NULL;
    syscall(SYS_madvise, address, size_bytes, MADV_NOHUGEPAGE);
    syscall(SYS_madvise, address, size_bytes, MADV_DONTDUMP);
    return (void *)address;
}
