// The API for scripts: puts the frames that the program's walker gives among the native ones.
#include "runtime/api/script_walk.h"
#include "runtime/port/recording.h"
#include "runtime/port/stacks.h"
#include "runtime/port/stream.h"

#include <memtrace/memtrace.h>

enum { MOST_FUNCTIONS = 3 * MEMTRACE_PORT_SCRIPT_FRAMES };

// Of the functions that this packet has defined, by number.
static uint64_t function_hashes[MOST_FUNCTIONS];
static uint32_t function_count;

static void forget(void) {
    function_count = 0;
}

static bool has_room(void) {
    return function_count + MEMTRACE_PORT_SCRIPT_FRAMES <= MOST_FUNCTIONS;
}

uint32_t script_walk_number_of(void *recording, const struct script_function *function) {
    (void)recording;
    for (uint32_t number = 0; number < function_count; number++)
        if (function_hashes[number] == function->hash)
            return number;
    const struct text texts[] = {function->language, function->name, function->file};
    stream_put_record(&(struct port_call){.kind = PORT_SCRIPT_FUNCTION, .texts = texts});
    function_hashes[function_count] = function->hash;
    return function_count++;
}

uintptr_t script_walk_native_at(void *recording, size_t depth) {
    const struct port_stack *native = recording;
    return native->frames[native->count - 1 - depth];
}

static size_t mix(struct port_stack native, const struct port_frame **frames) {
    static struct script_frame scripted[MEMTRACE_PORT_SCRIPT_FRAMES];
    static struct port_frame mixed[PORT_MOST_DEPTH];
    struct memtrace_script_stack walk = {
        .frames = scripted, .capacity = MEMTRACE_PORT_SCRIPT_FRAMES, .recording = &native};
    script_walk_run(&walk, native.count);
    if (!walk.count)
        return 0;
    size_t count = 0, depth = 0;
    if (walk.is_cut) {
        mixed[count++] = (struct port_frame){.address = WIRE_FRAME_CUT};
        depth = scripted[walk.count - 1].native_depth;
    }
    // Nothing lies outside a cut.
    if (depth == 0 && script_walk_native_at(&native, 0) == WIRE_FRAME_CUT) {
        mixed[0] = (struct port_frame){.address = WIRE_FRAME_CUT};
        count = depth = 1;
    }
    while (walk.count || depth < native.count) {
        if (walk.count && scripted[walk.count - 1].native_depth <= depth) {
            uint64_t word = scripted[--walk.count].word;
            mixed[count++] =
                (struct port_frame){.address = wire_frame_line(word),
                                    .function = (uint16_t)(wire_frame_function(word) + 1)};
        } else {
            mixed[count++] =
                (struct port_frame){.address = script_walk_native_at(&native, depth++)};
        }
    }
    *frames = mixed;
    return count;
}

void memtrace_script_set_walker(memtrace_script_walker *walker) {
    static const struct port_mixer mixer = {.mix = mix, .has_room = has_room, .forget = forget};
    struct memtrace_port_thread *thread = recording_lock();
    stacks_set_mixer(&mixer);
    script_walk_set_walker(walker);
    if (thread)
        recording_unlock(thread);
}

int memtrace_script_add_frame(memtrace_script_stack *stack, const char *language,
                              const char *function, const char *file, uint32_t line) {
    return script_walk_add_frame(stack, language, function, file, line);
}

void memtrace_script_add_native(memtrace_script_stack *stack, const void *return_address) {
    script_walk_add_native(stack, (uintptr_t)return_address);
}
