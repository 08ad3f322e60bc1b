// Describes a loaded module: where it lies, its build id and its file.
#pragma once

#include "runtime/linux/modules/segments.h"
#include "runtime/write/ring_writer.h"

struct module_layout {
    uintptr_t start_addr;
    uintptr_t end_addr;
    uintptr_t code_addr; // Of its last executable segment. Other modules may lie between segments.
    size_t code_size_bytes;
    struct segments segments;
    const uint8_t *build_id;
    size_t build_id_size;
};

struct module_layout module_layout_of(const struct link_map *link);

void module_describe(const struct link_map *link, const struct module_layout *layout,
                     struct wire_module *module, char path[WIRE_MAX_PATH]);

// One thread at a time. Returns the path of its file, which lasts until the next call.
const char *module_record_load(struct ring_writer *writer, const struct link_map *link,
                               const struct module_layout *layout);
void module_record_unload(struct ring_writer *writer, uintptr_t start_addr);
