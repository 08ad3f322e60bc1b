#include "cli/text_sites.h"

#include "base/units.h"
#include "cli/terminal.h"
#include "query/pattern.h"

#include <string.h>

enum { MOST_CALLERS = 6, DEFAULT_COLUMNS = 120, NUMBER_COLUMNS = 26, LEAST_CALLER_COLUMNS = 16 };

struct listing {
    enum tree_order order;
    size_t columns_left;
    struct amount site;
    size_t depth_shown; // 0 once the line is finished.
};

static uint64_t weight(const struct listing *listing, struct amount amount) {
    return listing->order == ORDER_BY_COUNT ? amount.count : amount.bytes;
}

static void end_line(struct listing *listing) {
    if (listing->depth_shown)
        printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
    listing->depth_shown = 0;
}

static void begin_line(struct listing *listing, const struct tree_node *node) {
    end_line(listing);
    size_t width = terminal_width();
    listing->columns_left =
        max_u64(width ? width : DEFAULT_COLUMNS, 3 * (size_t)NUMBER_COLUMNS) - NUMBER_COLUMNS;
    listing->site = node->amount;
    listing->depth_shown = 1;
    printf("%11s %12s  ", format_size(node->amount.bytes).text,
           format_count(node->amount.count).text);
    size_t used =
        node->folded
            ? (size_t)printf("%s(other: %s more)", terminal_style(stdout, STYLE_DIM),
                             format_count(node->folded).text)
            : text_print_call(node->name, node->file, node->line, listing->columns_left * 3 / 4);
    listing->columns_left -= min_u64(used, listing->columns_left);
}

// Callers are followed as long as one of them stands for at least half of the site.
static void add_caller(struct listing *listing, const struct tree_node *node) {
    if (node->depth != listing->depth_shown + 1 || node->folded ||
        weight(listing, node->amount) < weight(listing, listing->site) / 2 ||
        listing->columns_left < LEAST_CALLER_COLUMNS) {
        end_line(listing);
        return;
    }
    CLEANUP(memory_cleanup) char *bare = pattern_bare_name(node->name);
    printf("%s ← ", terminal_style(stdout, STYLE_DIM));
    listing->columns_left -= 3;
    size_t used =
        terminal_put_text(stdout, *bare && *bare != ':' ? bare : node->name, listing->columns_left);
    listing->columns_left -= min_u64(used, listing->columns_left);
    listing->depth_shown++;
}

static void visit(void *context, const struct tree_node *node) {
    struct listing *listing = context;
    if (node->depth == 1)
        begin_line(listing, node);
    else if (node->depth > 1 && listing->depth_shown)
        add_caller(listing, node);
}

void text_sites_print(struct namer *namer, const struct tally *tally, enum tree_order order,
                      uint64_t top) {
    static const struct axes callers = {{{AXIS_CALLERS}}, 1};
    struct listing listing = {.order = order};
    tree_walk(namer, tally, (struct tree_options){&callers, order, top, 0, 1 + MOST_CALLERS},
              (struct tree_visitor){visit, NULL, &listing});
    end_line(&listing);
}
