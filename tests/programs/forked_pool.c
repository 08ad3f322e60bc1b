// A child inherits a pool that lies in a block of malloc, and then allocates for itself.
#include "common.h"

#include <memtrace/memtrace.h>
#include <sys/wait.h>

enum { POOL_BYTES = 1 << 20, CHILD_BYTES = 300 << 10 };

int main(void) {
    memtrace_heap pool = memtrace_heap_create("pool", MEMTRACE_PARENT_MALLOC, 0);
    memtrace_allocate(pool, keep(malloc(POOL_BYTES)), POOL_BYTES);
    if (fork() == 0) {
        keep(malloc(CHILD_BYTES));
        exit(0);
    }
    wait(NULL);
    return 0;
}
