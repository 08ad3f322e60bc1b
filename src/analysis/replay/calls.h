// Goes through the births and deaths of malloc's blocks in the order of the run, with the notes
// about address ranges among them. The blocks that a trace starts with come first, as births.
#pragma once

#include "trace/read/contents.h"

struct heap_call {
    uint64_t birth; // The block's, which names it.
    uint64_t address, size;
    uint64_t birth_ns, time_ns;
    struct site_id site;
    struct thread_id thread; // That makes this call.
    bool is_realloc;         // Its death comes first, and then, on the same thread, its birth.
};

struct call_visitor {
    void *context;
    // What on_birth() returns is given back as the block dies. A tag of 0 takes no memory.
    uint32_t (*on_birth)(void *context, const struct heap_call *call);
    void (*on_death)(void *context, const struct heap_call *call, uint32_t tag);
    void (*on_note)(void *context, const struct note *note);
    // Unless NULL, asked after each span.
    bool (*goes_on)(void *context, struct error *err);
};

bool calls_each(const struct trace *trace, const struct call_visitor *visitor, struct error *err);
