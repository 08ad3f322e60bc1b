#include "cli/arguments.h"

#include "base/os/program.h"
#include "base/text/suggest.h"

#include <ctype.h>
#include <string.h>

// `name` has no dashes; a short flag's is one letter.
static bool find_option(const struct syntax *syntax, const char *name, bool is_long,
                        enum option *found, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &OPTIONS[option];
        if (option != OPTION_HELP && !options_include(syntax->options, option))
            continue;
        if (is_long ? strcmp(name, spec->name) == 0 : name[0] == spec->letter) {
            *found = option;
            return true;
        }
        suggestions_consider(&suggestions, spec->name);
    }
    error_usage(err, "`memtrace %s` has no flag %s%s", syntax->name, is_long ? "--" : "-", name);
    if (suggestions.count)
        return error_add_hint(err, "did you mean --%s?", suggestions.names[0]);
    return error_add_hint(err, "`memtrace %s --help` lists its flags", syntax->name);
}

// The value in --name=VALUE, -oVALUE or -o=VALUE; otherwise NULL.
static const char *attached_value(const char *word) {
    if (word[1] == '-') {
        const char *equals = strchr(word, '=');
        return equals ? equals + 1 : NULL;
    }
    if (!word[2])
        return NULL;
    return word[2] == '=' ? word + 3 : word + 2;
}

// Reads the flag at `words[*index]`, and moves on to its value if that is a word of its own.
static bool read_flag(struct request *request, char **words, size_t *index, struct error *err) {
    const char *word = words[*index];
    bool is_long = word[1] == '-';
    const char *start = is_long ? word + 2 : word + 1;
    size_t length = is_long ? strcspn(start, "=") : strlen(start);
    CLEANUP(memory_cleanup) char *name = memory_format("%.*s", (int)length, start);
    enum option option = OPTION_HELP;
    if (!find_option(request->syntax, name, is_long, &option, err))
        return false;
    const char *value = attached_value(word);
    const struct option_spec *spec = &OPTIONS[option];
    if (!spec->value && value)
        return error_usage(err, "--%s takes no value", spec->name);
    if (!spec->value)
        value = "";
    else if (!value)
        value = words[++*index];
    if (!value) {
        error_usage(err, "--%s needs a value", spec->name);
        return error_add_hint(err, "--%s %s: %s", spec->name, spec->value, spec->help);
    }
    array_push(&request->values[option], value);
    return true;
}

static bool check_operands(const struct request *request, struct error *err) {
    const struct syntax *syntax = request->syntax;
    size_t count = request->operands.count;
    if (request_has(request, OPTION_HELP) ||
        (count >= syntax->least_operands && count <= syntax->most_operands))
        return true;
    if (count < syntax->least_operands)
        error_usage(err, "`memtrace %s` needs more arguments", syntax->name);
    else
        error_usage(err, "`memtrace %s` does not expect \"%s\"", syntax->name,
                    request->operands.items[syntax->most_operands]);
    return error_add_hint(err, "usage: memtrace %s %s; add --help for examples", syntax->name,
                          syntax->operands);
}

static bool takes_many_files(const struct command *command) {
    return command->syntax->most_operands == ANY_NUMBER && !command->takes_command_line;
}

static void add_operand(void *context, const char *word) {
    struct request *request = context;
    array_push(&request->operands, word);
}

bool arguments_parse(struct request *request, const struct command *command, char **words,
                     struct error *err) {
    *request = (struct request){.syntax = command->syntax};
    bool flags_are_over = false;
    for (size_t i = 0; words[i]; i++) {
        const char *word = words[i];
        bool is_flag =
            !flags_are_over && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
        if (is_flag && strcmp(word, "--") == 0) {
            flags_are_over = true;
        } else if (is_flag) {
            if (!read_flag(request, words, &i, err))
                return false;
        } else if (takes_many_files(command)) {
            program_expand_wildcards(word, add_operand, request);
        } else {
            add_operand(request, word);
            // What follows a program's name is the program's.
            flags_are_over |= command->takes_command_line;
        }
    }
    array_push(&request->operands, NULL);
    request->operands.count--;
    return check_operands(request, err);
}
