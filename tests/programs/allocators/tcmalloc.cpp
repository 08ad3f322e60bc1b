// tcmalloc's own entry points.
#include "../common.h"

#include <gperftools/tcmalloc.h>
#include <new>

extern "C" FRAME void every_entry_point() {
    const auto wide = std::align_val_t{256};
    tc_free(announce(tc_malloc(10), 10));
    tc_cfree(announce(tc_calloc(3, 7), 21));
    tc_free_sized(announce(tc_malloc_skip_new_handler(11), 11), 11);
    free(announce(tc_realloc(announce(malloc(12), 12), 70000), 70000));
    CHECK(!tc_realloc(announce(tc_realloc(nullptr, 13), 13), 0));
    tc_free(announce(tc_memalign(64, 14), 14));
#if TC_VERSION_MAJOR > 2 || TC_VERSION_MINOR >= 18
    tc_free_aligned_sized(announce(tc_memalign(64, 128), 128), 64, 128);
#endif
    tc_free(announce(tc_valloc(15), 15));
    tc_free(announce(tc_pvalloc(16), 16));
    void *block;
    CHECK(tc_posix_memalign(&block, 64, 17) == 0 && tc_posix_memalign(&block, 3, 18) != 0);
    tc_free(announce(block, 17));
    CHECK(!tc_calloc(opaque(SIZE_MAX / 2), 4));
    tc_free(nullptr);

    tc_delete(announce(tc_new(20), 20));
    tc_delete_sized(announce(operator new(21), 21), 21);
    tc_delete_nothrow(announce(tc_new_nothrow(22, std::nothrow), 22), std::nothrow);
    tc_deletearray(announce(tc_newarray(23), 23));
    tc_deletearray_sized(announce(tc_newarray(24), 24), 24);
    tc_deletearray_nothrow(announce(tc_newarray_nothrow(25, std::nothrow), 25), std::nothrow);
    tc_delete_aligned(announce(tc_new_aligned(26, wide), 26), wide);
    tc_delete_sized_aligned(announce(tc_new_aligned(27, wide), 27), 27, wide);
    block = announce(tc_new_aligned_nothrow(28, wide, std::nothrow), 28);
    tc_delete_aligned_nothrow(block, wide, std::nothrow);
    tc_deletearray_aligned(announce(tc_newarray_aligned(29, wide), 29), wide);
    tc_deletearray_sized_aligned(announce(tc_newarray_aligned(30, wide), 30), 30, wide);
    block = announce(tc_newarray_aligned_nothrow(31, wide, std::nothrow), 31);
    tc_deletearray_aligned_nothrow(block, wide, std::nothrow);
    keep(nullptr);
}

static void with_a_thread() {
    pthread_join(start_thread(keep, 0), nullptr);
    try {
        keep(tc_new(opaque(SIZE_MAX / 2)));
    } catch (const std::bad_alloc &) {
        every_entry_point();
    }
}

int main(int argc, char **argv) {
    SCENARIO(every_entry_point)
    SCENARIO(with_a_thread)
    return NO_SUCH_SCENARIO;
}
