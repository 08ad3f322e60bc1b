// `memtrace blocks`, `search` and `findings`: single blocks, with their stacks.
#include "cli/text/blocks.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/terminal.h"
#include "engine/queries/blocks/findings.h"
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
    CLEANUP(memory_cleanup)
    char *description = memory_format("live at %s", format_seconds(blocks->at.time_ns).text);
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

static void print_finding_heading(const struct catalog *catalog, const struct finding *finding) {

    printf("\n%s%s%s: ", terminal_style(stdout, STYLE_ERROR), finding_kind_phrase(finding->kind),
           terminal_style(stdout, STYLE_PLAIN));
    if (finding->kind == FINDING_DESTROYED_WITH_BLOCKS)
        printf("%s in %s block%s", format_size(finding->left_behind.bytes).text,
               format_count(finding->left_behind.count).text, plural(finding->left_behind.count));
    else if (finding->kind == FINDING_UNKNOWN_HEAP)
        printf("heap number %" PRIu64, finding->heap_number);
    else
        printf("0x%" PRIx64, finding->address);
    if (id_is_set(finding->heap))
        text_print_heap(catalog, finding->heap);
    putchar('\n');
}

static bool print_findings(const struct answer *answer, struct error *err) {
    (void)err;
    const struct view *view = answer->view;
    const struct findings *findings = answer->data;
    bool is_in_doubt = findings->total == 0 && lacks_bearing_on(&answer->lacks, ASPECT_FINDINGS);
    terminal_print_heading(
        "%s finding%s%s", findings->total ? format_count(findings->total).text : "No",
        plural(findings->total), is_in_doubt ? ", but misuse cannot be ruled out" : "");
    array_each (finding, &findings->kept) {
        print_finding_heading(&view->trace->catalog, finding);
        text_print_event(view, "called", finding->time_ns, finding->thread, finding->stack);
        if (finding->has_block)
            text_print_block(view,
                             finding->kind == FINDING_DESTROYED_WITH_BLOCKS ? "  the largest: "
                                                                            : "  the block: ",
                             &finding->life);
    }
    text_print_left_out(findings->total, add_saturating(findings->kept.count, view->skip));
    return true;
}

bool command_findings(const struct request *request, struct error *err) {
    return ask(request,
               (struct question){
                   .query = &FINDINGS_QUERY, .print_text = print_findings, .text_top = TEXT_BLOCKS},
               err);
}
