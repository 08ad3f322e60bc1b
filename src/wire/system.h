// What both ends of the rings ask of the operating system. Nothing here changes errno.
#pragma once

#include "wire/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// Such as "Linux x86-64".
const char *system_platform(void);
void system_host_name(char *name, size_t capacity);

// All processes read the same clock. It may move in coarse steps.
uint64_t system_monotonic_ns(void);
uint64_t system_unix_ns(void);
// A clock for the cost of what this thread does.
uint64_t system_thread_ns(void);
// Whether the CPUs' counters are known to agree with each other, and are fine enough to order by.
bool system_counters_agree(void);

// Returns at a wake-up, at the timeout, or at once if the word is not `expected`.
void system_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns);
void system_wake(_Atomic uint32_t *word);

static inline void system_ring(_Atomic uint32_t *bell) {
    atomic_fetch_add(bell, 1);
    system_wake(bell);
}

// Zeroed memory that is not resident until touched, or NULL. It passes by every hook, and a survey
// of pages knows it as the tracer's.
void *system_map(size_t size_bytes);
void system_unmap(void *memory, size_t size_bytes);
// Makes a mapping longer, with more of what it maps. It may move. NULL if that cannot be done.
void *system_extend(void *memory, size_t size_bytes, size_t new_size_bytes);

#ifdef __linux__
// For a mapping that has just been made, and is still empty or shared.
void system_keep_unlocked(void *memory, size_t size_bytes);
// Gives such a mapping, made with MAP_NORESERVE, what system_map() gives its own.
void system_adopt(void *memory, size_t size_bytes);
#endif

// The process's limit on its address space, or UINT64_MAX.
uint64_t system_address_limit_bytes(void);
// The most that a pool may ever take.
uint64_t system_spare_bytes(void);
