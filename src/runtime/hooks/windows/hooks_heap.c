// The system's heaps and virtual memory.
//
// The process's own heap and the C runtimes' are all `malloc`, since blocks pass between them. Each
// other heap is a heap of the trace too, so that destroying it releases its blocks.
#include "runtime/api/calls.h"
#include "runtime/hooks/windows/hooks.h"
#include "runtime/write/notices.h"

enum { MOST_HEAPS = 1024, MALLOC = 0 };

static struct {
    void *(WINAPI *HeapAlloc)(HANDLE, DWORD, SIZE_T);
    void *(WINAPI *HeapReAlloc)(HANDLE, DWORD, void *, SIZE_T);
    BOOL(WINAPI *HeapFree)(HANDLE, DWORD, void *);
    HANDLE(WINAPI *HeapCreate)(DWORD, SIZE_T, SIZE_T);
    BOOL(WINAPI *HeapDestroy)(HANDLE);
    void *(WINAPI *VirtualAlloc)(void *, SIZE_T, DWORD, DWORD);
    BOOL(WINAPI *VirtualFree)(void *, SIZE_T, DWORD);
} next;

// Changed under the lock. A number is stored before its handle, and read after it.
static struct private_heap {
    _Atomic uintptr_t handle;
    uint32_t number;
} heaps[MOST_HEAPS];
static _Atomic size_t places_used;
static SRWLOCK lock = SRWLOCK_INIT;

static struct private_heap *find_heap(HANDLE handle) {
    for (size_t i = 0, count = atomic_load(&places_used); i < count; i++)
        if (atomic_load(&heaps[i].handle) == (uintptr_t)handle)
            return &heaps[i];
    return NULL;
}

SLOW_PATH static struct private_heap *add_heap(struct caller caller, HANDLE handle,
                                               unsigned flags) {
    AcquireSRWLockExclusive(&lock);
    struct private_heap *heap = find_heap(handle);
    if (!heap)
        heap = find_heap(NULL);
    if (!heap && atomic_load(&places_used) < MOST_HEAPS)
        heap = &heaps[atomic_fetch_add(&places_used, 1)];
    if (heap && !atomic_load(&heap->handle)) {
        heap->number = calls_create_heap(caller, "HeapCreate", WIRE_PARENT_NONE, flags);
        atomic_store(&heap->handle, (uintptr_t)handle);
    }
    ReleaseSRWLockExclusive(&lock);
    return heap;
}

// A call that is to be recorded has a caller.
struct heap_call {
    struct caller caller;
    uint32_t heap;
};

static struct heap_call call_of_program(struct caller caller, HANDLE handle) {
    if (handle == GetProcessHeap())
        return (struct heap_call){.caller = caller, .heap = MALLOC};
    const struct private_heap *heap = handle ? find_heap(handle) : NULL;
    if (!heap && handle)
        heap = add_heap(NO_CALLER, handle, WIRE_HEAP_IS_OLDER);
    if (heap)
        return (struct heap_call){.caller = caller, .heap = heap->number};
    events_count_drop();
    return (struct heap_call){0};
}

#define PROGRAMS_CALL(handle)                                                                      \
    (hooks_are_recording() ? call_of_program(CALLER(), handle) : (struct heap_call){0})
#define CRTS_CALL()                                                                                \
    (hooks_are_recording() && !hooks_crt_is_inside(thread_current())                               \
         ? (struct heap_call){.caller = CALLER(), .heap = MALLOC}                                  \
         : (struct heap_call){0})

static void *allocate(struct heap_call call, HANDLE heap, DWORD flags, SIZE_T size) {
    void *block = next.HeapAlloc(heap, flags, size);
    if (block && call.caller.return_slot)
        events_heap_allocate(call.caller, call.heap, (uintptr_t)block, size);
    return block;
}

static void *reallocate(struct heap_call call, HANDLE heap, DWORD flags, void *old_block,
                        SIZE_T size) {
    if (old_block && call.caller.return_slot)
        events_heap_reallocate_begin(call.caller, call.heap, (uintptr_t)old_block);
    void *block = next.HeapReAlloc(heap, flags, old_block, size);
    if (block && call.caller.return_slot)
        events_heap_reallocate(call.caller, call.heap, (uintptr_t)block, size,
                               (uintptr_t)old_block);
    return block;
}

static BOOL release(struct heap_call call, HANDLE heap, DWORD flags, void *block) {
    if (block && call.caller.return_slot)
        events_heap_free(call.caller, call.heap, (uintptr_t)block);
    return next.HeapFree(heap, flags, block);
}

static void *WINAPI program_allocates(HANDLE heap, DWORD flags, SIZE_T size) {
    return allocate(PROGRAMS_CALL(heap), heap, flags, size);
}

static void *WINAPI program_reallocates(HANDLE heap, DWORD flags, void *block, SIZE_T size) {
    return reallocate(PROGRAMS_CALL(heap), heap, flags, block, size);
}

static BOOL WINAPI program_frees(HANDLE heap, DWORD flags, void *block) {
    return release(PROGRAMS_CALL(heap), heap, flags, block);
}

static void *WINAPI crt_allocates(HANDLE heap, DWORD flags, SIZE_T size) {
    return allocate(CRTS_CALL(), heap, flags, size);
}

static void *WINAPI crt_reallocates(HANDLE heap, DWORD flags, void *block, SIZE_T size) {
    return reallocate(CRTS_CALL(), heap, flags, block, size);
}

static BOOL WINAPI crt_frees(HANDLE heap, DWORD flags, void *block) {
    return release(CRTS_CALL(), heap, flags, block);
}

// It is how such a heap is meant to be emptied, so its live blocks are no finding.
static void forget_heap(struct caller caller, HANDLE handle) {
    struct private_heap *heap = handle ? find_heap(handle) : NULL;
    if (!heap)
        return;
    calls_release_range(caller, heap->number, 0, UINT64_MAX);
    calls_destroy_heap(caller, heap->number);
    atomic_store(&heap->handle, 0);
}

static HANDLE WINAPI create_heap(DWORD options, SIZE_T first_size, SIZE_T most_size) {
    HANDLE handle = next.HeapCreate(options, first_size, most_size);
    forget_heap(NO_CALLER, handle); // One that the system destroyed for the program.
    if (handle && hooks_are_recording())
        add_heap(CALLER(), handle, 0);
    return handle;
}

static BOOL WINAPI destroy_heap(HANDLE handle) {
    forget_heap(CALLER(), handle);
    return next.HeapDestroy(handle);
}

// Committing a part of a reservation makes that part the committer's.
static void *WINAPI map(void *wanted, SIZE_T size, DWORD how, DWORD protection) {
    void *memory = next.VirtualAlloc(wanted, size, how, protection);
    uintptr_t start = (uintptr_t)memory, end = (uintptr_t)(wanted ? wanted : memory) + size;
    end = (end + CPU_PAGE_BYTES - 1) & ~(uintptr_t)(CPU_PAGE_BYTES - 1);
    struct wire_map mapped = {
        .address = start, .size_bytes = end - start, .mapping = MAPPING_ANONYMOUS};
    if (memory && how & (MEM_RESERVE | MEM_COMMIT) && hooks_are_recording())
        notice_send(thread_current(), CALLER(),
                    &(struct notice){.kind = WIRE_MAP, .fields = &mapped});
    return memory;
}

// Before the call, after which another thread may get the address.
static BOOL WINAPI unmap(void *memory, SIZE_T size, DWORD how) {
    if (memory && !size && how == MEM_RELEASE && hooks_are_recording()) {
        MEMORY_BASIC_INFORMATION region;
        DWORD error = GetLastError();
        size_t whole = 0;
        while (VirtualQuery((char *)memory + whole, &region, sizeof region) &&
               region.AllocationBase == memory)
            whole += region.RegionSize;
        SetLastError(error);
        struct wire_range range = {.address = (uintptr_t)memory, .size_bytes = whole};
        notice_send(thread_current(), NO_CALLER,
                    &(struct notice){.kind = WIRE_UNMAP, .fields = &range});
    }
    return next.VirtualFree(memory, size, how);
}

const struct system_hook HEAP_HOOKS[] = {
    SYSTEM_HOOK(HeapAlloc, program_allocates, ROLE_PROGRAM),
    SYSTEM_HOOK(HeapReAlloc, program_reallocates, ROLE_PROGRAM),
    SYSTEM_HOOK(HeapFree, program_frees, ROLE_PROGRAM),
    SYSTEM_HOOK(HeapAlloc, crt_allocates, ROLE_CRT),
    SYSTEM_HOOK(HeapReAlloc, crt_reallocates, ROLE_CRT),
    SYSTEM_HOOK(HeapFree, crt_frees, ROLE_CRT),
    SYSTEM_HOOK(HeapCreate, create_heap, ROLE_PROGRAM),
    SYSTEM_HOOK(HeapDestroy, destroy_heap, ROLE_PROGRAM),
    SYSTEM_HOOK(VirtualAlloc, map, ROLE_PROGRAM),
    SYSTEM_HOOK(VirtualFree, unmap, ROLE_PROGRAM),
    {.name = NULL},
};
