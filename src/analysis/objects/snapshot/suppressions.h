// Rules for leaks to leave out, in LeakSanitizer's format: `leak:PATTERN`, one to a line.
// A zeroed list is empty.
#pragma once

#include "base/error.h"
#include "trace/model/catalog.h"

struct suppression {
    char *pattern;      // As it was written.
    char *wildcards;    // The same, for pattern_matches().
    struct amount used; // The leaked blocks that it matched itself.
};

struct suppressions {
    ARRAY(struct suppression) rules;
};

// These add to the list.
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *err);
bool suppressions_parse(struct suppressions *suppressions, const char *text, struct error *err);
void suppressions_free(struct suppressions *suppressions);

// The first rule that matches a function, a file or a module anywhere in the stack, or NULL.
struct suppression *suppressions_match(const struct suppressions *suppressions,
                                       const struct catalog *catalog, struct stack_id stack);
