#include "cli/help/help.h"

#include "cli/text/terminal.h"

#include <string.h>

enum { FLAG_COLUMNS = 26 };

const struct help_term HELP_TERMS[] = {
    {.words = {"TIME", "FROM", "A..B"},
     .text =
         "TIME is start, end, peak, seconds (1.5, 250ms, 2m30s), event:N, frame:N, snapshot:N, an ISO\n"
         "8601 time or a mark: NAME, mark:NAME, or NAME#2 for its second occurrence. An offset may\n"
         "follow: end-5s, peak+100ms."},
    {.words = {"AXES"},
     .text =
         "AXES is a comma-separated list of heap, stack (outermost caller first), callers (innermost\n"
         "first), function, line, own-callers, file, module, type, thread, size, lifetime,\n"
         "asset-type, asset-path, component and scope:KIND."},
    {.words = {"VIEW"},
     .text =
         "VIEW is 'Heap/Stack', 'Heap/Stack (Reverse)', 'Heap/Asset Type/Asset Path', 'Asset Type/Heap' or\n"
         "'Heap/Component Type/Stack', in any letter case and with any punctuation."},
    {.words = {"SIZE"}, .text = "SIZE is like 4096, 0x1000, 64k or 1.5MiB."},
    {.words = {"FUNCTION"},
     .text =
         "Names may hold * and ?. A FUNCTION matches with or without its namespaces and parameters."},
    {.text = NULL},
};

void help_print_overview(FILE *out) {
    fputs("memtrace " HELP_SUMMARY ".\n\nUsage: memtrace COMMAND [ARGUMENT...]\n", out);
    for (const struct command_group *const *group = COMMAND_GROUPS; *group; group++) {
        fprintf(out, "\n%s:\n", (*group)->title);
        for (size_t i = 0; i < (*group)->count; i++)
            fprintf(out, "  %-14s %s\n", (*group)->commands[i].syntax->name,
                    (*group)->commands[i].summary);
    }
    fputs("\nExamples:\n"
          "  memtrace record -o app.memtrace -- ./app\n"
          "  memtrace report app.memtrace\n\n"
          "`memtrace COMMAND --help` tells more, and `memtrace --version` gives the version.\n",
          out);
}

bool help_is_filter(enum option option) {
    return options_include(OPTION_LIST(FILTER_OPTIONS), option);
}

// Either the command's filters, or its other flags.
static void print_flags(const char *heading, const struct syntax *syntax, bool wants_filters) {
    bool has_heading = false;
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &OPTIONS[option];
        bool is_taken = option == OPTION_HELP || options_include(syntax->options, option);
        if (!is_taken || help_is_filter(option) != wants_filters)
            continue;
        if (!has_heading)
            terminal_print_heading("\n%s", heading);
        has_heading = true;
        int used = spec->letter ? printf("  -%c, ", spec->letter) : printf("  ");
        used += printf("--%s %s", spec->name, spec->value ? spec->value : "");
        printf("%*s%s\n", used < FLAG_COLUMNS ? FLAG_COLUMNS - used : 1, "", spec->help);
    }
}

static bool mentions(const struct command *command, const char *word) {
    for (enum option option = 0; word && option < OPTION_COUNT; option++)
        if (options_include(command->syntax->options, option) && OPTIONS[option].value &&
            strstr(OPTIONS[option].value, word))
            return true;
    return word && strstr(command->syntax->operands, word);
}

void help_print_command(const struct command *command) {
    printf("memtrace %s: %s\n\nUsage: memtrace %s [FLAG...] %s\n\n%s\n", command->syntax->name,
           command->summary, command->syntax->name, command->syntax->operands,
           command->description);
    print_flags("Flags:", command->syntax, false);
    print_flags("Filters:", command->syntax, true);
    const char *separator = "\n";
    for (const struct help_term *term = HELP_TERMS; term->text; term++) {
        const char *const *words = term->words;
        if (mentions(command, words[0]) || mentions(command, words[1]) ||
            mentions(command, words[2])) {
            printf("%s%s\n", separator, term->text);
            separator = "";
        }
    }
    terminal_print_heading("\nExamples:");
    for (const char *line = command->examples; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length;
    }
}
