#include "ingest/tracking/hooked_blocks.h"

enum { PAGE_BITS = 11, LEAST_TO_TIDY = 8 };

static void lists_free(struct hooked_lists *lists) {
    array_each (list, &lists->all)
        array_free(&list->blocks);
    array_free(&lists->all);
    map_free(&lists->places);
}

void hooked_blocks_free(struct hooked_blocks *hooked) {
    lists_free(&hooked->by_page);
    lists_free(&hooked->by_pool);
    lists_free(&hooked->being_released);
}

static struct hooked_list *find_list(const struct hooked_lists *lists, uint64_t key) {
    uint32_t place = map_get(&lists->places, key);
    return place ? &lists->all.items[place - 1] : NULL;
}

static struct hooked_list *find_or_add_list(struct hooked_lists *lists, uint64_t key) {
    uint32_t place = map_get(&lists->places, key);
    if (place)
        return &lists->all.items[place - 1];
    array_push(&lists->all, (struct hooked_list){.key = key});
    map_put(&lists->places, key, (uint32_t)lists->all.count);
    return array_last(&lists->all);
}

// The last list takes its place.
static void remove_list(struct hooked_lists *lists, struct hooked_list *list) {
    uint64_t key = list->key;
    array_free(&list->blocks);
    *list = lists->all.items[--lists->all.count];
    map_put(&lists->places, list->key, (uint32_t)(list - lists->all.items) + 1);
    map_remove(&lists->places, key);
}

struct live_cursor hooked_block_find(struct builder *builder, const struct hooked_block *block) {
    struct live_cursor cursor = live_table_find(&builder->live, block->heap, block->address);
    if (cursor.block && cursor.block->birth != block->birth)
        cursor.block = NULL;
    return cursor;
}

static void add_to(struct hooked_lists *lists, uint64_t key, struct builder *builder,
                   struct hooked_block block) {
    struct hooked_list *list = find_or_add_list(lists, key);
    if (list->blocks.count >= list->tidy_at) {
        size_t kept = 0;
        array_each (other, &list->blocks)
            if (hooked_block_find(builder, other).block)
                list->blocks.items[kept++] = *other;
        list->blocks.count = kept;
        list->tidy_at = 2 * kept + LEAST_TO_TIDY;
    }
    array_push(&list->blocks, block);
}

// No address reaches the bits of the heap.
static uint64_t pool_key(struct heap_id heap, uint64_t pool) {
    enum { HEAP_SHIFT = 48 };
    return pool ^ (uint64_t)heap.value << HEAP_SHIFT;
}

static struct hooked_block *latest_at(const struct hooked_blocks *hooked, struct heap_id heap,
                                      uint64_t address) {
    const struct hooked_list *list = find_list(&hooked->by_page, address >> PAGE_BITS);
    for (size_t i = list ? list->blocks.count : 0; i-- > 0;)
        if (list->blocks.items[i].address == address && id_equal(list->blocks.items[i].heap, heap))
            return &list->blocks.items[i];
    return NULL;
}

void hooked_blocks_add(struct hooked_blocks *hooked, struct builder *builder, struct heap_id heap,
                       uint64_t address) {
    const struct block *block = live_table_find(&builder->live, heap, address).block;
    if (block)
        add_to(&hooked->by_page, address >> PAGE_BITS, builder,
               (struct hooked_block){.address = address, .birth = block->birth, .heap = heap});
}

void hooked_blocks_join_pool(struct hooked_blocks *hooked, struct builder *builder,
                             struct heap_id heap, uint64_t address, uint64_t pool) {
    struct hooked_block *block = latest_at(hooked, heap, address);
    if (!block || (pool && block->pool == pool) || !hooked_block_find(builder, block).block)
        return;
    block->pool = pool;
    add_to(&hooked->by_pool, pool_key(heap, pool), builder, *block);
}

uint64_t hooked_blocks_pool_of(const struct hooked_blocks *hooked, struct heap_id heap,
                               uint64_t address) {
    const struct hooked_block *block = latest_at(hooked, heap, address);
    return block ? block->pool : 0;
}

static void take_list(struct hooked_lists *lists, uint64_t key, hooked_block_array *taken) {
    struct hooked_list *list = find_list(lists, key);
    if (!list)
        return;
    array_each (block, &list->blocks)
        array_push(taken, *block);
    remove_list(lists, list);
}

void hooked_blocks_begin_release(struct hooked_blocks *hooked, struct heap_id heap, uint64_t pool) {
    uint64_t key = pool_key(heap, pool);
    take_list(&hooked->by_pool, key, &find_or_add_list(&hooked->being_released, key)->blocks);
}

void hooked_blocks_take_released(struct hooked_blocks *hooked, struct heap_id heap, uint64_t pool,
                                 hooked_block_array *taken) {
    take_list(&hooked->being_released, pool_key(heap, pool), taken);
}

static void take_from_page(struct hooked_lists *pages, struct hooked_list *list, struct range range,
                           uint64_t first_birth, hooked_block_array *taken) {
    size_t kept = 0;
    array_each (block, &list->blocks) {
        if (block->address >= range.start && block->address < range.end &&
            block->birth >= first_birth)
            array_push(taken, *block);
        else
            list->blocks.items[kept++] = *block;
    }
    list->blocks.count = kept;
    if (!kept)
        remove_list(pages, list);
}

void hooked_blocks_take_within(struct hooked_blocks *hooked, struct range range,
                               uint64_t first_birth, hooked_block_array *taken) {
    struct hooked_lists *pages = &hooked->by_page;
    if (range.start >= range.end)
        return;
    uint64_t first = range.start >> PAGE_BITS, last = (range.end - 1) >> PAGE_BITS;
    if (last - first < pages->all.count) {
        for (uint64_t page = first; page <= last; page++) {
            struct hooked_list *list = find_list(pages, page);
            if (list)
                take_from_page(pages, list, range, first_birth, taken);
        }
        return;
    }
    for (size_t i = pages->all.count; i-- > 0;)
        if (pages->all.items[i].key >= first && pages->all.items[i].key <= last)
            take_from_page(pages, &pages->all.items[i], range, first_birth, taken);
}

struct heap_id hooked_blocks_container_of(const struct builder *builder, uint64_t address) {
    const struct block *newest = NULL;
    array_each (block, &builder->live.blocks) {
        if (!id_is_set(block->site) || address - block->address >= block->size)
            continue;
        struct heap_id heap = catalog_site(builder->catalog, block->site)->heap;
        if (!(catalog_heap(builder->catalog, heap)->flags & HEAP_IS_OFFSETS) &&
            (!newest || block->birth > newest->birth))
            newest = block;
    }
    return newest ? catalog_site(builder->catalog, newest->site)->heap : NO_HEAP;
}
