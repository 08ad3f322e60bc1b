// `memtrace growth`.
#include "engine/queries/time/growth.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/growth.h"
#include "cli/text/nesting.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"

static bool print_growth(const struct answer *answer, struct error *err) {
    (void)err;
    const struct growth *growth = answer->data;
    const struct view *view = answer->view;
    struct short_text from = format_seconds(growth->from.time_ns);
    struct short_text to = format_seconds(growth->to.time_ns);
    if (growth->lasting.groups.count) {
        uint64_t duration_ns = growth->to.time_ns - growth->from.time_ns;
        terminal_print_heading("Growing by %s, from %s to %s",
                               text_growth_rate(growth->bytes_per_hour, duration_ns).text,
                               from.text, to.text);
        text_print_nested(growth->nested);
        text_tree_print(view->namer, &growth->lasting, view->tree, view_is_whole(view));
    } else {
        terminal_print_heading("Nothing keeps growing from %s to %s", from.text, to.text);
    }
    if (growth->warm_up.groups.count) {
        terminal_print_heading("\nWarm-up, which levelled off");
        text_tree_print(view->namer, &growth->warm_up, view->tree, view_is_whole(view));
    }
    return true;
}

bool command_growth(const struct request *request, struct error *err) {
    return ask(request, (struct question){.query = &GROWTH_QUERY, .print_text = print_growth}, err);
}
