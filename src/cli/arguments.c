#include "cli/arguments.h"

#include "base/text/suggest.h"
#include "base/text/units.h"
#include "cli/commands.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void arguments_free(struct arguments *arguments) {
    for (size_t option = 0; option < OPTION_COUNT; option++)
        array_free(&arguments->values[option]);
    array_free(&arguments->operands);
}

static bool takes(const struct command *command, enum option option) {
    return option == OPTION_HELP || command->options >> option & 1;
}

// `name` has no dashes; a short flag's is one letter.
static bool find_option(const struct command *command, const char *name, bool is_long,
                        enum option *found, struct error *err) {
    struct suggestions suggestions = {.wanted = name};
    for (*found = 0; *found < OPTION_COUNT; ++*found) {
        if (!takes(command, *found))
            continue;
        if (is_long ? strcmp(name, OPTIONS[*found].name) == 0 : name[0] == OPTIONS[*found].letter)
            return true;
        suggestions_consider(&suggestions, OPTIONS[*found].name);
    }
    error_usage(err, "`memtrace %s` has no flag %s%s", command->name, is_long ? "--" : "-", name);
    if (suggestions.count)
        return error_add_hint(err, "did you mean --%s?", suggestions.names[0]);
    return error_add_hint(err, "`memtrace %s --help` lists its flags", command->name);
}

// Reads the flag at `**words`, and moves on past its value if that is a word of its own.
static bool read_flag(struct arguments *arguments, char ***words, struct error *err) {
    const char *word = **words;
    bool is_long = word[1] == '-';
    const char *start = word + 1 + is_long;
    size_t length = is_long ? strcspn(start, "=") : strlen(start);
    CLEANUP(memory_cleanup) char *name = memory_format("%.*s", (int)length, start);
    enum option option;
    if (!find_option(arguments->command, name, is_long, &option, err))
        return false;
    const char *attached = is_long    ? (start[length] ? start + length + 1 : NULL)
                           : start[1] ? start + 1 + (start[1] == '=')
                                      : NULL;
    const struct option_spec *spec = &OPTIONS[option];
    if (!spec->value && attached)
        return error_usage(err, "--%s takes no value", spec->name);
    const char *value = !spec->value ? "" : attached ? attached : *++*words;
    if (!value) {
        error_usage(err, "--%s needs a value", spec->name);
        return error_add_hint(err, "--%s %s: %s", spec->name, spec->value, spec->help);
    }
    array_push(&arguments->values[option], value);
    return true;
}

static bool check_operands(const struct arguments *arguments, struct error *err) {
    const struct command *command = arguments->command;
    size_t count = arguments->operands.count;
    if (arguments_has(arguments, OPTION_HELP) ||
        (count >= command->least_operands && count <= command->most_operands))
        return true;
    if (count < command->least_operands)
        error_usage(err, "`memtrace %s` needs more arguments", command->name);
    else
        error_usage(err, "`memtrace %s` does not expect \"%s\"", command->name,
                    arguments->operands.items[command->most_operands]);
    return error_add_hint(err, "usage: memtrace %s %s; add --help for examples", command->name,
                          command->operands);
}

bool arguments_parse(struct arguments *arguments, const struct command *command, char **words,
                     struct error *err) {
    *arguments = (struct arguments){.command = command};
    for (bool flags_are_over = false; *words; words++) {
        const char *word = *words;
        bool is_flag =
            !flags_are_over && word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
        if (is_flag && strcmp(word, "--") == 0) {
            flags_are_over = true;
        } else if (is_flag) {
            if (!read_flag(arguments, &words, err))
                return false;
        } else {
            array_push(&arguments->operands, word);
            // What follows a program's name is the program's.
            flags_are_over |= command->most_operands == SIZE_MAX;
        }
    }
    array_push(&arguments->operands, NULL);
    arguments->operands.count--;
    return check_operands(arguments, err);
}

const char *arguments_text(const struct arguments *arguments, enum option option,
                           const char *fallback) {
    return arguments_has(arguments, option) ? *array_last(&arguments->values[option]) : fallback;
}

static bool read_number(const struct arguments *arguments, enum option option,
                        bool (*parse)(const char *, uint64_t *), const char *examples,
                        uint64_t *number, struct error *err) {
    const char *text = arguments_text(arguments, option, NULL);
    if (!text || parse(text, number))
        return true;
    error_usage(err, "--%s does not take \"%s\"", OPTIONS[option].name, text);
    return error_add_hint(err, "give %s", examples);
}

bool arguments_count(const struct arguments *arguments, enum option option, uint64_t *count,
                     struct error *err) {
    return read_number(arguments, option, parse_count, "a whole number", count, err);
}

bool arguments_size(const struct arguments *arguments, enum option option, uint64_t *bytes,
                    struct error *err) {
    return read_number(arguments, option, parse_size, "a size such as 4096, 0x1000, 64k or 1.5MiB",
                       bytes, err);
}

bool arguments_duration(const struct arguments *arguments, enum option option,
                        uint64_t *duration_ns, struct error *err) {
    return read_number(arguments, option, parse_duration, "a duration such as 1.5, 250ms or 2m30s",
                       duration_ns, err);
}

bool arguments_choice(const struct arguments *arguments, enum option option,
                      const char *const *choices, size_t *index, struct error *err) {
    const char *text = arguments_text(arguments, option, NULL);
    if (!text)
        return true;
    char list[256] = "";
    for (*index = 0; choices[*index]; ++*index) {
        if (strcasecmp(text, choices[*index]) == 0)
            return true;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s",
                 *index == 0           ? ""
                 : choices[*index + 1] ? ", "
                                       : " or ",
                 choices[*index]);
    }
    error_usage(err, "--%s does not take \"%s\"", OPTIONS[option].name, text);
    return error_add_hint(err, "give %s", list);
}
