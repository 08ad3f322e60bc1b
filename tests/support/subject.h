// An open trace beside the history that it should tell, with the means to translate its ids.
#pragma once

#include "support/history.h"
#include "support/testing.h"
#include "trace/read/trace.h"

struct subject {
    const struct trace *trace;
    const struct history *history;
    struct random random;
    // The cast's and the run's ids, by the trace's.
    u32_array heaps, stacks, scopes, threads;
};

// Borrows both. Fails the test if the trace defines anything that the run did not have.
void subject_init(struct subject *subject, const struct trace *trace, const struct history *history,
                  uint64_t seed);
void subject_free(struct subject *subject);

// Fails the test unless it opens.
struct trace *subject_open_trace(const char *path, enum trace_checking checking);

// By the trace's ids, or NULL for the set of all. The caller frees it.
bool *subject_list_heaps(const struct subject *subject, unsigned heaps);

// Or NULL if there is none.
const struct plain_block *subject_any_block(struct subject *subject);
// Often an end of the trace or of a span, where mistakes are likeliest.
uint64_t subject_any_position(struct subject *subject);
// All, one or several.
unsigned subject_any_heaps(struct subject *subject);

void subject_expect_block(const struct subject *subject, const struct block_life *actual,
                          const struct plain_block *expected);
