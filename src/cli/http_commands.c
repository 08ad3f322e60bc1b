#include "cli/http_commands.h"

#include "base/text/suggest.h"
#include "cli/commands.h"

#include <string.h>

// All that is served. A command or a flag is out of reach until it is listed here, so that no
// request can name a file to read or to write.
static const struct served {
    const char *command;
    const char *operands[2]; // What those after the trace are called.
    bool reads_other_trace;  // Its operand is the name of one that is served.
    bool is_repeated;
} SERVED[] = {
    {"report"},
    {"info"},
    {"timeline"},
    {"moment", .is_repeated = true},
    {"heap", .is_repeated = true},
    {"allocations", .is_repeated = true},
    {"delta", {"from", "to"}, .is_repeated = true},
    {"growth"},
    {"blocks"},
    {"search", {"address", "size"}},
    {"findings"},
    {"frames"},
    {"fragmentation", .is_repeated = true},
    {"rss", {"from", "to"}},
    {"leaks"},
    {"objects"},
    {"why", {"address"}},
    {"retained"},
    {"diff", {"other"}, .reads_other_trace = true},
    {"resolve"},
};

// The places are directories in which to look for a module's build id, as in the saved options.
static const option_set SERVED_OPTIONS =
    OPTIONS_OF_TREE | OPTION_BIT(SKIP) | OPTION_BIT(ALONG) | OPTIONS_OF_PLACES | OPTION_BIT(AT) |
    OPTION_BIT(FROM) | OPTION_BIT(TO) | OPTION_BIT(POINTS) | OPTION_BIT(NET) |
    OPTION_BIT(TEMPORARY) | OPTION_BIT(REALLOC_CHAINS) | OPTION_BIT(CELL) | OPTION_BIT(CELL_AT) |
    OPTION_BIT(SERIES_BY) | OPTION_BIT(SORT_BLOCKS) | OPTION_BIT(SORT_FRAMES) |
    OPTION_BIT(SUMMARY) | OPTION_BIT(DUMP) | OPTION_BIT(OBJECT) | OPTION_BIT(FIND) |
    OPTION_BIT(MAP) | OPTION_BIT(SINCE) | OPTION_BIT(MEASURE) | OPTION_BIT(LEAK_KIND) |
    OPTION_BIT(QUICK);

static const struct command *find_command(const char *name, const struct served **served,
                                          struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (*served = SERVED; *served < SERVED + COUNT_OF(SERVED); ++*served) {
        const struct command *command;
        for (size_t i = 0; strcmp((*served)->command, name) == 0 && (command = command_at(i)); i++)
            if (strcmp(command->name, name) == 0)
                return command;
        suggestions_consider(&suggestions, (*served)->command);
    }
    error_set(err, "there is no query called \"%s\"", name);
    error_add_hint(err, "%s`memtrace --help` lists them", suggestions_text(&suggestions));
    return NULL;
}

// Always as one word, so that no value is taken for a flag.
static void add_flag(struct command_line *line, enum option option, const char *value) {
    const struct option_spec *spec = &OPTIONS[option];
    if (!spec->value && (strcmp(value, "false") == 0 || strcmp(value, "0") == 0))
        return;
    CLEANUP(memory_cleanup)
    char *word =
        memory_format("--%s%s%s", spec->name, spec->value ? "=" : "", spec->value ? value : "");
    array_push(&line->words, strings_get(&line->texts, strings_add(&line->texts, word)));
}

static bool add_parameter(const struct command *command, const struct served *served,
                          const struct parameter *parameter, struct command_line *line,
                          const char *operands[2], struct error *err) {
    struct suggestions suggestions = {.wanted = parameter->name};
    for (size_t i = 0; i < COUNT_OF(served->operands) && served->operands[i]; i++) {
        if (strcmp(served->operands[i], parameter->name) == 0) {
            operands[i] = parameter->value;
            return true;
        }
    }
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!((command->options & SERVED_OPTIONS) >> option & 1))
            continue;
        if (names_have_same_letters(parameter->name, OPTIONS[option].name)) {
            add_flag(line, option, parameter->value);
            return true;
        }
        suggestions_consider(&suggestions, OPTIONS[option].name);
    }
    error_usage(err, "%s has no parameter called \"%s\"", command->name, parameter->name);
    return error_add_hint(
        err, "%sthey are the flags that `memtrace %s --help` lists, but for those that name a file",
        suggestions_text(&suggestions), command->name);
}

// A page asks this first, and so gets the trace opened for its next queries.
static bool is_quick(const struct command_line *line) {
    array_each (word, &line->words)
        if (strcmp(*word, "--quick") == 0)
            return true;
    return false;
}

enum outcome http_spell_command(const struct http_server *server, const char *name,
                                const parameter_array *parameters, struct command_line *line,
                                text_array *operands, struct error *err) {
    const struct served *served;
    const struct command *command = find_command(name, &served, err);
    if (!command)
        return OUTCOME_NOT_FOUND;
    array_push(&line->words, command->name);
    // The server's own places for symbols come first, so that a request's single values win.
    const struct arguments *own = server->context;
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (command->options >> option & 1)
            array_each (value, &own->values[option])
                add_flag(line, option, *value);
    const char *given[2] = {NULL};
    array_each (parameter, parameters)
        if (!add_parameter(command, served, parameter, line, given, err))
            return OUTCOME_MALFORMED;
    if (command->options & OPTION_BIT(JSON))
        add_flag(line, OPTION_JSON, "");
    if (command->options & OPTION_BIT(PROGRESS))
        add_flag(line, OPTION_PROGRESS, "");
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (!given[i] && (i + 1 < command->least_operands || (i == 0 && given[1]))) {
            error_usage(err, "%s lacks the parameter \"%s\"", command->name, served->operands[i]);
            error_add_hint(err, "on the command line, it takes %s", command->operands);
            return OUTCOME_MALFORMED;
        }
    }
    line->is_repeated = served->is_repeated || is_quick(line);
    if (served->reads_other_trace) {
        line->other_trace = given[0];
        given[0] = OTHER_INPUT_PATH;
    }
    for (size_t i = 0; i < COUNT_OF(given) && given[i]; i++)
        array_push(operands, given[i]);
    return OUTCOME_DONE;
}
