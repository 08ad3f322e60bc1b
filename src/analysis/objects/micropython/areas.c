#include "analysis/objects/micropython/areas.h"

#include <inttypes.h>

// The letters of gc_dump_alloc_table(). It prints `h` for every other type, and for raw storage.
static const char *type_of_letter(uint8_t letter) {
    switch (letter) {
    case 'T':
        return "tuple";
    case 'L':
        return "list";
    case 'D':
        return "dict";
    case 'S':
        return "anystr";
    case 'A':
        return "array";
    case 'F':
        return "boxed float";
    case 'B':
        return "function";
    case 'M':
        return "module";
    default:
        return "other";
    }
}

// Where the run of this cell ends, if it starts at `from`.
static size_t end_of_run(const byte_array *cells, size_t from, uint8_t cell) {
    while (from < cells->count && cells->items[from] == cell)
        from++;
    return from;
}

static void add_free_run(struct gc_table *table, uint64_t first, uint64_t blocks) {
    if (blocks > gc_table_largest_run(table))
        table->largest_run = table->free_starts.count;
    array_push(&table->free_starts, first);
    array_push(&table->free_lengths, blocks);
    table->free_blocks += blocks;
}

static uint64_t read_area(struct dump *dump, const struct gc_area *area) {
    uint64_t lost_blocks = 0, area_start = (area->address - dump->gc.address) / dump->block_bytes;
    for (size_t block = 0, end; block < area->cells.count; block = end) {
        uint8_t cell = area->cells.items[block];
        if (cell == CELL_FREE) {
            end = end_of_run(&area->cells, block, CELL_FREE);
            add_free_run(&dump->gc, area_start + block, end - block);
            continue;
        }
        end = end_of_run(&area->cells, block + 1, CELL_TAIL);
        if (cell == CELL_LOST || cell == CELL_TAIL) {
            lost_blocks += end - block;
            continue;
        }
        uint32_t type = strings_add(&dump->graph->texts, type_of_letter(cell));
        array_push(&dump->entries,
                   (struct dump_entry){.address = area->address + block * dump->block_bytes,
                                       .blocks = (uint32_t)(end - block),
                                       .type = type});
    }
    dump->gc.blocks += area->cells.count;
    return lost_blocks;
}

uint64_t dump_read_areas(struct dump *dump) {
    uint64_t lost_blocks = 0;
    dump->heap_address = dump->gc.address = dump->areas.items[0].address;
    array_each (area, &dump->areas)
        lost_blocks += read_area(dump, area);
    dump->heap_blocks = dump->gc.blocks;
    dump->map_rows = dump->heap_blocks / DUMP_ROW_BLOCKS + dump->areas.count;
    return lost_blocks;
}

void dump_print_areas(const struct dump *dump, FILE *out) {
    array_each (area, &dump->areas) {
        fprintf(out, "GC memory layout; from %" PRIx64 ":\n", area->address);
        for (size_t block = 0; block < area->cells.count;) {
            size_t free_rows =
                (end_of_run(&area->cells, block, CELL_FREE) - block) / DUMP_ROW_BLOCKS;
            if (free_rows >= 2) {
                fprintf(out, "       (%zu lines all free)\n", free_rows);
                block += free_rows * DUMP_ROW_BLOCKS;
                continue;
            }
            fprintf(out, "%08" PRIx64 ": %.*s\n", block * dump->block_bytes,
                    (int)min_u64(DUMP_ROW_BLOCKS, area->cells.count - block),
                    (const char *)area->cells.items + block);
            block += DUMP_ROW_BLOCKS;
        }
    }
}

struct splitters dump_splitters(const struct dump *dump) {
    const struct gc_table *table = &dump->gc;
    struct splitters splitters = {0};
    size_t next_area = 0;
    for (size_t run = 0; run < table->free_starts.count; run++) {
        uint64_t address = table->address + table->free_starts.items[run] * dump->block_bytes;
        for (; next_area < dump->areas.count && dump->areas.items[next_area].address <= address;
             next_area++)
            splitters_end_range(&splitters);
        splitters_add_free_run(&splitters, address,
                               table->free_lengths.items[run] * dump->block_bytes);
    }
    return splitters;
}
