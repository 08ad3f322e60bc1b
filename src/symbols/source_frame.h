// What an address in a module's code stands for in the source.
#pragma once

#include <stdint.h>

// One level of a call: the innermost inlined function comes first, the real function last.
struct source_frame {
    const char *function; // Demangled; "" when unknown.
    const char *file;     // "" when unknown.
    uint32_t line;        // 0 when unknown.
};

enum { SYMBOL_MAX_INLINE_DEPTH = 255 };

// Where a module's thread-local variables count as lying.
#define SYMBOL_THREAD_LOCALS (UINT64_C(1) << 62)
