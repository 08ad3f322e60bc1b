// A merge sort.
#include "base/memory.h"
#include "base/os/libc/libc.h"

#include <stdlib.h>
#include <string.h>

struct sorting {
    size_t item_size;
    int (*compare)(const void *, const void *, void *);
    void *context;
    char *spare; // Room for half of the items.
};

// NOLINTNEXTLINE(misc-no-recursion): each level halves the count.
static void sort(const struct sorting *sorting, char *items, size_t count) {
    if (count < 2)
        return;
    size_t size = sorting->item_size, left_bytes = count / 2 * size;
    char *right = items + left_bytes, *end = items + count * size;
    sort(sorting, items, count / 2);
    sort(sorting, right, count - count / 2);
    if (sorting->compare(right - size, right, sorting->context) <= 0)
        return;

    const char *left = memcpy(sorting->spare, items, left_bytes), *left_end = left + left_bytes;
    for (char *out = items; left < left_end; out += size) {
        if (right == end || sorting->compare(left, right, sorting->context) <= 0) {
            memcpy(out, left, size);
            left += size;
        } else {
            memcpy(out, right, size);
            right += size;
        }
    }
}

void qsort_r(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *, void *), void *context) {
    CLEANUP(memory_cleanup) char *spare = memory_resize(NULL, count / 2, item_size);
    sort(
        &(struct sorting){
            .item_size = item_size, .compare = compare, .context = context, .spare = spare},
        items, count);
}

struct plain_order {
    int (*compare)(const void *, const void *);
};

static int compare_plainly(const void *left, const void *right, void *order) {
    return ((const struct plain_order *)order)->compare(left, right);
}

void qsort(void *items, size_t count, size_t item_size,
           int (*compare)(const void *, const void *)) {
    qsort_r(items, count, item_size, compare_plainly, &(struct plain_order){.compare = compare});
}
