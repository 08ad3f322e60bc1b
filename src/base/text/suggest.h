// Finds the names nearest to one that is not known, for "did you mean".
#pragma once

#include "base/common.h"
#include <stdbool.h>

enum { SUGGESTION_COUNT = 3 };

// Set `wanted`; the rest starts as zeros. Names are borrowed.
struct suggestions {
    const char *wanted;
    const char *names[SUGGESTION_COUNT];
    size_t distances[SUGGESTION_COUNT];
    size_t count;
    char text[512];
};

void suggestions_consider(struct suggestions *suggestions, const char *name);

// `did you mean "a" or "b"? `, or "" when nothing is near.
const char *suggestions_text(struct suggestions *suggestions);

// Whether they differ only in letter case, spaces and punctuation.
bool names_have_same_letters(const char *a, const char *b);
