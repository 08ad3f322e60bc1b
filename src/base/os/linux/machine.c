// Cores and pages on Linux.
#include "base/os/os.h"
#include "base/os/pages.h"

#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

size_t os_core_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return SIZE_MAX;
    return (size_t)CPU_COUNT(&cores);
}

void *os_allocate_aligned(size_t alignment, size_t size) {
    return aligned_alloc(alignment, size);
}

void os_advise_huge_pages(void *block, bool is_wanted) {
    // All of the allocator's mapping, so that it stays one and can be moved without a copy.
    uintptr_t start = (uintptr_t)block & ~(uintptr_t)(getpagesize() - 1);
    uintptr_t end = (uintptr_t)block + malloc_usable_size(block);
    madvise((void *)start, end - start, is_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void os_map_blocks_from(size_t size) {
    // Left alone, glibc raises this as large blocks are freed, and then zeroes new ones itself.
    mallopt(M_MMAP_THRESHOLD, (int)size);
}
