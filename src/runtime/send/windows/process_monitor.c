#include "runtime/send/process_monitor.h"

#include <psapi.h>

enum { PAGE_BYTES = 4096, THREAD_AM_I_LAST = 12 };

void process_monitor_set_inside(struct process_monitor *monitor) {
    monitor->is_inside = true;
    monitor->process = GetCurrentProcess();
    monitor->pids[0] = GetCurrentProcessId();
}

void process_monitor_open(struct process_monitor *monitor) {
    for (size_t i = 0; i < sizeof monitor->pids / sizeof *monitor->pids; i++)
        if (monitor->pids[i])
            control_pipe_open(&monitor->controls[i], monitor->pids[i]);
}

void process_monitor_close(struct process_monitor *monitor) {
    for (size_t i = 0; i < sizeof monitor->pids / sizeof *monitor->pids; i++)
        control_pipe_close(&monitor->controls[i]);
}

void process_monitor_serve(struct process_monitor *monitor,
                           const struct control_handlers *handlers) {
    for (size_t i = 0; i < sizeof monitor->pids / sizeof *monitor->pids; i++)
        control_pipe_serve(&monitor->controls[i], handlers);
}

static enum residence judge(const MEMORY_BASIC_INFORMATION *region, bool follows_guard) {
    if (region->Type == MEM_IMAGE && region->Protect == PAGE_READWRITE)
        return RESIDENT_IN_STATIC_DATA;
    if (region->Type != MEM_PRIVATE)
        return RESIDENT_IN_FILE;
    if (region->AllocationProtect == WIN32_OWN_PROTECTION && region->Protect == PAGE_READWRITE)
        return RESIDENT_IN_TRACER;
    return follows_guard ? RESIDENT_IN_STACK : RESIDENT_IN_ANONYMOUS;
}

static bool find_pages(struct process_monitor *monitor, struct page_runs *runs, uintptr_t address,
                       uintptr_t end, enum residence residence) {
    PSAPI_WORKING_SET_EX_INFORMATION *pages = (void *)monitor->pages;
    size_t first_run = runs->count;
    while (address < end) {
        size_t count = 0;
        for (; count < MONITOR_PAGES_AT_ONCE && address < end; address += PAGE_BYTES)
            pages[count++].VirtualAddress = (void *)address;
        if (!K32QueryWorkingSetEx(monitor->process, pages, (DWORD)(count * sizeof *pages)))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!pages[i].VirtualAttributes.Valid)
                continue;
            page_runs_add(runs, first_run, (uintptr_t)pages[i].VirtualAddress, PAGE_BYTES,
                          residence);
            runs->resident_bytes += PAGE_BYTES;
        }
    }
    return true;
}

bool process_monitor_survey(void *context, struct page_runs *runs) {
    struct process_monitor *monitor = context;
    MEMORY_BASIC_INFORMATION region;
    const void *guarded = NULL;
    for (uintptr_t address = 0;
         VirtualQueryEx(monitor->process, (void *)address, &region, sizeof region);
         address += region.RegionSize) {
        if (region.State != MEM_COMMIT || region.Protect == PAGE_NOACCESS)
            continue;
        if (region.Protect & PAGE_GUARD)
            guarded = region.AllocationBase;
        else if (!find_pages(monitor, runs, address, address + region.RegionSize,
                             judge(&region, guarded == region.AllocationBase)))
            return false;
    }
    // Any other error is that of a process that has ended meanwhile.
    return GetLastError() == ERROR_INVALID_PARAMETER && runs->count;
}

// After main() has called ExitThread(), the process ends with its last thread.
bool process_monitor_is_last_thread(struct process_monitor *monitor) {
    typedef LONG NTAPI query_function(HANDLE, int, void *, ULONG, ULONG *);
    static query_function *query;
    ULONG is_last = 0;
    if (!monitor->is_inside)
        return false;
    if (!query)
        query = (query_function *)win32_function(L"ntdll.dll", "NtQueryInformationThread");
    return query &&
           query(GetCurrentThread(), THREAD_AM_I_LAST, &is_last, sizeof is_last, NULL) == 0 &&
           is_last;
}
