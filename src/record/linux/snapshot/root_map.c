#include "record/linux/snapshot/root_map.h"

#include "base/os/file.h"

#include <string.h>

// glibc's heaps for threads are aligned to this, and it maps no smaller block on its own.
enum { ARENA_BYTES = 64 << 20, LEAST_MAPPED_BYTES = PAGE_BYTES - 32, CHUNK_HEADER_WORDS = 2 };
enum { CHUNK_IS_MAPPED = 2, CHUNK_FLAGS = 7 };

void root_map_free(struct root_map *roots) {
    range_map_free(&roots->ranges);
    array_free(&roots->regions);
    array_free(&roots->registers);
    map_free(&roots->keepers);
}

uint32_t root_map_add(struct root_map *roots, uint64_t start, uint64_t end, struct region region) {
    array_push(&roots->regions, region);
    if (start < end)
        range_map_set(&roots->ranges, (struct range){start, end, roots->regions.count - 1});
    return (uint32_t)roots->regions.count - 1;
}

bool module_is_c_library(const struct address_space *space, const struct loaded_module *module) {
    const struct catalog *catalog = space->builder->catalog;
    const char *name =
        path_base_name(catalog_text(catalog, catalog_module(catalog, module->module)->path));
    return strncmp(name, "libc.so", strlen("libc.so")) == 0 ||
           strncmp(name, "libc-2.", strlen("libc-2.")) == 0;
}

// Such a heap starts with its arena, the heap before it, its size and the size that is mapped.
static void leave_out_arenas(struct root_map *roots, const struct memory_area *area) {
    for (uint64_t start = area->start + -area->start % ARENA_BYTES; start < area->end;
         start += ARENA_BYTES) {
        uint64_t header[4];
        if (!range_map_at(&roots->space->builder->live_state.ranges.mappings, start)) {
            process_memory_read(roots->memory, start, header, sizeof header);
            if (header[0] && header[0] % ARENA_BYTES < PAGE_BYTES && header[1] % ARENA_BYTES == 0 &&
                header[2] && header[2] % PAGE_BYTES == 0 && header[2] <= header[3] &&
                header[3] <= ARENA_BYTES)
                range_map_clear(&roots->ranges, start, start + ARENA_BYTES);
        }
    }
}

// The rest of such a block's last page may hold what was there before a realloc.
static void leave_out_mapped_blocks(struct root_map *roots) {
    array_each (block, &roots->space->builder->live.blocks) {
        uint64_t header[CHUNK_HEADER_WORDS], chunk = block->address - sizeof header;
        if (!id_is_set(block->site) || (block->size < LEAST_MAPPED_BYTES && chunk % PAGE_BYTES) ||
            !range_map_at(&roots->ranges, block->address))
            continue;
        process_memory_read(roots->memory, chunk, header, sizeof header);
        uint64_t size = header[1] & ~(uint64_t)CHUNK_FLAGS;
        if (header[1] & CHUNK_IS_MAPPED && (chunk - header[0]) % PAGE_BYTES == 0 &&
            (chunk + size) % PAGE_BYTES == 0 && size - block->size < PAGE_BYTES + block->size)
            range_map_clear(&roots->ranges, chunk - header[0], chunk + size);
    }
}

static void add_known_mappings(struct root_map *roots) {
    range_map_each (mapping, &roots->space->builder->live_state.ranges.mappings) {
        if (range_mapping(mapping) == MAPPING_ALLOCATOR)
            range_map_clear(&roots->ranges, mapping->start, mapping->end);
        else
            root_map_add(roots, mapping->start, mapping->end,
                         (struct region){{ROOT_MAPPING, .stack = range_stack(mapping),
                                          .address = mapping->start}});
    }
}

void root_map_build(struct root_map *roots, const struct process_memory *memory,
                    const struct address_space *space) {
    *roots = (struct root_map){memory, space};
    array_each (area, &memory->areas)
        if (area->kind == AREA_PLAIN || area->kind == AREA_MAIN_STACK)
            root_map_add(roots, area->start, area->end,
                         (struct region){{ROOT_MAPPING, .address = area->start},
                                         .is_unexplained = area->kind == AREA_PLAIN});
    array_each (area, &memory->areas)
        if (area->kind == AREA_PLAIN)
            leave_out_arenas(roots, area);
    leave_out_mapped_blocks(roots);
    add_known_mappings(roots);
    array_each (module, &space->loaded) {
        if (module->is_runtime)
            range_map_clear(&roots->ranges, module->start_addr, module->end_addr);
        else
            root_map_add(roots, module->start_addr, module->end_addr,
                         (struct region){{ROOT_GLOBAL},
                                         .module = module->module,
                                         .bias = module->load_bias,
                                         .is_c_library = module_is_c_library(space, module)});
    }
}
