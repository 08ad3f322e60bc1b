#include "ingest/tracking/containers.h"

enum { LEAST_TO_TIDY = 256 };

void containers_free(struct containers *containers) {
    array_free(&containers->blocks);
}

static bool is_live(struct builder *builder, const struct container *container) {
    const struct block *block =
        live_table_find(&builder->live, container->heap, container->address).block;
    return block && block->birth == container->birth;
}

void containers_add(struct containers *containers, struct builder *builder, struct heap_id heap,
                    uint64_t address, uint64_t size) {
    if (containers->blocks.count >= containers->tidy_at) {
        size_t kept = 0;
        array_each (container, &containers->blocks)
            if (is_live(builder, container))
                containers->blocks.items[kept++] = *container;
        containers->blocks.count = kept;
        containers->tidy_at = 2 * kept + LEAST_TO_TIDY;
    }
    array_push(&containers->blocks,
               (struct container){address, size, builder_position(builder), heap});
}

static int compare_births(const void *a, const void *b) {
    return compare_u64(((const struct container *)a)->birth, ((const struct container *)b)->birth);
}

static void gather(struct containers *containers, const struct builder *builder, uint64_t size) {
    containers->least_bytes = UINT64_C(1) << (63 - __builtin_clzll(size));
    containers->blocks.count = 0;
    array_each (block, &builder->live.blocks)
        if (id_is_set(block->site) && containers_want(containers, block->size))
            array_push(&containers->blocks,
                       (struct container){block->address, block->size, block->birth,
                                          catalog_site(builder->catalog, block->site)->heap});
    array_sort(&containers->blocks, compare_births);
}

struct heap_id containers_find(struct containers *containers, struct builder *builder,
                               uint64_t address, uint64_t size) {
    if (size && !containers_want(containers, size))
        gather(containers, builder, size);
    for (size_t i = containers->blocks.count; size && i-- > 0;) {
        const struct container *container = &containers->blocks.items[i];
        if (container->size >= size && address >= container->address &&
            address - container->address <= container->size - size &&
            !(catalog_heap(builder->catalog, container->heap)->flags & HEAP_IS_OFFSETS) &&
            is_live(builder, container))
            return container->heap;
    }
    return NO_HEAP;
}
