// Who pointed to which block at one instant. It holds edges, and none of the memory's contents.
// A zeroed snapshot is empty.
#pragma once

#include "base/containers/string_table.h"
#include "trace/model/ids.h"

// In place of an offset: the source is a block of a nested heap, and lies inside the target.
#define SNAPSHOT_LIES_IN UINT64_MAX

enum { SNAPSHOT_MOST_EDGES = 1 << 29 };

struct snapshot_block {
    uint64_t birth;
    struct frame_id vtable; // May be none.
    uint32_t function; // That made it, such as "calloc". In the snapshot's own texts; may be empty.
} __attribute__((packed, aligned(4)));

enum root_kind {
    ROOT_GLOBAL,       // frame: the word itself
    ROOT_STACK,        // thread; frame: the function whose registers or stack it is, or 0
    ROOT_THREAD_LOCAL, // thread, or none once it has ended; frame: the word itself, or 0
    ROOT_MAPPING,      // address; stack: who mapped it, or 0
    ROOT_KIND_COUNT,
};

struct snapshot_root {
    enum root_kind kind;
    struct frame_id frame;
    struct stack_id stack;
    uint32_t thread_name; // In the snapshot's own texts.
    uint64_t tid, address;
};

// Blocks are nodes 0, 1, 2…, and the roots follow them. A target is always a block.
struct snapshot_edge {
    uint32_t source, target;
    uint64_t offset; // Of the pointer, in a block or a mapping.
};

struct snapshot {
    ARRAY(struct snapshot_block) blocks; // By address, and an outer one before those inside it.
    ARRAY(struct snapshot_root) roots;
    ARRAY(struct snapshot_edge) edges;
    struct strings texts;
};

void snapshot_free(struct snapshot *snapshot);
