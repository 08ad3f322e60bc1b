#include "runtime/script/walked_scripts.h"

#include "runtime/api/script_walk.h"
#include "runtime/write/thread.h"

enum {
    MOST_WALKED_FRAMES = 1024,
    KNOWN_FUNCTIONS = 2048,
    NUMBER_SLOTS = 1 << 18,
    MOST_PROBES = 64,
};

struct known_function {
    uint64_t hash;
    uint32_t number;
    uint32_t recording_number; // Of the recording that this ring has defined it for.
};

struct walked_scripts {
    struct thread *writing;
    const struct native_stack *native;
    struct script_stack stack;
    struct script_frame walked[MOST_WALKED_FRAMES];
    // Each ring defines a function for itself, so no thread waits for another's record.
    struct known_function known[KNOWN_FUNCTIONS];
};

static _Atomic uint64_t *number_slots(void) {
    static _Atomic uint64_t *_Atomic slots;
    if (!atomic_load(&slots)) {
        _Atomic uint64_t *none = NULL;
        atomic_compare_exchange_strong(&slots, &none, system_map(NUMBER_SLOTS * sizeof *none));
    }
    return atomic_load(&slots);
}

// A function has the same number on every thread: its slot in a table that only ever fills. Once
// that is crowded, new functions take turns with the numbers above it.
static uint32_t assign_number(uint64_t hash) {
    _Atomic uint64_t *slots = number_slots();
    for (uint32_t probe = 0; slots && probe < MOST_PROBES; probe++) {
        uint32_t slot = ((uint32_t)(hash >> 32) + probe) % NUMBER_SLOTS;
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&slots[slot], &found, hash) || found == hash)
            return SCRIPT_FIRST_API_FUNCTION + slot;
    }
    static _Atomic uint32_t turns;
    return SCRIPT_FIRST_API_FUNCTION + NUMBER_SLOTS +
           atomic_fetch_add(&turns, 1) % (SCRIPT_FIRST_API_FUNCTION - NUMBER_SLOTS);
}

uint32_t script_walk_number_of(void *recording, const struct script_function *function) {
    struct walked_scripts *scripts = recording;
    struct thread *writing = scripts->writing;
    struct known_function *pair =
        &scripts->known[(function->hash >> 8) % (KNOWN_FUNCTIONS / 2) * 2];
    for (size_t i = 0; i < 2; i++)
        if (pair[i].hash == function->hash && pair[i].recording_number == writing->recording_number)
            return pair[i].number;
    uint32_t number = assign_number(function->hash);
    struct wire_script_function fields = {.number = number};
    struct notice notice = script_function_notice(function, &fields);
    if (!ring_writer_put(&writing->writer, &notice)) {
        scripts->stack.lacks_name = true;
        return number;
    }
    pair[1] = pair[0];
    pair[0] = (struct known_function){
        .hash = function->hash, .number = number, .recording_number = writing->recording_number};
    return number;
}

uintptr_t script_walk_native_at(void *recording, size_t depth) {
    const struct walked_scripts *scripts = recording;
    return scripts->native->frames[depth].return_addr;
}

static void take_frames(struct script_stack *stack, const struct memtrace_script_stack *walk) {
    size_t left = walk->count, same = 0;
    for (; left && same < stack->count; left--, same++)
        if (stack->frames[same].word != walk->frames[left - 1].word ||
            stack->frames[same].native_depth != walk->frames[left - 1].native_depth)
            break;
    script_stack_truncate(stack, same);
    while (left && script_stack_push(stack, walk->frames[left - 1]))
        left--;
    stack->is_cut = walk->is_cut;
}

struct script_stack *walked_scripts_read(struct walked_scripts **place, struct thread *writing,
                                         const struct native_stack *native) {
    // The state for nested calls has no pointer. A walker that allocates must not be called again.
    if (!script_walk_has_walker() || !atomic_load_explicit(&writing->pointer, memory_order_relaxed))
        return NULL;
    if (!*place)
        *place = system_map(sizeof **place);
    struct walked_scripts *scripts = *place;
    if (!scripts)
        return NULL;
    scripts->writing = writing;
    scripts->native = native;
    scripts->stack.lacks_name = false;
    struct memtrace_script_stack walk = {
        .frames = scripts->walked, .capacity = MOST_WALKED_FRAMES, .recording = scripts};
    script_walk_run(&walk, native->count);
    if (!walk.count)
        return NULL;
    take_frames(&scripts->stack, &walk);
    return &scripts->stack;
}
