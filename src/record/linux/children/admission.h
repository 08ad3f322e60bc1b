// Answers the processes of a run: which of them are recorded, and which programs get the runtime.
#pragma once

#include "record/linux/children/listener.h"
#include "record/linux/children/process_tree.h"
#include "record/linux/inject/injector.h"

// Set the first three; the rest starts as zeros.
struct admission {
    struct process_tree *tree;
    struct pool_listener *listener;
    const char *runtime_path;
    struct injector injector; // Set its `run` too.
    struct map verdicts;      // Whether a program can be traced, by a hash of its file's identity.
    bool has_met_first;
    size_t expected; // Programs that are starting, and have yet to join.
    uint64_t expected_at_ns;
};

void admission_free(struct admission *admission);

// When the listener is readable.
void admission_answer(struct admission *admission);

// Closes the sockets in network namespaces that have emptied. Returns whether any is left, for
// which this must be called again soon.
bool admission_tend_networks(struct admission *admission);

// Whether a program has just been started that may still join.
bool admission_expects_more(const struct admission *admission);
