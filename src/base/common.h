// Small helpers for all of the tool. Not for the runtime, which stays portable C.
#pragma once

#include <memtrace/version.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_FORMAT(format_index, first_argument)                                                \
    __attribute__((format(printf, format_index, first_argument)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// Calls function(&variable) when the variable leaves its scope. Do not mix with goto.
#define CLEANUP(function) __attribute__((cleanup(function)))

// Hands a CLEANUP pointer to a new owner and nulls the local.
#define TAKE(pointer)                                                                              \
    __extension__({                                                                                \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

// For qsort: -1, 0 or 1.
static inline int compare_u64(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

// Differences are kept in uint64_t, wrapping, and read as two's complement.
static inline bool is_negative(uint64_t difference) {
    return difference >> 63;
}

static inline uint64_t magnitude(uint64_t difference) {
    return is_negative(difference) ? 0 - difference : difference;
}
