// Makes one block in each way, each of its own size, and some calls that fail.
#include "common.h"

#include <malloc.h>
#include <new>
#if defined(RECORDS_ITSELF) || defined(PAUSES)
#include <memtrace/memtrace.h>
#endif

#ifdef OWN_NEW
void *operator new(size_t size) {
    return malloc(size);
}
#endif

static const std::align_val_t WIDE{256};

int main() {
#ifdef RECORDS_ITSELF
    CHECK(memtrace_start_file(getenv("RECORD_TO"), atoi(getenv("RECORD_FLAGS"))) == 0);
#endif
#ifdef PAUSES
    // What an operator asks for in a pause must not stick to the next block of that size.
    memtrace_pause();
    keep(operator new[](1001));
    memtrace_resume();
#endif
    void *block;
    free(keep(malloc(1001)));
    free(keep(calloc(2, 501)));
    free(keep(memalign(64, 1003)));
    free(keep(aligned_alloc(128, 1024)));
    CHECK(posix_memalign(&block, 32, 1005) == 0);
    free(block);
    operator delete(keep(operator new(1006)), 1006);
    operator delete[](keep(operator new[](1007)), 1007);
    operator delete[](keep(operator new[](1008, std::nothrow)));
    operator delete(keep(operator new(1009, WIDE)), WIDE);
    operator delete[](keep(operator new[](1010, WIDE)), WIDE);
    operator delete(keep(operator new[](1011)));
    free(keep(operator new(1012)));
    operator delete[](keep(malloc(1013)));

    size_t too_much = opaque(SIZE_MAX / 4);
    CHECK(!keep(malloc(too_much)));
    CHECK(!keep(calloc(too_much, 8)));
    CHECK(!keep(memalign(64, too_much + 1)));
    block = keep(malloc(1014));
    CHECK(!keep(realloc(keep(block), too_much + 2)));
    CHECK(!keep(realloc(block, 0)));
#ifndef OWN_NEW
    CHECK(!keep(operator new[](too_much + 3, std::nothrow)));
#endif
}
