// Reports newlib's allocator, in its full or its nano build, as the heap "newlib". Link with
// -Wl,@newlib_malloc.flags, which has the linker send each of these functions' calls here.
//
// The functions that end in _r do the work, and the C library's own calls go straight to them. The
// others are replaced, since the library has no unwind tables and a stack would be cut at them.
#include <memtrace/port.h>

#include <malloc.h>
#include <stdbool.h>
#include <string.h>

void *__real__malloc_r(struct _reent *state, size_t size);
void *__real__calloc_r(struct _reent *state, size_t count, size_t size);
void *__real__realloc_r(struct _reent *state, void *old, size_t size);
void *__real__memalign_r(struct _reent *state, size_t alignment, size_t size);
void __real__free_r(struct _reent *state, void *block);
void *__real__sbrk_r(struct _reent *state, ptrdiff_t growth);

// The allocator's own lock guards these. It is recursive.
static memtrace_heap heap;
static const void *outermost_caller;
static unsigned depth, work_depth;

static void enter(const void *caller) {
    __malloc_lock(_REENT);
    if (depth++ == 0)
        outermost_caller = caller;
    if (!heap)
        heap = memtrace_heap_create("newlib", MEMTRACE_PARENT_NONE, 0);
}

static void *leave(void *result) {
    depth--;
    __malloc_unlock(_REENT);
    return result;
}

static void begin_work(const void *caller) {
    enter(caller);
    work_depth++;
}

// False inside another, as when realloc calls malloc.
static bool end_work(void) {
    return --work_depth == 0;
}

static void *end_allocation(void *block, size_t size) {
    if (end_work())
        memtrace_port_allocate_from(outermost_caller, heap, block, size);
    return leave(block);
}

void *__wrap__malloc_r(struct _reent *state, size_t size) {
    begin_work(__builtin_return_address(0));
    return end_allocation(__real__malloc_r(state, size), size);
}

void *__wrap__calloc_r(struct _reent *state, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    begin_work(__builtin_return_address(0));
    return end_allocation(__real__calloc_r(state, count, size), total);
}

void *__wrap__memalign_r(struct _reent *state, size_t alignment, size_t size) {
    begin_work(__builtin_return_address(0));
    return end_allocation(__real__memalign_r(state, alignment, size), size);
}

void *__wrap__realloc_r(struct _reent *state, void *old, size_t size) {
    begin_work(__builtin_return_address(0));
    void *block = __real__realloc_r(state, old, size);
    if (end_work())
        memtrace_port_reallocate_from(outermost_caller, heap, old, block, size);
    return leave(block);
}

// It is reported first, since a bad free may never return.
void __wrap__free_r(struct _reent *state, void *block) {
    begin_work(__builtin_return_address(0));
    if (work_depth == 1 && block)
        memtrace_port_free_from(outermost_caller, heap, block);
    __real__free_r(state, block);
    end_work();
    leave(NULL);
}

// All that adjoins is one core, since a free run may span the pieces.
void *__wrap__sbrk_r(struct _reent *state, ptrdiff_t growth) {
    static char *core_start, *core_end;
    char *old_end = __real__sbrk_r(state, growth);
    if (!work_depth || (intptr_t)old_end == -1)
        return old_end;
    if (old_end != core_end)
        core_start = old_end;
    core_end = old_end + growth;
    if (growth > 0)
        memtrace_heap_add_core(heap, core_start, (size_t)(core_end - core_start));
    else if (growth < 0)
        memtrace_heap_remove_core(heap, core_end, (size_t)-growth);
    return old_end;
}

void *__wrap_malloc(size_t size) {
    enter(__builtin_return_address(0));
    return leave(__wrap__malloc_r(_REENT, size));
}

void *__wrap_calloc(size_t count, size_t size) {
    enter(__builtin_return_address(0));
    return leave(__wrap__calloc_r(_REENT, count, size));
}

void *__wrap_realloc(void *old, size_t size) {
    enter(__builtin_return_address(0));
    return leave(__wrap__realloc_r(_REENT, old, size));
}

void *__wrap_memalign(size_t alignment, size_t size) {
    enter(__builtin_return_address(0));
    return leave(__wrap__memalign_r(_REENT, alignment, size));
}

void __wrap_free(void *block) {
    enter(__builtin_return_address(0));
    __wrap__free_r(_REENT, block);
    leave(NULL);
}

static char *copy_text(const char *text, size_t length) {
    char *copy = __wrap__malloc_r(_REENT, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *__wrap_strdup(const char *text) {
    enter(__builtin_return_address(0));
    return leave(copy_text(text, strlen(text)));
}

char *__wrap_strndup(const char *text, size_t most) {
    enter(__builtin_return_address(0));
    return leave(copy_text(text, strnlen(text, most)));
}
