#include "record/linux/snapshot/block_index.h"

#include <string.h>

enum { REGION_BITS = 21, SLOT_BITS = 9, SLOTS_PER_REGION = 1 << (REGION_BITS - SLOT_BITS) };
enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, LOOK_AHEAD = 16 };

void block_index_free(struct block_index *index) {
    array_free(&index->blocks);
    array_free(&index->pieces);
    array_free(&index->regions);
    array_free(&index->slots);
}

static void gather(struct block_index *index, const struct process_memory *memory) {
    const struct catalog *catalog = index->builder->catalog;
    const struct live_table *live = &index->builder->live;
    const struct memory_area *area = NULL;
    array_reserve(&index->blocks, live->count);
    array_each (block, &live->blocks) {
        struct heap_id heap = catalog_site(catalog, block->site)->heap;
        if (!id_is_set(block->site) || catalog_heap(catalog, heap)->flags & HEAP_IS_OFFSETS)
            continue;
        if (!area || block->address < area->start || block->address >= area->end)
            area = process_memory_area(memory, block->address);
        if (area)
            array_push(&index->blocks, (struct indexed_block){
                                           block->address, (uint32_t)(block - live->blocks.items)});
    }
}

// A radix sort over just the bits in which addresses differ.
static void sort_by_address(struct block_index *index) {
    size_t count = index->blocks.count;
    uint64_t varying = 0;
    array_each (block, &index->blocks)
        varying |= block->address ^ index->blocks.items[0].address;
    CLEANUP(array_cleanup) __typeof__(index->blocks) other = {0};
    array_reserve(&other, count);
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        size_t starts[DIGITS + 1] = {0};
        array_each (block, &index->blocks)
            starts[(block->address >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        array_each (block, &index->blocks)
            other.items[starts[(block->address >> shift) % DIGITS]++] = *block;
        __typeof__(other) sorted = {other.items, count, other.capacity};
        other = index->blocks;
        index->blocks = sorted;
    }
}

static bool lies_around(const struct block_index *index, uint32_t outer, uint32_t inner) {
    const struct block *a = block_index_get(index, outer), *b = block_index_get(index, inner);
    return a->size != b->size ? a->size > b->size : a->birth < b->birth;
}

// Blocks of nested heaps can start at one address.
static void put_outer_first(struct block_index *index) {
    struct indexed_block *blocks = index->blocks.items;
    for (uint32_t i = 1; i < index->blocks.count; i++) {
        for (uint32_t at = i;
             at && blocks[at].address == blocks[at - 1].address && lies_around(index, at, at - 1);
             at--) {
            struct indexed_block outer = blocks[at];
            blocks[at] = blocks[at - 1];
            blocks[at - 1] = outer;
        }
    }
}

static void cut_into_pieces(struct block_index *index) {
    CLEANUP(array_cleanup) ARRAY(struct block_piece) open = {0};
    uint64_t done = 0;
    size_t count = index->blocks.count;
    array_reserve(&index->pieces, count);
    for (uint32_t i = 0; i <= count; i++) {
        uint64_t start = i < count ? index->blocks.items[i].address : UINT64_MAX;
        for (; open.count; open.count--) {
            struct block_piece outer = *array_last(&open);
            if (done < min_u64(outer.end, start)) {
                array_push(&index->pieces,
                           (struct block_piece){done, min_u64(outer.end, start), outer.block});
                done = array_last(&index->pieces)->end;
            }
            if (outer.end > start)
                break;
        }
        if (i == count)
            break;
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(block_index_get(index, i + LOOK_AHEAD));
        index->blocks.items[i].container = open.count ? array_last(&open)->block : NO_BLOCK;
        index->has_nesting |= open.count != 0;
        uint64_t size = max_u64(block_index_get(index, i)->size, 1);
        array_push(&open, (struct block_piece){done = start, add_saturating(start, size), i});
    }
}

static void list_regions(struct block_index *index) {
    const struct block_piece *pieces = index->pieces.items;
    for (size_t next = 0; next < index->pieces.count;) {
        uint64_t number = pieces[next].start >> REGION_BITS;
        array_push(&index->regions, (struct index_region){number, index->slots.count});
        for (uint64_t slot = 0; slot <= SLOTS_PER_REGION; slot++) {
            while (next < index->pieces.count &&
                   pieces[next].start < (number << REGION_BITS) + (slot << SLOT_BITS))
                next++;
            array_push(&index->slots, (uint32_t)next);
        }
    }
}

void block_index_build(struct block_index *index, const struct builder *builder,
                       const struct process_memory *memory) {
    *index = (struct block_index){builder};
    gather(index, memory);
    sort_by_address(index);
    put_outer_first(index);
    cut_into_pieces(index);
    list_regions(index);
    if (index->pieces.count) {
        index->low = index->pieces.items[0].start;
        index->span = array_last(&index->pieces)->end - index->low + 1;
    }
}

// The last one that starts at or before the address, which is at least `low`.
static const struct index_region *find_region(struct block_index *index, uint64_t number) {
    const struct index_region *regions = index->regions.items;
    if (regions[index->recent_region].number == number)
        return &regions[index->recent_region];
    size_t first = 0;
    for (size_t count = index->regions.count; count > 1; count -= count / 2)
        first += regions[first + count / 2].number <= number ? count / 2 : 0;
    return &regions[index->recent_region = first];
}

uint32_t block_index_find(struct block_index *index, uint64_t address) {
    if (!block_index_may_hold(index, address))
        return NO_BLOCK;
    const struct index_region *region = find_region(index, address >> REGION_BITS);
    uint64_t slot =
        min_u64((address - (region->number << REGION_BITS)) >> SLOT_BITS, SLOTS_PER_REGION);
    size_t after = index->slots.items[region->first_slot + slot];
    while (after < index->pieces.count && index->pieces.items[after].start <= address)
        after++;
    const struct block_piece *piece = &index->pieces.items[after - 1];
    // `new T[0]` allocates just the count of elements, and returns the address after it.
    bool is_empty_array =
        address == piece->end && address - index->blocks.items[piece->block].address == 8;
    return address < piece->end || is_empty_array ? piece->block : NO_BLOCK;
}
