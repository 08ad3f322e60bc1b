#include "runtime/script/script_stack.h"

#include "wire/system.h"

#include <string.h>

enum { FIRST_CAPACITY = 256, GROWTH_FACTOR = 4 };

// The old array stays mapped, since a sandbox need not allow munmap().
void *script_array_grow(const void *items, size_t *capacity, size_t item_bytes,
                        size_t least_count) {
    size_t larger = *capacity ? *capacity : FIRST_CAPACITY;
    while (larger < least_count)
        larger *= GROWTH_FACTOR;
    void *moved = system_map(larger * item_bytes);
    if (!moved)
        return NULL;
    if (items)
        memcpy(moved, items, *capacity * item_bytes);
    *capacity = larger;
    return moved;
}

bool script_stack_grow(struct script_stack *stack) {
    size_t capacity = stack->capacity;
    struct script_frame *frames =
        capacity < WIRE_MAX_FRAMES
            ? script_array_grow(stack->frames, &capacity, sizeof *frames, capacity + 1)
            : NULL;
    if (!frames)
        return false;
    stack->frames = frames;
    stack->capacity = capacity;
    return true;
}

// A frame's variables lie above the return address of the call that it has made.
size_t native_stack_depth_at(const struct native_stack *native, uintptr_t variable_addr) {
    size_t depth = native->count;
    for (; depth > 1; depth--) {
        const uintptr_t *outer_slot = native->frames[depth - 2].return_slot;
        if ((uintptr_t)outer_slot > variable_addr)
            break;
    }
    return depth;
}
