// The modules loaded in the traced process now. Turns its run-time addresses into stacks, which
// stay right after an address is reused.
#pragma once

#include "ingest/generated/jit_runtime.h"
#include "ingest/names/resolver.h"
#include "ingest/records/named_code.h"
#include "ingest/records/stack_memo.h"
#include "symbols/unwind_tables.h"
#include "wire/records.h"

enum { RECENT_CALL_BITS = 16 };

struct recent_call {
    uint64_t return_addr;
    struct stack_id from_stack, stack;
};

struct loaded_module {
    uint64_t start_addr, end_addr, load_bias;
    struct module_id module;
    bool is_runtime;
};

struct address_space {
    struct builder *builder;
    struct resolver *resolver;
    pid_t pid; // Files are opened through its root.
    ARRAY(struct loaded_module) loaded;
    struct strings module_identities;          // Ids match the catalog's modules.
    uint32_t inherited_modules;                // So many are a forked process's parent's.
    ARRAY(struct unwind_tables) unwind_tables; // By module.
    struct range_map unwind_pages; // Those that hold nothing else, in the loaded modules.
    struct named_code named;
    struct jit_runtime jit;
    struct map frame_by_address;
    struct recent_call *recent_calls; // A cache in front of that map and the catalog's stacks.
    struct stack_memo memo;           // And one in front of all that.
    uint64_t generation;              // Grows when an address may have got another meaning.
    struct range_map unowned;         // The words in the caches that lie in no module.
};

void address_space_init(struct address_space *space, struct builder *builder,
                        struct resolver *resolver, pid_t pid);
// For a catalog that is a copy of the parent's: has the frames named that are not yet.
void address_space_inherit(struct address_space *space);
void address_space_free(struct address_space *space);

void address_space_load(struct address_space *space, const struct wire_module *module,
                        const char *path);
void address_space_unload(struct address_space *space, uint64_t start_addr);
void address_space_name_scripted(struct address_space *space, uint32_t number,
                                 struct named_function function);
void address_space_load_code(struct address_space *space, struct wire_range code,
                             struct named_function function);
void address_space_unload_code(struct address_space *space, struct wire_range code);

// Zeros outside every module.
struct loaded_module address_space_module_at(const struct address_space *space,
                                             uint64_t runtime_addr);
// These have a new frame named. The runtime's own are frame 0.
struct frame_id address_space_frame_at(struct address_space *space, uint64_t return_addr);
struct frame_id address_space_frame_in(struct address_space *space, struct module_id module,
                                       uint64_t offset);

// A stack, and a hash of its addresses. The hash says where to look for a longer one, so the
// lookups for several frames need not wait for each other.
struct hashed_stack {
    struct stack_id id;
    uint32_t hash;
};

struct stack_id address_space_find_call(struct address_space *space, struct stack_id stack,
                                        uint64_t return_addr);

// The stack with one more frame. The runtime's own frames add nothing.
static inline struct hashed_stack
address_space_call(struct address_space *space, struct hashed_stack stack, uint64_t return_addr) {
    uint32_t hash = ((stack.hash << 5 | stack.hash >> 27) + (uint32_t)return_addr) * 0x9e3779b1u;
    struct recent_call *recent = &space->recent_calls[hash >> (32 - RECENT_CALL_BITS)];
    if (UNLIKELY(recent->return_addr != return_addr || !id_equal(recent->from_stack, stack.id)))
        *recent =
            (struct recent_call){.return_addr = return_addr,
                                 .from_stack = stack.id,
                                 .stack = address_space_find_call(space, stack.id, return_addr)};
    return (struct hashed_stack){.id = recent->stack, .hash = hash};
}
