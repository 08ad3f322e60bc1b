#include "analysis/objects/micropython/heap_map.h"

#include "analysis/objects/micropython/areas.h"
#include "analysis/objects/micropython/words.h"

#include <inttypes.h>
#include <string.h>

// An entry with no blocks this soon after the last one with some is inside a block of the heap that
// the dump leaves out. Static data is further away, or before the heap.
enum { NEAR_BYTES = 1 << 20 };

static bool is_drawn(const struct dump *dump, const struct dump_entry *entry) {
    return entry->blocks && entry->address >= dump->heap_address &&
           (!dump->has_header ||
            (entry->address - dump->heap_address) / dump->block_bytes < dump->heap_blocks);
}

static uint64_t first_block(const struct dump *dump, const struct dump_entry *entry) {
    return (entry->address - dump->heap_address) / dump->block_bytes;
}

bool dump_find_heap(struct dump *dump, struct error *err) {
    uint64_t drawn_blocks = 0, highest_block = 0;
    array_each (entry, &dump->entries) {
        if (!dump->has_header && !drawn_blocks && entry->blocks)
            dump->heap_address = entry->address;
        if (is_drawn(dump, entry))
            drawn_blocks = max_u64(drawn_blocks, first_block(dump, entry) + entry->blocks);
        if (drawn_blocks &&
            first_block(dump, entry) < drawn_blocks + NEAR_BYTES / dump->block_bytes)
            highest_block = first_block(dump, entry);
    }
    if (!dump->has_header && drawn_blocks > DUMP_MOST_BLOCKS) {
        error_set(err, "its objects are spread over more than 67,108,864 blocks");
        return error_add_hint(err, "check that it is one dump, of one heap");
    }
    uint64_t rows = dump->has_header ? 2 * (dump->heap_blocks / DUMP_ROW_BLOCKS + 2)
                                     : highest_block / DUMP_ROW_BLOCKS + 2;
    dump->map_rows = max_u64(rows, (drawn_blocks + DUMP_ROW_BLOCKS - 1) / DUMP_ROW_BLOCKS);
    if (!dump->has_header)
        dump->heap_blocks = drawn_blocks;
    return true;
}

void dump_print_map(const struct dump *dump, FILE *out) {
    if (dump->areas.count) {
        dump_print_areas(dump, out);
        return;
    }
    CLEANUP(memory_cleanup)
    char *letters = memory_zeroed(strings_count(&dump->graph->texts), sizeof *letters);
    size_t next = 0;
    uint64_t covered = 0; // The block after the objects so far.
    fputc('\n', out);
    for (uint64_t start = 0; start < dump->map_rows * DUMP_ROW_BLOCKS; start += DUMP_ROW_BLOCKS) {
        char row[DUMP_ROW_BLOCKS];
        memset(row, '.', sizeof row);
        memset(row, '=', (size_t)min_u64(covered - min_u64(covered, start), sizeof row));
        for (; next < dump->entries.count; next++) {
            const struct dump_entry *entry = &dump->entries.items[next];
            if (!is_drawn(dump, entry))
                continue;
            uint64_t column = first_block(dump, entry) - start;
            if (column >= DUMP_ROW_BLOCKS)
                break;
            if (!letters[entry->type])
                letters[entry->type] = dump_letter(dump_text(dump, entry->type));
            memset(row + column, '=', (size_t)min_u64(entry->blocks, DUMP_ROW_BLOCKS - column));
            row[column] = letters[entry->type];
            covered = max_u64(covered, start + column + entry->blocks);
        }
        fprintf(out, "%05" PRIx64 ": %.*s\n", start * dump->block_bytes, DUMP_ROW_BLOCKS, row);
    }
}
