#include "record/linux/snapshot/blocks/python_objects.h"

#include "record/linux/snapshot/roots/glibc_heap.h"

#include <assert.h>

enum {
    WORD_BYTES = sizeof(uint64_t),
    HEADER_BYTES = 16, // The collector's, and likewise the one before it for a managed __dict__.
    MOST_NAME_BYTES = 1024,
    MOST_METACLASSES = 4,
    // Bits of tp_flags.
    HAS_MANAGED_MEMBERS = 1 << 3 | 1 << 4,
    IS_DEFINED_BY_PROGRAM = 1 << 9,
    IS_CONTAINER = 1 << 14,
    IS_BYTES = 1 << 27,
};

// Immortal objects have counts at least as high as this.
static const uint32_t IMMORTAL_REFERENCES = 1u << 29;

struct python_type {
    struct frame_id frame;
    uint64_t flags;
};

struct search {
    struct block_index *index;
    const struct address_space *space;
    const struct python_hints *hints;
    struct page_cache pages;
    struct range_map modules;
    struct map type_places; // By address: 1 + a place in `types`.
    ARRAY(struct python_type) types;
};

static void search_free(struct search *search) {
    range_map_free(&search->modules);
    map_free(&search->type_places);
    array_free(&search->types);
}

static struct frame_id named_frame(struct catalog *catalog, const char *name) {
    return catalog_intern_named_frame(catalog, FRAME_SCRIPTED, catalog_add_text(catalog, "python"),
                                      (struct symbol){.function = catalog_add_text(catalog, name)});
}

static bool is_pointer(struct search *search, uint64_t word) {
    return word % WORD_BYTES == 0 && (range_map_at(&search->modules, word) ||
                                      (address_bounds_hold(search->index->bounds, word) &&
                                       block_index_find(search->index, word) != NO_BLOCK));
}

// A class's own type is `type`, or a metaclass, which is a class again.
static bool is_type(const struct search *search, uint64_t address) {
    enum { IS_METACLASS_BIT = 31 };
    const struct python_hints *hints = search->hints;
    for (int i = 0; i < MOST_METACLASSES; i++) {
        address = process_memory_word(search->pages.memory, address + hints->object_type);
        if (address == hints->type_type_addr)
            return true;
        if (!(process_memory_word(search->pages.memory, address + hints->type_flags) >>
                  IS_METACLASS_BIT &
              1))
            return false;
    }
    return false;
}

// Its frame is none if there is no type at the address.
static struct python_type type_at(struct search *search, uint64_t address) {
    uint32_t place = map_get(&search->type_places, address);
    if (place)
        return search->types.items[place - 1];
    const struct process_memory *memory = search->pages.memory;
    struct python_type type = {0};
    CLEANUP(memory_cleanup) char *name = NULL;
    if (is_type(search, address))
        name = process_memory_text(memory,
                                   process_memory_word(memory, address + search->hints->type_name),
                                   MOST_NAME_BYTES);
    if (name && *name)
        type = (struct python_type){
            .frame = named_frame(search->space->builder->catalog, name),
            .flags = process_memory_word(memory, address + search->hints->type_flags)};
    array_push(&search->types, type);
    map_put(&search->type_places, address, (uint32_t)search->types.count);
    return type;
}

// A free-threaded build has the owning thread's count in the upper half of one word, and the other
// threads' in the next, above two flags.
static uint32_t references_of(struct search *search, uint64_t type_addr) {
    enum { IS_DEFERRED_BIT = 30 };
    uint64_t last = page_cache_word(&search->pages, type_addr - WORD_BYTES);
    if (!search->hints->is_free_threaded)
        return (uint32_t)last;
    uint64_t owners = page_cache_word(&search->pages, type_addr - 2 * WORD_BYTES);
    uint32_t local = (uint32_t)(owners >> 32);
    if (local >= IMMORTAL_REFERENCES)
        return local;
    // The count of a deferred object is padded, and only the collector frees one.
    return owners >> IS_DEFERRED_BIT & 1 ? 0 : local + (uint32_t)(last >> 2);
}

// After its type, a bytes has its length, its hash, its contents and a NUL.
static uint64_t bytes_end(struct search *search, uint64_t type_addr) {
    uint64_t length = page_cache_word(&search->pages, type_addr + WORD_BYTES);
    return type_addr + 3 * WORD_BYTES + length + 1;
}

// An object starts its block, or follows as many headers as its type asks for. An array of pointers
// may have a type in the same place, but has no count before that.
static struct python_object object_in(struct search *search, uint32_t block) {
    const struct python_hints *hints = search->hints;
    uint64_t start = search->index->blocks.items[block].address;
    uint64_t size = block_index_get(search->index, block)->size;
    for (uint64_t offset = 0; offset <= 2 * HEADER_BYTES && start % WORD_BYTES == 0 &&
                              offset + hints->object_type + WORD_BYTES <= size;
         offset += HEADER_BYTES) {
        uint64_t type_addr = start + offset + hints->object_type;
        if (is_pointer(search, page_cache_word(&search->pages, type_addr - WORD_BYTES)) ||
            !is_pointer(search, page_cache_word(&search->pages, type_addr)))
            continue;
        struct python_type type = type_at(search, page_cache_word(&search->pages, type_addr));
        bool is_container = type.flags & IS_CONTAINER;
        bool has_links = is_container && !hints->is_free_threaded;
        uint64_t links_offset = type.flags & HAS_MANAGED_MEMBERS ? HEADER_BYTES : 0;
        if (!id_is_set(type.frame) || offset != links_offset + (has_links ? HEADER_BYTES : 0))
            continue;
        uint32_t references = references_of(search, type_addr);
        // What a freed object has left in a part of the block that is not written yet.
        if (!references && !is_container && !hints->is_free_threaded)
            continue;
        bool is_bytes = (type.flags & (IS_BYTES | IS_DEFINED_BY_PROGRAM)) == IS_BYTES;
        return (struct python_object){.type = type.frame,
                                      .references = references,
                                      .links_offset = (uint8_t)links_offset,
                                      .has_links = has_links,
                                      .is_container = is_container,
                                      .is_plain_data =
                                          is_bytes && bytes_end(search, type_addr) == start + size};
    }
    return (struct python_object){0};
}

static bool has_script_frame(const struct catalog *catalog, struct stack_id stack) {
    for (; id_is_set(stack); stack = catalog_stack(catalog, stack)->parent)
        if (catalog_frame_kind(catalog, catalog_stack(catalog, stack)->frame) == FRAME_SCRIPTED)
            return true;
    return false;
}

static uint64_t first_birth_in_script(const struct block_index *index) {
    const struct catalog *catalog = index->builder->catalog;
    uint64_t first = UINT64_MAX;
    for (uint32_t i = 0; i < index->blocks.count; i++) {
        const struct block *block = block_index_get(index, i);
        if (block->birth < first &&
            has_script_frame(catalog, catalog_site(catalog, block->site)->stack))
            first = block->birth;
    }
    return first;
}

// mimalloc tells of no arenas, as pymalloc does. But a mapping that holds an object is its own.
static void leave_out_mapping(struct root_map *roots, uint64_t address) {
    const struct range *range = range_map_at(&roots->ranges, address);
    if (range && roots->regions.items[range->tag].root.kind == ROOT_MAPPING)
        range_map_clear(&roots->ranges, range->start, range->end);
}

void python_objects_find(struct python_objects *objects, struct block_index *index,
                         struct root_map *roots, const struct python_hints *hints) {
    // The hints are the program's to overwrite.
    if (!hints->type_type_addr || hints->object_type % WORD_BYTES)
        return;
    CLEANUP(search_free)
    struct search search = {
        .index = index, .space = roots->space, .hints = hints, .pages.memory = roots->memory};
    array_each (module, &roots->space->loaded)
        if (module->start_addr < module->end_addr)
            range_map_join(&search.modules,
                           (struct range){.start = module->start_addr, .end = module->end_addr});
    uint64_t first_birth = first_birth_in_script(index);
    for (uint32_t block = 0; block < index->blocks.count; block++) {
        struct python_object object = object_in(&search, block);
        object.is_built_in =
            id_is_set(object.type) && block_index_get(index, block)->birth < first_birth;
        object.is_from_malloc =
            block_is_from_malloc(index->builder->catalog, block_index_get(index, block));
        array_push(&objects->of_block, object);
        if (hints->is_free_threaded && id_is_set(object.type))
            leave_out_mapping(roots, index->blocks.items[block].address);
    }
}

void python_objects_free(struct python_objects *objects) {
    array_free(&objects->of_block);
}

// The snapshot's edges between blocks, as a list for each source.
struct marking {
    const struct snapshot *snapshot;
    u32_array first_edge, next_edge; // 1 + a place among the snapshot's edges; 0 ends a list.
    u32_array pointer_counts, pending;
    ARRAY(bool) is_marked;
};

static void marking_free(struct marking *marking) {
    array_free(&marking->first_edge);
    array_free(&marking->next_edge);
    array_free(&marking->pointer_counts);
    array_free(&marking->pending);
    array_free(&marking->is_marked);
}

static void list_edges(struct marking *marking) {
    const struct snapshot *snapshot = marking->snapshot;
    array_extend(&marking->first_edge, snapshot->blocks.count);
    array_extend(&marking->pointer_counts, snapshot->blocks.count);
    array_extend(&marking->is_marked, snapshot->blocks.count);
    array_extend(&marking->next_edge, snapshot->edges.count);
    for (uint32_t i = 0; i < snapshot->edges.count; i++) {
        struct snapshot_edge edge = snapshot->edges.items[i];
        marking->pointer_counts.items[edge.target]++;
        if (edge.source >= snapshot->blocks.count)
            continue;
        marking->next_edge.items[i] = marking->first_edge.items[edge.source];
        marking->first_edge.items[edge.source] = i + 1;
    }
}

static void mark_one(struct marking *marking, uint32_t block) {
    if (!marking->is_marked.items[block])
        array_push(&marking->pending, block);
    marking->is_marked.items[block] = true;
}

static void mark_from(struct marking *marking, uint32_t block) {
    mark_one(marking, block);
    while (marking->pending.count) {
        uint32_t source = marking->pending.items[--marking->pending.count];
        for (uint32_t edge = marking->first_edge.items[source]; edge;
             edge = marking->next_edge.items[edge - 1])
            mark_one(marking, marking->snapshot->edges.items[edge - 1].target);
    }
}

// Some versions drop their built-in objects at exit, without freeing them.
static bool is_immortal(struct python_object object) {
    return object.references >= IMMORTAL_REFERENCES || object.is_built_in;
}

static bool is_container(struct python_object object) {
    return object.is_container;
}

// Gives one root to all the unmarked objects that `is_held` accepts.
static void hold(const struct python_objects *objects, struct marking *marking,
                 struct snapshot *snapshot, struct frame_id name,
                 bool (*is_held)(struct python_object object)) {
    uint32_t root = (uint32_t)(snapshot->blocks.count + snapshot->roots.count);
    size_t old_edge_count = snapshot->edges.count;
    for (uint32_t block = 0; block < marking->is_marked.count; block++) {
        if (marking->is_marked.items[block] || !is_held(objects->of_block.items[block]) ||
            snapshot->edges.count == SNAPSHOT_MOST_EDGES)
            continue;
        array_push(&snapshot->edges, (struct snapshot_edge){.source = root, .target = block});
        mark_from(marking, block);
    }
    if (snapshot->edges.count > old_edge_count)
        array_push(&snapshot->roots, (struct snapshot_root){.kind = ROOT_GLOBAL, .frame = name});
}

void python_objects_add_to(const struct python_objects *objects, struct snapshot *snapshot,
                           struct catalog *catalog) {
    if (!objects->of_block.count)
        return;
    CLEANUP(marking_free) struct marking marking = {.snapshot = snapshot};
    list_edges(&marking);
    assert(marking.pointer_counts.items && marking.is_marked.items); // There are blocks.
    array_each (edge, &snapshot->edges)
        if (edge->source >= snapshot->blocks.count)
            mark_from(&marking, edge->target);
    hold(objects, &marking, snapshot, named_frame(catalog, "(immortal objects)"), is_immortal);
    for (uint32_t block = 0; block < objects->of_block.count; block++) {
        struct python_object object = objects->of_block.items[block];
        if (id_is_set(object.type))
            snapshot->blocks.items[block].vtable = object.type;
        if (object.references > marking.pointer_counts.items[block])
            mark_from(&marking, block);
    }
    hold(objects, &marking, snapshot, named_frame(catalog, "(garbage not yet collected)"),
         is_container);
}
