// Growing arrays. A zeroed one is empty. Growth moves the items, so keep indices, not pointers.
// The macros evaluate `array` more than once.
#pragma once

#include "base/memory.h"

#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
void array_zero_range(void *items, size_t from, size_t to, size_t item_size);
// Returns how many are left.
size_t array_shift(void *items, size_t count, size_t dropped, size_t item_size);

#define array_reserve(array, wanted)                                                               \
    (UNLIKELY((wanted) > (array)->capacity)                                                        \
         ? (void)((array)->items = array_grow((array)->items, &(array)->capacity, (wanted),        \
                                              sizeof *(array)->items))                             \
         : (void)0)

#define array_push(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_ = (__VA_ARGS__);                                       \
        array_reserve(array, (array)->count + 1);                                                  \
        (array)->items[(array)->count++] = pushed_;                                                \
    } while (0)

// Makes the array at least `wanted` long; new items are zero.
#define array_extend(array, wanted)                                                                \
    do {                                                                                           \
        size_t wanted_ = (wanted);                                                                 \
        if (UNLIKELY(wanted_ > (array)->count)) {                                                  \
            array_reserve(array, wanted_);                                                         \
            array_zero_range((array)->items, (array)->count, wanted_, sizeof *(array)->items);     \
            (array)->count = wanted_;                                                              \
        }                                                                                          \
        if (wanted_ && !(array)->items)                                                            \
            __builtin_unreachable();                                                               \
    } while (0)

// Into an array that holds nothing yet.
#define array_copy(array, source)                                                                  \
    do {                                                                                           \
        array_reserve(array, (source)->count);                                                     \
        for ((array)->count = 0; (array)->count < (source)->count; (array)->count++)               \
            (array)->items[(array)->count] = (source)->items[(array)->count];                      \
    } while (0)

#define array_drop_first(array, wanted)                                                            \
    ((void)((array)->count =                                                                       \
                array_shift((array)->items, (array)->count, (wanted), sizeof *(array)->items)))

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_each(item, array)                                                                    \
    for (__typeof__(&*(array)->items) item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                                                 \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)   \
                        : (void)0)

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

// For CLEANUP on any ARRAY: `items` is its first member.
#define array_cleanup memory_cleanup

typedef ARRAY(uint32_t) u32_array;
typedef ARRAY(uint64_t) u64_array;
typedef ARRAY(const char *) text_array;
