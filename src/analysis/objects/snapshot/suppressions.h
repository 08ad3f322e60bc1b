// Rules for leaks to leave out: `leak:PATTERN`, one to a line, with the meaning that LeakSanitizer
// gives them. A zeroed list is empty.
#pragma once

#include "base/error.h"
#include "trace/model/catalog.h"

struct suppression {
    char *pattern;
    struct amount used; // The leaked blocks that it matched itself.
};

struct suppressions {
    ARRAY(struct suppression) rules;
};

// These add to the list.
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *err);
bool suppressions_parse(struct suppressions *suppressions, const char *text, struct error *err);
// The rules of the traced program's __lsan_default_suppressions(), if it had any.
bool suppressions_add_defaults(struct suppressions *suppressions, const struct catalog *catalog,
                               struct error *err);
void suppressions_free(struct suppressions *suppressions);

bool suppression_pattern_matches(const char *pattern, const char *text);

// The first rule that matches the allocation function, which may be "", or else a function, a file
// or a module in the stack, from its innermost frame outwards. NULL if none does.
// Stacks share their outer parts, so `by_stack` remembers what was found for these rules and this
// catalog. It starts empty.
struct suppression *suppressions_match(const struct suppressions *suppressions,
                                       const struct catalog *catalog, const char *function,
                                       struct stack_id stack, u32_array *by_stack);
