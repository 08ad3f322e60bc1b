// mimalloc's own entry points, and its heaps.
#include "../common.h"

#include <errno.h>
#include <mimalloc.h>

// From 3.2 on, a heap has a part for each thread. The number has five digits from 2.3 and 3.3 on.
#if MI_MALLOC_VERSION >= 30300 || (MI_MALLOC_VERSION >= 3200 && MI_MALLOC_VERSION < 10000)
#define HAS_THREAD_HEAPS
#endif

#define MAKE(call, size) mi_free(announce(call, size))
#define RESIZE(call, size) (old = announce(malloc(8), 8), MAKE(call, size))

FRAME static void every_entry_point(void) {
    mi_heap_t *heap = mi_heap_new();
    void *old;
    MAKE(mi_malloc(101), 101);
    MAKE(mi_zalloc(102), 102);
    MAKE(mi_calloc(3, 103), 309);
    RESIZE(mi_realloc(old, 104), 104);
    RESIZE(mi_rezalloc(old, 105), 105);
    RESIZE(mi_recalloc(old, 3, 106), 318);
    MAKE(mi_malloc_aligned(107, 64), 107);
    MAKE(mi_zalloc_aligned(108, 64), 108);
    MAKE(mi_calloc_aligned(3, 109, 64), 327);
    RESIZE(mi_realloc_aligned(old, 110, 64), 110);
    RESIZE(mi_rezalloc_aligned(old, 111, 64), 111);
    RESIZE(mi_recalloc_aligned(old, 3, 112, 64), 336);
    MAKE(mi_malloc_aligned_at(113, 64, 8), 113);
    MAKE(mi_zalloc_aligned_at(114, 64, 8), 114);
    MAKE(mi_calloc_aligned_at(3, 115, 64, 8), 345);
    RESIZE(mi_realloc_aligned_at(old, 116, 64, 8), 116);
    RESIZE(mi_rezalloc_aligned_at(old, 117, 64, 8), 117);
    RESIZE(mi_recalloc_aligned_at(old, 3, 118, 64, 8), 354);
    MAKE(mi_malloc_small(119), 119);
    MAKE(mi_mallocn(3, 120), 360);
    RESIZE(mi_reallocn(old, 3, 121), 363);
    RESIZE(mi_reallocf(old, 122), 122);
    MAKE(mi_strdup("four"), 5);
    MAKE(mi_strndup("four", 2), 3);
    MAKE(mi_heap_malloc(heap, 123), 123);
    MAKE(mi_heap_zalloc(heap, 124), 124);
    MAKE(mi_heap_calloc(heap, 3, 125), 375);
    RESIZE(mi_heap_realloc(heap, old, 126), 126);
    RESIZE(mi_heap_rezalloc(heap, old, 127), 127);
    RESIZE(mi_heap_recalloc(heap, old, 3, 128), 384);
    MAKE(mi_heap_malloc_aligned(heap, 129, 64), 129);
    MAKE(mi_heap_zalloc_aligned(heap, 130, 64), 130);
    MAKE(mi_heap_calloc_aligned(heap, 3, 131, 64), 393);
    RESIZE(mi_heap_realloc_aligned(heap, old, 132, 64), 132);
    RESIZE(mi_heap_rezalloc_aligned(heap, old, 133, 64), 133);
    RESIZE(mi_heap_recalloc_aligned(heap, old, 3, 134, 64), 402);
    MAKE(mi_heap_malloc_aligned_at(heap, 135, 64, 8), 135);
    MAKE(mi_heap_zalloc_aligned_at(heap, 136, 64, 8), 136);
    MAKE(mi_heap_calloc_aligned_at(heap, 3, 137, 64, 8), 411);
    RESIZE(mi_heap_realloc_aligned_at(heap, old, 138, 64, 8), 138);
    RESIZE(mi_heap_rezalloc_aligned_at(heap, old, 139, 64, 8), 139);
    RESIZE(mi_heap_recalloc_aligned_at(heap, old, 3, 140, 64, 8), 420);
    MAKE(mi_heap_malloc_small(heap, 141), 141);
    MAKE(mi_heap_mallocn(heap, 3, 142), 426);
    RESIZE(mi_heap_reallocn(heap, old, 3, 143), 429);
    RESIZE(mi_heap_reallocf(heap, old, 144), 144);
    MAKE(mi_heap_strdup(heap, "four"), 5);
    MAKE(mi_heap_strndup(heap, "four", 2), 3);
    MAKE(mi_zalloc_small(145), 145);
    MAKE(mi_valloc(146), 146);
    MAKE(mi_pvalloc(147), 147);
    MAKE(mi_memalign(64, 148), 148);
    MAKE(mi_aligned_alloc(2, 150), 150);
    MAKE(mi_new(151), 151);
    MAKE(mi_new_nothrow(152), 152);
    MAKE(mi_new_aligned(153, 64), 153);
    MAKE(mi_new_aligned_nothrow(154, 64), 154);
    MAKE(mi_heap_alloc_new(heap, 155), 155);
    MAKE(mi_new_n(3, 156), 468);
    MAKE(mi_heap_alloc_new_n(heap, 3, 157), 471);
    RESIZE(mi_new_realloc(old, 158), 158);
    RESIZE(mi_new_reallocn(old, 3, 159), 477);
    RESIZE(mi_reallocarray(old, 3, 160), 480);
    RESIZE(mi_aligned_recalloc(old, 3, 161, 64), 483);
    RESIZE(mi_aligned_offset_recalloc(old, 3, 162, 64, 8), 486);
    MAKE(mi_mbsdup((const unsigned char *)"four"), 5);
#if MI_MALLOC_VERSION >= 20301 && MI_MALLOC_VERSION != 30300
    MAKE(mi_wcsdup(L"ab"), 3 * sizeof(wchar_t));
#else
    MAKE(mi_wcsdup((const unsigned short[]){1, 2, 0}), 6);
#endif
#ifdef HAS_THREAD_HEAPS
    mi_theap_t *part = mi_heap_theap(heap);
    size_t usable;
    MAKE(mi_theap_malloc(part, 170), 170);
    MAKE(mi_theap_zalloc(part, 171), 171);
    MAKE(mi_theap_calloc(part, 3, 172), 516);
    MAKE(mi_theap_malloc_small(part, 173), 173);
    MAKE(mi_theap_malloc_aligned(part, 174, 64), 174);
    RESIZE(mi_theap_realloc(part, old, 175), 175);
    MAKE(mi_umalloc(176, &usable), 176);
    MAKE(mi_ucalloc(3, 177, &usable), 531);
    MAKE(mi_umalloc_aligned(178, 64, &usable), 178);
    RESIZE(mi_urealloc(old, 179, &usable, &usable), 179);
    mi_ufree(announce(mi_umalloc_small(180, &usable), 180), &usable);
    mi_free_small(announce(mi_malloc_small(181), 181));
#endif
    RESIZE(mi_realloc(old, 0), 0);
    RESIZE(mi_expand(old, 7), 7);
    RESIZE(mi__expand(old, 6), 6);
    RESIZE(mi_reallocarr(&old, 3, 9) ? NULL : old, 27);
    MAKE(mi_posix_memalign(&old, 64, 20) ? NULL : old, 20);
    char *text;
    MAKE(mi_dupenv_s(&text, NULL, "PATH") ? NULL : text, strlen(getenv("PATH")) + 1);

    old = announce(mi_malloc(21), 21);
    size_t too_much = opaque(SIZE_MAX / 2);
    CHECK(!mi_expand(old, 1000) && !mi_realloc(old, too_much) &&
          !mi_reallocn(old, too_much + 1, 2));
    CHECK(mi_reallocarr(&old, too_much, 4) != 0 && mi_reallocarr(NULL, 1, 1) == EINVAL);
    CHECK(!mi_reallocf(old, too_much));
    mi_free_size(announce(mi_malloc(22), 22), 22);
    mi_free_aligned(announce(mi_malloc_aligned(23, 64), 23), 64);
    mi_free_size_aligned(announce(mi_malloc_aligned(24, 64), 24), 24, 64);
    mi_cfree(announce(mi_malloc(25), 25));
    mi_cfree(keep(&old));
    free(announce(mi_heap_malloc(heap, 26), 26));
    mi_heap_delete(heap);
}

static void with_a_thread(void) {
    pthread_join(start_thread(keep, 0), NULL);
    every_entry_point();
}

// What these calls give differs between releases.
FRAME static void empty_arrays(void) {
    for (size_t size = 0; size < 2; size++) {
        void *block = mi_malloc(8);
        int failure = mi_reallocarr(&block, 1 - size, size);
        say("%d %d", failure, block != NULL);
        mi_free(block);
    }
}

FRAME static void paths(void) {
    char buffer[4096];
    CHECK(mi_realpath("/.", buffer));
    announce(mi_realpath("/.", NULL), 2);
    announce(mi_heap_realpath(mi_heap_new(), "/.", NULL), 2);
}

FRAME static void fill(mi_heap_t *heap) {
    for (size_t size = 1; size < 40 << 20; size += size / 2 + 1) {
        keep(mi_heap_malloc(heap, size));
        keep(mi_heap_malloc_aligned_at(heap, size, 256, 8));
    }
#ifdef HAS_THREAD_HEAPS
    mi_theap_t *previous = mi_theap_set_default(mi_heap_theap(heap));
    keep(malloc(77));
    mi_theap_set_default(previous);
#else
    mi_heap_t *previous = mi_heap_set_default(heap);
    keep(malloc(77));
    mi_heap_set_default(previous);
#endif
}

// Only the announced blocks outlive their heaps.
FRAME static void heaps(void) {
    mi_heap_t *deleted = mi_heap_new();
    for (int round = 0; round < 3; round++) {
        mi_heap_t *destroyed = mi_heap_new();
        fill(destroyed);
        announce(mi_heap_malloc(deleted, 50), 50);
        announce(mi_malloc(60), 60);
        mi_heap_destroy(destroyed);
    }
    // Last, since in 3.0 a later heap would take over its pages, and destroy them with its own.
    mi_heap_delete(deleted);
}

int main(int argc, char **argv) {
    SCENARIO(every_entry_point)
    SCENARIO(with_a_thread)
    SCENARIO(empty_arrays)
    SCENARIO(paths)
    SCENARIO(heaps)
    return NO_SUCH_SCENARIO;
}
