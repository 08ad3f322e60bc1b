#include "record/windows/run/request.h"

#include "record/windows/run/failure.h"
#include "wire/windows/command_line.h"

#include <memtrace/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "usage: memtrace-run [-o FILE | --connect HOST[:PORT]] [FLAG...] [--] PROGRAM [ARGUMENT...]\n"
    "\n"
    "Runs a 64-bit program and records its heap. `memtrace import` makes a trace of the result.\n"
    "\n"
    "  -o, --output FILE       where to write (default: PROGRAM.PID.raw)\n"
    "  --connect HOST[:PORT]   send to `memtrace serve`; may be TOKEN@HOST\n"
    "  --no-free-stacks        take no stacks for frees, which is faster\n"
    "  --when-full wait|drop   what a thread does when the output falls behind (default: wait)\n"
    "  -q, --quiet             print nothing but warnings and errors\n"
    "  --version, --help";

static const char SEE_HELP[] = "`memtrace-run --help` lists the flags";

static const wchar_t *take(const wchar_t *line, bool is_program, char word[WIRE_MAX_PATH]) {
    static wchar_t wide[WIRE_MAX_PATH / 3];
    line = command_line_take(line, is_program, wide, sizeof wide / sizeof *wide);
    win32_to_utf8(wide, -1, word, WIRE_MAX_PATH);
    return line;
}

static bool is_flag(const char *word, const char *name, const char *letter) {
    return strcmp(word, name) == 0 || (letter && strcmp(word, letter) == 0);
}

// `attached` is what followed an equals sign, or NULL.
static const wchar_t *take_value(const wchar_t *line, const char *flag, const char *attached,
                                 char value[WIRE_MAX_PATH]) {
    if (attached)
        memcpy(value, attached, strlen(attached) + 1);
    else
        line = take(line, false, value);
    if (!*value)
        fail(STATUS_OWN_FAILURE, flag, "it needs a value", SEE_HELP);
    return line;
}

static const wchar_t *take_flag(struct request *request, char *flag, const wchar_t *line) {
    char *attached = strchr(flag, '='), policy[WIRE_MAX_PATH];
    if (attached)
        *attached++ = '\0';
    if (is_flag(flag, "--help", "-h") || is_flag(flag, "--version", NULL)) {
        puts(is_flag(flag, "--version", NULL) ? "memtrace " MEMTRACE_VERSION : HELP);
        exit(EXIT_SUCCESS);
    }
    if (is_flag(flag, "--output", "-o"))
        return take_value(line, flag, attached, request->output);
    if (is_flag(flag, "--connect", NULL))
        return take_value(line, flag, attached, request->collector);
    if (is_flag(flag, "--when-full", NULL)) {
        line = take_value(line, flag, attached, policy);
        request->drops_when_full = strcmp(policy, "drop") == 0;
        if (!request->drops_when_full && strcmp(policy, "wait") != 0)
            fail(STATUS_OWN_FAILURE, policy, "--when-full does not take that",
                 "write wait or drop");
    } else if (is_flag(flag, "--no-free-stacks", NULL) && !attached) {
        request->lacks_free_stacks = true;
    } else if (is_flag(flag, "--quiet", "-q") && !attached) {
        request->is_quiet = true;
    } else {
        fail(STATUS_OWN_FAILURE, flag, "there is no such flag", SEE_HELP);
    }
    return line;
}

void request_read(struct request *request, const wchar_t *line) {
    static char word[WIRE_MAX_PATH];
    for (line = take(line, true, word); *line;) {
        const wchar_t *rest = take(line, false, word);
        if (*word != '-')
            break;
        line = rest;
        if (strcmp(word, "--") == 0)
            break;
        line = take_flag(request, word, line);
    }
    if (!*line)
        fail(STATUS_OWN_FAILURE, NULL, "there is no program to record",
             "write `memtrace-run -o game.raw game.exe`");
    if (*request->output && *request->collector)
        fail(STATUS_OWN_FAILURE, NULL, "-o and --connect do not go together", "give one of them");
    take(line, true, request->program);
    request->command = line;
}
