// Reports MicroPython's garbage-collected heap, from wrappers that the linker's --wrap puts around
// the functions of py/gc.c.
//
// A sweep frees blocks with no call that could be wrapped. So after each collection every free run
// of the heap is reported as released, which needs no table of blocks on the device.
#include "python_frames.h"

#include "py/gc.h"
#include "py/mpstate.h"

#include <memtrace/memtrace.h>

void __real_gc_init(void *start, void *end);
void *__real_gc_alloc(size_t bytes, unsigned flags);
void *__real_gc_realloc(void *block, size_t bytes, bool may_move);
void __real_gc_free(void *block);
void __real_gc_collect(void);
void __real_gc_sweep_all(void);

// With no global interpreter lock, another thread could take a free run before it is reported.
#if MICROPY_PY_THREAD && !MICROPY_PY_THREAD_GIL
#define LOCK() mp_thread_recursive_mutex_lock(&MP_STATE_MEM(gc_mutex), 1)
#define UNLOCK() mp_thread_recursive_mutex_unlock(&MP_STATE_MEM(gc_mutex))
#else
#define LOCK()
#define UNLOCK()
#endif

#if MICROPY_GC_SPLIT_HEAP
#define NEXT_AREA(area) ((area)->next)
#else
#define NEXT_AREA(area) NULL
#endif

// The blocks of any further areas are traced too, but lie in no core.
enum { MOST_CORES = 16 };

struct core {
    const byte *start, *end;
};

static memtrace_heap heap;
static bool has_heap;
static struct core cores[MOST_CORES];
static size_t core_count;
static unsigned collection_count;

static bool is_area(struct core core) {
    for (const mp_state_mem_area_t *area = &MP_STATE_MEM(area); area; area = NEXT_AREA(area))
        if (area->gc_pool_start == core.start && area->gc_pool_end == core.end)
            return true;
    return false;
}

static bool is_core(const mp_state_mem_area_t *area) {
    for (size_t i = 0; i < core_count; i++)
        if (cores[i].start == area->gc_pool_start)
            return true;
    return false;
}

// A split heap gains areas while it allocates, and a sweep gives the empty ones back.
static void update_cores(void) {
    for (size_t i = core_count; i-- > 0;) {
        if (is_area(cores[i]))
            continue;
        memtrace_free_range(heap, cores[i].start, cores[i].end - cores[i].start);
        memtrace_heap_remove_core(heap, cores[i].start, cores[i].end - cores[i].start);
        cores[i] = cores[--core_count];
    }
    for (const mp_state_mem_area_t *area = &MP_STATE_MEM(area); area; area = NEXT_AREA(area)) {
        if (core_count == MOST_CORES || is_core(area))
            continue;
        cores[core_count++] = (struct core){.start = area->gc_pool_start, .end = area->gc_pool_end};
        memtrace_heap_add_core(heap, area->gc_pool_start, area->gc_pool_end - area->gc_pool_start);
    }
}

static void release_free_runs(const mp_state_mem_area_t *area) {
    const byte *block = area->gc_pool_start;
    while (block < area->gc_pool_end) {
        const byte *run = block;
        while (block < area->gc_pool_end && !gc_nbytes(block))
            block += MICROPY_BYTES_PER_GC_BLOCK;
        if (block > run)
            memtrace_free_range(heap, run, block - run);
        block += gc_nbytes(block);
    }
}

static void report_sweep(void) {
    update_cores();
    if (!memtrace_is_recording())
        return;
    for (const mp_state_mem_area_t *area = &MP_STATE_MEM(area); area; area = NEXT_AREA(area))
        release_free_runs(area);
}

void __wrap_gc_init(void *start, void *end) {
    __real_gc_init(start, end);
    if (has_heap) // A soft reset.
        memtrace_heap_reset(heap);
    else
        heap = memtrace_heap_create("MicroPython", MEMTRACE_PARENT_INFERRED, 0);
    has_heap = true;
    update_cores();
    python_frames_start();
}

// Sizes are in whole blocks, so that they add up to gc.mem_alloc().
void *__wrap_gc_alloc(size_t bytes, unsigned flags) {
    LOCK();
    void *block = __real_gc_alloc(bytes, flags);
    update_cores();
    if (bytes)
        memtrace_allocate(heap, block, block ? gc_nbytes(block) : bytes);
    UNLOCK();
    return block;
}

// A locked collector ignores the call. A finaliser's is reported with the sweep that it runs in.
void __wrap_gc_free(void *block) {
    LOCK();
    bool was_live = gc_nbytes(block) != 0;
    __real_gc_free(block);
    if (was_live && !gc_nbytes(block))
        memtrace_free(heap, block);
    UNLOCK();
}

void *__wrap_gc_realloc(void *old_block, size_t bytes, bool may_move) {
    if (!old_block)
        return __wrap_gc_alloc(bytes, 0);
    if (!bytes) {
        __wrap_gc_free(old_block);
        return NULL;
    }
    LOCK();
    void *block = __real_gc_realloc(old_block, bytes, may_move);
    update_cores();
    // Not being able to grow in place is no failure: the caller then allocates.
    if (block || may_move)
        memtrace_reallocate(heap, old_block, block, block ? gc_nbytes(block) : bytes);
    UNLOCK();
    return block;
}

void __wrap_gc_collect(void) {
    LOCK();
    __real_gc_collect();
    report_sweep();
    memtrace_mark("gc %u", ++collection_count);
    UNLOCK();
}

void __wrap_gc_sweep_all(void) {
    LOCK();
    __real_gc_sweep_all();
    report_sweep();
    UNLOCK();
}
