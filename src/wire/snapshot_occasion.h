// Why a snapshot is taken. Files and JSON have the names, so only those are fixed.
#pragma once

#include <string.h>

enum snapshot_occasion {
    SNAPSHOT_ON_REQUEST, // Also any of release 0.1, which did not say.
    SNAPSHOT_AT_EXIT,
    SNAPSHOT_BEFORE_EXIT, // As exit() begins, before any handler or destructor has run.
    SNAPSHOT_NEAR_PEAK,
    SNAPSHOT_AT_CRASH,
    SNAPSHOT_OCCASION_COUNT,
};

static inline const char *snapshot_occasion_name(enum snapshot_occasion occasion) {
    static const char *const names[SNAPSHOT_OCCASION_COUNT] = {[SNAPSHOT_ON_REQUEST] = "request",
                                                               [SNAPSHOT_AT_EXIT] = "exit",
                                                               [SNAPSHOT_BEFORE_EXIT] =
                                                                   "destructors",
                                                               [SNAPSHOT_NEAR_PEAK] = "peak",
                                                               [SNAPSHOT_AT_CRASH] = "crash"};
    return names[occasion];
}

// SNAPSHOT_ON_REQUEST for a name that this release does not know.
static inline enum snapshot_occasion snapshot_occasion_called(const char *name) {
    enum snapshot_occasion occasion = SNAPSHOT_OCCASION_COUNT - 1;
    while (occasion != SNAPSHOT_ON_REQUEST && strcmp(snapshot_occasion_name(occasion), name) != 0)
        occasion--;
    return occasion;
}
