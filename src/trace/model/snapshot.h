// Who pointed to which block at one instant. It holds edges, and none of the memory's contents.
// A zeroed snapshot is empty.
#pragma once

#include "base/containers/string_table.h"
#include "trace/model/ids.h"

// In place of an offset: the source is a block of a nested heap, and lies inside the target.
#define SNAPSHOT_LIES_IN UINT64_MAX

enum { SNAPSHOT_MOST_EDGES = 1 << 29 };

// How a pointer holds what it points to. The numbers are the file's.
enum holding {
    HOLDS_BY_POINTER,   // Source code goes on with `->`.
    HOLDS_BY_REFERENCE, // It goes on with `.`: a C++ reference, or any pointer of Rust.
    HOLDS_STORAGE,      // From a container to its elements, a node or its buckets.
    HOLDS_LINK,         // From one part of a container's storage to another.
    HOLDS_NOTHING,      // From there back to the container.
    HOLDS_PART,         // It points into the block, at a member or an element.
    HOLDS_STALE,        // It is left over in padding, or in room that is not in use.
    HOLDING_COUNT,
};

// Stands for an index in a label's path.
#define LABEL_ANY_INDEX "[…]"

// What debug information says of a block, which has only a type, or of a pointer.
struct snapshot_label {
    // In the snapshot's own texts. The path leads from the start of a block or of a global to the
    // pointer, such as `.orders[…].name`. On a stack it starts with the variable.
    uint32_t path;
    uint32_t type; // A block's; or as the member was declared.
    enum holding holding;
    // The path's first index is (the pointer's offset - first_offset) / stride, unless that is 0.
    uint64_t first_offset, stride;
};

struct snapshot_block {
    uint64_t birth;
    uint32_t label;         // 1 + a place among the labels, or 0 if its type is unknown.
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
    uint64_t word_addr; // Of a variable's word, at run time. The file does not keep it.
};

// Blocks are nodes 0, 1, 2…, and the roots follow them. A target is always a block.
struct snapshot_edge {
    uint32_t source, target;
    uint64_t offset; // Of the pointer, in a block or a mapping.
    uint32_t label;  // As a block's.
    // Where in the target it points, or UINT32_MAX for further in. The file does not keep it.
    uint32_t target_offset;
};

struct snapshot {
    ARRAY(struct snapshot_block) blocks; // By address, and an outer one before those inside it.
    ARRAY(struct snapshot_root) roots;
    ARRAY(struct snapshot_edge) edges;
    // Pointers to the start of their own block. Typing makes edges of those that are members.
    ARRAY(struct snapshot_edge) loops;
    ARRAY(struct snapshot_label) labels;
    struct strings texts;
};

void snapshot_free(struct snapshot *snapshot);
