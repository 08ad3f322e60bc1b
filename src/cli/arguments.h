// A command line, split into flags and operands. Texts are borrowed from argv.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "cli/options.h"

struct command;

struct arguments {
    const struct command *command;
    text_array values[OPTION_COUNT]; // "" for each use of a switch.
    text_array operands;             // Followed by NULL.
};

// `words` ends with NULL. Call arguments_free() whatever this returns.
bool arguments_parse(struct arguments *arguments, const struct command *command, char **words,
                     struct error *err);
void arguments_free(struct arguments *arguments);

// The last one given, or the fallback.
const char *arguments_text(const struct arguments *arguments, enum option option,
                           const char *fallback);

static inline bool arguments_has(const struct arguments *arguments, enum option option) {
    return arguments->values[option].count != 0;
}

// These leave the result alone when the flag is absent.
bool arguments_count(const struct arguments *arguments, enum option option, uint64_t *count,
                     struct error *err);
bool arguments_size(const struct arguments *arguments, enum option option, uint64_t *bytes,
                    struct error *err);
bool arguments_duration(const struct arguments *arguments, enum option option,
                        uint64_t *duration_ns, struct error *err);
// `choices` ends with NULL.
bool arguments_choice(const struct arguments *arguments, enum option option,
                      const char *const *choices, size_t *index, struct error *err);
