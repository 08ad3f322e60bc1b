// One call of the program's script walker: it collects the frames that the walker gives, each with
// its place among the native ones. Ports share it with the full runtime.
#pragma once

#include "runtime/script/script_stack.h"
#include "wire/notice.h"

struct memtrace_script_stack {
    struct script_frame *frames; // Innermost first.
    size_t count, capacity;
    bool is_cut;          // The walker had more.
    size_t native_depth;  // Of the next frame.
    size_t unnamed_depth; // The walker has named none of the native frames outside this.
    void *recording;      // For the two functions at the end.
};

typedef void script_walker(struct memtrace_script_stack *stack);

// As the public functions.
void script_walk_set_walker(script_walker *walker);
int script_walk_add_frame(struct memtrace_script_stack *stack, const char *language,
                          const char *function, const char *file, uint32_t line);
void script_walk_add_native(struct memtrace_script_stack *stack, uintptr_t return_addr);

bool script_walk_has_walker(void);
// For a stack that has only its array and its recording set.
void script_walk_run(struct memtrace_script_stack *stack, size_t native_count);

struct script_function {
    struct text language, name, file;
    uint64_t hash; // Of the three. Never 0.
};

static inline struct notice script_function_notice(const struct script_function *function,
                                                   const struct wire_script_function *fields) {
    return (struct notice){.kind = WIRE_SCRIPT_FUNCTION,
                           .need = RECORD_MAY_DROP,
                           .fields = fields,
                           .texts = {function->language, function->name, function->file}};
}

// Each kind of recording defines these. The first tells the reader of the function, if need be.
uint32_t script_walk_number_of(void *recording, const struct script_function *function);
uintptr_t script_walk_native_at(void *recording, size_t depth); // 0 is the outermost.
