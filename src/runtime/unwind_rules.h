// Reduces the call frame information at a return address to a rule of 31 bits, and caches it for
// all threads. An entry is one atomic word, so the cache needs no lock.
#pragma once

#include "runtime/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum rule_kind {
    RULE_FROM_STACK,  // CFA = stack pointer + offset
    RULE_FROM_FRAME,  // CFA = frame register + offset
    RULE_REALIGNED,   // The CFA is stored at frame register - offset, the caller's frame register
                      // where the frame register points.
    RULE_OUTERMOST,   // The stack ends here.
    RULE_UNKNOWN,     // Nothing says how to go on.
    RULE_NEEDS_STATE, // Only an unwinder that tracks every register can go on.
};

// Kind in bits 0-2; in 3-10, how many words below the CFA the caller's frame register is saved
// (0: it is not); in 11-30, the offset in words.
struct rule {
    uint32_t bits;
};

enum { RULE_BITS = 31, RULE_BUCKET_BITS = 15, RULE_BUCKET_SIZE = 4 };

// An entry is the address's bits above RULE_BUCKET_BITS, then the rule.
struct rule_bucket {
    _Atomic uint64_t entries[RULE_BUCKET_SIZE];
};

extern INTERNAL struct rule_bucket *unwind_rule_buckets;

bool unwind_rules_start(void);
void unwind_rules_forget(uintptr_t start_addr, uintptr_t end_addr);
struct rule unwind_rules_search(uintptr_t return_addr);

ALWAYS_INLINE enum rule_kind rule_kind_of(struct rule rule) {
    return (enum rule_kind)(rule.bits & 7);
}

ALWAYS_INLINE uintptr_t rule_saved_frame_bytes(struct rule rule) {
    return rule.bits & 0x7f8;
}

ALWAYS_INLINE uintptr_t rule_offset_bytes(struct rule rule) {
    return (uintptr_t)(rule.bits >> 11) * 8;
}

ALWAYS_INLINE struct rule_bucket *unwind_rules_bucket(uintptr_t return_addr) {
    return &unwind_rule_buckets[return_addr & ((1u << RULE_BUCKET_BITS) - 1)];
}

ALWAYS_INLINE struct rule rule_of_entry(uint64_t entry) {
    return (struct rule){(uint32_t)entry & ((1u << RULE_BITS) - 1)};
}

// An empty entry matches the lowest addresses; its rule, a frame of no size, ends any walk.
ALWAYS_INLINE struct rule unwind_rules_get(uintptr_t return_addr) {
    uint64_t entry =
        atomic_load_explicit(&unwind_rules_bucket(return_addr)->entries[0], memory_order_relaxed);
    if (LIKELY(entry >> RULE_BITS == return_addr >> RULE_BUCKET_BITS))
        return rule_of_entry(entry);
    return unwind_rules_search(return_addr);
}
