#include "cli/text/sites.h"

#include "analysis/tree/hot_spots.h"
#include "base/text/units.h"
#include "cli/text/terminal.h"

#include <string.h>

enum { DEFAULT_COLUMNS = 120, NUMBER_COLUMNS = 26, ARROW_COLUMNS = 3, LEAST_NAME_COLUMNS = 12 };
enum { MOST_CALLERS_SHOWN = 5 };

static void print_amount(struct amount amount) {
    printf("%11s %12s  ", format_size(amount.bytes).text, format_count(amount.count).text);
}

static void print_caller(const char *name, size_t *columns_left) {
    if (*columns_left < ARROW_COLUMNS + LEAST_NAME_COLUMNS)
        return;
    CLEANUP(memory_cleanup) char *brief = text_brief_name(name);
    fputs(" ← ", stdout);
    *columns_left -= ARROW_COLUMNS;
    *columns_left -= min_u64(terminal_put_text(stdout, brief, *columns_left), *columns_left);
}

// The callers up to the spot are shared with other spots, except for the last few.
static void print_spot(const struct hot_spots *found, size_t spot) {
    const struct caller_node *nodes = found->nodes.items;
    CLEANUP(array_cleanup) u64_array path = {0};
    size_t innermost = spot;
    for (; nodes[innermost].callee; innermost = nodes[innermost].callee)
        array_push(&path, innermost);

    size_t width = terminal_width();
    size_t columns =
        max_u64(width ? width : DEFAULT_COLUMNS, 3 * (size_t)NUMBER_COLUMNS) - NUMBER_COLUMNS;
    struct tree_node first = nodes[innermost].node;
    print_amount(nodes[spot].node.amount);
    columns -=
        min_u64(text_print_call(first.name, first.file, first.line, columns * 2 / 3), columns);
    fputs(terminal_style(stdout, STYLE_DIM), stdout);
    size_t fitting = 0;
    for (size_t used = 0; fitting < min_u64(path.count, MOST_CALLERS_SHOWN - 2); fitting++) {
        CLEANUP(memory_cleanup) char *brief = text_brief_name(nodes[path.items[fitting]].node.name);
        used += ARROW_COLUMNS + strlen(brief);
        if (fitting && used + LEAST_NAME_COLUMNS > columns)
            break;
    }
    if (fitting < path.count)
        print_caller("…", &columns);
    for (size_t i = fitting; i-- > 0;)
        print_caller(nodes[path.items[i]].node.name, &columns);
    for (size_t next = nodes[spot].main_caller; next && fitting++ < MOST_CALLERS_SHOWN;
         next = nodes[next].main_caller)
        print_caller(nodes[next].node.name, &columns);
    printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
}

void text_sites_print(struct namer *namer, const struct tally *tally, enum tree_order order,
                      uint64_t top) {
    CLEANUP(hot_spots_free) struct hot_spots found;
    hot_spots_find(&found, namer, tally, order, top);
    array_each (spot, &found.spots)
        print_spot(&found, *spot);
    if (found.rest.bytes || found.rest.count) {
        print_amount(found.rest);
        printf("%s(other)%s\n", terminal_style(stdout, STYLE_DIM),
               terminal_style(stdout, STYLE_PLAIN));
    }
}
