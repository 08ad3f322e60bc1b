#include "cli/help/reference.h"

#include "base/memory.h"
#include "cli/help/help.h"

#include <string.h>

// What goes around each part of the page, with a %s where its text goes.
struct markup {
    const char *title, *section, *command, *usage, *paragraph, *examples;
    const char *flags_start, *flag, *meaning;
    const char *(*escape)(const char *at, bool starts_line, bool is_code); // NULL if it needs none.
};

static const char *escape_roff(const char *at, bool starts_line, bool is_code) {
    (void)is_code;
    switch (*at) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '`':
        return "\\(ga";
    default:
        return *at == '.' && starts_line ? "\\&." : NULL;
    }
}

static const char *escape_markdown(const char *at, bool starts_line, bool is_code) {
    (void)starts_line;
    if (is_code)
        return NULL;
    if (*at == '*')
        return "\\*";
    return *at == '<' ? "\\<" : NULL;
}

static const struct markup MAN = {
    .title = ".TH MEMTRACE 1 \"\" \"memtrace " MEMTRACE_VERSION
             "\"\n.nh\n.ad l\n.SH NAME\nmemtrace \\- %s\n"
             ".SH SYNOPSIS\n.B memtrace\nCOMMAND [ARGUMENT...]\n",
    .section = ".SH \"%s\"\n",
    .command = ".SS \"%s\"\n",
    .usage = ".PP\n\\fB%s\\fR\n",
    .paragraph = ".PP\n%s\n",
    .examples = ".PP\n.EX\n%s\n.EE\n",
    .flags_start = "%s",
    .flag = ".TP\n\\fB%s\\fR\n",
    .meaning = "%s\n",
    .escape = escape_roff,
};

static const struct markup MARKDOWN = {
    .title =
        "# Commands\n\n<!-- From `memtrace generate markdown`. The tables are in src/cli/. -->\n\nmemtrace %s.\n",
    .section = "\n## %s\n",
    .command = "\n### %s\n",
    .usage = "\n`%s`\n",
    .paragraph = "\n%s\n",
    .examples = "\n```sh\n%s\n```\n",
    .flags_start = "\n%s",
    .flag = "- `%s`: ",
    .meaning = "%s\n",
    .escape = escape_markdown,
};

// Frees the text.
static void put(const struct markup *markup, const char *frame, char *text) {
    const char *hole = strstr(frame, "%s");
    bool is_code = frame == markup->usage || frame == markup->examples || frame == markup->flag;
    fwrite(frame, 1, (size_t)(hole - frame), stdout);
    for (const char *at = text; *at; at++) {
        is_code ^= *at == '`';
        const char *escaped = markup->escape(at, at == text || at[-1] == '\n', is_code);
        fwrite(escaped ? escaped : at, 1, escaped ? strlen(escaped) : 1, stdout);
    }
    fputs(hole + strlen("%s"), stdout);
    free(text);
}

static void put_text(const struct markup *markup, const char *frame, const char *text) {
    put(markup, frame, memory_copy_text(text));
}

static void put_flags(const struct markup *markup, option_list options, bool leaves_out_filters) {
    bool has_started = false;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &OPTIONS[option];
        if (!options_include(options, option) || (leaves_out_filters && help_is_filter(option)))
            continue;
        if (!has_started)
            put_text(markup, markup->flags_start, "");
        has_started = true;
        const char letter[] = {'-', spec->letter, ',', ' ', '\0'};
        put(markup, markup->flag,
            memory_format("%s--%s%s%s", spec->letter ? letter : "", spec->name,
                          spec->value ? " " : "", spec->value ? spec->value : ""));
        put_text(markup, markup->meaning, spec->help);
    }
}

static bool has_all_filters(option_list options) {
    for (enum option option = 0; option < OPTION_COUNT; option++)
        if (help_is_filter(option) && !options_include(options, option))
            return false;
    return true;
}

static void put_command(const struct markup *markup, const struct command *command) {
    bool has_filters = has_all_filters(command->syntax->options);
    put(markup, markup->command, memory_format("%s: %s", command->syntax->name, command->summary));
    put(markup, markup->usage,
        memory_format("memtrace %s [FLAG...]%s%s%s", command->syntax->name,
                      has_filters ? " [FILTER...]" : "", *command->syntax->operands ? " " : "",
                      command->syntax->operands));
    put_text(markup, markup->paragraph, command->description);
    put_flags(markup, command->syntax->options, has_filters);
    put_text(markup, markup->examples, command->examples);
}

static void print(const struct markup *markup) {
    put_text(markup, markup->title, HELP_SUMMARY);
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        put_text(markup, markup->section, (*group)->title);
        for (size_t i = 0; i < (*group)->count; i++)
            put_command(markup, &(*group)->commands[i]);
    }
    put_text(markup, markup->section, "Filters");
    put_flags(markup, OPTION_LIST(FILTER_OPTIONS), false);
    put_text(markup, markup->section, "Values");
    for (const struct help_term *term = HELP_TERMS; term->text; term++)
        put_text(markup, markup->paragraph, term->text);
    put_text(markup, markup->section, "Exit status");
    put_text(
        markup, markup->paragraph,
        "0 is success, 1 a failure, 2 wrong usage, and 3 a limit of `check` that is exceeded. `record` gives\n"
        "the program's status, or 125 if it failed itself, 126 if the program cannot run, and 127 if there\n"
        "is none.");
}

void reference_print_man(void) {
    print(&MAN);
}

void reference_print_markdown(void) {
    print(&MARKDOWN);
}
