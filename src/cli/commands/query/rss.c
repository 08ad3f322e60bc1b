// `memtrace rss`.
#include "engine/queries/space/rss.h"
#include "base/text/units.h"
#include "cli/ask.h"
#include "cli/commands/query/group.h"
#include "cli/text/blocks.h"
#include "cli/text/terminal.h"
#include "cli/text/tree.h"

#include <inttypes.h>

static const char *const MEANINGS[PART_COUNT] = {
    [PART_PINNED_SLACK] = "the rest of their pages; `memtrace fragmentation` says whose",
    [PART_FREE_SLACK] = "free pages that were not given back",
    [PART_MAPPED_FILES] = "code too",
    [PART_REMAINDER] = "mapped by calls that memtrace cannot see",
};

static struct short_text size_of(const struct residency *residency, uint64_t bytes) {
    return residency->is_signed ? format_signed(bytes, format_size) : format_size(bytes);
}

static void print_parts(const struct residency *residency) {
    if (!residency->has_reading) {
        terminal_print_heading("Resident memory was not measured in this recording");
        return;
    }
    struct short_text when = format_seconds(residency->reading_ns);
    if (residency->is_signed && residency->earlier_reading_ns == residency->reading_ns) {
        terminal_print_heading("The growth of resident memory is unknown: both ends of the range "
                               "have the sample at %s",
                               when.text);
        return;
    }
    if (residency->is_signed)
        terminal_print_heading("Resident memory from the sample at %s to that at %s: %s",
                               format_seconds(residency->earlier_reading_ns).text, when.text,
                               size_of(residency, residency->resident).text);
    else
        terminal_print_heading("Resident in the sample at %s: %s", when.text,
                               size_of(residency, residency->resident).text);
    for (enum resident_part part = 0; part < PART_COUNT; part++) {
        uint64_t bytes = residency->parts[part];
        printf("%11s ", size_of(residency, bytes).text);
        if (!residency->is_signed && residency->resident)
            printf("%5.1f%% ", 100.0 * (double)bytes / (double)residency->resident);
        printf(" %s", resident_part_name(part));
        if (part == PART_LIVE_BLOCKS && residency->selected != bytes)
            printf(", of which %s pass the filters", size_of(residency, residency->selected).text);
        if (MEANINGS[part] && bytes)
            printf("%s: %s%s", terminal_style(stdout, STYLE_DIM), MEANINGS[part],
                   terminal_style(stdout, STYLE_PLAIN));
        putchar('\n');
    }
}

static void print_unsampled(const struct residency *residency) {
    enum { LEAST_TOLD_BYTES = 64 << 10 };
    if (magnitude(residency->unsampled) >= LEAST_TOLD_BYTES)
        printf("%s miss%s a change of %s in live blocks.\n",
               residency->is_signed ? "The samples" : "The sample",
               residency->is_signed ? "" : "es",
               format_signed(residency->unsampled, format_size).text);
}

// With one arena, the parts have said it all.
static void print_arenas(const struct view *view, const struct residency *residency) {
    const arena_shares *arenas = &residency->arenas;
    if (arenas->count < 2)
        return;
    uint64_t top = view_top(view, TEXT_BLOCKS);
    size_t shown = top ? (size_t)min_u64(top, arenas->count) : arenas->count;
    terminal_print_heading("\nSlack by arena; a thread can use only that of its own");
    printf("%s%11s %11s %11s %11s%s\n", terminal_style(stdout, STYLE_DIM), "free", "pinned", "live",
           "size", terminal_style(stdout, STYLE_PLAIN));
    for (const struct arena_share *share = arenas->items; share < arenas->items + shown; share++)
        printf("%11s %11s %11s %11s  %s\n",
               size_of(residency, share->resident - share->in_live_pages).text,
               size_of(residency, share->in_live_pages - share->live).text,
               size_of(residency, share->live).text, size_of(residency, share->size).text,
               arena_name_of(share->arena).text);
    text_print_left_out(arenas->count, shown);
}

static void print_mappings(const struct view *view, const char *heading,
                           const struct tally *tally) {
    bool has_any = false;
    array_each (group, &tally->groups)
        has_any |= group->amount.bytes != 0;
    if (!has_any)
        return;
    terminal_print_heading("\n%s", heading);
    text_tree_print(view->namer, tally, view->tree, view_is_whole(view));
}

static void print_reservations(const struct view *view, const struct range_state *ranges) {
    uint64_t top = view_top(view, TEXT_BLOCKS), count = 0;
    range_map_each (range, &ranges->reservations) {
        if (count == 0) {
            terminal_print_heading("\nReservations");
            printf("%s%11s %11s %11s%s\n", terminal_style(stdout, STYLE_DIM), "reserved",
                   "committed", "resident", terminal_style(stdout, STYLE_PLAIN));
        }
        if (++count > top && top)
            continue;
        printf(
            "%11s %11s %11s  ", format_size(range->end - range->start).text,
            format_size(range_map_covered(&ranges->committed, range->start, range->end)).text,
            ranges->last_reading.is_taken
                ? format_size(range_map_covered(&ranges->resident, range->start, range->end)).text
                : "");
        terminal_put_text(stdout, range_reservation_name(ranges, range), 0);
        printf(" at 0x%" PRIx64 "\n", range->start);
    }
    text_print_left_out(count, top ? top : count);
}

static bool print_rss(const struct answer *answer, struct error *err) {
    (void)err;
    const struct view *view = answer->view;
    const struct rss_answer *rss = answer->data;
    const struct residency *residency = &rss->residency;
    print_parts(residency);
    print_unsampled(residency);
    print_arenas(view, residency);
    print_mappings(view, "Resident in the program's own mappings", &residency->mapped_resident);
    print_mappings(view, "Mapped, whether resident or not", &residency->mapped);
    print_reservations(view, &residency->ranges);
    return true;
}

bool command_rss(const struct request *request, struct error *err) {
    return ask(request, (struct question){.query = &RSS_QUERY, .print_text = print_rss}, err);
}
