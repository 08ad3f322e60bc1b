// Finds which of a process's pages are resident, from the kernel's own figures, and decides how
// often that is worth its cost. It allocates nothing, so it can run inside that process too.
#pragma once

#include "wire/pool.h"
#include "wire/records.h"

#include <stdbool.h>

// Pages beyond this many runs are counted, but not placed.
enum { SAMPLER_MAX_RUNS = 1 << 18, SAMPLER_READ_BYTES = 1 << 16 };

struct page_runs {
    size_t count;
    struct wire_pages items[SAMPLER_MAX_RUNS]; // In order.
};

// Starts as zeros. Large, and touched only as far as needed.
struct sampler {
    uint64_t resident_bytes;
    uint64_t first_ns, due_ns;
    uint64_t cost_ns;  // Of the latest sample.
    uint64_t asked_ns; // Spent on samples that the program asked for.
    unsigned latest;
    char text[SAMPLER_READ_BYTES];
    uint64_t entries[SAMPLER_READ_BYTES / sizeof(uint64_t)];
    struct page_runs runs[2];
};

// Forgets all earlier samples.
void sampler_restart(struct sampler *sampler);

// From the process's `smaps` and `pagemap`. False when they cannot be read, as after its end.
bool sampler_take(struct sampler *sampler, int smaps_fd, int pagemap_fd);

// After each sample that was taken: its WIRE_RESIDENT records, and then its WIRE_SAMPLE.
void sampler_report(const struct sampler *sampler,
                    void (*put)(void *context, enum wire_kind kind, const void *fields,
                                size_t size_bytes),
                    void *context);

// After each attempt: releases the threads that were waiting, and says if the next ones may wait.
void sampler_answer(struct sampler *sampler, struct pool_samples *samples, uint32_t asked);
