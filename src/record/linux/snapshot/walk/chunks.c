#include "record/linux/snapshot/walk/chunks.h"

enum { LEAST_SEARCH_STEP_BYTES = 1 << 20, MOST_SEARCH_STEPS = 4096 };
// No other data passes for so many chunks in a row.
enum { TELLING_CHUNKS = 16 };

// A run of chunks that ends with the arena's top, or with fenceposts.
struct chain {
    uint64_t end;     // Or where it broke.
    const char *flaw; // NULL if it is sound.
    bool has_top;
    size_t used_count;
};

static bool is_fencepost(struct walk *walk, uint64_t chunk_addr) {
    return chunk_bytes_of(walk_size_word(walk, chunk_addr)) == GLIBC_FENCEPOST_BYTES;
}

static struct chain end_at_fenceposts(struct walk *walk, uint64_t address, uint64_t limit) {
    size_t count = 0;
    for (; count < GLIBC_MOST_FENCEPOSTS && address < limit && is_fencepost(walk, address); count++)
        address += GLIBC_FENCEPOST_BYTES;
    return (struct chain){.end = address, .flaw = count < 2 ? "a chunk is too small" : NULL};
}

// Whether a chunk is in use is a flag of the next one.
static struct chain follow_chain(struct walk *walk, const struct walked_arena *arena,
                                 uint64_t address, uint64_t limit) {
    bool is_main = arena == walk->arenas.items;
    for (uint64_t word = walk_size_word(walk, address);;) {
        uint64_t size = chunk_bytes_of(word), next = address + size;
        if (!size || size % GLIBC_CHUNK_ALIGNMENT || word & GLIBC_CHUNK_IS_MAPPED ||
            address > limit || size > limit - address)
            return (struct chain){.end = address, .flaw = "a chunk's size is impossible"};
        if (address == arena->top)
            return (struct chain){.end = next, .has_top = true};
        if (is_main && size == GLIBC_FENCEPOST_BYTES)
            return end_at_fenceposts(walk, address, limit);
        word = walk_size_word(walk, next);
        if (!is_main && next + sizeof(struct glibc_chunk) == limit && !chunk_bytes_of(word))
            return (struct chain){.end = limit};
        if (size < GLIBC_LEAST_CHUNK_BYTES)
            return (struct chain){.end = address, .flaw = "a chunk is too small"};
        if (word & GLIBC_CHUNK_PREVIOUS_IN_USE)
            array_push(&walk->chunks, (struct used_chunk){.address = address, .size = size});
        else if (walk_word(walk, next) != size)
            return (struct chain){.end = next, .flaw = "a free chunk's two sizes differ"};
        address = next;
    }
}

// Keeps the chunks only if the chain is sound, and has not been walked before.
static struct chain take_chain(struct walk *walk, const struct walked_arena *arena, uint64_t start,
                               uint64_t limit) {
    size_t count_before = walk->chunks.count;
    struct chain chain = follow_chain(walk, arena, start, limit);
    if (!chain.flaw && range_map_covered(&walk->claimed, start, chain.end))
        chain = (struct chain){.end = start, .flaw = "two heaps overlap"};
    chain.used_count = walk->chunks.count - count_before;
    if (chain.flaw)
        walk->chunks.count = count_before;
    else
        range_map_set(&walk->claimed, (struct range){.start = start, .end = chain.end});
    return chain;
}

static bool is_heap_memory(const struct memory_area *area) {
    return area && area->is_anonymous && (area->kind == AREA_PLAIN || area->kind == AREA_BREAK);
}

// The kernel splits a mapping where a part of it gets other flags, as from madvise() or mlock().
static uint64_t end_of_heap_memory(const struct walk *walk, uint64_t address) {
    for (const struct memory_area *area;
         is_heap_memory(area = process_memory_area(walk->source.memory, address));)
        address = area->end;
    return address;
}

// 0 if there is none.
static uint64_t heap_of_top(struct walk *walk, const struct walked_arena *arena) {
    for (uint64_t size = GLIBC_LARGEST_HEAP_BYTES; size >= GLIBC_LEAST_HEAP_BYTES; size /= 2) {
        uint64_t start = arena->top - arena->top % size;
        struct glibc_heap_header header;
        walk_read(walk, start, &header, sizeof header);
        if (header.arena == arena->address && arena->top - start < header.used_bytes)
            return start;
    }
    return 0;
}

// From the newest heap back to the one that holds the arena itself.
static bool walk_heaps(struct walk *walk, const struct walked_arena *arena) {
    uint64_t header_bytes = arena->address % GLIBC_LEAST_HEAP_BYTES, total_bytes = 0;
    if (header_bytes > GLIBC_LARGEST_HEAP_HEADER_BYTES)
        return walk_fail(walk, arena->address, "an arena is not at the start of a heap");
    uint64_t arena_end = arena->address + walk_body_offset(walk) + sizeof(struct glibc_arena_body);
    for (uint64_t start = heap_of_top(walk, arena); start;) {
        struct glibc_heap_header header;
        walk_read(walk, start, &header, sizeof header);
        if (header.arena != arena->address || start % GLIBC_LEAST_HEAP_BYTES ||
            header.used_bytes > end_of_heap_memory(walk, start) - start)
            return walk_fail(walk, start, "a heap's header is wrong");
        uint64_t first = chunk_round_up(header.previous_heap ? start + header_bytes : arena_end);
        struct chain chain = take_chain(walk, arena, first, start + header.used_bytes);
        if (chain.flaw)
            return walk_fail(walk, chain.end, chain.flaw);
        if (chain.end != start + header.used_bytes)
            return walk_fail(walk, chain.end, "the chunks end before their heap does");
        range_map_set(&walk->claimed, (struct range){.start = start, .end = first});
        total_bytes += header.used_bytes;
        start = header.previous_heap;
    }
    return total_bytes == arena->system_bytes ||
           walk_fail(walk, arena->address, "an arena's heaps do not add up to its size");
}

// Nothing comes before a segment's first chunk, so that is never marked as free.
static bool may_start_segment(struct glibc_chunk chunk) {
    return !chunk.previous_size &&
           chunk.size % GLIBC_CHUNK_ALIGNMENT == GLIBC_CHUNK_PREVIOUS_IN_USE &&
           chunk.size > GLIBC_FENCEPOST_BYTES;
}

static struct glibc_chunk read_chunk(struct walk *walk, uint64_t address) {
    struct glibc_chunk chunk;
    walk_read(walk, address, &chunk, sizeof chunk);
    return chunk;
}

struct main_arena_walk {
    uint64_t found_bytes;
    bool has_top;
    struct chain broken; // The first chain that should have been sound, if any.
};

// Where the program has moved the break itself, its memory lies between two segments. The arena
// counts that as its own, as long as it has never had to leave the break.
static bool walk_break(struct walk *walk, struct main_arena_walk *found, uint64_t start,
                       uint64_t limit) {
    const struct walked_arena *arena = walk->arenas.items;
    uint64_t first_addr = 0;
    for (uint64_t address = start; address < limit && !found->has_top && walk->reads_left;) {
        struct chain chain = {.flaw = "no chunk"};
        if (may_start_segment(read_chunk(walk, address))) {
            chain = take_chain(walk, arena, address, limit);
            if (chain.flaw && chain.used_count >= TELLING_CHUNKS)
                return walk_fail(walk, chain.end, chain.flaw);
            if (chain.flaw && !found->broken.flaw)
                found->broken = chain;
        }
        if (chain.flaw) {
            address += GLIBC_CHUNK_ALIGNMENT;
            continue;
        }
        if (!first_addr)
            first_addr = address;
        found->found_bytes = chain.end - first_addr;
        found->has_top = chain.has_top;
        address = chain.end;
    }
    return true;
}

static void take_segment(struct walk *walk, struct main_arena_walk *found, uint64_t start) {
    struct chain chain =
        take_chain(walk, walk->arenas.items, start, end_of_heap_memory(walk, start));
    if (chain.flaw)
        return;
    found->found_bytes += chain.end - start;
    found->has_top |= chain.has_top;
}

// The end of the mapping that starts there, if the header `offset` bytes in says so; or else 0.
static uint64_t end_of_mapped_chunk(struct glibc_chunk chunk, uint64_t start, uint64_t offset,
                                    uint64_t limit) {
    uint64_t size = chunk_bytes_of(chunk.size);
    if (chunk.size % GLIBC_CHUNK_ALIGNMENT != GLIBC_CHUNK_IS_MAPPED || !size ||
        chunk_bytes_of(chunk.previous_size) != offset || size > limit - start - offset)
        return 0;
    uint64_t chunk_end = start + offset + size, end = page_round_up(chunk_end);
    return end - chunk_end <= sizeof chunk ? end : 0;
}

// An aligned block has a second header, further in. The first one stays, but is not kept up when
// the mapping is resized.
static void take_mapped_chunk(struct walk *walk, uint64_t start) {
    uint64_t limit = end_of_heap_memory(walk, start), offset = 0;
    const struct range *next = range_map_after(&walk->claimed, start);
    limit = next ? min_u64(limit, next->start) : limit;
    struct glibc_chunk chunk = read_chunk(walk, start);
    uint64_t end = end_of_mapped_chunk(chunk, start, 0, limit);
    uint64_t searched_bytes = min_u64(chunk_bytes_of(chunk.size), limit - start);
    for (uint64_t alignment = GLIBC_LEAST_CHUNK_BYTES; alignment < searched_bytes; alignment *= 2) {
        uint64_t inner_offset = alignment - start % alignment - sizeof chunk;
        if (inner_offset < GLIBC_LEAST_CHUNK_BYTES &&
            read_chunk(walk, start + inner_offset).previous_size == 0)
            inner_offset += alignment;
        if (inner_offset >= searched_bytes)
            continue;
        struct glibc_chunk inner = read_chunk(walk, start + inner_offset);
        uint64_t inner_end = end_of_mapped_chunk(inner, start, inner_offset, limit);
        if (inner_end) {
            chunk = inner;
            offset = inner_offset;
            end = inner_end;
            break;
        }
    }
    if (!end)
        return;
    // A block also has the first word after its chunk, unless its mapping ends there.
    uint64_t size = min_u64(chunk_bytes_of(chunk.size), end - sizeof(uint64_t) - start - offset);
    array_push(&walk->chunks, (struct used_chunk){.address = start + offset, .size = size});
    range_map_set(&walk->claimed, (struct range){.start = start, .end = end});
    walk->mapped_count++;
    walk->mapped_bytes += end - start;
}

static bool may_start_mapped_chunk(struct glibc_chunk chunk) {
    return !chunk_bytes_of(chunk.previous_size) &&
           chunk.size % GLIBC_CHUNK_ALIGNMENT == GLIBC_CHUNK_IS_MAPPED;
}

static void list_likely_starts(void *starts, uint64_t address, const uint64_t *words,
                               size_t count) {
    for (size_t i = 0; i < count; i += PAGE_BYTES / sizeof *words) {
        struct glibc_chunk chunk = {.previous_size = words[i], .size = words[i + 1]};
        if (may_start_segment(chunk) || may_start_mapped_chunk(chunk))
            array_push((u64_array *)starts, address + i * sizeof *words);
    }
}

// No list has the mapped chunks, nor the main arena's segments outside the break. Each starts a
// page, and the kernel joins neighbouring mappings, so every page with contents is tried. That is
// done in steps, to pass over the rest of whatever is found.
static void search_area(struct walk *walk, struct main_arena_walk *found,
                        const struct memory_area *area) {
    CLEANUP(array_cleanup) u64_array starts = {0};
    for (uint64_t address = area->start; address < area->end;) {
        const struct range *claimed = range_map_at(&walk->claimed, address);
        if (claimed) {
            address = page_round_up(claimed->end);
            continue;
        }
        // An area may be a huge reservation, with only a few pages in use.
        uint64_t step_bytes = max_u64(LEAST_SEARCH_STEP_BYTES,
                                      page_round_up((area->end - area->start) / MOST_SEARCH_STEPS));
        uint64_t end = min_u64(area->end, add_saturating(address, step_bytes));
        starts.count = 0;
        process_memory_each(walk->source.memory, address, end, list_likely_starts, &starts);
        array_each (start, &starts) {
            if (range_map_at(&walk->claimed, *start))
                continue;
            if (may_start_mapped_chunk(read_chunk(walk, *start)))
                take_mapped_chunk(walk, *start);
            else if (!found->has_top ||
                     page_round_up(found->found_bytes) < walk->arenas.items[0].system_bytes)
                take_segment(walk, found, *start);
        }
        address = end;
    }
}

static bool walk_main_arena(struct walk *walk) {
    const struct walked_arena *arena = walk->arenas.items;
    const struct memory_areas *areas = &walk->source.memory->areas;
    struct main_arena_walk found = {.has_top = !arena->system_bytes};
    struct range whole_break = {0};
    array_each (area, &areas->all)
        if (area->kind == AREA_BREAK)
            whole_break = (struct range){.start = whole_break.end ? whole_break.start : area->start,
                                         .end = area->end};
    // Start-up code and the program may have used the break first.
    uint64_t top_end = arena->top + chunk_bytes_of(walk_size_word(walk, arena->top));
    uint64_t start = chunk_round_up(top_end - arena->system_bytes);
    bool is_in_break = start >= whole_break.start && start < whole_break.end;
    if (!walk_break(walk, &found, is_in_break ? start : whole_break.start, whole_break.end))
        return false;

    array_each (area, &areas->all)
        if (is_heap_memory(area) && area->kind != AREA_BREAK && !area->has_fault_handler)
            search_area(walk, &found, area);
    // The first chunk is aligned, and the break need not have been.
    if (found.has_top && arena->system_bytes - found.found_bytes < GLIBC_CHUNK_ALIGNMENT)
        return true;
    return found.broken.flaw ? walk_fail(walk, found.broken.end, found.broken.flaw)
                             : walk_fail(walk, arena->address,
                                         "the main arena's chunks do not add up to its size");
}

bool chunks_find(struct walk *walk) {
    for (size_t i = 1; i < walk->arenas.count; i++)
        if (!walk_heaps(walk, &walk->arenas.items[i]))
            return false;
    return walk_main_arena(walk);
}
