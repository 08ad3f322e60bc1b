#include "cli/http_commands.h"

#include "base/suggest.h"
#include "cli/commands_file.h"

#include <string.h>

// What the operands after the trace are called.
static const struct {
    const char *command, *names[2];
} OPERANDS[] = {
    {"delta", {"from", "to"}}, {"rss", {"from", "to"}}, {"search", {"address", "size"}}};

static bool is_served(const struct command *command) {
    return command->act == command_resolve ||
           (command->answer && !(command->options & OPTION_BIT(OUTPUT)));
}

static const struct command *find_command(const char *name, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (is_served(command) && strcmp(command->name, name) == 0)
            return command;
        if (is_served(command))
            suggestions_consider(&suggestions, command->name);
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

static bool add_parameter(const struct command *command, const struct parameter *parameter,
                          struct command_line *line, const char *operands[2], struct error *err) {
    struct suggestions suggestions = {.wanted = parameter->name};
    for (size_t i = 0; i < 2 * COUNT_OF(OPERANDS); i++) {
        if (strcmp(OPERANDS[i / 2].command, command->name) == 0 &&
            strcmp(OPERANDS[i / 2].names[i % 2], parameter->name) == 0) {
            operands[i % 2] = parameter->value;
            return true;
        }
    }
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        if (!(command->options >> option & 1))
            continue;
        if (names_have_same_letters(parameter->name, OPTIONS[option].name)) {
            add_flag(line, option, parameter->value);
            return true;
        }
        suggestions_consider(&suggestions, OPTIONS[option].name);
    }
    error_usage(err, "%s has no parameter called \"%s\"", command->name, parameter->name);
    return error_add_hint(err, "%sthey are the flags that `memtrace %s --help` lists",
                          suggestions_text(&suggestions), command->name);
}

enum outcome http_spell_command(const struct http_server *server, const char *name,
                                const parameter_array *parameters, struct command_line *line,
                                text_array *operands, struct error *err) {
    const struct command *command = find_command(name, err);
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
        if (!add_parameter(command, parameter, line, given, err))
            return OUTCOME_MALFORMED;
    if (command->answer)
        add_flag(line, OPTION_JSON, "");
    if (given[1] && !given[0]) {
        error_usage(err, "%s lacks a parameter", command->name);
        error_add_hint(err, "it takes %s, in lower case", command->operands + strlen("TRACE "));
        return OUTCOME_MALFORMED;
    }
    for (size_t i = 0; i < COUNT_OF(given) && given[i]; i++)
        array_push(operands, given[i]);
    return OUTCOME_DONE;
}
