// `memtrace blocks`, `search` and `findings`: single blocks, with their stacks.
#include "cli/text/blocks.h"
#include "base/text/units.h"
#include "cli/commands/query/group.h"
#include "cli/query.h"
#include "cli/text/terminal.h"
#include "engine/json/answers.h"

#include <inttypes.h>

static bool print_blocks(struct query *query, const struct selection *selection, size_t order,
                         const char *description, struct error *err) {
    static const char *const orders[] = {
        [BLOCKS_OLDEST_FIRST] = "oldest",  [BLOCKS_NEWEST_FIRST] = "newest",
        [BLOCKS_BY_LIFETIME] = "lifetime", [BLOCKS_BY_SIZE] = "size",
        [BLOCKS_BY_ADDRESS] = "address",   NULL};
    CLEANUP(block_list_free) struct block_list list = {0};
    if (!arguments_choice(query->arguments, OPTION_SORT_BLOCKS, orders, &order, err) ||
        !block_list_make(&list, query->trace, selection, (enum block_order)order,
                         query_rows(query, TEXT_BLOCKS), err) ||
        !block_list_skip(&list, query->skip, err))
        return false;
    if (query->is_json)
        return json_block_list(&query->json, NULL, query->trace, &query->namer, &list, err);
    terminal_print_heading("%s block%s %s", format_count(list.total.count).text,
                           plural(list.total.count), description);
    for (uint64_t shown = query->skip;; shown++) {
        const struct block_life *life;
        if (!block_list_next(&list, &life, err))
            return false;
        if (!life) {
            text_print_left_out(list.total.count, shown);
            return true;
        }
        text_print_block(query, "\n", life);
    }
}

bool command_blocks(struct query *query, struct error *err) {
    struct moment at;
    if (!query_moment(query, arguments_text(query->arguments, OPTION_AT, "end"), &at, err))
        return false;
    struct selection live = selection_live_at(query->filters.selection, at.end);
    CLEANUP(memory_cleanup)
    char *description = memory_format("live at %s", format_seconds(at.time_ns).text);
    return print_blocks(query, &live, BLOCKS_BY_SIZE, description, err);
}

bool command_search(struct query *query, struct error *err) {
    const char *const *operands = query->arguments->operands.items;
    uint64_t address, size = 1;
    if (!filters_parse_address(operands[1], &address, err) ||
        !filters_parse_size(operands[2], &size, err))
        return false;
    if (size == 0) {
        error_usage(err, "a range of 0 bytes overlaps nothing");
        return error_add_hint(err, "leave the size out to search for one byte");
    }
    struct address_range range = {address, block_last_address(address, size)};
    struct selection selection = query->filters.selection;
    selection.ranges = &range;
    selection.range_count = 1;
    selection.only_temporary = arguments_has(query->arguments, OPTION_TEMPORARY);
    selection.only_regrown = arguments_has(query->arguments, OPTION_REALLOC_CHAINS);
    CLEANUP(memory_cleanup)
    char *description =
        memory_format(size == 1 ? "held 0x%" PRIx64 : "overlapped 0x%" PRIx64 " to 0x%" PRIx64,
                      range.first, range.last);
    return print_blocks(query, &selection, BLOCKS_OLDEST_FIRST, description, err);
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

bool command_findings(struct query *query, struct error *err) {
    CLEANUP(findings_free) struct findings findings = {0};
    if (!findings_make(&findings, query->trace, &query->filters, query_rows(query, TEXT_BLOCKS),
                       err))
        return false;
    array_drop_first(&findings.kept, query->skip);
    if (query->is_json) {
        json_begin_object(&query->json, NULL);
        json_unsigned(&query->json, "count", findings.total);
        json_findings(&query->json, "findings", query->trace, &query->namer, &findings);
        json_end_object(&query->json);
        return true;
    }
    terminal_print_heading("%s finding%s",
                           findings.total ? format_count(findings.total).text : "No",
                           plural(findings.total));
    array_each (finding, &findings.kept) {

        print_finding_heading(&query->trace->catalog, finding);
        text_print_event(query, "called", finding->time_ns, finding->thread, finding->stack);
        if (finding->has_block)
            text_print_block(query,
                             finding->kind == FINDING_DESTROYED_WITH_BLOCKS ? "  the largest: "
                                                                            : "  the block: ",
                             &finding->life);
    }
    text_print_left_out(findings.total, add_saturating(findings.kept.count, query->skip));
    return true;
}
