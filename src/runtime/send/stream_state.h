// All that the records so far have told, and that later ones lean on: each ring's thread and stack,
// the modules and the heaps. With it, a stream can begin again in the middle of a run.
#pragma once

#include "runtime/send/standing.h"
#include "wire/merge.h"

struct ledger_ring {
    uint64_t *frames; // Outermost first. NULL until the ring has had a thread.
    uint32_t depth;
    bool has_thread;
    struct wire_thread thread;
    struct wire_thread_name name;
};

// Starts as zeros. Large, and touched only as far as needed.
struct ledger {
    uint32_t ring_count;
    struct standing standing;
    struct ledger_ring rings[POOL_MAX_RINGS];
};

void ledger_clear(struct ledger *ledger);
bool ledger_follow_notice(struct ledger *ledger, uint32_t ring, uint64_t header,
                          const uint64_t *fields);

// Returns false for a record that makes no sense. The ring must have a thread, or get one by it.
static inline bool ledger_follow(struct ledger *ledger, uint32_t ring_index, uint64_t header,
                                 const uint64_t *fields, size_t leading_fields) {
    unsigned kind = wire_header_kind(header);
    if (kind > WIRE_STACK)
        return ledger_follow_notice(ledger, ring_index, header, fields);
    struct ledger_ring *ring = &ledger->rings[ring_index];
    uint32_t keep = wire_header_keep(header);
    size_t count = wire_header_words(header) - WIRE_HEADER_WORDS - leading_fields;
    if (kind == WIRE_FREE_BARE)
        return true;
    if (keep > ring->depth || keep + count > WIRE_MAX_FRAMES + 1)
        return false;
    for (size_t i = 0; i < count; i++)
        ring->frames[keep + i] = fields[leading_fields + i];
    ring->depth = keep + (uint32_t)count;
    return true;
}

// Gives the sink the records that bring a new reader up to date.
void ledger_replay(const struct ledger *ledger, record_sink *sink, void *context, uint64_t time_ns);
