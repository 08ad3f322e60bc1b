// Calls that load code, name a thread or end the process.
#include "runtime/api/sender.h"
#include "runtime/hooks/windows/hooks.h"
#include "runtime/tracer/requests.h"
#include "runtime/windows/modules.h"
#include "runtime/write/notices.h"

static struct {
    FARPROC(WINAPI *GetProcAddress)(HMODULE, const char *);
    HMODULE(WINAPI *LoadLibraryA)(const char *);
    HMODULE(WINAPI *LoadLibraryW)(const wchar_t *);
    HMODULE(WINAPI *LoadLibraryExA)(const char *, HANDLE, DWORD);
    HMODULE(WINAPI *LoadLibraryExW)(const wchar_t *, HANDLE, DWORD);
    HRESULT(WINAPI *SetThreadDescription)(HANDLE, const wchar_t *);
    void(WINAPI *ExitProcess)(UINT);
    BOOL(WINAPI *TerminateProcess)(HANDLE, UINT);
    LPTOP_LEVEL_EXCEPTION_FILTER(WINAPI *SetUnhandledExceptionFilter)(LPTOP_LEVEL_EXCEPTION_FILTER);
} next;

// Ours stays in front of the program's, from the first recording that watches for crashes.
static atomic_bool has_filter, watches_crashes;
static _Atomic uintptr_t programs_filter;

// Imports that are loaded late come this way too.
static FARPROC WINAPI find_function(HMODULE module, const char *name) {
    FARPROC function = next.GetProcAddress(module, name);
    any_function *hook = function ? hooks_find((any_function *)function, ROLE_PROGRAM) : NULL;
    return hook ? (FARPROC)hook : function;
}

static HMODULE after_loading(HMODULE module) {
    modules_hook_newest();
    return module;
}

static HMODULE WINAPI load(const char *name) {
    return after_loading(next.LoadLibraryA(name));
}

static HMODULE WINAPI load_wide(const wchar_t *name) {
    return after_loading(next.LoadLibraryW(name));
}

static HMODULE WINAPI load_with_flags(const char *name, HANDLE file, DWORD flags) {
    return after_loading(next.LoadLibraryExA(name, file, flags));
}

static HMODULE WINAPI load_wide_with_flags(const wchar_t *name, HANDLE file, DWORD flags) {
    return after_loading(next.LoadLibraryExW(name, file, flags));
}

static HRESULT WINAPI name_thread(HANDLE thread, const wchar_t *description) {
    HRESULT result = next.SetThreadDescription(thread, description);
    if (SUCCEEDED(result) && description && tracer_is_recording()) {
        char name[WIRE_NAME_BYTES];
        DWORD error = GetLastError();
        win32_to_utf8(description, -1, name, sizeof name);
        notice_thread_renamed(GetThreadId(thread), name);
        SetLastError(error);
    }
    return result;
}

// The system ends the sender's thread before it runs the DLLs' destructors.
static void WINAPI exit_process(UINT status) {
    if (tracer.is_joined) {
        atomic_store(&tracer.pool->has_begun_exit, 1);
        tracer_read_last_rss();
    }
    sender_stop(ENDING_EXIT, (int)status);
    next.ExitProcess(status);
}

static BOOL WINAPI terminate_process(HANDLE process, UINT status) {
    if (GetProcessId(process) == GetCurrentProcessId())
        sender_flush_ending(win32_is_exception(status) ? ENDING_EXCEPTION : ENDING_ABRUPT_EXIT,
                            (int)status);
    return next.TerminateProcess(process, status);
}

static LONG WINAPI on_crash(EXCEPTION_POINTERS *exception) {
    LPTOP_LEVEL_EXCEPTION_FILTER filter =
        (LPTOP_LEVEL_EXCEPTION_FILTER)atomic_load(&programs_filter);
    bool flushes = atomic_load(&watches_crashes);
    if (flushes)
        sender_flush_ending(ENDING_EXCEPTION, (int)exception->ExceptionRecord->ExceptionCode);
    LONG verdict = filter ? filter(exception) : EXCEPTION_CONTINUE_SEARCH;
    if (flushes && verdict == EXCEPTION_CONTINUE_EXECUTION)
        sender_flush_ending(ENDING_UNKNOWN, 0);
    return verdict;
}

static LPTOP_LEVEL_EXCEPTION_FILTER WINAPI set_filter(LPTOP_LEVEL_EXCEPTION_FILTER filter) {
    if (!atomic_load(&has_filter))
        return next.SetUnhandledExceptionFilter(filter);
    return (LPTOP_LEVEL_EXCEPTION_FILTER)atomic_exchange(&programs_filter, (uintptr_t)filter);
}

void hooks_watch_crashes(bool watches) {
    atomic_store(&watches_crashes, watches);
    if (watches && !atomic_exchange(&has_filter, true))
        atomic_store(&programs_filter, (uintptr_t)next.SetUnhandledExceptionFilter(on_crash));
}

const struct system_hook PROCESS_HOOKS[] = {
    SYSTEM_HOOK(GetProcAddress, find_function, ROLE_PROGRAM),
    SYSTEM_HOOK(LoadLibraryA, load, ROLE_PROGRAM),
    SYSTEM_HOOK(LoadLibraryW, load_wide, ROLE_PROGRAM),
    SYSTEM_HOOK(LoadLibraryExA, load_with_flags, ROLE_PROGRAM),
    SYSTEM_HOOK(LoadLibraryExW, load_wide_with_flags, ROLE_PROGRAM),
    SYSTEM_HOOK(SetThreadDescription, name_thread, ROLES_ABOVE_KERNEL),
    SYSTEM_HOOK(ExitProcess, exit_process, ROLES_ABOVE_KERNEL),
    SYSTEM_HOOK(TerminateProcess, terminate_process, ROLES_ABOVE_KERNEL),
    SYSTEM_HOOK(SetUnhandledExceptionFilter, set_filter, ROLES_ABOVE_KERNEL),
    {.name = NULL},
};
