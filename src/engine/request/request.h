// A request: a command's name, options and operands. A command line, a URL's parameters and a
// worker's message all fill this one struct. Its texts are borrowed.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "engine/code_finder.h"
#include "engine/request/options.h"

enum { MOST_NAMED_OPERANDS = 2 };

#define ANY_NUMBER SIZE_MAX

// The options from which a shell makes a request's code finder.
#define SOURCE_OPTIONS OPTION_SOURCE_DIR, OPTION_REMAP, OPTION_DEBUGINFOD

// What a command takes.
struct syntax {
    const char *name;
    const char *operands; // As the usage line shows them.
    size_t least_operands, most_operands;
    // What the operands after the first are called among a URL's parameters.
    const char *operand_names[MOST_NAMED_OPERANDS];
    option_list options;
};

// What the saved options add to --hide, --own and --not-own, unless --all-frames is given.
struct saved_patterns {
    text_array hidden, own, not_own;
};

// Set `syntax`; the rest starts as zeros.
struct request {
    const struct syntax *syntax;
    text_array values[OPTION_COUNT]; // "" for each use of a switch.
    text_array operands;

    // Defaults that depend on who asks.
    uint64_t default_top;    // The rows to keep without --top; 0 keeps all.
    uint64_t default_points; // A timeline's steps without --points; 0 for the usual number.
    struct saved_patterns saved;
    struct code_finder code_finder;
    const struct replayer *replayer; // See engine/replayer.h. NULL where none can run.
    bool is_one_of_several;          // Its warnings then say which trace they are about.
};

// Frees the arrays of the values and the operands.
void request_free(struct request *request);

// NULL past the last.
static inline const char *request_operand(const struct request *request, size_t index) {
    return index < request->operands.count ? request->operands.items[index] : NULL;
}

static inline bool request_has(const struct request *request, enum option option) {
    return request->values[option].count != 0;
}

// The last one given, or the fallback.
const char *request_text(const struct request *request, enum option option, const char *fallback);

// These leave the result alone when the option is absent.
bool request_count(const struct request *request, enum option option, uint64_t *count,
                   struct error *err);
bool request_size(const struct request *request, enum option option, uint64_t *bytes,
                  struct error *err);
bool request_duration(const struct request *request, enum option option, uint64_t *duration_ns,
                      struct error *err);
// `choices` ends with NULL.
bool request_choice(const struct request *request, enum option option, const char *const *choices,
                    size_t *index, struct error *err);
