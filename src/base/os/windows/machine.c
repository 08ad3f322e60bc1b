// Cores and pages on Windows.
#include "base/os/os.h"
#include "base/os/pages.h"
#include "base/os/windows/win32.h"

size_t os_core_count(void) {
    DWORD_PTR own_cores, all_cores;
    // A process that spans several groups of processors has no mask.
    if (!GetProcessAffinityMask(GetCurrentProcess(), &own_cores, &all_cores) || !own_cores)
        return SIZE_MAX;
    return (size_t)__builtin_popcountll(own_cores);
}

// The alignment is only for huge pages, which need a privilege here. And free() could not release
// an aligned block.
void *os_allocate_aligned(size_t alignment, size_t size) {
    (void)alignment;
    return malloc(size);
}

void os_advise_huge_pages(void *block, bool is_wanted) {
    (void)block, (void)is_wanted;
}

void os_map_blocks_from(size_t size) {
    (void)size;
}
