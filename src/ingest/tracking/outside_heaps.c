#include "ingest/tracking/outside_heaps.h"

#include "base/text/units.h"

// Memory is worth a word from this size on, if it is also a fifth of all that is resident.
static const uint64_t LEAST_BYTES = UINT64_C(16) << 20;
enum { LEAST_SHARE = 5 };
// A look walks all resident ranges, and a note replaces the last, so both wait for some growth.
enum { GROWTH_SHARE = 16, READINGS_BETWEEN_LOOKS = 64 };

struct outside {
    uint64_t bytes;
    struct stack_id stack; // That mapped the most of them; none if no call that we saw did.
};

void outside_heaps_free(struct outside_heaps *watch) {
    range_map_free(&watch->pools);
}

static bool is_own_mapping(const struct range *mapping) {
    return range_mapping(mapping) == MAPPING_ANONYMOUS || range_mapping(mapping) == MAPPING_BREAK;
}

// The resident pages that lie in no core, reservation or pool.
static void find_unexplained(const struct outside_heaps *watch, const struct builder *builder,
                             struct range_map *pages) {
    const struct range_state *ranges = &builder->live_state.ranges;
    range_map_each (resident, &ranges->resident)
        range_map_set(pages, *resident);
    for_each_id (struct heap_id, heap, &builder->catalog->heaps)
        if (!(catalog_heap(builder->catalog, heap)->flags & HEAP_IS_OFFSETS))
            range_map_each (core, range_state_cores(ranges, heap))
                range_map_clear(pages, core->start, core->end);
    range_map_each (reservation, &ranges->reservations)
        range_map_clear(pages, reservation->start, reservation->end);
    range_map_each (pool, &watch->pools)
        range_map_clear(pages, pool->start, pool->end);
}

static struct outside measure(const struct outside_heaps *watch, const struct builder *builder) {
    CLEANUP(range_map_free) struct range_map pages = {0};
    CLEANUP(array_cleanup) u64_array bytes_by_stack = {0};
    find_unexplained(watch, builder, &pages);

    struct outside outside = {0};
    uint64_t most_bytes = 0;
    range_map_each (mapping, &builder->live_state.ranges.mappings) {
        uint64_t bytes = range_map_covered(&pages, mapping->start, mapping->end);
        range_map_clear(&pages, mapping->start, mapping->end);
        if (!bytes || !is_own_mapping(mapping))
            continue;
        struct stack_id stack = range_stack(mapping);
        array_extend(&bytes_by_stack, stack.value + (size_t)1);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes the sum above for 0.
        bytes_by_stack.items[stack.value] += bytes;
        outside.bytes += bytes;
        if (bytes_by_stack.items[stack.value] > most_bytes) {
            most_bytes = bytes_by_stack.items[stack.value];
            outside.stack = stack;
        }
    }

    // What is left was mapped by a raw system call, as Go's heap is, or by an allocator itself. So
    // allow for the blocks, and as much again for their allocator's free memory.
    uint64_t unmapped_bytes = 0;
    range_map_each (rest, &pages)
        if (rest->tag == RESIDENT_IN_ANONYMOUS)
            unmapped_bytes += rest->end - rest->start;
    unmapped_bytes -= min_u64(unmapped_bytes, 2 * watch->most_live_bytes);
    outside.bytes += unmapped_bytes;
    if (unmapped_bytes > most_bytes)
        outside.stack = NO_STACK;
    return outside;
}

// A heap need not report its cores. Then its blocks tell which mappings are its own.
static void find_pools(struct outside_heaps *watch, const struct builder *builder) {
    array_each (block, &builder->live.blocks) {
        if (!id_is_set(block->site) || range_map_at(&watch->pools, block->address))
            continue;
        struct heap_id heap = catalog_site(builder->catalog, block->site)->heap;
        const struct range *mapping =
            range_map_at(&builder->live_state.ranges.mappings, block->address);
        if (mapping && !(catalog_heap(builder->catalog, heap)->flags & HEAP_IS_OFFSETS))
            range_map_set(&watch->pools, *mapping);
    }
}

static uint64_t growth_of(const struct outside_heaps *watch, struct outside outside) {
    return outside.bytes - min_u64(outside.bytes, watch->older_bytes);
}

static bool is_news(const struct outside_heaps *watch, uint64_t bytes, uint64_t resident_bytes) {
    return bytes >= LEAST_BYTES && bytes >= resident_bytes / LEAST_SHARE &&
           bytes > watch->noted_bytes + watch->noted_bytes / GROWTH_SHARE;
}

static void note(struct builder *builder, uint64_t bytes, struct stack_id stack) {
    CLEANUP(memory_cleanup)
    char *text = memory_format("resident memory grew by %s outside every known heap, and no "
                               "figure of a heap counts that",
                               format_size(bytes).text);
    builder_add_note(builder, (struct note){.kind = NOTE_WARNING,
                                            .stack = stack,
                                            .warning = {.kind = LACK_OUTSIDE_HEAPS, .text = text}});
}

void outside_heaps_update(struct outside_heaps *watch, struct builder *builder, bool starts_late) {
    uint64_t resident_bytes = builder->live_state.ranges.last_reading.resident_bytes;
    uint64_t looked_at = watch->resident_at_last_look;
    watch->most_live_bytes = max_u64(watch->most_live_bytes, builder->span.total.peak.bytes);
    if (watch->readings++ == 0 && starts_late)
        watch->older_bytes = measure(watch, builder).bytes;
    if (resident_bytes < LEAST_BYTES || (resident_bytes <= looked_at + looked_at / GROWTH_SHARE &&
                                         watch->readings % READINGS_BETWEEN_LOOKS))
        return;
    watch->resident_at_last_look = resident_bytes;
    if (!is_news(watch, growth_of(watch, measure(watch, builder)), resident_bytes))
        return;
    find_pools(watch, builder);
    struct outside outside = measure(watch, builder);
    if (!is_news(watch, growth_of(watch, outside), resident_bytes))
        return;
    watch->noted_bytes = growth_of(watch, outside);
    note(builder, watch->noted_bytes, outside.stack);
}
