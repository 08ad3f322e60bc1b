// The modules, heaps, cores, reservations and committed ranges that a run's records add up to, so
// that a recording that starts late can be told of them. A zeroed set is empty. One thread at a
// time.
//
// When memory runs out, things are left out of it: only such a recording misses them.
#pragma once

#include "runtime/send/range_list.h"
#include "runtime/send/sizes.h"

#include <stdbool.h>

struct standing_record {
    enum wire_kind kind;
    uint32_t heap;
    uint64_t fields[2];
    const char *rest; // What follows the fields: a name needs no NUL.
    size_t rest_bytes;
};

struct standing {
    struct storage storage;
    struct standing_entry *oldest, *newest;
    struct range_list committed;
    struct standing_entry *buckets[STANDING_BUCKETS];
};

// Passes over records of other kinds.
void standing_apply(struct standing *standing, const struct standing_record *record);
void standing_clear(struct standing *standing);

// Records that would build the same set. Heaps are marked as older than the recording.
void standing_each(const struct standing *standing,
                   void (*visit)(void *context, const struct standing_record *record),
                   void *context);
