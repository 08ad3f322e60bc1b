#include "runtime/port/scripts.h"

#include "runtime/api/script_walk.h"

enum { KNOWN_FUNCTIONS = 2 * MEMTRACE_PORT_SCRIPT_FRAMES };

// The functions that were defined last. A function's number is the count of those before it, so one
// that drops out of here is defined again under a new number.
static uint64_t known_hashes[KNOWN_FUNCTIONS];
static uint32_t defined_count;

// With room for a cut.
static uint64_t mixed[1 + MEMTRACE_PORT_FRAMES + MEMTRACE_PORT_SCRIPT_FRAMES];
static uint32_t mixed_count;

struct mixing {
    struct port_stack native;
    void (*define)(const struct notice *notice);
};

void port_scripts_forget(void) {
    defined_count = mixed_count = 0;
}

uint32_t script_walk_number_of(void *recording, const struct script_function *function) {
    for (uint32_t age = 1; age <= KNOWN_FUNCTIONS && age <= defined_count; age++)
        if (known_hashes[(defined_count - age) % KNOWN_FUNCTIONS] == function->hash)
            return defined_count - age;
    const struct mixing *mixing = recording;
    struct wire_script_function fields = {.number = defined_count};
    struct notice notice = script_function_notice(function, &fields);
    mixing->define(&notice);
    known_hashes[defined_count % KNOWN_FUNCTIONS] = function->hash;
    return defined_count++;
}

uintptr_t script_walk_native_at(void *recording, size_t depth) {
    const struct mixing *mixing = recording;
    return mixing->native.frames[mixing->native.count - 1 - depth];
}

static void push(struct port_mixed_stack *stack, uint64_t frame) {
    if (stack->keep == stack->count && stack->keep < mixed_count && mixed[stack->keep] == frame)
        stack->keep++;
    mixed[stack->count++] = frame;
}

struct port_mixed_stack port_scripts_mix(struct port_stack native,
                                         void (*define)(const struct notice *notice)) {
    static struct script_frame frames[MEMTRACE_PORT_SCRIPT_FRAMES];
    struct mixing mixing = {.native = native, .define = define};
    struct memtrace_script_stack walk = {
        .frames = frames, .capacity = MEMTRACE_PORT_SCRIPT_FRAMES, .recording = &mixing};
    script_walk_run(&walk, native.count);
    struct port_mixed_stack stack = {.frames = mixed};
    if (!walk.count)
        return stack;
    size_t depth = 0;
    if (walk.is_cut) {
        push(&stack, WIRE_FRAME_CUT);
        depth = frames[walk.count - 1].native_depth;
    }
    while (walk.count || depth < native.count) {
        if (walk.count && frames[walk.count - 1].native_depth <= depth)
            push(&stack, frames[--walk.count].word);
        else
            push(&stack, script_walk_native_at(&mixing, depth++));
    }
    mixed_count = stack.count;
    return stack;
}
