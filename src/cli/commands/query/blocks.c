// `memtrace blocks` and `search`: single blocks, with their stacks.
#include "cli/text/blocks.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/terminal.h"
#include "engine/queries/blocks/lists.h"

#include <inttypes.h>

static bool print_list(const struct answer *answer, const char *description, struct error *err) {
    struct list_answer *blocks = answer->data;
    uint64_t count = blocks->list.total.count;
    terminal_print_heading("%s block%s %s", format_count(count).text, plural(count), description);
    for (uint64_t shown = answer->view->skip;; shown++) {
        const struct block_life *life;
        if (!block_list_next(&blocks->list, &life, err))
            return false;
        if (!life) {
            text_print_left_out(count, shown);
            return true;
        }
        text_print_block(answer->view, "\n", life);
    }
}

static bool print_live(const struct answer *answer, struct error *err) {
    const struct list_answer *blocks = answer->data;
    const char *set = request_text(answer->request, OPTION_AMONG, NULL);
    CLEANUP(memory_cleanup)
    char *description = set ? memory_format("among %s", set)
                            : memory_format("live at %s", format_seconds(blocks->at.time_ns).text);
    return print_list(answer, description, err);
}

bool command_blocks(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){
                   .query = &BLOCKS_QUERY, .print_text = print_live, .text_top = TEXT_BLOCKS},
               err);
}

static bool print_overlapping(const struct answer *answer, struct error *err) {
    const struct list_answer *blocks = answer->data;
    struct address_range range = blocks->range;
    CLEANUP(memory_cleanup)
    char *description =
        range.first == range.last
            ? memory_format("held 0x%" PRIx64, range.first)
            : memory_format("overlapped 0x%" PRIx64 " to 0x%" PRIx64, range.first, range.last);
    return print_list(answer, description, err);
}

bool command_search(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){.query = &SEARCH_QUERY,
                                 .print_text = print_overlapping,
                                 .text_top = TEXT_BLOCKS},
               err);
}
