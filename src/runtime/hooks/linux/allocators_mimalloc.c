#include "runtime/hooks/linux/allocators.h"
#include "runtime/write/notices.h"

#include <errno.h>
#include <string.h>

// The start of mi_heap_area_t.
struct area {
    uintptr_t start_addr;
    size_t size_bytes;
};

typedef bool area_visitor(const void *heap, const struct area *area, void *block, size_t size,
                          void *context);

static bool (*visit_areas)(const void *heap, bool blocks_too, area_visitor *visitor, void *context);
static void *(*backing_heap)(void);
static bool (*is_in_heap_region)(const void *block);

static const struct entry_point entry_mi_realloc, entry_mi_heap_realloc, entry_mi_reallocarray,
    entry_mi_free;

static void start(const struct link_map *module) {
    visit_areas = loader_find(module, "mi_heap_visit_blocks").address;
    backing_heap = loader_find(module, "mi_heap_get_backing").address;
    is_in_heap_region = loader_find(module, "mi_is_in_heap_region").address;
}

static void record_text(const struct thread *before, struct caller caller, char *text) {
    if (text)
        hooks_after_allocating(before, caller, text, strlen(text) + 1);
}

// It allocates unless it is given a buffer.
static uintptr_t resolve_path(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread = hooks_before_allocating();
    uintptr_t path = entry_pass_on(entry, call);
    if (!call->arguments[entry->block - 1])
        record_text(thread, call->caller, (char *)path);
    return path;
}

static uintptr_t copy_variable(const struct entry_point *entry, const struct entry_call *call) {
    struct thread *thread = hooks_before_allocating();
    uintptr_t failure = entry_pass_on(entry, call);
    if ((int)failure == 0)
        record_text(thread, call->caller, *(char **)call->arguments[0]);
    return failure;
}

// In its two steps, since the free must be recorded before it happens.
static uintptr_t reallocate_or_free(const struct entry_point *entry,
                                    const struct entry_call *call) {
    uintptr_t address =
        entry_record(entry->block == 1 ? &entry_mi_realloc : &entry_mi_heap_realloc, call);
    if (!address)
        entry_record(&entry_mi_free,
                     &(struct entry_call){.caller = call->caller,
                                          .arguments = {call->arguments[entry->block - 1]}});
    return address;
}

// reallocarr(&block, count, size) is reallocarray() with its result stored.
static uintptr_t reallocate_through(const struct entry_point *entry,
                                    const struct entry_call *call) {
    uintptr_t *block = (uintptr_t *)call->arguments[0];
    if (!block)
        return entry_pass_on(entry, call);
    struct entry_call direct = {.caller = call->caller,
                                .arguments = {*block, call->arguments[1], call->arguments[2]}};
    uintptr_t address = entry_record(&entry_mi_reallocarray, &direct);
    if (!address)
        return (uintptr_t)errno;
    *block = address;
    return 0;
}

static uintptr_t resize(const struct entry_point *entry, const struct entry_call *call) {
    uintptr_t address = entry_pass_on(entry, call);
    if (address)
        entry_record_resize(call->caller, address, entry_asked_size(entry, call));
    return address;
}

static uintptr_t free_if_owned(const struct entry_point *entry, const struct entry_call *call) {
    bool is_owned = is_in_heap_region && is_in_heap_region((const void *)call->arguments[0]);
    return is_owned ? entry_record(&entry_mi_free, call) : entry_pass_on(entry, call);
}

static bool release_area(const void *heap, const struct area *area, void *block, size_t size,
                         void *call) {
    (void)heap, (void)block, (void)size;
    struct wire_free_range range = {.first_address = area->start_addr,
                                    .last_address = area->start_addr + area->size_bytes - 1};
    if (area->size_bytes)
        notice_send(thread_current(), ((const struct entry_call *)call)->caller,
                    &(struct notice){.kind = WIRE_FREE_RANGE, .fields = &range});
    return true;
}

// By ranges, since an aligned block does not begin where mimalloc says that it does. A thread's
// backing heap keeps its blocks.
static uintptr_t destroy_heap(const struct entry_point *entry, const struct entry_call *call) {
    const void *heap = (const void *)call->arguments[0];
    if (heap && tracer_is_recording() && tracer.records_malloc && visit_areas && backing_heap &&
        heap != backing_heap())
        visit_areas(heap, false, release_area, (void *)call);
    return entry_pass_on(entry, call);
}

#define ENTRIES(X)                                                                                 \
    X(mi_malloc, ENTRY_ALLOCATES, .size = 1)                                                       \
    X(mi_malloc_aligned, ENTRY_ALLOCATES, .size = 1)                                               \
    X(mi_malloc_aligned_at, ENTRY_ALLOCATES, .size = 1)                                            \
    X(mi_zalloc, ENTRY_ALLOCATES, .size = 1)                                                       \
    X(mi_zalloc_aligned, ENTRY_ALLOCATES, .size = 1)                                               \
    X(mi_zalloc_aligned_at, ENTRY_ALLOCATES, .size = 1)                                            \
    X(mi_malloc_small, ENTRY_ALLOCATES, .size = 1)                                                 \
    X(mi_zalloc_small, ENTRY_ALLOCATES, .size = 1)                                                 \
    X(mi_valloc, ENTRY_ALLOCATES, .size = 1)                                                       \
    X(mi_pvalloc, ENTRY_ALLOCATES, .size = 1)                                                      \
    X(mi_new, ENTRY_ALLOCATES, .size = 1)                                                          \
    X(mi_new_nothrow, ENTRY_ALLOCATES, .size = 1)                                                  \
    X(mi_new_aligned, ENTRY_ALLOCATES, .size = 1)                                                  \
    X(mi_new_aligned_nothrow, ENTRY_ALLOCATES, .size = 1)                                          \
    X(mi_heap_malloc, ENTRY_ALLOCATES, .size = 2)                                                  \
    X(mi_heap_malloc_aligned, ENTRY_ALLOCATES, .size = 2)                                          \
    X(mi_heap_malloc_aligned_at, ENTRY_ALLOCATES, .size = 2)                                       \
    X(mi_heap_zalloc, ENTRY_ALLOCATES, .size = 2)                                                  \
    X(mi_heap_zalloc_aligned, ENTRY_ALLOCATES, .size = 2)                                          \
    X(mi_heap_zalloc_aligned_at, ENTRY_ALLOCATES, .size = 2)                                       \
    X(mi_heap_malloc_small, ENTRY_ALLOCATES, .size = 2)                                            \
    X(mi_heap_alloc_new, ENTRY_ALLOCATES, .size = 2)                                               \
    X(mi_memalign, ENTRY_ALLOCATES, .size = 2)                                                     \
    X(mi_aligned_alloc, ENTRY_ALLOCATES, .size = 2)                                                \
    X(_aligned_malloc, ENTRY_ALLOCATES, .size = 2)                                                 \
    X(mi_calloc, ENTRY_ALLOCATES, .count = 1, .size = 2)                                           \
    X(mi_calloc_aligned, ENTRY_ALLOCATES, .count = 1, .size = 2)                                   \
    X(mi_calloc_aligned_at, ENTRY_ALLOCATES, .count = 1, .size = 2)                                \
    X(mi_mallocn, ENTRY_ALLOCATES, .count = 1, .size = 2)                                          \
    X(mi_new_n, ENTRY_ALLOCATES, .count = 1, .size = 2)                                            \
    X(mi_heap_calloc, ENTRY_ALLOCATES, .count = 2, .size = 3)                                      \
    X(mi_heap_calloc_aligned, ENTRY_ALLOCATES, .count = 2, .size = 3)                              \
    X(mi_heap_calloc_aligned_at, ENTRY_ALLOCATES, .count = 2, .size = 3)                           \
    X(mi_heap_mallocn, ENTRY_ALLOCATES, .count = 2, .size = 3)                                     \
    X(mi_heap_alloc_new_n, ENTRY_ALLOCATES, .count = 2, .size = 3)                                 \
    X(mi_posix_memalign, ENTRY_ALLOCATES_INTO, .size = 3)                                          \
    X(strdup, ENTRY_COPIES_TEXT)                                                                   \
    X(strndup, ENTRY_COPIES_TEXT)                                                                  \
    X(mi_strdup, ENTRY_COPIES_TEXT)                                                                \
    X(mi_strndup, ENTRY_COPIES_TEXT)                                                               \
    X(mi_mbsdup, ENTRY_COPIES_TEXT)                                                                \
    X(mi_heap_strdup, ENTRY_COPIES_TEXT)                                                           \
    X(mi_heap_strndup, ENTRY_COPIES_TEXT)                                                          \
    X(mi_wcsdup, ENTRY_COPIES_WIDE_TEXT)                                                           \
    X(mi_realpath, ENTRY_IS_SPECIAL, .block = 2, .special = resolve_path)                          \
    X(mi_heap_realpath, ENTRY_IS_SPECIAL, .block = 3, .special = resolve_path)                     \
    X(mi_dupenv_s, ENTRY_IS_SPECIAL, .special = copy_variable)                                     \
    X(mi_realloc, ENTRY_REALLOCATES, .block = 1, .size = 2)                                        \
    X(mi_realloc_aligned, ENTRY_REALLOCATES, .block = 1, .size = 2)                                \
    X(mi_realloc_aligned_at, ENTRY_REALLOCATES, .block = 1, .size = 2)                             \
    X(mi_rezalloc, ENTRY_REALLOCATES, .block = 1, .size = 2)                                       \
    X(mi_rezalloc_aligned, ENTRY_REALLOCATES, .block = 1, .size = 2)                               \
    X(mi_rezalloc_aligned_at, ENTRY_REALLOCATES, .block = 1, .size = 2)                            \
    X(mi_new_realloc, ENTRY_REALLOCATES, .block = 1, .size = 2)                                    \
    X(mi_heap_realloc, ENTRY_REALLOCATES, .block = 2, .size = 3)                                   \
    X(mi_heap_realloc_aligned, ENTRY_REALLOCATES, .block = 2, .size = 3)                           \
    X(mi_heap_realloc_aligned_at, ENTRY_REALLOCATES, .block = 2, .size = 3)                        \
    X(mi_heap_rezalloc, ENTRY_REALLOCATES, .block = 2, .size = 3)                                  \
    X(mi_heap_rezalloc_aligned, ENTRY_REALLOCATES, .block = 2, .size = 3)                          \
    X(mi_heap_rezalloc_aligned_at, ENTRY_REALLOCATES, .block = 2, .size = 3)                       \
    X(mi_recalloc, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                           \
    X(mi_recalloc_aligned, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                   \
    X(mi_recalloc_aligned_at, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                \
    X(mi_reallocn, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                           \
    X(mi_reallocarray, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                       \
    X(mi_new_reallocn, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                       \
    X(mi_aligned_recalloc, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)                   \
    X(mi_aligned_offset_recalloc, ENTRY_REALLOCATES, .block = 1, .count = 2, .size = 3)            \
    X(mi_heap_recalloc, ENTRY_REALLOCATES, .block = 2, .count = 3, .size = 4)                      \
    X(mi_heap_recalloc_aligned, ENTRY_REALLOCATES, .block = 2, .count = 3, .size = 4)              \
    X(mi_heap_recalloc_aligned_at, ENTRY_REALLOCATES, .block = 2, .count = 3, .size = 4)           \
    X(mi_heap_reallocn, ENTRY_REALLOCATES, .block = 2, .count = 3, .size = 4)                      \
    X(reallocf, ENTRY_IS_SPECIAL, .block = 1, .special = reallocate_or_free)                       \
    X(mi_reallocf, ENTRY_IS_SPECIAL, .block = 1, .special = reallocate_or_free)                    \
    X(mi_heap_reallocf, ENTRY_IS_SPECIAL, .block = 2, .special = reallocate_or_free)               \
    X(reallocarr, ENTRY_IS_SPECIAL, .special = reallocate_through)                                 \
    X(mi_reallocarr, ENTRY_IS_SPECIAL, .special = reallocate_through)                              \
    X(mi_expand, ENTRY_IS_SPECIAL, .size = 2, .special = resize)                                   \
    X(mi__expand, ENTRY_IS_SPECIAL, .size = 2, .special = resize)                                  \
    X(cfree, ENTRY_FREES)                                                                          \
    X(vfree, ENTRY_FREES)                                                                          \
    X(mi_free, ENTRY_FREES)                                                                        \
    X(mi_free_size, ENTRY_FREES)                                                                   \
    X(mi_free_size_aligned, ENTRY_FREES)                                                           \
    X(mi_free_aligned, ENTRY_FREES)                                                                \
    X(mi_cfree, ENTRY_IS_SPECIAL, .special = free_if_owned)                                        \
    X(mi_heap_destroy, ENTRY_IS_SPECIAL, .special = destroy_heap)

ALLOCATOR_DEFINE(hooks_mimalloc, "mi_malloc", start, ENTRIES);
