// How a process learns which functions of a module to redirect. It asks about each module as that
// is loaded; the recorder reads the module's file, decodes its instructions, and answers with a
// plan that the runtime only has to copy into place. x86-64 Linux alone.
//
// Addresses are as the module's ELF file counts them, unless their names say otherwise.
#pragma once

#include "wire/records.h"

#include <stdatomic.h>

enum {
    PATCH_JUMP_BYTES = 5, // What a function's start is overwritten with.
    PATCH_JUMP_OPCODE = 0xe9,
    // Each patch has a slot of code near its module: a stub that enters the runtime, and then the
    // trampoline, which runs the overwritten instructions and jumps back into the function.
    PATCH_STUB_BYTES = 32,
    PATCH_TRAMPOLINE_BYTES = 64,
    PATCH_SLOT_BYTES = PATCH_STUB_BYTES + PATCH_TRAMPOLINE_BYTES,
    PATCH_MOST_FIXUPS = 6,
    PATCH_MOST_IN_MODULE = 512,
    PATCH_MOST_ENTRIES = 400,
    PATCH_MOST_HEAPS = 64,
    PATCH_MOST_ARGUMENTS = 6,
    PATCH_NAME_BYTES = 62,
    PATCH_WARNING_BYTES = 2048,
};

enum patch_group {
    PATCH_GROUP_C,         // malloc and its kin, which every allocator may have.
    PATCH_GROUP_OPERATORS, // C++'s.
    PATCH_GROUP_JEMALLOC,
    PATCH_GROUP_TCMALLOC,
    PATCH_GROUP_MIMALLOC,
    PATCH_GROUP_WRAPPERS, // Programs' own, for where the allocator is inlined into them.
    PATCH_GROUP_REPLACED, // Other functions of musl, or of a static program's libc.
    PATCH_GROUP_COUNT,
};

enum patch_effect { PATCH_ALLOCATES, PATCH_FREES, PATCH_IS_OTHER, PATCH_IS_ONLY_CALLED };

// A function that the runtime knows how to record.
struct patch_entry {
    uint8_t group;  // enum patch_group
    uint8_t effect; // enum patch_effect
    char name[PATCH_NAME_BYTES];
};

struct trampoline {
    uint8_t original[PATCH_JUMP_BYTES];
    // For a thread that stands this far into the function: its place in `code`, or 0.
    uint8_t moved_to[PATCH_JUMP_BYTES];
    // Places in `code` of 32-bit distances, which are right if it starts at address 0.
    uint8_t fixups[PATCH_MOST_FIXUPS];
    uint8_t fixup_count, size_bytes;
    uint8_t code[PATCH_TRAMPOLINE_BYTES];
};

enum patch_role {
    PATCH_IS_ENTRY,
    PATCH_IS_HOOK,
    PATCH_FREES_CHAIN, // (size, first block, offset of the pointer to the next), as GLib's does.
    PATCH_WARNS,       // Its first call gives the plan's `warning_on_use`.
    // These two leave the function as it is.
    PATCH_MAPS_FOR_ALLOCATOR,
    PATCH_IS_HELPER, // An entry whose effect is PATCH_IS_ONLY_CALLED.
};

// Which argument each is, counted from 1; 0 for none.
struct hook_arguments {
    uint8_t size, count, alignment, block, pool;
};

struct patch {
    uint64_t function_addr;
    uint32_t function_bytes;
    uint16_t entry;   // Its place among the exchange's.
    uint8_t role;     // enum patch_role
    uint8_t heap;     // 0 for malloc; otherwise 1 + its place among the plan's.
    bool follows_abi; // Its callers cannot count on any register that the ABI does not keep.
    struct hook_arguments arguments;
    struct trampoline trampoline;
};

static inline bool patch_has_jump(const struct patch *patch) {
    return patch->role < PATCH_MAPS_FOR_ALLOCATOR;
}

static inline void patch_encode_jump(uint8_t code[PATCH_JUMP_BYTES], uint64_t from_runtime_addr,
                                     uint64_t to_runtime_addr) {
    uint64_t distance = to_runtime_addr - (from_runtime_addr + PATCH_JUMP_BYTES);
    code[0] = PATCH_JUMP_OPCODE;
    for (size_t i = 1; i < PATCH_JUMP_BYTES; i++, distance >>= 8)
        code[i] = (uint8_t)distance;
}

struct patch_heap {
    char name[PATCH_NAME_BYTES];
    bool lies_in_malloc; // Otherwise its first block tells.
};

struct patch_plan {
    uint32_t count, heap_count;
    bool has_malloc;     // The executable's own is among the patches, or in the warning.
    bool may_miss_frees; // Of malloc's heap, through a function that is inlined or has no name.
    bool misses_calls;   // For certain.
    bool tells_forms; // Its operators new and delete can be told from each other and from malloc.
    char warning[PATCH_WARNING_BYTES];
    char warning_on_use[PATCH_WARNING_BYTES];
    struct patch_heap heaps[PATCH_MOST_HEAPS];
    struct patch patches[PATCH_MOST_IN_MODULE]; // By address.
};

enum patch_question_kind {
    PATCH_WANTS_PLAN,
    PATCH_HAS_PLACED_PLAN, // After attaching, since the recorder must then know every jump.
    PATCH_HAS_STARTED,     // It has asked about each module that it began with.
};

struct patch_question {
    uint32_t kind; // enum patch_question_kind
    uint8_t is_executable;
    uint8_t is_interposed; // Its allocator's plain names reach the hooks already.
    struct wire_module module;
    uint64_t slots_runtime_addr; // Where the plan was placed...
    uint8_t lacks_jumps;         // ...with the jumps left to the recorder.
    char path[WIRE_MAX_PATH];
};

// In the pool. One thread at a time fills in the question and raises `asked`. The recorder sets
// `answered` to that after it has written the plan. Both are futexes.
struct patch_exchange {
    _Atomic uint32_t asked, answered;
    _Atomic uint32_t heard;    // The last question that the recorder has begun on.
    bool is_served, has_hooks; // Set by the recorder before the process gets the pool.
    uint32_t entry_count;
    struct patch_question question;
    struct patch_entry entries[PATCH_MOST_ENTRIES];
    struct patch_plan plan;
};
