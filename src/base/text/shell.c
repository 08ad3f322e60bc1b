#include "base/text/shell.h"

#include "base/memory.h"
#include "base/os/os.h"
#include "base/os/system.h"
#include "base/text/utf8.h"

#include <stdio.h>
#include <string.h>

static const char PLAIN_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.,:@%";

static void put_quoted(FILE *out, const char *text) {
    fputc('\'', out);
    while (*text) {
        size_t length = utf8_printable_length(text);
        if (length == 0)
            fprintf(out, "'$'\\x%02x''", (unsigned char)*text);
        else if (*text == '\'' || *text == '\\') // In fish, a backslash acts inside quotes too.
            fprintf(out, "'\\%c'", *text);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('\'', out);
}

// cmd.exe and PowerShell agree only on double quotes, and even there each expands some characters.
// PowerShell takes the curved quotes for plain ones.
static bool windows_shells_can_quote(const char *text) {
    for (const char *at = text; *at; at += utf8_printable_length(at))
        if (!utf8_printable_length(at))
            return false;
    return !strpbrk(text, "\"%!$`") && !strstr(text, "“") && !strstr(text, "”") &&
           !strstr(text, "„");
}

static char *quote_for_windows(const char *path) {
    if (!windows_shells_can_quote(path))
        return memory_copy_text("TRACE");
    const char *start = path[0] == '-' && path[1] ? ".\\" : "";
    bool is_plain = *path && !strpbrk(path, ",@");
    for (const char *at = path; *at; at++)
        is_plain &= *at == '\\' || strchr(PLAIN_CHARACTERS, *at);
    return memory_format(is_plain ? "%s%s" : "\"%s%s\"", start, path);
}

char *shell_quote_path(const char *path) {
    if (SYSTEM_SHELLS == SHELLS_WINDOWS)
        return quote_for_windows(path);
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    if (path[0] == '-' && path[1]) // Alone, it stands for standard input.
        fputs("./", out);
    if (*path && !path[strspn(path, PLAIN_CHARACTERS)])
        fputs(path, out);
    else
        put_quoted(out, path);
    return text_stream_close(&stream);
}

struct shell_word shell_trace_path(const char *path) {
    CLEANUP(memory_cleanup) char *quoted = shell_quote_path(path);
    struct shell_word word;
    snprintf(word.text, sizeof word.text, "%s",
             strlen(quoted) < sizeof word.text ? quoted : "TRACE");
    return word;
}
