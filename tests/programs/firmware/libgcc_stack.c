// A port that uses libgcc's unwinder, which on Arm clears the Thumb bit.
#include <memtrace/port.h>
#include <unwind.h>

struct walk {
    uintptr_t *frames;
    size_t count, capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct walk *walk = argument;
    if (walk->count == walk->capacity)
        return _URC_END_OF_STACK;
    walk->frames[walk->count++] = _Unwind_GetIP(context);
    return _URC_NO_REASON;
}

size_t memtrace_port_stack(uintptr_t *frames, size_t capacity) {
    struct walk walk = {.frames = frames, .capacity = capacity};
    _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}
