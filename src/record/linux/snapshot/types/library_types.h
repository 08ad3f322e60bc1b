// Recognises the types of libstdc++, libc++ and Rust's library whose members do not say what they
// hold. Members are found by name, so a type from a version with other names is not recognised. It
// is then an ordinary struct, whose private pointers mostly lead to unknown types.
#pragma once

#include "symbols/types/data_type.h"

enum library_kind {
    LIBRARY_NONE,

    // These hold an `element` at `value_offset`, always or at times.
    LIBRARY_BUFFER,   // Raw bytes for one.
    LIBRARY_NODE,     // Of a list, a tree or a hash table. Its other pointers are links.
    LIBRARY_OPTIONAL, // While the byte at `state_offset` is set.
    LIBRARY_COUNTED,  // While the count at `state_offset` is at least `least_count`.
    LIBRARY_VARIANT,  // Holds the argument that the index at `state_offset` names.

    LIBRARY_WEAK, // Its pointer may have outlived the object.

    // These have their elements in other blocks.
    LIBRARY_STRING,
    LIBRARY_VECTOR,
    LIBRARY_NODES, // `element` is the node.
    LIBRARY_LIBSTDCXX_DEQUE,
    LIBRARY_LIBCXX_DEQUE,
    LIBRARY_FUNCTION,
    LIBRARY_RUST_VEC, // Also a VecDeque.
    LIBRARY_RUST_SLICE,
    LIBRARY_RUST_DYN,
    LIBRARY_RUST_TABLE,
};

// Offsets are from the start of the type.
struct library_type {
    enum library_kind kind;
    const struct data_type *element;
    bool is_map; // Its elements are pairs of a key and a value.

    uint64_t value_offset, state_offset, state_bytes;
    int64_t least_count;

    uint64_t pointer_offset; // To the storage.
    uint64_t length_offset;  // Or of a Rust table's mask, a deque's end, or a vtable or a manager.
    uint64_t capacity_offset;
    uint64_t head_offset; // Where a deque starts.
    bool is_ring;
    uint64_t header_bytes;               // Of an `Rc<[T]>`, before its elements.
    const struct data_type *larger_node; // A B-tree's inner node.
};

struct library_type library_type_of(const struct data_type *type);

// The member of that name, in the type or in its parts. Its offset is from the start of `type`, and
// its type is NULL if there is none.
struct type_member library_member(const struct data_type *type, const char *name);
