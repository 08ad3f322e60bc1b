// After its header the index has a hash table, as an array of ids and an array of row numbers. Then
// come the kinds of its columns, a table of offsets and a table of sizes, with a row for each unit.
#include "symbols/dwarf/split/package_index.h"

#include "wire/linux/dwarf_cursor.h"

enum { ID_BYTES = 8, WORD_BYTES = 4, MOST_COLUMNS = 16 };
// The last is so in version 5 only.
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STR_OFFSETS = 6, COLUMN_RNGLISTS = 8 };

struct package_index {
    uint64_t version, column_count, row_count, slot_count;
    struct dwarf_cursor ids, row_numbers, columns, offsets, sizes;
};

static bool parse(struct package_index *index, struct section_bytes bytes) {
    if (!bytes.size)
        return false;
    struct dwarf_cursor cursor = {.next = bytes.data, .end = bytes.data + bytes.size};
    index->version = dwarf_cursor_fixed(&cursor, WORD_BYTES);
    index->column_count = dwarf_cursor_fixed(&cursor, WORD_BYTES);
    index->row_count = dwarf_cursor_fixed(&cursor, WORD_BYTES);
    index->slot_count = dwarf_cursor_fixed(&cursor, WORD_BYTES);
    if ((index->version != 2 && index->version != 5) || index->column_count > MOST_COLUMNS)
        return false;
    uint64_t row_bytes = index->column_count * WORD_BYTES;
    index->ids = dwarf_cursor_take(&cursor, index->slot_count * ID_BYTES);
    index->row_numbers = dwarf_cursor_take(&cursor, index->slot_count * WORD_BYTES);
    index->columns = dwarf_cursor_take(&cursor, row_bytes);
    index->offsets = dwarf_cursor_take(&cursor, index->row_count * row_bytes);
    index->sizes = dwarf_cursor_take(&cursor, index->row_count * row_bytes);
    return !cursor.failed;
}

static uint64_t item_at(struct dwarf_cursor array, uint64_t index, size_t item_bytes) {
    dwarf_cursor_take(&array, index * item_bytes);
    return dwarf_cursor_fixed(&array, item_bytes);
}

// Rows count from 1, and 0 marks an empty slot. The id's low half gives the first slot to try, and
// its high half the step to the next.
static uint64_t find_row(const struct package_index *index, uint64_t unit_id) {
    uint64_t mask = index->slot_count - 1;
    uint64_t step = (unit_id >> 32 & mask) | 1;
    for (uint64_t tried = 0; tried < index->slot_count; tried++) {
        uint64_t slot = (unit_id + tried * step) & mask;
        uint64_t row = item_at(index->row_numbers, slot, WORD_BYTES);
        if (row == 0 || item_at(index->ids, slot, ID_BYTES) == unit_id)
            return row;
    }
    return 0;
}

// DWARF_SECTION_COUNT for one that we do not read.
static enum dwarf_section section_of_column(const struct package_index *index, uint64_t column) {
    switch (item_at(index->columns, column, WORD_BYTES)) {
    case COLUMN_INFO:
        return DWARF_INFO;
    case COLUMN_ABBREV:
        return DWARF_ABBREV;
    case COLUMN_STR_OFFSETS:
        return DWARF_STR_OFFSETS;
    case COLUMN_RNGLISTS:
        return index->version == 5 ? DWARF_RNGLISTS : DWARF_SECTION_COUNT;
    default:
        return DWARF_SECTION_COUNT;
    }
}

bool package_index_has(struct section_bytes bytes, uint64_t unit_id) {
    struct package_index index;
    return parse(&index, bytes) && find_row(&index, unit_id) != 0;
}

bool package_index_select(struct section_bytes bytes, uint64_t unit_id,
                          struct dwarf_sections *sections) {
    struct package_index index;
    uint64_t row = parse(&index, bytes) ? find_row(&index, unit_id) : 0;
    if (row == 0 || row > index.row_count)
        return false;
    // All units share the strings.
    struct dwarf_sections parts = {.bytes[DWARF_STR] = sections->bytes[DWARF_STR]};
    for (uint64_t column = 0; column < index.column_count; column++) {
        enum dwarf_section kind = section_of_column(&index, column);
        uint64_t cell = (row - 1) * index.column_count + column;
        uint64_t offset = item_at(index.offsets, cell, WORD_BYTES);
        uint64_t size = item_at(index.sizes, cell, WORD_BYTES);
        if (kind == DWARF_SECTION_COUNT || size == 0)
            continue;
        struct section_bytes whole = sections->bytes[kind];
        if (offset + size > whole.size)
            return false;
        parts.bytes[kind] = (struct section_bytes){.data = whole.data + offset, .size = size};
    }
    *sections = parts;
    return true;
}
