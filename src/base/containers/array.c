#include "base/containers/array.h"

#include <string.h>

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    *capacity = (size_t)max_u64(max_u64(wanted, 8), *capacity + *capacity / 2);
    return memory_resize(items, *capacity, item_size);
}

void array_zero_range(void *items, size_t from, size_t to, size_t item_size) {
    memset((char *)items + from * item_size, 0, (to - from) * item_size);
}

size_t array_shift(void *items, size_t count, size_t dropped, size_t item_size) {
    if (dropped >= count)
        return 0;
    memmove(items, (char *)items + dropped * item_size, (count - dropped) * item_size);
    return count - dropped;
}
