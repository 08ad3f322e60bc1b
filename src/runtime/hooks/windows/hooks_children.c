// Calls that start a process. It is made suspended, and the recorder puts the runtime into it.
#include "runtime/hooks/windows/hooks.h"
#include "runtime/write/notices.h"

// A recorder that does not even take a child in this time is stopped, or worse.
enum { MOST_NAPS = 10000 };

static struct {
    BOOL(WINAPI *CreateProcessA)
    (const char *, char *, SECURITY_ATTRIBUTES *, SECURITY_ATTRIBUTES *, BOOL, DWORD, void *,
     const char *, STARTUPINFOA *, PROCESS_INFORMATION *);
    BOOL(WINAPI *CreateProcessW)
    (const wchar_t *, wchar_t *, SECURITY_ATTRIBUTES *, SECURITY_ATTRIBUTES *, BOOL, DWORD, void *,
     const wchar_t *, STARTUPINFOW *, PROCESS_INFORMATION *);
} next;

static struct child_exchange *exchange;
static HANDLE recorder, bell;
static SRWLOCK lock = SRWLOCK_INIT;

void hooks_follow_children(const struct handover *handover) {
    if (!handover->children)
        return;
    exchange = MapViewOfFile(handover->children, FILE_MAP_WRITE, 0, 0, sizeof *exchange);
    CloseHandle(handover->children);
    recorder = handover->recorder;
    bell = handover->bell;
}

static void show_to_recorder(HANDLE child) {
    exchange->child = child;
    atomic_store(&exchange->stage, CHILD_IS_ASKED);
    SetEvent(bell);
    for (int naps = 0; atomic_load(&exchange->stage) != CHILD_IS_IDLE; naps++) {
        if (WaitForSingleObject(recorder, 1) != WAIT_TIMEOUT)
            return;
        if (naps >= MOST_NAPS || atomic_load(&exchange->is_closed))
            atomic_compare_exchange_strong(&exchange->stage, &(uint32_t){CHILD_IS_ASKED},
                                           CHILD_IS_IDLE);
    }
}

static DWORD flags_for(DWORD asked) {
    return exchange ? asked | CREATE_SUSPENDED : asked;
}

static BOOL after_creating(BOOL is_made, DWORD asked_flags, const PROCESS_INFORMATION *made) {
    DWORD error = GetLastError();
    if (is_made && exchange) {
        AcquireSRWLockExclusive(&lock);
        show_to_recorder(made->hProcess);
        ReleaseSRWLockExclusive(&lock);
        if (!(asked_flags & CREATE_SUSPENDED))
            ResumeThread(made->hThread);
    } else if (is_made && tracer_is_recording() && tracer.is_joined &&
               tracer.pool->settings.follows_forks) {
        notice_warning(LACK_UNRECORDED_PROCESS,
                       "a child was not recorded; `memtrace record` follows children");
    }
    SetLastError(error);
    return is_made;
}

static BOOL WINAPI create(const char *program, char *command, SECURITY_ATTRIBUTES *of_process,
                          SECURITY_ATTRIBUTES *of_thread, BOOL inherits, DWORD flags,
                          void *environment, const char *directory, STARTUPINFOA *startup,
                          PROCESS_INFORMATION *made) {
    return after_creating(next.CreateProcessA(program, command, of_process, of_thread, inherits,
                                              flags_for(flags), environment, directory, startup,
                                              made),
                          flags, made);
}

static BOOL WINAPI create_wide(const wchar_t *program, wchar_t *command,
                               SECURITY_ATTRIBUTES *of_process, SECURITY_ATTRIBUTES *of_thread,
                               BOOL inherits, DWORD flags, void *environment,
                               const wchar_t *directory, STARTUPINFOW *startup,
                               PROCESS_INFORMATION *made) {
    return after_creating(next.CreateProcessW(program, command, of_process, of_thread, inherits,
                                              flags_for(flags), environment, directory, startup,
                                              made),
                          flags, made);
}

// CreateProcessAsUser() has no hook: with another token, the child might not be able to load the
// runtime, and would then not start. The recorder notices such a child by its job.
const struct system_hook CHILD_HOOKS[] = {
    SYSTEM_HOOK(CreateProcessA, create, ROLES_ABOVE_KERNEL),
    SYSTEM_HOOK(CreateProcessW, create_wide, ROLES_ABOVE_KERNEL),
    {.name = NULL},
};
