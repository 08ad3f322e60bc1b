#include "runtime/unwind/unwind_rules.h"

#include "wire/counter.h"

enum {
    BUCKET_BITS = 15,
    BUCKET_COUNT = 1 << BUCKET_BITS,
    BUCKET_SIZE = 4,
    WORD_BYTES = sizeof(uintptr_t)
};

// An entry holds, from its lowest bit up: the kind; in words, the saved frame register's distance,
// the offset and the gap; and the address's bits above those that chose the bucket.
enum {
    KIND_BITS = CPU_HAS_GAPS ? 3 : 4,
    SAVED_BITS = CPU_HAS_GAPS ? 2 : 8,
    OFFSET_BITS = CPU_HAS_GAPS ? 14 : 19,
    GAP_BITS = CPU_HAS_GAPS ? 14 : 0,
    OFFSET_SHIFT = KIND_BITS + SAVED_BITS,
    GAP_SHIFT = OFFSET_SHIFT + OFFSET_BITS,
    RULE_BITS = GAP_SHIFT + GAP_BITS,
};

static struct { _Atomic uint64_t entries[BUCKET_SIZE]; } * unwind_rule_buckets;

static uint64_t key_of(uintptr_t return_addr) {
    return return_addr >> CPU_CODE_ALIGNMENT_BITS;
}

static uint64_t entry_of(uintptr_t return_addr, struct rule rule) {
    return key_of(return_addr) >> BUCKET_BITS << RULE_BITS |
           (uint64_t)(RULE_GAP_BYTES(rule) / WORD_BYTES) << GAP_SHIFT |
           (uint64_t)(rule.offset_bytes / WORD_BYTES) << OFFSET_SHIFT |
           (uint64_t)(rule.saved_frame_bytes / WORD_BYTES + CPU_HOME_WORDS) << KIND_BITS |
           rule.kind;
}

static uint32_t field_of(uint64_t entry, unsigned shift, unsigned bits) {
    return (uint32_t)(entry >> shift) & ((1u << bits) - 1);
}

static struct rule rule_of(uint64_t entry) {
    int saved_words = (int)field_of(entry, KIND_BITS, SAVED_BITS) - CPU_HOME_WORDS;
    return RULE_WITH_GAP(field_of(entry, OFFSET_SHIFT, OFFSET_BITS) * WORD_BYTES,
                         (int16_t)(saved_words * WORD_BYTES),
                         (uint16_t)field_of(entry, 0, KIND_BITS),
                         field_of(entry, GAP_SHIFT, GAP_BITS) * WORD_BYTES);
}

bool unwind_rules_start(void) {
    unwind_rule_buckets = system_map(BUCKET_COUNT * sizeof *unwind_rule_buckets);
    return unwind_rule_buckets != NULL;
}

bool unwind_rules_have_started(void) {
    return unwind_rule_buckets != NULL;
}

void unwind_rules_forget(uintptr_t start_addr, uintptr_t end_addr) {
    for (uintptr_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        for (size_t i = 0; i < BUCKET_SIZE; i++) {
            _Atomic uint64_t *entry = &unwind_rule_buckets[bucket].entries[i];
            uint64_t high_bits = atomic_load_explicit(entry, memory_order_relaxed) >> RULE_BITS;
            uintptr_t return_addr = (high_bits << BUCKET_BITS | bucket) << CPU_CODE_ALIGNMENT_BITS;
            if (high_bits && return_addr > start_addr && return_addr <= end_addr)
                atomic_store_explicit(entry, 0, memory_order_relaxed);
        }
    }
}

static bool fits(int64_t size_bytes, unsigned bits) {
    return size_bytes % WORD_BYTES == 0 && size_bytes >= 0 && size_bytes / WORD_BYTES >> bits == 0;
}

struct rule rule_make(enum rule_kind kind, int64_t offset_bytes, int64_t saved_frame_bytes,
                      int64_t gap_bytes) {
    if (!fits(offset_bytes, OFFSET_BITS) || !fits(gap_bytes, GAP_BITS) ||
        !fits(saved_frame_bytes + (int64_t)CPU_HOME_WORDS * WORD_BYTES, SAVED_BITS) ||
        ((kind == RULE_FROM_STACK || kind == RULE_INFERRED_STACK) &&
         (offset_bytes == 0 || saved_frame_bytes >= offset_bytes)))
        return (struct rule){.kind = RULE_NEEDS_STATE};
    return RULE_WITH_GAP((uint32_t)offset_bytes, (int16_t)saved_frame_bytes, (uint16_t)kind,
                         (uint32_t)gap_bytes);
}

SLOW_PATH static struct rule learn(uintptr_t return_addr, _Atomic uint64_t *entries) {
    struct rule rule = {.kind = RULE_UNKNOWN};
    if (!return_addr || !rule_learn(return_addr, &rule))
        return rule; // Not cached: a module may load here later.

    // Entries never move, or one could slip past unwind_rules_forget() on another thread. A race
    // for one place loses an entry, which is only learnt again.
    size_t place = 0;
    while (place < BUCKET_SIZE && atomic_load_explicit(&entries[place], memory_order_relaxed))
        place++;
    if (place == BUCKET_SIZE)
        place = (counter_read() >> 8) % BUCKET_SIZE;
    atomic_store_explicit(&entries[place], entry_of(return_addr, rule), memory_order_relaxed);
    return rule;
}

// Relaxed: an entry is whole in its one word, and leads to nothing else.
struct rule unwind_rules_get(uintptr_t return_addr) {
    _Atomic uint64_t *entries = unwind_rule_buckets[key_of(return_addr) % BUCKET_COUNT].entries;
    for (size_t i = 0; i < BUCKET_SIZE; i++) {
        uint64_t entry = atomic_load_explicit(&entries[i], memory_order_relaxed);
        if (entry && entry >> RULE_BITS == key_of(return_addr) >> BUCKET_BITS)
            return rule_of(entry);
    }
    return learn(return_addr, entries);
}
