#include "cli/help/completions.h"

#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

// Of a flag that takes a value and has no choices.
enum value_kind { VALUE_FREE, VALUE_FILE, VALUE_DIRECTORY };

static enum value_kind kind_of(const struct option_spec *spec) {
    if (strcmp(spec->value, "DIR") == 0)
        return VALUE_DIRECTORY;
    bool is_file = strcmp(spec->value, "FILE") == 0 || strcmp(spec->value, "TRACE") == 0 ||
                   strcmp(spec->value, "OUT") == 0;
    return is_file ? VALUE_FILE : VALUE_FREE;
}

// The command's flag after `spec`, or its first after NULL. NULL past the last.
static const struct option_spec *next_flag(const struct command *command,
                                           const struct option_spec *spec) {
    for (spec = spec ? spec + 1 : OPTIONS; spec < OPTIONS + OPTION_COUNT; spec++)
        if (spec == &OPTIONS[OPTION_HELP] ||
            options_include(command->syntax->options, (enum option)(spec - OPTIONS)))
            return spec;
    return NULL;
}

// For the inside of single quotes, which all three shells let a text leave and enter again.
static void put_quoted(const char *text, const char *needs_backslash) {
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(needs_backslash, *text) ? "\\" : "", *text);
    }
}

static void print_bash_command(const struct command *command) {
    printf("    %s)\n        flags='", command->syntax->name);
    for (const struct option_spec *spec = NULL; (spec = next_flag(command, spec));)
        printf("--%s ", spec->name);
    printf("'\n        %scase $flag in\n",
           command->takes_command_line ? "action=(-c)\n        " : "");
    for (const struct option_spec *spec = NULL; (spec = next_flag(command, spec));) {
        static const char *const actions[] = {
            [VALUE_FREE] = "-W ''", [VALUE_FILE] = "-f", [VALUE_DIRECTORY] = "-d"};
        if (!spec->value)
            continue;
        printf("        --%s", spec->name);
        if (spec->letter)
            printf(" | -%c", spec->letter);
        if (spec->choices)
            printf(") action=(-W '%s') ;;\n", spec->choices);
        else
            printf(") action=(%s) ;;\n", actions[kind_of(spec)]);
    }
    puts("        esac\n        ;;");
}

void completions_print_bash(void) {
    // bash splits --flag=value into three words.
    fputs("_memtrace() {\n"
          "    local word=$2 flag=$3 flags='' action=(-f)\n"
          "    if [[ $flag == = ]]; then flag=${COMP_WORDS[COMP_CWORD - 2]}; fi\n"
          "    if [[ $word == = ]]; then word=''; fi\n"
          "    case ${COMP_WORDS[1]} in\n",
          stdout);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        print_bash_command(command);
    fputs("    esac\n"
          "    if [[ $word == -* ]]; then action=(-W \"$flags\"); fi\n"
          "    if [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == help ]]; then action=(-W '",
          stdout);
    for (size_t i = 0; (command = command_at(i)); i++)
        printf("%s ", command->syntax->name);
    puts("help --help --version'); fi\n"
         "    mapfile -t COMPREPLY < <(compgen \"${action[@]}\" -- \"$word\")\n"
         "}\n"
         "complete -o filenames -F _memtrace memtrace");
}

static void print_zsh_flag(const struct option_spec *spec) {
    static const char *const actions[] = {
        [VALUE_FREE] = " ", [VALUE_FILE] = "_files", [VALUE_DIRECTORY] = "_files -/"};
    // The star lets a flag come again, as filters do.
    if (spec->letter)
        printf("        '*'{-%c%s,--%s%s}'[", spec->letter, spec->value ? "+" : "", spec->name,
               spec->value ? "=" : "");
    else
        printf("        '*--%s%s[", spec->name, spec->value ? "=" : "");
    put_quoted(spec->help, "[]\\");
    putchar(']');
    if (spec->value) {
        putchar(':');
        put_quoted(spec->value, ":");
        if (spec->choices)
            printf(":(%s)", spec->choices);
        else
            printf(":%s", actions[kind_of(spec)]);
    }
    puts("' \\");
}

void completions_print_zsh(void) {
    const struct command *command;
    puts("#compdef memtrace\n"
         "if [[ $CURRENT == 2 || $words[2] == help ]]; then\n"
         "    local -a names=(");
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf("        '%s:", command->syntax->name);
        put_quoted(command->summary, "");
        puts("'");
    }
    puts("    )\n    _describe command names\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf("%s)\n    _arguments -S \\\n", command->syntax->name);
        for (const struct option_spec *spec = NULL; (spec = next_flag(command, spec));)
            print_zsh_flag(spec);
        printf("        '%s'\n    ;;\n",
               command->takes_command_line ? "*::program:_normal" : "*:file:_files");
    }
    puts("esac");
}

static void print_fish_flag(const struct command *command, const struct option_spec *spec) {
    static const char *const actions[] = {[VALUE_FREE] = " -x",
                                          [VALUE_FILE] = " -r -F",
                                          [VALUE_DIRECTORY] =
                                              " -x -a '(__fish_complete_directories)'"};
    printf("complete -c memtrace -n '__memtrace_runs %s' -l %s", command->syntax->name, spec->name);
    if (spec->letter)
        printf(" -s %c", spec->letter);
    if (spec->choices)
        printf(" -x -a '%s'", spec->choices);
    else if (spec->value)
        fputs(actions[kind_of(spec)], stdout);
    fputs(" -d '", stdout);
    put_quoted(spec->help, "\\");
    puts("'");
}

void completions_print_fish(void) {
    // Only the first word names the command: `heap` and `frames` are values too.
    puts(
        "function __memtrace_runs\n    set -l words (commandline -opc)\n    test \"$words[2]\" = $argv[1]\nend");
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf("complete -c memtrace -n __fish_use_subcommand -f -a %s -d '",
               command->syntax->name);
        put_quoted(command->summary, "\\");
        puts("'");
        for (const struct option_spec *spec = NULL; (spec = next_flag(command, spec));)
            print_fish_flag(command, spec);
    }
}
