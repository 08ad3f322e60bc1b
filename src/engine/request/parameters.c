#include "engine/request/parameters.h"

#include "base/text/suggest.h"

#include <string.h>

// An option is out of a URL's reach until it is listed here, so that no request can name a file to
// read or to write. The places are directories in which to look for a module's build id, as in the
// saved options. `replay` refuses a path as an allocator, unless the command line asks.
static const enum option SERVED_OPTIONS[] = {
    TREE_OPTIONS,       PLACE_OPTIONS,      OPTION_SKIP,      BRANCH_OPTIONS,
    OPTION_AT,          OPTION_FROM,        OPTION_TO,        OPTION_POINTS,
    OPTION_NET,         OPTION_TEMPORARY,   OPTION_CELL,      OPTION_REALLOC_CHAINS,
    OPTION_CELL_AT,     OPTION_SERIES_BY,   OPTION_SUMMARY,   OPTION_DUMP,
    OPTION_SORT_BLOCKS, OPTION_SORT_FRAMES, OPTION_OBJECT,    OPTION_FIND,
    OPTION_MAP,         OPTION_SINCE,       OPTION_LEAK_KIND, OPTION_MEASURE,
    OPTION_QUICK,       OPTION_ALLOCATOR,   END_OF_OPTIONS,
};

static void add_value(struct request *request, enum option option, const char *value) {
    if (OPTIONS[option].value)
        array_push(&request->values[option], value);
    else if (strcmp(value, "false") != 0 && strcmp(value, "0") != 0)
        array_push(&request->values[option], "");
}

static bool add_option(struct request *request, const struct parameter *parameter,
                       struct error *err) {
    const struct syntax *syntax = request->syntax;
    struct suggestions suggestions = {.wanted = parameter->name};
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!options_include(syntax->options, option) || !options_include(SERVED_OPTIONS, option))
            continue;
        if (names_have_same_letters(parameter->name, OPTIONS[option].name)) {
            add_value(request, option, parameter->value);
            return true;
        }
        suggestions_consider(&suggestions, OPTIONS[option].name);
    }
    error_usage(err, "%s has no parameter called \"%s\"", syntax->name, parameter->name);
    return error_add_hint(
        err, "%sthey are the flags that `memtrace %s --help` lists, but for those that name a file",
        suggestions_text(&suggestions), syntax->name);
}

static bool find_operand(const struct syntax *syntax, const char *name, size_t *index) {
    for (*index = 0; *index < MOST_NAMED_OPERANDS && syntax->operand_names[*index]; ++*index)
        if (strcmp(syntax->operand_names[*index], name) == 0)
            return true;
    return false;
}

static bool add_operands(struct request *request, const char *const given[MOST_NAMED_OPERANDS],
                         struct error *err) {
    const struct syntax *syntax = request->syntax;
    // An optional operand is needed too when a later one is given.
    size_t needed = syntax->least_operands - 1;
    for (size_t i = needed; i < MOST_NAMED_OPERANDS; i++)
        if (given[i])
            needed = i + 1;
    for (size_t i = 0; i < needed && i < MOST_NAMED_OPERANDS; i++) {
        if (!given[i]) {
            error_usage(err, "%s lacks the parameter \"%s\"", syntax->name,
                        syntax->operand_names[i]);
            return error_add_hint(err, "on the command line, it takes %s", syntax->operands);
        }
        array_push(&request->operands, given[i]);
    }
    return true;
}

bool parameters_fill_request(struct request *request, const parameter_array *parameters,
                             struct error *err) {
    const char *operands[MOST_NAMED_OPERANDS] = {NULL};
    array_each (parameter, parameters) {
        size_t index;
        if (find_operand(request->syntax, parameter->name, &index))
            operands[index] = parameter->value;
        else if (!add_option(request, parameter, err))
            return false;
    }
    return add_operands(request, operands, err);
}
