// `memtrace blocks`, `search` and `findings`: single blocks, with their stacks.
#include "base/units.h"
#include "cli/commands.h"
#include "cli/query.h"
#include "cli/terminal.h"
#include "cli/text_tree.h"
#include "json/answers.h"

#include <inttypes.h>

enum { TEXT_BLOCKS = 10, TEXT_FRAMES = 8 };

static void print_call(struct query *query, const char *what, uint64_t time_ns, uint32_t thread,
                       uint32_t stack) {
    printf("  %s at %s by ", what, format_seconds(time_ns).text);
    terminal_put_text(stdout, namer_text(&query->namer, namer_thread(&query->namer, thread)), 0);
    putchar('\n');
    bool shows_all = query_top(query, 1) == 0 || arguments_has(query->arguments, OPTION_ALL_FRAMES);
    text_print_stack(&query->namer, stack, shows_all ? 0 : TEXT_FRAMES);
}

static void print_heap(const struct catalog *catalog, uint32_t heap) {
    fputs(" in ", stdout);
    terminal_put_text(stdout, catalog_text(catalog, catalog->heaps.items[heap].name), 0);
}

static void print_block(struct query *query, const char *prefix, const struct block_life *life) {
    static const char *const endings[] = {[DEATH_BY_FREE] = "freed",
                                          [DEATH_BY_REALLOC] = "reallocated",
                                          [DEATH_BY_HEAP] = "released with its heap"};
    const struct catalog *catalog = &query->trace->catalog;
    const struct block *block = &life->block;
    const struct death *death = &life->death;
    struct site site = catalog->sites.items[block->site];
    printf("%s%s0x%" PRIx64 "%s, %s byte%s", prefix, terminal_style(stdout, STYLE_BOLD),
           block->address, terminal_style(stdout, STYLE_PLAIN), format_count(block->size).text,
           plural(block->size));
    print_heap(catalog, site.heap);
    if (death->position != POSITION_NEVER)
        printf(", lived %s\n", format_duration(death->time_ns - block->birth_ns).text);
    else
        puts(block->birth < trace_uncertain_until(query->trace) ? ", no free was recorded"
                                                                : ", never freed");
    print_call(query, "allocated", block->birth_ns, block->thread, site.stack);
    if (death->position != POSITION_NEVER && death->cause == DEATH_UNSEEN)
        printf("  its address was given out again at %s\n", format_seconds(death->time_ns).text);
    else if (death->position != POSITION_NEVER)
        print_call(query, endings[death->cause], death->time_ns, death->thread, death->stack);
}

static void print_left_out(uint64_t total, uint64_t shown) {
    if (total > shown)
        printf("\n… %s more; --top N shows N, and --top 0 all.\n",
               format_count(total - shown).text);
}

static bool print_blocks(struct query *query, const struct selection *selection, size_t order,
                         const char *description, struct error *err) {
    static const char *const orders[] = {
        [BLOCKS_OLDEST_FIRST] = "oldest",  [BLOCKS_NEWEST_FIRST] = "newest",
        [BLOCKS_BY_LIFETIME] = "lifetime", [BLOCKS_BY_SIZE] = "size",
        [BLOCKS_BY_ADDRESS] = "address",   NULL};
    CLEANUP(block_list_free) struct block_list list = {0};
    if (!arguments_choice(query->arguments, OPTION_SORT_BLOCKS, orders, &order, err) ||
        !block_list_make(&list, query->trace, selection, (enum block_order)order,
                         query_top(query, TEXT_BLOCKS), err))
        return false;
    if (query->is_json)
        return json_block_list(&query->json, NULL, query->trace, &query->namer, &list, err);
    terminal_print_heading("%s block%s %s", format_count(list.total.count).text,
                           plural(list.total.count), description);
    for (uint64_t shown = 0;; shown++) {
        const struct block_life *life;
        if (!block_list_next(&list, &life, err))
            return false;
        if (!life) {
            print_left_out(list.total.count, shown);
            return true;
        }
        print_block(query, "\n", life);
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
    if (!parse_address(operands[1], &address)) {
        error_usage(err, "\"%s\" is not an address", operands[1]);
        return error_add_hint(err, "write it in hex, such as 0x55d0c8e4a2f0");
    }
    if (!filters_parse_size(operands[2], &size, err))
        return false;
    if (size == 0) {
        error_usage(err, "a range of 0 bytes overlaps nothing");
        return error_add_hint(err, "leave the size out to search for one byte");
    }
    struct address_range range = {address, block_last_address(address, size)};
    struct selection selection = query->filters.selection;
    selection.ranges = &range;
    selection.range_count = 1;
    CLEANUP(memory_cleanup)
    char *description =
        memory_format(size == 1 ? "held 0x%" PRIx64 : "overlapped 0x%" PRIx64 " to 0x%" PRIx64,
                      range.first, range.last);
    return print_blocks(query, &selection, BLOCKS_OLDEST_FIRST, description, err);
}

bool command_findings(struct query *query, struct error *err) {
    CLEANUP(findings_free) struct findings findings = {0};
    if (!findings_make(&findings, query->trace, query->filters.heaps, &query->filters.selection,
                       query_top(query, TEXT_BLOCKS), err))
        return false;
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
        const struct note *note = &finding->note;
        printf("\n%s%s%s: 0x%" PRIx64, terminal_style(stdout, STYLE_ERROR),
               finding_kind_phrase(finding->kind), terminal_style(stdout, STYLE_PLAIN),
               note->address);
        print_heap(&query->trace->catalog, note->heap);
        putchar('\n');
        print_call(query, "called", note->time_ns, note->thread, note->stack);
        if (finding->has_block)
            print_block(query, "  the block: ", &finding->life);
    }
    print_left_out(findings.total, findings.kept.count);
    return true;
}
