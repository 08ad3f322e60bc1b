// The modules loaded in the traced process now. Turns its run-time addresses into frames, which
// stay right after an address is reused.
#pragma once

#include "record/resolver.h"
#include "wire/records.h"

// Frames of the runtime itself, which stacks leave out.
#define FRAME_OF_RUNTIME UINT32_MAX

struct loaded_module {
    uint64_t start_addr, end_addr, load_bias;
    uint32_t module;
    bool is_runtime;
};

struct address_space {
    struct builder *builder;
    struct resolver *resolver;
    pid_t pid; // Files are opened through its root.
    ARRAY(struct loaded_module) loaded;
    struct strings module_identities; // Ids match the catalog's modules.
    struct map frame_by_address;
};

void address_space_free(struct address_space *space);

void address_space_load(struct address_space *space, const struct wire_module *module,
                        const char *path);
void address_space_unload(struct address_space *space, uint64_t start_addr);

uint32_t address_space_new_frame(struct address_space *space, uint64_t return_addr);

static inline uint32_t address_space_frame(struct address_space *space, uint64_t return_addr) {
    uint32_t frame = map_get(&space->frame_by_address, return_addr);
    return frame ? frame : address_space_new_frame(space, return_addr);
}
