// How the runtime starts: as the DLL, perhaps under a recorder, or linked into a module.
#include "runtime/api/calls.h"
#include "runtime/api/global_live_state.h"
#include "runtime/api/sender.h"
#include "runtime/hooks/windows/hooks.h"
#include "runtime/host.h"
#include "runtime/tracer/control.h"
#include "runtime/windows/image.h"
#include "runtime/windows/os.h"
#include "wire/windows/handover.h"

#include <string.h>

// A section of its own tells other copies where this one's table is, with no export.
#define CALLS_SECTION ".mtrace"

#ifdef _MSC_VER
#pragma section(".mtrace", read, write)
#define IN_CALLS_SECTION __declspec(allocate(".mtrace"))
#else
#define IN_CALLS_SECTION __attribute__((section(CALLS_SECTION), used))
#endif

IN_CALLS_SECTION static const struct runtime_calls *volatile own_calls = &memtrace_runtime_calls;

static const struct runtime_calls *calls_of(HMODULE module) {
    const struct runtime_calls *const *calls = module ? image_section(module, CALLS_SECTION) : NULL;
    return calls ? *calls : NULL;
}

// All copies must agree, and a DLL that is loaded late must not take over from the executable's.
const struct runtime_calls *runtime_find(void) {
    DWORD error = GetLastError();
    const struct runtime_calls *executables = calls_of(GetModuleHandleW(NULL));
    const struct runtime_calls *shared = calls_of(GetModuleHandleW(HANDOVER_LIBRARY));
    SetLastError(error);
    if (shared && (!executables || shared->is_recording()))
        return shared;
    return executables ? executables : own_calls;
}

static void start_from_environment(void) {
    if (runtime_in_charge() == own_calls)
        sender_start_from_environment();
}

#if defined(MEMTRACE_BUILDS_DLL)

static const struct handover *take_handover(void) {
    HMODULE executable = GetModuleHandleW(NULL);
    IMAGE_OPTIONAL_HEADER *header = &image_headers(executable)->OptionalHeader;
    const struct handover *above = image_directory(executable, IMAGE_DIRECTORY_ENTRY_IMPORT);
    if ((uintptr_t)above < (uintptr_t)executable + header->SizeOfImage ||
        !os_is_readable((uintptr_t)(above - 1)) ||
        memcmp(above[-1].magic, HANDOVER_MAGIC, sizeof HANDOVER_MAGIC) != 0)
        return NULL;
    image_write(&header->DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT], &above[-1].imports,
                sizeof above->imports);
    return above - 1;
}

static void join(const struct handover *handover) {
    hooks_follow_children(handover);
    if (!handover->pool) {
        host_install_hooks(false);
        return;
    }
    struct pool *pool = MapViewOfFile(handover->pool, FILE_MAP_WRITE, 0, 0, 0);
    CloseHandle(handover->pool);
    if (!pool)
        return;
    os_set_recorder(handover->recorder);
    static struct pool_view view;
    pool_view_of_whole(&view, pool, pool->settings.buffer_count);
    atomic_store(&pool->problem, tracer_prepare(&view));
    if (atomic_load(&pool->problem) != POOL_PROBLEM_NONE)
        return;
    tracer.is_joined = true;
    tracer.records_malloc = host_install_hooks(true);
    global_live_state_begin_with_program();
    if (!tracer.records_malloc)
        notice_warning(LACK_ALLOCATOR, HOST_LACKS_MALLOC);
}

static void CALLBACK start_later(ULONG_PTR unused) {
    (void)unused;
    start_from_environment();
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *is_at_start);
BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *is_at_start) {
    (void)module;
    const struct handover *handover = reason == DLL_PROCESS_ATTACH ? take_handover() : NULL;
    if (handover)
        join(handover);
    else if (reason == DLL_PROCESS_ATTACH && is_at_start)
        // Connecting under the loader's lock could deadlock. This runs after it, before the
        // program.
        QueueUserAPC(start_later, GetCurrentThread(), 0);
    return TRUE;
}

#elif defined(_MSC_VER)

// Before the program's constructors, which are in .CRT$XCU.
#pragma section(".CRT$XCB", read)
#pragma comment(linker, "/include:memtrace_on_load")
extern void (*const memtrace_on_load)(void);
__declspec(allocate(".CRT$XCB")) void (*const memtrace_on_load)(void) = start_from_environment;

#else

__attribute__((constructor(101))) static void on_load(void) {
    start_from_environment();
}

#endif
