#include "runtime/python/interpreter.h"

#include "runtime/linux/modules/loader.h"
#include "runtime/tracer/tracer.h"

enum { READER_NAP_NS = 50000, READER_PATIENCE_NS = 2000000000 };

struct python_interpreter python;

static struct python_reader *_Atomic readers;

void *python_find(const char *name) {
    // An executable that mentions a variable of libpython gets the copy that is used.
    const struct link_map *owner = loader_first_module();
    const ElfW(Sym) *symbol = loader_symbol(owner, name);
    if (!symbol)
        symbol = loader_symbol(owner = python.module, name);
    return symbol ? (void *)(owner->l_addr + symbol->st_value) : NULL;
}

void python_add_reader(struct python_reader *reader) {
    reader->next = atomic_load(&readers);
    while (!atomic_compare_exchange_weak(&readers, &reader->next, reader)) {
    }
}

// The patience is for a reader that a signal handler has jumped out of.
SLOW_PATH void python_wait_for_readers(void) {
    atomic_thread_fence(memory_order_seq_cst); // Its partner is in frames.c.
    uint64_t waited_ns = 0;
    if (tracer_is_recording())
        for (struct python_reader *reader = atomic_load(&readers); reader; reader = reader->next)
            while (atomic_load(&reader->is_reading) && waited_ns < READER_PATIENCE_NS)
                waited_ns += os_sleep(READER_NAP_NS);
}

void python_forget_readers(void) {
    atomic_store(&readers, NULL);
}
