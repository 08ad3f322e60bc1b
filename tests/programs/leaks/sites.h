// What the programs for snapshots share. Functions called lose_* leak what they allocate.
#pragma once

#include "../common.h"

// A function that allocates under its own name, and leaves nothing of earlier blocks in the new
// one.
#define SITE(name)                                                                                 \
    FRAME static void *name(size_t size) {                                                         \
        return keep(calloc(1, size));                                                              \
    }

// Overwrites what earlier calls left on the stack.
FRAME static void scrub(void) {
    char filler[16384];
    keep(memset(filler, 0, sizeof filler));
}
