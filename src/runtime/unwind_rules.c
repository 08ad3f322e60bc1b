#include "runtime/unwind_rules.h"

#include "runtime/cfi_expression.h"
#include "runtime/dwarf_read.h"
#include "runtime/modules.h"
#include "runtime/os.h"
#include "runtime/stack_ends.h"
#include "wire/counter.h"

enum { RULE_BITS = 31, RULE_BUCKET_BITS = 15, RULE_BUCKET_SIZE = 4 };
enum { BUCKET_COUNT = 1 << RULE_BUCKET_BITS, WORD = sizeof(uintptr_t) };
enum { MAX_SAVED_FRAME_WORDS = 255, MAX_OFFSET_WORDS = (1 << 20) - 1 };

// An entry holds the kind in bits 0-2, the saved frame register's distance in words in 3-10, the
// offset in words in 11-30, and then the address's bits above those that chose the bucket.
static struct { _Atomic uint64_t entries[RULE_BUCKET_SIZE]; } * unwind_rule_buckets;

static uint64_t entry_of(uintptr_t return_addr, struct rule rule) {
    return (return_addr >> RULE_BUCKET_BITS) << RULE_BITS | (rule.offset_bytes / WORD) << 11 |
           rule.saved_frame_bytes | rule.kind;
}

static struct rule rule_of(uint64_t entry) {
    return (struct rule){(entry >> 11 & MAX_OFFSET_WORDS) * WORD, entry & 0x7f8, entry & 7};
}

bool unwind_rules_start(void) {
    unwind_rule_buckets = os_map(BUCKET_COUNT * sizeof *unwind_rule_buckets);
    return unwind_rule_buckets != NULL;
}

void unwind_rules_forget(uintptr_t start_addr, uintptr_t end_addr) {
    for (uintptr_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        for (size_t i = 0; i < RULE_BUCKET_SIZE; i++) {
            _Atomic uint64_t *entry = &unwind_rule_buckets[bucket].entries[i];
            uint64_t high_bits = atomic_load_explicit(entry, memory_order_relaxed) >> RULE_BITS;
            uintptr_t return_addr = high_bits << RULE_BUCKET_BITS | bucket;
            if (high_bits && return_addr > start_addr && return_addr <= end_addr)
                atomic_store_explicit(entry, 0, memory_order_relaxed);
        }
    }
}

static struct rule make_rule(enum rule_kind kind, int64_t offset, int64_t saved_frame_bytes) {
    if (offset % WORD || offset < 0 || offset / WORD > MAX_OFFSET_WORDS ||
        saved_frame_bytes % WORD || saved_frame_bytes < 0 ||
        saved_frame_bytes / WORD > MAX_SAVED_FRAME_WORDS ||
        (kind == RULE_FROM_STACK && (offset == 0 || saved_frame_bytes > offset)))
        return (struct rule){.kind = RULE_NEEDS_STATE};
    return (struct rule){(uint32_t)offset, (uint16_t)saved_frame_bytes, (uint16_t)kind};
}

// Matches the expression "frame register + offset", or the word stored there.
static bool is_frame_offset(const uint8_t *expression, bool is_loaded, int64_t *offset) {
    uint64_t size = dwarf_read_uleb(&expression);
    const uint8_t *end = expression + size;
    if (size < 2 || *expression++ != CFI_OP_BREG0 + CPU_FRAME_REGISTER)
        return false;
    *offset = dwarf_read_sleb(&expression);
    return is_loaded ? expression + 1 == end && *expression == CFI_OP_DEREF : expression == end;
}

// What gcc emits for a function that both aligns its stack and sizes it at run time.
static struct rule reduce_realigned(const struct cfi_row *row) {
    struct cfi_location frame = row->state.registers[CPU_FRAME_REGISTER];
    int64_t cfa_offset, frame_offset;
    if (frame.kind == CFI_AT_EXPRESSION &&
        is_frame_offset(row->expressions + row->state.cfa.offset, true, &cfa_offset) &&
        is_frame_offset(row->expressions + frame.offset, false, &frame_offset) && frame_offset == 0)
        return make_rule(RULE_REALIGNED, -cfa_offset, 0);
    return (struct rule){.kind = RULE_NEEDS_STATE};
}

static struct rule reduce(const struct cfi_row *row) {
    struct cfi_location cfa = row->state.cfa;
    struct cfi_location frame = row->state.registers[CPU_FRAME_REGISTER];
    struct cfi_location return_addr = row->state.registers[CPU_RETURN_REGISTER];
    if (return_addr.kind == CFI_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    if (row->is_signal_frame || return_addr.kind != CFI_AT_CFA_OFFSET ||
        return_addr.offset != -WORD ||
        row->state.registers[CPU_STACK_REGISTER].kind != CFI_UNCHANGED)
        return (struct rule){.kind = RULE_NEEDS_STATE};
    if (cfa.kind == CFI_IS_EXPRESSION)
        return reduce_realigned(row);

    bool is_saved = frame.kind == CFI_AT_CFA_OFFSET && frame.offset < 0;
    bool from_frame = cfa.source_register == CPU_FRAME_REGISTER;
    if (cfa.kind != CFI_IS_REGISTER_OFFSET || !(is_saved || frame.kind == CFI_UNCHANGED) ||
        !(from_frame || cfa.source_register == CPU_STACK_REGISTER))
        return (struct rule){.kind = RULE_NEEDS_STATE};
    return make_rule(from_frame ? RULE_FROM_FRAME : RULE_FROM_STACK, cfa.offset,
                     is_saved ? -(int64_t)frame.offset : 0);
}

SLOW_PATH static struct rule learn(uintptr_t return_addr, _Atomic uint64_t *entries) {
    // One byte back, because a call that never returns can be a function's last instruction.
    const uint8_t *index = modules_unwind_index(return_addr - 1);
    if (!index)
        return (struct rule){.kind = RULE_UNKNOWN}; // Not cached: a module may load here later.
    struct cfi_row row;
    struct rule rule =
        cfi_find_row(index, return_addr - 1, &row)
            ? reduce(&row)
            : (struct rule){.kind =
                                stack_ends_at(index, return_addr) ? RULE_OUTERMOST : RULE_UNKNOWN};

    // Entries never move, or one could slip past unwind_rules_forget() on another thread. A race
    // for one place loses an entry, which is only learnt again.
    size_t place = 0;
    while (place < RULE_BUCKET_SIZE && atomic_load_explicit(&entries[place], memory_order_relaxed))
        place++;
    if (place == RULE_BUCKET_SIZE)
        place = (counter_read() >> 8) % RULE_BUCKET_SIZE;
    atomic_store_explicit(&entries[place], entry_of(return_addr, rule), memory_order_relaxed);
    return rule;
}

struct rule unwind_rules_get(uintptr_t return_addr) {
    _Atomic uint64_t *entries = unwind_rule_buckets[return_addr % BUCKET_COUNT].entries;
    for (size_t i = 0; i < RULE_BUCKET_SIZE; i++) {
        uint64_t entry = atomic_load_explicit(&entries[i], memory_order_relaxed);
        if (entry && entry >> RULE_BITS == return_addr >> RULE_BUCKET_BITS)
            return rule_of(entry);
    }
    return learn(return_addr, entries);
}
