#include "cli/text/terminal.h"

#include "base/memory.h"
#include "base/os/program.h"
#include "base/text/utf8.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool wants_colour(FILE *stream) {
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    return program_terminal_has_colour(fileno(stream)) && !(no_colour && *no_colour) &&
           !(kind && strcmp(kind, "dumb") == 0);
}

const char *terminal_style(FILE *stream, enum style style) {
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m",    [STYLE_BOLD] = "\033[1m",       [STYLE_DIM] = "\033[2m",
        [STYLE_ERROR] = "\033[1;31m", [STYLE_WARNING] = "\033[1;33m", [STYLE_ACCENT] = "\033[36m"};
    static struct colouring { bool is_known, is_wanted; } of_stdout, of_stderr;
    struct colouring *colouring = stream == stderr ? &of_stderr : &of_stdout;
    if (!colouring->is_known)
        *colouring = (struct colouring){.is_known = true, .is_wanted = wants_colour(stream)};
    return colouring->is_wanted ? sequences[style] : "";
}

size_t terminal_width(void) {
    static size_t columns; // Asked for once, since a tree may have millions of lines.
    static bool is_known;
    if (!is_known)
        columns = program_terminal_columns(STDOUT_FILENO);
    is_known = true;
    return columns;
}

size_t terminal_put_text(FILE *stream, const char *text, size_t columns) {
    size_t used = 0;
    while (*text) {
        size_t length = utf8_character_length(text);
        if (columns && used + 1 >= columns && text[length ? length : 1]) {
            fputs("…", stream);
            return used + 1;
        }
        if (utf8_printable_length(text)) {
            fwrite(text, 1, length, stream);
            text += length;
            used++;
        } else {
            used += (size_t)fprintf(stream, "\\x%02x", (unsigned char)*text++);
        }
    }
    return used;
}

static void print_line(enum style style, const char *label, const char *text) {
    fprintf(stderr, "%s%s:%s ", terminal_style(stderr, style), label,
            terminal_style(stderr, STYLE_PLAIN));
    terminal_put_text(stderr, text, 0);
    fputc('\n', stderr);
}

static void print_message(enum style style, const char *label, const struct error *message) {
    fflush(stdout);
    print_line(style, label, message->message);
    if (*message->hint)
        print_line(STYLE_ACCENT, "hint", message->hint);
}

void terminal_print_error(const struct error *err) {
    print_message(STYLE_ERROR, "error", err);
}

void terminal_print_warning(const struct error *warning) {
    print_message(STYLE_WARNING, "warning", warning);
}

void terminal_print_heading(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(memory_cleanup) char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    va_end(arguments);
    int blank_lines = (int)strspn(text, "\n");
    printf("%s%.*s", terminal_style(stdout, STYLE_BOLD), blank_lines, text);
    terminal_put_text(stdout, text + blank_lines, 0);
    printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
}
