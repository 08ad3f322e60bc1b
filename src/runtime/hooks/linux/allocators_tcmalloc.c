#include "runtime/hooks/linux/allocator.h"

#define ENTRIES(X)                                                                                 \
    X(tc_malloc, ENTRY_ALLOCATES, .size = 1)                                                       \
    X(tc_malloc_skip_new_handler, ENTRY_ALLOCATES, .size = 1)                                      \
    X(tc_valloc, ENTRY_ALLOCATES, .size = 1, .is_page_aligned = true)                              \
    X(tc_pvalloc, ENTRY_ALLOCATES, .size = 1, .gives_whole_pages = true, .is_page_aligned = true)  \
    X(tc_new, ENTRY_ALLOCATES, .size = 1)                                                          \
    X(tc_new_nothrow, ENTRY_ALLOCATES, .size = 1)                                                  \
    X(tc_new_aligned, ENTRY_ALLOCATES, .size = 1, .alignment = 2)                                  \
    X(tc_new_aligned_nothrow, ENTRY_ALLOCATES, .size = 1, .alignment = 2)                          \
    X(tc_newarray, ENTRY_ALLOCATES, .size = 1)                                                     \
    X(tc_newarray_nothrow, ENTRY_ALLOCATES, .size = 1)                                             \
    X(tc_newarray_aligned, ENTRY_ALLOCATES, .size = 1, .alignment = 2)                             \
    X(tc_newarray_aligned_nothrow, ENTRY_ALLOCATES, .size = 1, .alignment = 2)                     \
    X(tc_calloc, ENTRY_ALLOCATES, .count = 1, .size = 2, .is_zeroed = true)                        \
    X(tc_memalign, ENTRY_ALLOCATES, .size = 2, .alignment = 1)                                     \
    X(tc_posix_memalign, ENTRY_ALLOCATES_INTO, .size = 3, .alignment = 2)                          \
    X(tc_realloc, ENTRY_REALLOCATES, .block = 1, .size = 2)                                        \
    X(tc_malloc_size, ENTRY_IS_SPECIAL, .block = 1, .special = allocator_tell_usable_size)         \
    X(malloc_size, ENTRY_IS_SPECIAL, .block = 1, .special = allocator_tell_usable_size)            \
    X(MallocExtension_GetAllocatedSize, ENTRY_IS_SPECIAL, .block = 1,                              \
      .special = allocator_tell_usable_size)                                                       \
    X(tc_nallocx, ENTRY_IS_SPECIAL, .size = 1, .special = allocator_tell_size_class)               \
    X(nallocx, ENTRY_IS_SPECIAL, .size = 1, .special = allocator_tell_size_class)                  \
    X(MallocExtension_GetEstimatedAllocatedSize, ENTRY_IS_SPECIAL, .size = 1,                      \
      .special = allocator_tell_size_class)                                                        \
    X(cfree, ENTRY_FREES)                                                                          \
    X(tc_free, ENTRY_FREES)                                                                        \
    X(tc_free_sized, ENTRY_FREES)                                                                  \
    X(tc_free_aligned_sized, ENTRY_FREES)                                                          \
    X(tc_cfree, ENTRY_FREES)                                                                       \
    X(tc_delete, ENTRY_FREES)                                                                      \
    X(tc_delete_sized, ENTRY_FREES)                                                                \
    X(tc_delete_nothrow, ENTRY_FREES)                                                              \
    X(tc_delete_aligned, ENTRY_FREES)                                                              \
    X(tc_delete_sized_aligned, ENTRY_FREES)                                                        \
    X(tc_delete_aligned_nothrow, ENTRY_FREES)                                                      \
    X(tc_deletearray, ENTRY_FREES)                                                                 \
    X(tc_deletearray_sized, ENTRY_FREES)                                                           \
    X(tc_deletearray_nothrow, ENTRY_FREES)                                                         \
    X(tc_deletearray_aligned, ENTRY_FREES)                                                         \
    X(tc_deletearray_sized_aligned, ENTRY_FREES)                                                   \
    X(tc_deletearray_aligned_nothrow, ENTRY_FREES)

static const char *const OWN_NAMES[] = {"tc_*", NULL};
static const char *const HARMLESS_NAMES[] = {
    "tc_mallinfo*",    "tc_malloc_stats", "tc_mallopt", "tc_query_new_mode",
    "tc_set_new_mode", "tc_version",      NULL};

ALLOCATOR_DEFINE(hooks_tcmalloc, ENTRIES, .mark = "tc_malloc", .own_names = OWN_NAMES,
                 .harmless_names = HARMLESS_NAMES);
