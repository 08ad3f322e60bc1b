// A random TIME, as people type it, and the moment that it should mean.
#pragma once

#include "analysis/select/moment.h"
#include "support/subject.h"

struct plain_moment {
    char text[64];
    struct moment moment;
};

// `heaps` says whose peak `peak` means.
struct plain_moment plain_moment_pick(struct subject *subject, unsigned heaps);

// Two that make a range, the earlier first.
void plain_moment_pick_pair(struct subject *subject, unsigned heaps, struct plain_moment pair[2]);
