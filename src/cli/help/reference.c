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
    return is_code ? NULL : *at == '*' ? "\\*" : *at == '<' ? "\\<" : NULL;
}

static const struct markup MAN = {
    ".TH MEMTRACE 1 \"\" \"memtrace " MEMTRACE_VERSION "\"\n.nh\n.ad l\n.SH NAME\nmemtrace \\- %s\n"
    ".SH SYNOPSIS\n.B memtrace\nCOMMAND [ARGUMENT...]\n",
    ".SH \"%s\"\n",
    ".SS \"%s\"\n",
    ".PP\n\\fB%s\\fR\n",
    ".PP\n%s\n",
    ".PP\n.EX\n%s\n.EE\n",
    "%s",
    ".TP\n\\fB%s\\fR\n",
    "%s\n",
    escape_roff,
};

static const struct markup MARKDOWN = {
    "# Commands\n\n<!-- From `memtrace generate markdown`. The tables are in src/cli/. -->\n\nmemtrace %s.\n",
    "\n## %s\n",
    "\n### %s\n",
    "\n`%s`\n",
    "\n%s\n",
    "\n```sh\n%s\n```\n",
    "\n%s",
    "- `%s`: ",
    "%s\n",
    escape_markdown,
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

static void put_flags(const struct markup *markup, option_set options) {
    if (options)
        put_text(markup, markup->flags_start, "");
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &OPTIONS[option];
        if (!(options >> option & 1))
            continue;
        const char letter[] = {'-', spec->letter, ',', ' ', '\0'};
        put(markup, markup->flag,
            memory_format("%s--%s%s%s", spec->letter ? letter : "", spec->name,
                          spec->value ? " " : "", spec->value ? spec->value : ""));
        put_text(markup, markup->meaning, spec->help);
    }
}

static void put_command(const struct markup *markup, const struct command *command) {
    bool has_filters = (command->options & OPTIONS_OF_FILTERS) == OPTIONS_OF_FILTERS;
    put(markup, markup->command, memory_format("%s: %s", command->name, command->summary));
    put(markup, markup->usage,
        memory_format("memtrace %s [FLAG...]%s%s%s", command->name,
                      has_filters ? " [FILTER...]" : "", *command->operands ? " " : "",
                      command->operands));
    put_text(markup, markup->paragraph, command->description);
    put_flags(markup, has_filters ? command->options & ~OPTIONS_OF_FILTERS : command->options);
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
    put_flags(markup, OPTIONS_OF_FILTERS);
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
