// Frames for a random walk, on every system. The program defines descend(), which picks the next.
#pragma once

#include "common.h"

static __thread uint64_t path_random;
static void descend(int depth);

FRAME static void plain(int depth) {
    descend(depth);
    keep(NULL);
}

FRAME static void twin_of_plain(int depth) {
    descend(depth);
    keep(keep(NULL));
}

FRAME static void sized_at_run_time(int depth) {
    keep(__builtin_alloca(16 + next_random(&path_random) % 4 * 16));
    descend(depth);
    keep(NULL);
}

FRAME static void realigned(int depth) {
    _Alignas(128) char aligned[8];
    keep(aligned);
    descend(depth);
    keep(aligned);
}

FRAME static void large(int depth) {
    char buffer[70000];
    keep(buffer);
    descend(depth);
    keep(buffer);
}
