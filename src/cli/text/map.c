#include "cli/text/map.h"

#include "base/text/units.h"
#include "cli/text/terminal.h"

#include <inttypes.h>
#include <string.h>

enum { ROW_CELLS = 64, BAR_COLUMNS = 30, FULL = 8 };

static const char *const SHADES[FULL + 1] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

struct row {
    size_t count;
    uint8_t shades[ROW_CELLS];
};

// Rounded up, so that anything live shows.
static struct row row_at(const struct heap_range *range, uint64_t cell_bytes, size_t first) {
    struct row row = {.count = min_u64(ROW_CELLS, range->cells.count - first)};
    for (size_t i = 0; i < row.count; i++) {
        __uint128_t scaled = (__uint128_t)range->cells.items[first + i] * FULL;
        uint64_t size = heap_range_cell_bytes(range, cell_bytes, first + i);
        row.shades[i] = scaled ? (uint8_t)((scaled - 1) / size + 1) : 0;
    }
    return row;
}

static bool is_alike(const struct row *a, const struct row *b) {
    return a->count == b->count && memcmp(a->shades, b->shades, a->count) == 0;
}

void text_map_print(const struct heap_range *range, uint64_t cell_bytes, size_t most_rows) {
    size_t count = range->cells.count, rows = 0;
    for (size_t first = 0; first < count;) {
        if (most_rows && rows++ == most_rows) {
            printf("  … %s more cells; give a larger --cell, or --top 0 for all\n",
                   format_count(count - first).text);
            return;
        }
        struct row row = row_at(range, cell_bytes, first);
        printf("  %s0x%012" PRIx64 "%s ", terminal_style(stdout, STYLE_DIM),
               range->start + first * cell_bytes, terminal_style(stdout, STYLE_PLAIN));
        fputs(terminal_style(stdout, STYLE_ACCENT), stdout);
        for (size_t i = 0; i < row.count; i++)
            fputs(SHADES[row.shades[i]], stdout);
        fputs(terminal_style(stdout, STYLE_PLAIN), stdout);
        size_t repeats = 1;
        for (first += row.count; first < count; first += row.count, repeats++) {
            struct row next = row_at(range, cell_bytes, first);
            if (!is_alike(&row, &next))
                break;
        }
        if (repeats > 1)
            printf(" x%s", format_count(repeats).text);
        putchar('\n');
    }
}

void text_map_print_legend(uint64_t cell_bytes) {
    printf("%sA cell is %s: %s is empty, and %s to %s are eighths full.%s\n",
           terminal_style(stdout, STYLE_DIM), format_size(cell_bytes).text, SHADES[0], SHADES[1],
           SHADES[FULL], terminal_style(stdout, STYLE_PLAIN));
}

void text_map_print_gaps(const struct fragmentation *result) {
    struct amount gaps[POWER_CLASSES] = {0};
    uint64_t most = 0;
    array_each (range, &result->ranges) {
        for (size_t i = 0; i < range->gaps.count; i++) {
            gaps[i].count += range->gaps.items[i].count;
            gaps[i].bytes = add_saturating(gaps[i].bytes, range->gaps.items[i].bytes);
            most = max_u64(most, gaps[i].bytes);
        }
    }
    if (!most)
        return;
    terminal_print_heading("\nGaps");
    printf("%s%11s %12s %11s%s\n", terminal_style(stdout, STYLE_DIM), "at least", "gaps", "bytes",
           terminal_style(stdout, STYLE_PLAIN));
    for (size_t i = 1; i < POWER_CLASSES; i++) {
        if (!gaps[i].count)
            continue;
        printf("%11s %12s %11s %s", format_size(UINT64_C(1) << (i - 1)).text,
               format_count(gaps[i].count).text, format_size(gaps[i].bytes).text,
               terminal_style(stdout, STYLE_ACCENT));
        for (size_t bar = (size_t)((__uint128_t)gaps[i].bytes * BAR_COLUMNS / most); bar; bar--)
            fputs(SHADES[FULL], stdout);
        printf("%s\n", terminal_style(stdout, STYLE_PLAIN));
    }
}

void text_splitters_print_heading(void) {
    terminal_print_heading("\nWhat splits the free space");
}

void text_splitter_print(const struct splitter *splitter) {
    printf("%s at 0x%" PRIx64 " keeps %s and %s apart; without it the run would be %s\n",
           format_size(splitter->bytes).text, splitter->address,
           format_size(splitter->free_before).text, format_size(splitter->free_after).text,
           format_size(splitter_joined_bytes(splitter)).text);
}
