// The allocators that a trace can be replayed on, and the one that it was recorded with.
#pragma once

#include "trace/read/contents.h"

enum { MOST_SONAMES = 2 };

struct allocator {
    const char *name;
    const char *setting; // A variable of the environment, with its value, or NULL.
    // The names that the system's copy may have, the best first. None for glibc.
    const char *sonames[MOST_SONAMES];
    const char *path;     // Instead of those, for a library that the user names.
    size_t least_threads; // With fewer it is replayed only on request, since it changes nothing.
};

enum { KNOWN_ALLOCATOR_COUNT = 9 };

extern const struct allocator KNOWN_ALLOCATORS[KNOWN_ALLOCATOR_COUNT];

// A known name, or else a path, which has a slash. The result borrows the text.
bool allocator_parse(const char *text, struct allocator *allocator, struct error *err);

// A known one, going by the names of the trace's modules, or NULL.
const struct allocator *allocator_recorded(const struct catalog *catalog, bool has_one_arena);
