#include "record/linux/snapshot/roots/glibc_heap.h"

#include "wire/linux/glibc_layout.h"

struct search {
    struct range_map *heap, *unexplained;
    const struct process_memory *memory;
    struct page_cache cache;
};

bool block_is_from_malloc(const struct catalog *catalog, const struct block *block) {
    return id_is_set(block->site) &&
           catalog_heap(catalog, catalog_site(catalog, block->site)->heap)->flags & HEAP_IS_MALLOC;
}

static void claim(struct search *search, uint64_t start, uint64_t end) {
    range_map_set(search->heap, (struct range){.start = start, .end = end});
    range_map_clear(search->unexplained, start, end);
}

static uint64_t without_flags(uint64_t size) {
    return size & ~(uint64_t)GLIBC_CHUNK_FLAGS;
}

static uint64_t size_word_of(struct page_cache *cache, uint64_t chunk_addr) {
    return page_cache_word(cache, chunk_addr + offsetof(struct glibc_chunk, size));
}

static bool is_heap_header(struct glibc_heap_header header, uint64_t address) {
    bool is_first = header.arena - address < PAGE_BYTES;
    bool is_later = header.previous_heap && header.previous_heap % GLIBC_LEAST_HEAP_BYTES == 0 &&
                    header.arena % GLIBC_LEAST_HEAP_BYTES < PAGE_BYTES;
    return (is_first || is_later) && header.used_bytes && header.used_bytes % PAGE_BYTES == 0 &&
           header.accessible_bytes % PAGE_BYTES == 0 &&
           header.used_bytes <= header.accessible_bytes;
}

static void find_thread_heaps(struct search *search, const struct memory_area *area) {
    uint64_t first = area->start + GLIBC_LEAST_HEAP_BYTES - 1;
    first -= first % GLIBC_LEAST_HEAP_BYTES;
    for (uint64_t start = first; start < area->end; start += GLIBC_LEAST_HEAP_BYTES) {
        if (!range_map_at(search->unexplained, start))
            continue;
        struct glibc_heap_header header;
        process_memory_read(search->memory, start, &header, sizeof header);
        uint64_t end = start + header.accessible_bytes;
        if (is_heap_header(header, start) && end > start &&
            process_memory_area(search->memory, end - 1))
            claim(search, start, end);
    }
}

// After a realloc, the rest of such a block's last page may hold what the block once did.
static void find_mapped_chunk(struct search *search, const struct block *block) {
    struct glibc_chunk chunk;
    uint64_t chunk_addr = block->address - sizeof chunk;
    process_memory_read(search->memory, chunk_addr, &chunk, sizeof chunk);
    uint64_t start = chunk_addr - without_flags(chunk.previous_size);
    uint64_t chunk_end = chunk_addr + without_flags(chunk.size);
    uint64_t end = page_round_up(chunk_end);
    if (chunk.size & GLIBC_CHUNK_IS_MAPPED && start % PAGE_BYTES == 0 && start <= chunk_addr &&
        end - chunk_end <= sizeof chunk && chunk_end >= block->address + block->size &&
        process_memory_area(search->memory, start) && process_memory_area(search->memory, end - 1))
        claim(search, start, end);
}

// Of a chunk of the main arena that is not mapped by itself.
static bool is_plain_size_word(uint64_t word) {
    uint64_t size = word & ~(uint64_t)GLIBC_CHUNK_PREVIOUS_IN_USE;
    return size && size % GLIBC_CHUNK_ALIGNMENT == 0;
}

static void find_first_chunks(void *found, uint64_t address, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i += PAGE_BYTES / sizeof *words) {
        struct glibc_chunk chunk = {.previous_size = words[i], .size = words[i + 1]};
        if (!chunk.previous_size && chunk.size & GLIBC_CHUNK_PREVIOUS_IN_USE &&
            is_plain_size_word(chunk.size))
            array_push((u64_array *)found, address + i * sizeof *words);
    }
}

// The last page boundary that the chain of chunks from `start` arrives at.
static uint64_t follow_chunks(struct search *search, uint64_t start, uint64_t limit) {
    uint64_t end = start;
    for (uint64_t address = start; address < limit;) {
        uint64_t word = size_word_of(&search->cache, address);
        if (!is_plain_size_word(word) || without_flags(word) > limit - address)
            break;
        address += without_flags(word);
        if (address % PAGE_BYTES == 0)
            end = address;
    }
    return end;
}

// A segment of the main arena has no header, and may hold no live block. But its chunks, used or
// free, lead from its first byte to exactly its last, and other data hardly does that for a MiB.
static void find_main_segments(struct search *search) {
    CLEANUP(array_cleanup) u64_array starts = {0};
    range_map_each (range, search->unexplained)
        if (range->end - range->start >= GLIBC_LEAST_SEGMENT_BYTES)
            process_memory_each(search->memory, range->start, range->end, find_first_chunks,
                                &starts);
    array_each (start, &starts) {
        const struct range *range = range_map_at(search->unexplained, *start);
        uint64_t end = range ? follow_chunks(search, *start, range->end) : *start;
        if (end - *start >= GLIBC_LEAST_SEGMENT_BYTES)
            claim(search, *start, end);
    }
}

void glibc_heap_find(struct range_map *heap, struct range_map *unexplained,
                     const struct process_memory *memory, const struct builder *builder) {
    struct search search = {
        .heap = heap, .unexplained = unexplained, .memory = memory, .cache = {.memory = memory}};
    array_each (area, &memory->areas.all) {
        if (area->kind == AREA_BREAK)
            claim(&search, area->start, area->end);
        else if (area->has_written_pages)
            find_thread_heaps(&search, area);
    }
    // Another allocator, or the program, may have taken a part of the break.
    range_map_each (mapping, &builder->live_state.ranges.mappings)
        range_map_clear(heap, mapping->start, mapping->end);

    array_each (block, &builder->live.blocks)
        if (range_map_at(unexplained, block->address) &&
            block_is_from_malloc(builder->catalog, block))
            find_mapped_chunk(&search, block);
    find_main_segments(&search);
}

uint64_t glibc_usable_size(struct page_cache *cache, uint64_t block_addr) {
    uint64_t chunk_addr = block_addr - sizeof(struct glibc_chunk);
    uint64_t word = size_word_of(cache, chunk_addr);
    uint64_t chunk_end = chunk_addr + without_flags(word);
    // A block also has the first word after its chunk, unless its mapping ends there.
    uint64_t end = chunk_end + sizeof word;
    if (word & GLIBC_CHUNK_IS_MAPPED)
        end = min_u64(end, page_round_up(chunk_end));
    return max_u64(end, block_addr) - block_addr;
}

bool glibc_points_to_next_chunk(const struct block *block, uint64_t pointer) {
    return pointer != block->address && pointer % GLIBC_CHUNK_ALIGNMENT == 0 &&
           pointer + sizeof pointer >= block->address + block->size;
}
