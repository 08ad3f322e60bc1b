// A generated run, its history, and its trace, written and opened.
#pragma once

#include "support/subject.h"

// It points into itself, so it stays where it is.
struct sample {
    struct run run;
    struct history history;
    struct trace *trace;
    struct subject subject;
};

// `call_count` is 0 to leave the length to the seed.
void sample_make(struct sample *sample, uint64_t seed, size_t call_count);
void sample_free(struct sample *sample);

// How many notes a trace holds in its spans from 1 up to, but not including, `end_span`.
uint64_t sample_count_notes(const struct trace *trace, size_t end_span);
