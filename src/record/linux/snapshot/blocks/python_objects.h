// What a snapshot knows of CPython's objects: their types, and what its garbage collector does.
//
// The collector links every container into a list, through a header before the object. Those links
// would make all containers reachable from each other, so they are no edges. A container that
// nothing else reaches is then one of two things, which the collector's own test tells apart. If it
// has more references than pointers to it, a reference was lost: it has leaked, with all that it
// holds. Otherwise it is in a cycle that the next collection frees, and gets a root of its own.
#pragma once

#include "record/linux/snapshot/blocks/block_index.h"

struct python_object {
    struct frame_id type; // None for a block that is no object.
    uint32_t references;  // But for those that it has to itself, which are no edges.
    uint8_t links_offset; // Of the collector's header in the block, if it has one.
    bool has_links, is_container;
    bool is_plain_data; // A bytes, whose unwritten part may have anything in it.
    bool is_from_malloc;
    bool is_built_in; // Made as Python started, before any of its code ran.
};

// A zeroed one is for a process with no Python.
struct python_objects {
    ARRAY(struct python_object) of_block;
};

// Before the scan. It also takes the memory of a free-threaded build's allocator out of the roots.
void python_objects_find(struct python_objects *objects, struct block_index *index,
                         struct root_map *roots, const struct python_hints *hints);
void python_objects_free(struct python_objects *objects);

// Whether a pointer to this offset in the block is one of the collector's, whose low bits are
// flags.
static inline bool python_objects_is_link(const struct python_objects *objects, uint32_t block,
                                          uint64_t offset) {
    return block < objects->of_block.count && objects->of_block.items[block].has_links &&
           offset - objects->of_block.items[block].links_offset < sizeof(uint64_t);
}

// Whether a word that seems to point from one block to another cannot. A program may keep the
// address of a block of malloc's in a bytes, but no reference to an object or to a part of one.
static inline bool python_objects_is_data(const struct python_objects *objects, uint32_t source,
                                          uint32_t target) {
    if (source >= objects->of_block.count || !objects->of_block.items[source].is_plain_data)
        return false;
    const struct python_object *pointed = &objects->of_block.items[target];
    return id_is_set(pointed->type) || !pointed->is_from_malloc;
}

// For each pointer from a block to itself.
static inline void python_objects_note_loop(struct python_objects *objects, uint32_t block) {
    if (block < objects->of_block.count && objects->of_block.items[block].references)
        objects->of_block.items[block].references--;
}

// Once the snapshot has its edges: names the objects, and gives the garbage its root.
void python_objects_add_to(const struct python_objects *objects, struct snapshot *snapshot,
                           struct catalog *catalog);
