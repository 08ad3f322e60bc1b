// Makes up the records of a program with several threads, in their true order.
#pragma once

#include "base/containers/array.h"
#include "support/random.h"

struct made_record {
    uint32_t ring;
    uint32_t first_field; // In `fields`.
    uint64_t header;
    uint64_t time_ns; // No two are equal.
};

struct made_records {
    ARRAY(struct made_record) records;
    u64_array fields;
};

// About one record in `oddity_period` is of a sort that no plain slice has: a mistake of the
// program's, a realloc that races, a release of a range, a gap. With 0, none is.
void made_records_generate(struct made_records *made, uint64_t seed, size_t count,
                           uint64_t oddity_period);
void made_records_free(struct made_records *made);
