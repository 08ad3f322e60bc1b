#include "cli/text/code.h"

#include "base/path.h"
#include "cli/text/terminal.h"

#include <string.h>

enum { TAB_COLUMNS = 4, LEAST_COLUMNS = 40, MOST_COLUMNS = 400 };

void text_print_code(const char *line, size_t used_columns) {
    size_t width = terminal_width();
    size_t columns =
        width ? max_u64(width - min_u64(used_columns, width), LEAST_COLUMNS) : MOST_COLUMNS;
    CLEANUP(array_cleanup) ARRAY(char) expanded = {0};
    for (; *line; line++) {
        array_push(&expanded, (char)(*line == '\t' ? ' ' : *line));
        while (*line == '\t' && expanded.count % TAB_COLUMNS)
            array_push(&expanded, ' ');
    }
    array_push(&expanded, '\0');
    terminal_put_text(stdout, expanded.items, columns);
}

const char *text_code_doubt(enum code_state state) {
    if (state == CODE_DIFFERS)
        return "differs from the file that was built";
    return state == CODE_NEWER ? "is newer than the build" : NULL;
}

static char *place_of(const struct catalog *catalog, const struct quote *quote) {
    return memory_format("%s:%u", path_last_element(catalog_text(catalog, quote->path)),
                         quote->line);
}

void text_print_quotes(const struct catalog *catalog, const quote_array *quotes) {
    if (quotes->count)
        terminal_print_heading("\nThe top lines; `memtrace source` shows more");
    size_t widest = 0;
    array_each (quote, quotes) {
        CLEANUP(memory_cleanup) char *place = place_of(catalog, quote);
        widest = max_u64(widest, strlen(place));
    }
    array_each (quote, quotes) {
        CLEANUP(memory_cleanup) char *place = place_of(catalog, quote);
        printf("  %s", terminal_style(stdout, STYLE_DIM));
        size_t used = terminal_put_text(stdout, place, 0);
        printf("%s%*s  ", terminal_style(stdout, STYLE_PLAIN),
               (int)(widest - min_u64(used, widest)), "");
        text_print_code(quote->text, widest + 4);
        if (text_code_doubt(quote->state))
            printf("  %s(this file %s)%s", terminal_style(stdout, STYLE_WARNING),
                   text_code_doubt(quote->state), terminal_style(stdout, STYLE_PLAIN));
        putchar('\n');
    }
}
