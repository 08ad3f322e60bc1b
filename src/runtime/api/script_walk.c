#include "runtime/api/script_walk.h"

#include "runtime/api/text_hash.h"

#include <stdatomic.h>

enum { MOST_LANGUAGE_BYTES = 31, MOST_NAME_BYTES = 1023 };

static script_walker *_Atomic program_walker;

void script_walk_set_walker(script_walker *walker) {
    atomic_store(&program_walker, walker);
#ifndef MEMTRACE_PORT
    if (walker)
        script_start_mixing();
#endif
}

bool script_walk_has_walker(void) {
    return atomic_load(&program_walker) != NULL;
}

void script_walk_run(struct memtrace_script_stack *stack, size_t native_count) {
    script_walker *walker = atomic_load(&program_walker);
    stack->native_depth = stack->unnamed_depth = native_count;
    if (walker)
        walker(stack);
}

int script_walk_add_frame(struct memtrace_script_stack *stack, const char *language,
                          const char *function, const char *file, uint32_t line) {
    if (stack->count == stack->capacity) {
        stack->is_cut = true;
        return 0;
    }
    struct script_function named = {.language = text_of(language, MOST_LANGUAGE_BYTES),
                                    .name = text_of(function, MOST_NAME_BYTES),
                                    .file = text_of(file ? file : "", WIRE_MAX_PATH)};
    uint64_t hash = text_hash_add(text_hash_add(0, named.language), named.name);
    named.hash = text_hash_add(hash, named.file) | 1;
    uint32_t number = script_walk_number_of(stack->recording, &named);
    stack->frames[stack->count++] = (struct script_frame){.word = wire_script_frame(number, line),
                                                          .native_depth = stack->native_depth};
    return 1;
}

// An interpreter that calls itself has the same return address again, so each is used once.
void script_walk_add_native(struct memtrace_script_stack *stack, uintptr_t return_addr) {
    for (size_t depth = stack->unnamed_depth; depth-- > 0;) {
        if (script_walk_native_at(stack->recording, depth) == return_addr) {
            stack->native_depth = depth + 1;
            stack->unnamed_depth = depth;
            return;
        }
    }
}
