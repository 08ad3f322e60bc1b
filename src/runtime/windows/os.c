#include "runtime/windows/os.h"

#include "runtime/windows/modules.h"

#include <wchar.h>

enum { THREAD_NAME_INFORMATION = 38, MOST_NAME_UNITS = 256 };

typedef LONG NTAPI query_function(HANDLE, int, void *, ULONG, ULONG *);

static DWORD mark_slot = TLS_OUT_OF_INDEXES;
static HANDLE recorder;
static query_function *query_thread;
static char program_name[WIRE_NAME_BYTES];

enum pool_problem os_prepare(bool is_new_process) {
    if (is_new_process && mark_slot == TLS_OUT_OF_INDEXES) {
        wchar_t path[MAX_PATH] = L"";
        GetModuleFileNameW(NULL, path, MAX_PATH);
        const wchar_t *slash = wcsrchr(path, L'\\');
        win32_to_utf8(slash ? slash + 1 : path, -1, program_name, sizeof program_name);
        query_thread = (query_function *)win32_function(L"ntdll.dll", "NtQueryInformationThread");
        mark_slot = TlsAlloc();
    }
    return mark_slot == TLS_OUT_OF_INDEXES ? POOL_PROBLEM_NO_MEMORY : POOL_PROBLEM_NONE;
}

// Any thread may be given a new one by the system at any time.
const char *os_lone_thread_flag(void) {
    return NULL;
}

uint32_t cpu_thread_mark(uintptr_t thread_pointer) {
    static _Atomic uint32_t last_mark;
    (void)thread_pointer;
    DWORD error = GetLastError();
    uintptr_t mark = (uintptr_t)TlsGetValue(mark_slot);
    if (UNLIKELY(!mark))
        TlsSetValue(mark_slot, (void *)(mark = (uintptr_t)atomic_fetch_add(&last_mark, 1) + 1));
    SetLastError(error);
    return (uint32_t)mark;
}

void os_set_recorder(HANDLE process) {
    recorder = process;
}

bool os_sees_recorder(const struct pool_settings *settings) {
    return atomic_load(&settings->recorder.owner) != 0;
}

void os_check_recorder(struct pool_settings *settings) {
    DWORD error = GetLastError();
    if (recorder && WaitForSingleObject(recorder, 0) != WAIT_TIMEOUT)
        atomic_store(&settings->recorder.owner, 0);
    SetLastError(error);
}

void *os_map_wiped_on_fork(size_t size_bytes) {
    return system_map(size_bytes);
}

bool os_is_readable(uintptr_t address) {
    MEMORY_BASIC_INFORMATION region;
    DWORD error = GetLastError();
    bool is_readable = VirtualQuery((void *)address, &region, sizeof region) &&
                       region.State == MEM_COMMIT &&
                       !(region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE));
    SetLastError(error);
    return is_readable;
}

uint64_t os_sleep(uint64_t duration_ns) {
    enum { NS_PER_MILLISECOND = 1000000, LONGEST_NS = 100 * NS_PER_MILLISECOND };
    uint64_t before_ns = system_monotonic_ns();
    Sleep((DWORD)(duration_ns / NS_PER_MILLISECOND + 1));
    // Time spent stopped, as by a debugger, is not time spent waiting.
    uint64_t slept_ns = system_monotonic_ns() - before_ns;
    return slept_ns < LONGEST_NS ? slept_ns : LONGEST_NS;
}

uint32_t os_process_id(void) {
    return GetCurrentProcessId();
}

uint32_t os_thread_id(void) {
    return GetCurrentThreadId();
}

uint32_t os_acting_thread_id(void) {
    return GetCurrentThreadId();
}

bool os_thread_has_ended(uint32_t pid, uint32_t tid) {
    DWORD error = GetLastError();
    HANDLE thread = OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid);
    bool has_ended = thread ? WaitForSingleObject(thread, 0) == WAIT_OBJECT_0 ||
                                  GetProcessIdOfThread(thread) != pid
                            : GetLastError() == ERROR_INVALID_PARAMETER;
    if (thread)
        CloseHandle(thread);
    SetLastError(error);
    return has_ended;
}

// GetThreadDescription() would allocate.
void os_thread_name(char name[WIRE_NAME_BYTES]) {
    struct {
        USHORT size_bytes, capacity_bytes;
        const wchar_t *text;
        wchar_t room[MOST_NAME_UNITS];
    } found = {0};
    DWORD error = GetLastError();
    if (query_thread &&
        query_thread(GetCurrentThread(), THREAD_NAME_INFORMATION, &found, sizeof found, NULL) ==
            0 &&
        found.size_bytes)
        win32_to_utf8(found.text, found.size_bytes / 2, name, WIRE_NAME_BYTES);
    else
        memcpy(name, program_name, WIRE_NAME_BYTES);
    SetLastError(error);
}

// Nothing interrupts a thread as a signal does.
uint64_t os_block_signals(void) {
    return 0;
}

void os_restore_signals(uint64_t mask) {
    (void)mask;
}

bool os_is_on_signal_stack(void) {
    return false;
}
