// A child that goes on with its parent's custom heap, in its parent's scope.
#include "common.h"

#include <memtrace/memtrace.h>
#include <sys/wait.h>

int main(void) {
    char *core = keep(malloc(4096));
    memtrace_heap pool = memtrace_heap_create("Pool", MEMTRACE_PARENT_INFERRED, 0);
    memtrace_heap_add_core(pool, core, 4096);
    memtrace_scope_enter("level", "one");
    memtrace_allocate(pool, core, 10);
    memtrace_allocate(pool, core + 100, 20);
    if (fork() == 0) {
        memtrace_free_range(pool, core + 50, 100);
        memtrace_allocate(pool, core + 200, 40);
        return 0;
    }
    memtrace_heap_reset(pool);
    memtrace_heap_destroy(pool);
    return wait(NULL) < 0;
}
