#include "analysis/objects/micropython/parse/mem_info.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

// Older versions print five digits of an offset, which then starts again at 1 MiB.
enum { SHORT_OFFSET_DIGITS = 5, LONG_OFFSET_DIGITS = 8, LEAST_BLOCK_BYTES = 4, MOST_AREAS = 256 };

enum line_kind { LINE_OTHER, LINE_TOTAL, LINE_TITLE, LINE_FREE_ROWS, LINE_ROW };

struct line {
    enum line_kind kind;
    uint64_t number;      // The total, the address, the count of rows or the offset.
    uint64_t offset_mask; // The bits of the offset that are printed.
    struct slice cells;
};

static bool number_after(struct slice line, const char *words, int base, uint64_t *number) {
    const char *found = memmem(line.start, line.length, words, strlen(words));
    if (!found || !isxdigit((unsigned char)found[strlen(words)]))
        return false;
    *number = strtoull(found + strlen(words), NULL, base);
    return true;
}

static bool read_free_rows(struct slice text, struct line *line) {
    static const char words[] = " lines all free)";
    const char *found = memmem(text.start, text.length, words, strlen(words));
    const char *bracket = found ? memrchr(text.start, '(', (size_t)(found - text.start)) : NULL;
    return bracket && slice_as_unsigned((struct slice){.start = bracket + 1,
                                                       .length = (size_t)(found - bracket - 1)},
                                        &line->number);
}

static bool is_cell(char letter) {
    return letter == '.' || letter == '=' || isalpha((unsigned char)letter);
}

// The row is what follows the line's last colon, up to any spaces or a colour code.
static bool read_row(struct slice text, struct line *line) {
    const char *end = text.start + text.length, *colon = memrchr(text.start, ':', text.length);
    if (!colon || end - colon < 3 || colon[1] != ' ')
        return false;
    const char *digits = colon, *after = colon + 2;
    while (digits > text.start && isxdigit((unsigned char)digits[-1]))
        digits--;
    while (after < end && is_cell(*after))
        after++;
    size_t digit_count = (size_t)(colon - digits);
    line->cells = (struct slice){.start = colon + 2, .length = (size_t)(after - colon - 2)};
    while (after < end && isspace((unsigned char)*after))
        after++;
    if ((digit_count != SHORT_OFFSET_DIGITS && digit_count != LONG_OFFSET_DIGITS) ||
        !line->cells.length || line->cells.length > DUMP_ROW_BLOCKS ||
        (after < end && *after != '\033'))
        return false;
    line->number = strtoull(digits, NULL, 16);
    line->offset_mask = (UINT64_C(1) << (4 * digit_count)) - 1;
    return true;
}

// Moves `rest` past the line. Serial terminals save LF, CRLF or CR alone.
static struct line take_line(struct slice *rest) {
    struct slice text = {.start = rest->start};
    while (text.length < rest->length && text.start[text.length] != '\n' &&
           text.start[text.length] != '\r')
        text.length++;
    size_t taken = (size_t)min_u64(text.length + 1, rest->length);
    *rest = (struct slice){.start = rest->start + taken, .length = rest->length - taken};

    struct line line = {.kind = LINE_OTHER};
    if (number_after(text, "GC: total: ", 10, &line.number))
        line.kind = LINE_TOTAL;
    else if (number_after(text, "GC memory layout; from ", 16, &line.number))
        line.kind = LINE_TITLE;
    else if (read_free_rows(text, &line))
        line.kind = LINE_FREE_ROWS;
    else if (read_row(text, &line))
        line.kind = LINE_ROW;
    return line;
}

mem_info_places mem_info_locate(struct slice text) {
    mem_info_places places = {0};
    bool is_open = false;
    uint64_t total_bytes = 0, first_address = 0;
    for (struct slice rest = text; rest.length;) {
        const char *start = rest.start;
        struct line line = take_line(&rest);
        // Where the totals were not pasted, the first area's second coming starts the next map.
        if (line.kind == LINE_TITLE && (!is_open || line.number == first_address)) {
            array_push(&places,
                       (struct mem_info_place){.start = start, .total_bytes = total_bytes});
            first_address = line.number;
            total_bytes = 0;
            is_open = true;
        } else if (line.kind == LINE_TOTAL) {
            total_bytes = line.number;
            is_open = false;
        }
        if (is_open)
            array_last(&places)->end = rest.start;
    }
    return places;
}

static struct slice text_of(struct mem_info_place place) {
    return (struct slice){.start = place.start, .length = (size_t)(place.end - place.start)};
}

// 0 unless that gives a size that a block can have.
static uint64_t bytes_per_block(uint64_t bytes, uint64_t blocks) {
    uint64_t size = blocks && bytes % blocks == 0 ? bytes / blocks : 0;
    bool is_power_of_two = (size & (size - 1)) == 0;
    return is_power_of_two && size >= LEAST_BLOCK_BYTES && size <= DUMP_MOST_BLOCK_BYTES ? size : 0;
}

// The size is not printed. It follows from the total if the map is whole, and from the step between
// two rows' offsets. A lost row makes a step look larger, so the smallest answer is the right one.
static uint64_t find_block_bytes(struct mem_info_place place) {
    uint64_t smallest = 0, all_blocks = 0, last_offset = 0, blocks_since = 0;
    for (struct slice rest = text_of(place); rest.length;) {
        struct line line = take_line(&rest);
        if (line.kind == LINE_TITLE) {
            last_offset = blocks_since = 0;
        } else if (line.kind == LINE_FREE_ROWS) {
            blocks_since += line.number * DUMP_ROW_BLOCKS;
            all_blocks += line.number * DUMP_ROW_BLOCKS;
        } else if (line.kind == LINE_ROW) {
            uint64_t size =
                bytes_per_block((line.number - last_offset) & line.offset_mask, blocks_since);
            if (size && (!smallest || size < smallest))
                smallest = size;
            last_offset = line.number;
            blocks_since = DUMP_ROW_BLOCKS;
            all_blocks += line.cells.length;
        }
    }
    uint64_t by_total = bytes_per_block(place.total_bytes, all_blocks);
    return smallest ? smallest : by_total;
}

struct parser {
    struct dump *dump;
    uint64_t earlier_blocks; // Of the areas before the one under way.
    size_t placed_blocks;    // Of that area, up to the end of its last full row.
};

// Sets the cells from `from` on, and ends the area at `to`.
static bool fill_cells(struct parser *parser, uint64_t from, uint64_t to, char cell) {
    byte_array *cells = &array_last(&parser->dump->areas)->cells;
    if (to > DUMP_MOST_BLOCKS - parser->earlier_blocks)
        return false;
    array_extend(cells, (size_t)to);
    cells->count = (size_t)to;
    if (to > from)
        memset(cells->items + from, cell, (size_t)(to - from));
    return true;
}

// A row's offset is its proof. If it is not the expected one, lines were lost or damaged, and all
// since the last full row is unknown.
static bool add_row(struct parser *parser, const struct line *line) {
    byte_array *cells = &array_last(&parser->dump->areas)->cells;
    uint64_t block_bytes = parser->dump->block_bytes, first = cells->count;
    if (first % DUMP_ROW_BLOCKS || ((first * block_bytes) & line->offset_mask) != line->number) {
        uint64_t ahead = (line->number - parser->placed_blocks * block_bytes) & line->offset_mask;
        bool is_word = line->cells.length < DUMP_ROW_BLOCKS &&
                       !memchr(line->cells.start, '.', line->cells.length) &&
                       !memchr(line->cells.start, '=', line->cells.length);
        if (is_word || ahead % (DUMP_ROW_BLOCKS * block_bytes) || ahead > line->offset_mask / 2)
            return true; // Other output that looks like a row.
        first = parser->placed_blocks + ahead / block_bytes;
        if (!fill_cells(parser, parser->placed_blocks, first, CELL_LOST))
            return false;
    }
    if (!fill_cells(parser, first, first + line->cells.length, CELL_LOST))
        return false;
    memcpy(cells->items + first, line->cells.start, line->cells.length);
    parser->placed_blocks = cells->count - cells->count % DUMP_ROW_BLOCKS;
    return true;
}

static bool add_line(struct parser *parser, const struct line *line) {
    struct dump *dump = parser->dump;
    uint64_t blocks = dump->areas.count ? array_last(&dump->areas)->cells.count : 0;
    if (line->kind == LINE_TITLE) {
        parser->earlier_blocks += blocks;
        parser->placed_blocks = 0;
        array_push(&dump->areas, (struct gc_area){.address = line->number});
        return dump->areas.count <= MOST_AREAS;
    }
    if (line->kind == LINE_FREE_ROWS)
        return line->number <= DUMP_MOST_BLOCKS &&
               fill_cells(parser, blocks, blocks + line->number * DUMP_ROW_BLOCKS, CELL_FREE);
    return line->kind != LINE_ROW || add_row(parser, line);
}

static int compare_areas(const void *left, const void *right) {
    const struct gc_area *a = left, *b = right;
    return compare_u64(a->address, b->address);
}

static bool are_areas_apart(const struct dump *dump) {
    uint64_t end = 0;
    array_each (area, &dump->areas) {
        if (area->address < end ||
            (area->address - dump->areas.items[0].address) % dump->block_bytes)
            return false;
        end = add_saturating(area->address, area->cells.count * dump->block_bytes);
    }
    return end != UINT64_MAX;
}

bool mem_info_parse(struct dump *dump, struct mem_info_place place, struct error *err) {
    dump->block_bytes = find_block_bytes(place);
    if (!dump->block_bytes) {
        error_set(err, "the map of mem_info(1) is too short to tell the size of a block");
        return error_add_hint(err, "copy all of it, from the line `GC: total:` on");
    }
    struct parser parser = {.dump = dump};
    uint64_t bytes = 0;
    for (struct slice rest = text_of(place);
         rest.length && (!place.total_bytes || bytes != place.total_bytes);) {
        struct line line = take_line(&rest);
        if (!add_line(&parser, &line)) {
            error_set(err, "the map has more than 67,108,864 blocks or 256 areas");
            return error_add_hint(err, "check that its lines are not damaged");
        }
        bytes = (parser.earlier_blocks + array_last(&dump->areas)->cells.count) * dump->block_bytes;
    }
    dump->is_cut = bytes < place.total_bytes;
    array_sort(&dump->areas, compare_areas);
    if ((!place.total_bytes || bytes <= place.total_bytes) && are_areas_apart(dump))
        return true;
    error_set(err, "the map's areas overlap, or are larger than the heap's total");
    return error_add_hint(err, "check that its lines are from one call of mem_info(1)");
}

void mem_info_copy(struct mem_info_place place, byte_array *text) {
    CLEANUP(memory_cleanup)
    char *total = memory_format("GC: total: %" PRIu64 ",\n", place.total_bytes);
    if (place.total_bytes)
        bytes_append(text, total, strlen(total));
    for (struct slice rest = text_of(place); rest.length;) {
        const char *start = rest.start;
        if (take_line(&rest).kind != LINE_OTHER)
            bytes_append(text, start, (size_t)(rest.start - start));
    }
}
