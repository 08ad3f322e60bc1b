#include "analysis/select/block_list.h"

#include "analysis/select/scan.h"

static int by_age(const void *left, const void *right) {
    const struct block_life *a = left, *b = right;
    return compare_u64(a->block.birth, b->block.birth);
}

static int by_youth(const void *left, const void *right) {
    return -by_age(left, right);
}

static int by_lifetime(const void *left, const void *right) {
    const struct block_life *a = left, *b = right;
    int order =
        compare_u64(b->death.time_ns - b->block.birth_ns, a->death.time_ns - a->block.birth_ns);
    return order ? order : by_age(a, b);
}

static int by_size(const void *left, const void *right) {
    const struct block_life *a = left, *b = right;
    int order = compare_u64(b->block.size, a->block.size);
    return order ? order : by_age(a, b);
}

static int by_address(const void *left, const void *right) {
    const struct block_life *a = left, *b = right;
    int order = compare_u64(a->block.address, b->block.address);
    return order ? order : by_age(a, b);
}

static bool add_blocks(void *context, const struct block_rows *rows, const u32_array *selected,
                       struct error *err) {
    struct block_list *list = context;
    array_each (row, selected) {
        struct block_life life = {0}; // Its padding may go to a file.
        life.block = block_rows_block(rows, *row);
        life.death = block_rows_death(rows, *row);
        list->total.bytes += life.block.size;
        list->total.count++;
        if (!sorter_add(&list->sorter, &life, err))
            return false;
    }
    return true;
}

bool block_list_make(struct block_list *list, const struct trace *trace,
                     const struct selection *selection, enum block_order order, uint64_t limit,
                     struct error *err) {
    static int (*const comparisons[])(const void *,
                                      const void *) = {[BLOCKS_OLDEST_FIRST] = by_age,
                                                       [BLOCKS_NEWEST_FIRST] = by_youth,
                                                       [BLOCKS_BY_LIFETIME] = by_lifetime,
                                                       [BLOCKS_BY_SIZE] = by_size,
                                                       [BLOCKS_BY_ADDRESS] = by_address};
    *list = (struct block_list){.sorter = {.record_bytes = sizeof(struct block_life),
                                           .compare = comparisons[order],
                                           .limit = limit}};
    return scan_blocks(trace, selection, WANT_EVERYTHING, add_blocks, list, err);
}

void block_list_free(struct block_list *list) {
    sorter_free(&list->sorter);
}

bool block_list_next(struct block_list *list, const struct block_life **life, struct error *err) {
    const void *record;
    bool is_read = sorter_next(&list->sorter, &record, err);
    *life = record;
    return is_read;
}

bool block_list_skip(struct block_list *list, uint64_t count, struct error *err) {
    const struct block_life *life;
    for (count = min_u64(count, list->total.count); count; count--)
        if (!block_list_next(list, &life, err))
            return false;
    return true;
}
