// What the code that runs inside programs asks of the compiler beyond C11.
#pragma once

#if defined(_WIN32) || defined(MEMTRACE_PORT)
#include "wire/link_names.h"
#endif

#include <stdint.h>

#ifdef _MSC_VER

#include <intrin.h>

#define LIKELY(condition) (!!(condition))
#define UNLIKELY(condition) (!!(condition))
#define ALWAYS_INLINE static __forceinline
#define NEVER_INLINE __declspec(noinline)
#define SLOW_PATH __declspec(noinline)
#define INTERNAL
#define UNROLLED
#define PREFETCH(address) ((void)(address))
#define RETURN_ADDRESS() _ReturnAddress()

static inline unsigned count_trailing_zeros(uint64_t bits) {
    unsigned long place;
    _BitScanForward64(&place, bits);
    return place;
}

static inline unsigned count_leading_zeros(uint64_t bits) {
    unsigned long place;
    _BitScanReverse64(&place, bits);
    return 63 - place;
}

#else

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define SLOW_PATH __attribute__((noinline, cold))
#ifdef __ELF__
#define EXPORTED __attribute__((visibility("default")))
#define INTERNAL __attribute__((visibility("hidden")))
#else
#define INTERNAL
#endif
#define UNROLLED _Pragma("GCC unroll 8")
#define PREFETCH(address) __builtin_prefetch(address)
#define RETURN_ADDRESS() __builtin_return_address(0)

// Neither is defined for 0.
static inline unsigned count_trailing_zeros(uint64_t bits) {
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned count_leading_zeros(uint64_t bits) {
    return (unsigned)__builtin_clzll(bits);
}

#endif
