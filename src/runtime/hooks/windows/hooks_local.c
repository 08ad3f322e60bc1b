// LocalAlloc(), GlobalAlloc(), CoTaskMemAlloc() and their kin. They are one allocator, whose
// blocks may be freed through any of the three, so they are one heap of the trace.
//
// Its blocks pass between the program and the system. A block is recorded if the program allocates
// it, and its end whoever frees it. The free of a block that the system made, as FormatMessage()
// does, is left out, so that it is not taken for a mistake.
#include "runtime/api/calls.h"
#include "runtime/hooks/windows/hooks.h"
#include "runtime/hooks/windows/known_blocks.h"
#include "runtime/windows/image.h"

static struct {
    void *(WINAPI *LocalAlloc)(UINT, SIZE_T);
    void *(WINAPI *LocalReAlloc)(void *, SIZE_T, UINT);
    void *(WINAPI *LocalFree)(void *);
    void *(WINAPI *GlobalAlloc)(UINT, SIZE_T);
    void *(WINAPI *GlobalReAlloc)(void *, SIZE_T, UINT);
    void *(WINAPI *GlobalFree)(void *);
    void *(WINAPI *CoTaskMemAlloc)(SIZE_T);
    void *(WINAPI *CoTaskMemRealloc)(void *, SIZE_T);
    void(WINAPI *CoTaskMemFree)(void *);
} next;

static uint32_t heap_number;
static INIT_ONCE heap_creation = INIT_ONCE_STATIC_INIT;
static HMODULE volatile com_module;

static BOOL CALLBACK create_heap(INIT_ONCE *once, void *unused, void **result) {
    (void)once, (void)unused, (void)result;
    heap_number = calls_create_heap(NO_CALLER, "LocalAlloc", WIRE_PARENT_NONE, 0);
    return TRUE;
}

static uint32_t heap(void) {
    InitOnceExecuteOnce(&heap_creation, create_heap, NULL, NULL);
    return heap_number;
}

// A moveable block's handle is not its address, and an empty one has none.
static uintptr_t address_of(void *handle) {
    DWORD error = GetLastError();
    void *address = LocalLock(handle);
    if (address && address != handle)
        LocalUnlock(handle);
    SetLastError(error);
    return (uintptr_t)address;
}

static void before_freeing(struct caller caller, void *handle) {
    uintptr_t address = known_blocks_take((uintptr_t)handle);
    if (address && hooks_are_recording())
        events_heap_free(caller, heap(), address);
}

static bool remember(void *handle, uintptr_t address) {
    // If it is still known, the system has freed an earlier block past the hooks.
    before_freeing(NO_CALLER, handle);
    if (known_blocks_add((uintptr_t)handle, address))
        return true;
    events_count_drop();
    return false;
}

static void *after_allocating(struct caller caller, void *handle, bool is_moveable, SIZE_T size) {
    if (!handle || !hooks_are_recording())
        return handle;
    uintptr_t address = is_moveable ? address_of(handle) : (uintptr_t)handle;
    if (address && remember(handle, address))
        events_heap_allocate(caller, heap(), address, size);
    return handle;
}

struct reallocation {
    struct caller caller;
    bool is_of_program;
    void *old_handle;
    uintptr_t old_address; // 0 if the block is not known.
};

static struct reallocation before_reallocating(struct caller caller, bool is_of_program,
                                               void *handle) {
    uintptr_t address = known_blocks_take((uintptr_t)handle);
    if (address && hooks_are_recording())
        events_heap_reallocate_begin(caller, heap(), address);
    return (struct reallocation){.caller = caller,
                                 .is_of_program = is_of_program,
                                 .old_handle = handle,
                                 .old_address = address};
}

static void *after_reallocating(struct reallocation call, void *handle, bool is_moveable,
                                SIZE_T size) {
    if (!call.old_address)
        return call.is_of_program ? after_allocating(call.caller, handle, is_moveable, size)
                                  : handle;
    if (!hooks_are_recording())
        return handle;
    if (!handle) {
        remember(call.old_handle, call.old_address);
        return NULL;
    }
    uintptr_t address = is_moveable ? address_of(handle) : (uintptr_t)handle;
    if (address && remember(handle, address))
        events_heap_reallocate(call.caller, heap(), address, size, call.old_address);
    else
        events_heap_free(call.caller, heap(), call.old_address);
    return handle;
}

// The flags of the Local and the Global functions have the same values.
static void *reallocate(struct caller caller, bool is_of_program,
                        void *(WINAPI *real)(void *, SIZE_T, UINT), void *old_handle, SIZE_T size,
                        UINT flags) {
    struct reallocation call = before_reallocating(caller, is_of_program, old_handle);
    void *handle = real(old_handle, size, flags);
    if (handle && flags & LMEM_MODIFY)
        size = LocalSize(handle); // The call has ignored the one that it was given.
    return after_reallocating(call, handle, true, size);
}

static void *reallocate_for_task(struct caller caller, bool is_of_program, void *block,
                                 SIZE_T size) {
    if (block && !size) {
        before_freeing(caller, block);
        return next.CoTaskMemRealloc(block, size);
    }
    struct reallocation call = before_reallocating(caller, is_of_program, block);
    return after_reallocating(call, next.CoTaskMemRealloc(block, size), false, size);
}

#define RECORDED_CALLER() (hooks_are_recording() ? CALLER() : NO_CALLER)

static void *WINAPI allocate_local(UINT flags, SIZE_T size) {
    return after_allocating(RECORDED_CALLER(), next.LocalAlloc(flags, size), flags & LMEM_MOVEABLE,
                            size);
}

static void *WINAPI allocate_global(UINT flags, SIZE_T size) {
    return after_allocating(RECORDED_CALLER(), next.GlobalAlloc(flags, size), flags & GMEM_MOVEABLE,
                            size);
}

static void *WINAPI allocate_for_task(SIZE_T size) {
    return after_allocating(RECORDED_CALLER(), next.CoTaskMemAlloc(size), false, size);
}

static void *WINAPI program_reallocates_local(void *handle, SIZE_T size, UINT flags) {
    return reallocate(RECORDED_CALLER(), true, next.LocalReAlloc, handle, size, flags);
}

static void *WINAPI system_reallocates_local(void *handle, SIZE_T size, UINT flags) {
    return reallocate(RECORDED_CALLER(), false, next.LocalReAlloc, handle, size, flags);
}

static void *WINAPI program_reallocates_global(void *handle, SIZE_T size, UINT flags) {
    return reallocate(RECORDED_CALLER(), true, next.GlobalReAlloc, handle, size, flags);
}

static void *WINAPI system_reallocates_global(void *handle, SIZE_T size, UINT flags) {
    return reallocate(RECORDED_CALLER(), false, next.GlobalReAlloc, handle, size, flags);
}

static void *WINAPI program_reallocates_for_task(void *block, SIZE_T size) {
    return reallocate_for_task(RECORDED_CALLER(), true, block, size);
}

static void *WINAPI system_reallocates_for_task(void *block, SIZE_T size) {
    return reallocate_for_task(RECORDED_CALLER(), false, block, size);
}

static void *WINAPI free_local(void *handle) {
    before_freeing(RECORDED_CALLER(), handle);
    return next.LocalFree(handle);
}

static void *WINAPI free_global(void *handle) {
    before_freeing(RECORDED_CALLER(), handle);
    return next.GlobalFree(handle);
}

static void WINAPI free_for_task(void *block) {
    before_freeing(RECORDED_CALLER(), block);
    next.CoTaskMemFree(block);
}

const struct system_hook LOCAL_HOOKS[] = {
    SYSTEM_HOOK(LocalAlloc, allocate_local, ROLE_PROGRAM),
    SYSTEM_HOOK(LocalReAlloc, program_reallocates_local, ROLE_PROGRAM),
    SYSTEM_HOOK(LocalReAlloc, system_reallocates_local, ROLE_SYSTEM),
    SYSTEM_HOOK(LocalFree, free_local, ROLE_PROGRAM | ROLE_SYSTEM),
    SYSTEM_HOOK(GlobalAlloc, allocate_global, ROLE_PROGRAM),
    SYSTEM_HOOK(GlobalReAlloc, program_reallocates_global, ROLE_PROGRAM),
    SYSTEM_HOOK(GlobalReAlloc, system_reallocates_global, ROLE_SYSTEM),
    SYSTEM_HOOK(GlobalFree, free_global, ROLE_PROGRAM | ROLE_SYSTEM),
    {.name = NULL},
};

static const struct system_hook COM_HOOKS[] = {
    SYSTEM_HOOK(CoTaskMemAlloc, allocate_for_task, ROLE_PROGRAM),
    SYSTEM_HOOK(CoTaskMemRealloc, program_reallocates_for_task, ROLE_PROGRAM),
    SYSTEM_HOOK(CoTaskMemRealloc, system_reallocates_for_task, ROLE_SYSTEM),
    SYSTEM_HOOK(CoTaskMemFree, free_for_task, ROLE_PROGRAM | ROLE_SYSTEM),
    {.name = NULL},
};

void hooks_com_meet(HMODULE module) {
    if (com_module)
        return;
    for (const struct system_hook *hook = COM_HOOKS; hook->name; hook++)
        *hook->real = image_export(module, hook->name);
    com_module = module;
}

void hooks_com_forget(HMODULE module) {
    if (com_module == module)
        com_module = NULL;
}

any_function *hooks_com_find(any_function *function, enum module_role role) {
    for (const struct system_hook *hook = COM_HOOKS; com_module && hook->name; hook++)
        if (*hook->real == function && hook->roles & role)
            return hook->hook;
    return NULL;
}
