// A plugin that uses the API, in a program that may have a copy of the library of its own.
#include <memtrace/memtrace.h>

void plugin_run(void);

void plugin_run(void) {
    memtrace_allocate_at(memtrace_heap_create("plugin", MEMTRACE_PARENT_NONE, 0), 64, 9);
}
