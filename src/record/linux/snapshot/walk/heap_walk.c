#include "record/linux/snapshot/walk/heap_walk.h"

#include "record/linux/snapshot/walk/arenas.h"
#include "record/linux/snapshot/walk/caches.h"
#include "record/linux/snapshot/walk/chunks.h"

// A sound heap needs less than one read for each of its words.
enum { READS_PER_WORD = 8, LEAST_READS = 1 << 16 };

void walked_heap_free(struct walked_heap *heap) {
    array_free(&heap->blocks);
    range_map_free(&heap->memory);
}

static void walk_free(struct walk *walk) {
    array_free(&walk->arenas);
    array_free(&walk->chunks);
    range_map_free(&walk->claimed);
}

static uint64_t allowed_reads(const struct process_memory *memory) {
    uint64_t words = 0;
    array_each (area, &memory->areas.all)
        if (area->has_written_pages)
            words += (area->end - area->start) / sizeof(uint64_t);
    return LEAST_READS + READS_PER_WORD * words;
}

static int compare_chunks(const void *left, const void *right) {
    const struct used_chunk *a = left, *b = right;
    return compare_u64(a->address, b->address);
}

static bool totals_agree(const struct walk *walk, const struct glibc_totals *totals) {
    if (totals->mapped_bytes > totals->most_mapped_bytes)
        return false;
    if (totals->mapped_bytes == walk->mapped_bytes)
        return true;
    bool has_count = totals->counts[GLIBC_MAPPED_COUNT_PLACE] == walk->mapped_count ||
                     totals->counts[GLIBC_MAPPED_COUNT_PLACE + 1] == walk->mapped_count;
    return !walk->has_fast_bins && has_count && totals->mapped_bytes > walk->mapped_bytes;
}

// glibc's totals lie just before its note of where the main arena began, and so can be found
// unless that arena is unused.
static bool mapped_chunks_add_up(struct walk *walk) {
    range_map_each (range, walk->source.libc_variables) {
        for (uint64_t address = range->start - range->start % sizeof(uint64_t);
             address + sizeof(struct glibc_totals) <= range->end; address += sizeof(uint64_t)) {
            uint64_t first_addr = chunk_round_up(
                walk_word(walk, address + offsetof(struct glibc_totals, first_break)));
            const struct range *segment = range_map_at(&walk->claimed, first_addr);
            if (!segment || segment->start != first_addr)
                continue;
            struct glibc_totals totals;
            walk_read(walk, address, &totals, sizeof totals);
            if (totals_agree(walk, &totals))
                return true;
        }
    }
    return !walk->arenas.items[0].system_bytes;
}

bool heap_walk(struct walked_heap *heap, struct heap_walk_source source, struct error *err) {
    CLEANUP(walk_free)
    struct walk walk = {.source = source,
                        .err = err,
                        .reads_left = allowed_reads(source.memory),
                        .cache = {.memory = source.memory}};
    if (!arenas_find(&walk))
        return false;
    if (!walk.arenas.count)
        return true;
    heap->main_arena_addr = walk.arenas.items[0].address;
    if (!chunks_find(&walk))
        return false;
    array_sort(&walk.chunks, compare_chunks);
    if (!caches_mark(&walk))
        return false;
    heap->has_doubtful_mappings = !mapped_chunks_add_up(&walk);
    if (!walk.reads_left)
        return walk_fail(&walk, heap->main_arena_addr, "too much else looks like chunks");

    heap->memory = walk.claimed;
    walk.claimed = (struct range_map){0};
    heap->system_bytes = walk.mapped_bytes;
    array_each (arena, &walk.arenas)
        heap->system_bytes += arena->system_bytes;
    array_each (chunk, &walk.chunks)
        if (!chunk->is_allocators)
            array_push(&heap->blocks,
                       (struct walked_block){.address = chunk->address + sizeof(struct glibc_chunk),
                                             .size = chunk->size - sizeof(uint64_t)});
    return true;
}
