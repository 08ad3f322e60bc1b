#include "record/linux/snapshot/pointer_scan.h"

enum { WORD_BYTES = sizeof(uint64_t), CHUNK_ALIGNMENT = 16, JOINED_GAP_BYTES = 16 * PAGE_BYTES };

static const struct frame_id NO_VTABLE = {UINT32_MAX};

struct scan {
    struct snapshot *snapshot;
    struct block_index *index;
    struct root_map *roots;
    struct address_space *space;
    struct range_map cores;   // Of all heaps, the innermost winning. Tags are heaps.
    struct range_map modules; // Tags are places in the space's list.
    struct map vtables;       // By address: a frame, or NO_VTABLE.
    size_t next_piece, next_block;
    bool is_too_large;
};

static void scan_free(struct scan *scan) {
    range_map_free(&scan->cores);
    range_map_free(&scan->modules);
    map_free(&scan->vtables);
}

static void add_edge(struct scan *scan, struct snapshot_edge edge) {
    scan->is_too_large |= scan->snapshot->edges.count == SNAPSHOT_MOST_EDGES;
    if (!scan->is_too_large && edge.source != edge.target)
        array_push(&scan->snapshot->edges, edge);
}

// The start of a nested heap's first block is also the start of the block around it.
static void add_pointer(struct scan *scan, struct snapshot_edge edge, uint64_t value) {
    const struct indexed_block *blocks = scan->index->blocks.items;
    do
        add_edge(scan, edge);
    while (scan->index->has_nesting && (edge.target = blocks[edge.target].container) != NO_BLOCK &&
           blocks[edge.target].address == value);
}

static uint32_t root_node(struct scan *scan, struct region *region, uint64_t address) {
    struct snapshot *snapshot = scan->snapshot;
    // Each word of a module's variables is a root, since only its symbols tell where one ends.
    if (!region->number || id_is_set(region->module)) {
        struct snapshot_root root = region->root;
        if (id_is_set(region->module))
            root.frame =
                address_space_frame_in(scan->space, region->module, address - region->bias + 1);
        else if (region->return_addr)
            root.frame = address_space_frame_at(scan->space, region->return_addr);
        array_push(&snapshot->roots, root);
        region->number = (uint32_t)snapshot->roots.count;
    }
    return (uint32_t)snapshot->blocks.count + region->number - 1;
}

static bool is_core_inside(const struct scan *scan, const struct range *core, uint32_t number) {
    const struct block *block = block_index_get(scan->index, number);
    return core && core->start >= block->address && core->end - block->address <= block->size &&
           core->tag != catalog_site(scan->index->builder->catalog, block->site)->heap.value;
}

// Between its blocks, a core holds freed data. But it may also link to the heap's other cores.
static bool is_stale(const struct scan *scan, uint64_t address, uint32_t source, uint32_t target) {
    const struct range *core = range_map_at(&scan->cores, address);
    return core && (source == NO_BLOCK || is_core_inside(scan, core, source)) &&
           !is_core_inside(scan,
                           range_map_after(&scan->cores, scan->index->blocks.items[target].address),
                           target);
}

// glibc's lists point to the headers of free chunks, which overlap the last word of a block.
static bool is_to_next_chunk(const struct block *block, uint64_t value) {
    return value != block->address && value % CHUNK_ALIGNMENT == 0 &&
           value + WORD_BYTES >= block->address + block->size;
}

static void take_from_root(struct scan *scan, uint64_t address, uint64_t value, uint32_t target) {
    const struct range *range = range_map_at(&scan->roots->ranges, address);
    struct region *region = range ? &scan->roots->regions.items[range->tag] : NULL;
    if (!region ||
        (region->is_c_library && is_to_next_chunk(block_index_get(scan->index, target), value)))
        return;
    uint32_t keeper =
        region->depth ? map_get(&scan->roots->keepers, root_map_key(region->root.tid, value)) : 0;
    uint64_t offset = region->root.kind == ROOT_MAPPING ? address - region->root.address : 0;
    if (!keeper || keeper > region->depth)
        add_pointer(scan, (struct snapshot_edge){root_node(scan, region, address), target, offset},
                    value);
}

static void take_word(struct scan *scan, uint64_t address, uint64_t value) {
    const struct block_index *index = scan->index;
    while (scan->next_piece < index->pieces.count &&
           index->pieces.items[scan->next_piece].end <= address)
        scan->next_piece++;
    const struct block_piece *piece = index->pieces.items + scan->next_piece;
    bool is_in_block = scan->next_piece < index->pieces.count && piece->start <= address;
    if (is_in_block ? address + WORD_BYTES > piece->end
                    : !range_map_at(&scan->roots->ranges, address))
        return;
    uint32_t source = is_in_block ? piece->block : NO_BLOCK;
    uint32_t target = block_index_find(scan->index, value);
    if (target == NO_BLOCK || (scan->cores.leaves.count && is_stale(scan, address, source, target)))
        return;
    if (is_in_block)
        add_pointer(
            scan,
            (struct snapshot_edge){source, target, address - index->blocks.items[source].address},
            value);
    else
        take_from_root(scan, address, value, target);
}

// An object points into its vtable just past a zero offset and its type's description.
static struct frame_id find_vtable(struct scan *scan, const struct loaded_module *module,
                                   uint64_t value) {
    uint64_t words[3];
    process_memory_read(scan->roots->memory, value - 2 * sizeof *words, words, sizeof words);
    return words[0] == 0 && (!words[1] || range_map_at(&scan->modules, words[1])) &&
                   range_map_at(&scan->modules, words[2])
               ? address_space_frame_in(scan->space, module->module, value - module->load_bias + 1)
               : NO_VTABLE;
}

static struct frame_id vtable_at(struct scan *scan, uint64_t value) {
    const struct range *module = value % WORD_BYTES ? NULL : range_map_at(&scan->modules, value);
    struct frame_id frame = module ? (struct frame_id){map_get(&scan->vtables, value)} : NO_VTABLE;
    if (!id_is_set(frame)) {
        frame = find_vtable(scan, &scan->space->loaded.items[module->tag], value);
        map_put(&scan->vtables, value, frame.value);
    }
    return id_equal(frame, NO_VTABLE) ? NO_FRAME : frame;
}

static void take_first_words(struct scan *scan, uint64_t address, const uint64_t *words,
                             size_t count) {
    const struct block_index *index = scan->index;
    for (; scan->next_block < index->blocks.count; scan->next_block++) {
        const struct indexed_block *block = &index->blocks.items[scan->next_block];
        if (block->address >= address + count * WORD_BYTES)
            return;
        bool has_inner =
            scan->next_block + 1 < index->blocks.count && block[1].address == block->address;
        if (block->address < address || block->address % WORD_BYTES || has_inner)
            continue;
        struct frame_id vtable = vtable_at(scan, words[(block->address - address) / WORD_BYTES]);
        if (id_is_set(vtable) &&
            block_index_get(index, (uint32_t)scan->next_block)->size >= WORD_BYTES)
            scan->snapshot->blocks.items[scan->next_block].vtable = vtable;
    }
}

static void take_words(void *context, uint64_t address, const uint64_t *words, size_t count) {
    struct scan *scan = context;
    const struct block_index bounds = {.low = scan->index->low, .span = scan->index->span};
    for (size_t i = 0; i < count; i++)
        if (block_index_may_hold(&bounds, words[i]))
            take_word(scan, address + i * WORD_BYTES, words[i]);
    take_first_words(scan, address, words, count);
}

static void want_pages(struct range_map *wanted, uint64_t start, uint64_t end) {
    range_map_join(
        wanted, (struct range){start - start % PAGE_BYTES, add_saturating(end, -end % PAGE_BYTES)});
}

static void list_pages(const struct scan *scan, struct range_map *wanted) {
    range_map_each (range, &scan->roots->ranges)
        want_pages(wanted, range->start, range->end);
    struct range run = {0};
    array_each (piece, &scan->index->pieces) {
        if (run.end && piece->start - run.end > JOINED_GAP_BYTES) {
            want_pages(wanted, run.start, run.end);
            run.end = 0;
        }
        run = (struct range){run.end ? run.start : piece->start, piece->end};
    }
    if (run.end)
        want_pages(wanted, run.start, run.end);
}

static void prepare(struct scan *scan) {
    const struct block_index *index = scan->index;
    const struct builder *builder = index->builder;
    for_each_id (struct heap_id, heap, &builder->catalog->heaps)
        if (!(catalog_heap(builder->catalog, heap)->flags & HEAP_IS_OFFSETS))
            range_map_each (core, range_state_cores(&builder->live_state.ranges, heap))
                range_map_set(&scan->cores, (struct range){core->start, core->end, heap.value});
    array_each (module, &scan->space->loaded)
        if (!module->is_runtime && module->start_addr < module->end_addr)
            range_map_set(&scan->modules,
                          (struct range){module->start_addr, module->end_addr,
                                         (uint64_t)(module - scan->space->loaded.items)});
    array_extend(&scan->snapshot->blocks, index->blocks.count);
    for (uint32_t block = 0; block < index->blocks.count; block++) {
        uint32_t container = index->blocks.items[block].container;
        scan->snapshot->blocks.items[block].birth = block_index_get(index, block)->birth;
        if (container != NO_BLOCK)
            add_edge(scan, (struct snapshot_edge){block, container, SNAPSHOT_LIES_IN});
    }
}

bool pointer_scan(struct snapshot *snapshot, struct block_index *index, struct root_map *roots,
                  struct address_space *space, struct error *err) {
    CLEANUP(scan_free) struct scan scan = {snapshot, index, roots, space};
    CLEANUP(range_map_free) struct range_map wanted = {0};
    prepare(&scan);
    list_pages(&scan, &wanted);
    range_map_each (pages, &wanted)
        process_memory_each(roots->memory, pages->start, pages->end, take_words, &scan);
    array_each (held, &roots->registers) {
        uint32_t target = block_index_find(index, held->value);
        if (target != NO_BLOCK)
            add_pointer(&scan,
                        (struct snapshot_edge){
                            root_node(&scan, &roots->regions.items[held->region], 0), target},
                        held->value);
    }
    if (!scan.is_too_large)
        return true;
    error_set(err, "it has more than %d pointers to blocks", SNAPSHOT_MOST_EDGES);
    return error_add_hint(err, "take the snapshot earlier, or of a smaller run");
}
