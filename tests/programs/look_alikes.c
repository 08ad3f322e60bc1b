// Blocks that are easily taken for each other: one leak among a site's freed blocks, a pool whose
// first block has the pool's address, and two sites of which one's name holds the other's.
#include <memtrace/memtrace.h>
#include <stdlib.h>

enum { BUFFERS = 1000, ITEMS = 700 };

static void *buffers[BUFFERS], *items[ITEMS], *item_lists[3];
static void *level_pool;

static void *make_buffer(void) {
    return malloc(1000);
}

static void *make_item(void) {
    return malloc(24);
}

static void *make_item_list(void) {
    return malloc(40);
}

static void *make_pool(void) {
    return malloc(4096);
}

static void carve(memtrace_heap heap) {
    memtrace_allocate(heap, level_pool, 48);
}

int main(void) {
    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = make_buffer();
    for (int i = 0; i < ITEMS; i++)
        items[i] = make_item();
    for (int i = 0; i < 3; i++)
        item_lists[i] = make_item_list();
    level_pool = make_pool();
    memtrace_heap heap = memtrace_heap_create("Pool", MEMTRACE_PARENT_INFERRED, 0);
    memtrace_heap_add_core(heap, level_pool, 4096);
    carve(heap);
    for (int i = 0; i < BUFFERS; i++) {
        if (i != BUFFERS / 2)
            free(buffers[i]);
        buffers[i] = NULL;
    }
    return 0;
}
