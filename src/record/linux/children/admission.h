// Answers the processes of a run: which of them are recorded, and which programs get the runtime.
#pragma once

#include "record/linux/children/listener.h"
#include "record/linux/children/process_tree.h"

// Set the first two; the rest starts as zeros.
struct gatekeeper {
    struct family *family;
    struct doorway *doorway;
    struct map verdicts; // By file: 1 if it can be traced, 2 if not.
    bool has_met_first;
    size_t expected; // Programs that are starting, and have yet to join.
    uint64_t expected_at_ns;
};

void gatekeeper_free(struct gatekeeper *gatekeeper);

// When the doorway is readable.
void gatekeeper_answer(struct gatekeeper *gatekeeper);

// Whether a program has just been started that may still join.
bool gatekeeper_expects_more(const struct gatekeeper *gatekeeper);
