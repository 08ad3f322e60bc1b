#include "runtime/host.h"

#include "runtime/hooks/windows/hooks.h"
#include "runtime/windows/modules.h"
#include "wire/windows/command_line.h"

#include <errno.h>
#include <string.h>

const char HOST_LACKS_MALLOC[] =
    "calls of malloc are not recorded: the system forbids hooking them";

static HANDLE own_thread;
static void (*own_work)(void);

struct caller_state host_save_caller(void) {
    DWORD error = GetLastError();
    return (struct caller_state){.saved_errno = errno, .last_error = error};
}

void host_restore_caller(struct caller_state saved) {
    errno = saved.saved_errno;
    SetLastError(saved.last_error);
}

void host_start(void) {}

// The module table has a lock of its own.
void host_with_fixed_modules(void (*function)(void *), void *context) {
    function(context);
}

bool host_install_hooks(bool wants_malloc) {
    hooks_start(wants_malloc);
    return modules_hook_all() && wants_malloc;
}

void host_watch_endings(bool watches_crashes) {
    hooks_watch_crashes(watches_crashes);
    events_follow_loader(); // Another thread may have loaded a library as the recording began.
}

void host_ignore_crashes(void) {
    hooks_watch_crashes(false);
}

static DWORD WINAPI run_own_work(void *unused) {
    (void)unused;
    own_work();
    return 0;
}

int host_start_thread(void (*run)(void)) {
    DWORD id;
    own_work = run;
    HANDLE thread = CreateThread(NULL, 0, run_own_work, NULL, CREATE_SUSPENDED, &id);
    if (!thread)
        return EAGAIN;
    if (own_thread)
        CloseHandle(own_thread);
    own_thread = thread;
    atomic_store(&hooks_ignored_thread, id);
    ResumeThread(thread);
    return 0;
}

// A thread starts and ends under the loader's lock, which a DLL's constructors and destructors
// hold.
bool host_may_await_thread(void) {
    return false;
}

// Not for long, for the same reason. A process that exits while its thread is half gone can hang.
void host_join_thread(void) {
    enum { PATIENCE_MILLISECONDS = 100 };
    WaitForSingleObject(own_thread, PATIENCE_MILLISECONDS);
}

bool host_thread_lives(void) {
    DWORD error = GetLastError();
    bool lives = WaitForSingleObject(own_thread, 0) == WAIT_TIMEOUT;
    SetLastError(error);
    return lives;
}

int host_write_quietly(int (*write_file)(const void *), const void *context) {
    return write_file(context);
}

size_t host_read_arguments(char *arguments, size_t capacity) {
    return command_line_split(GetCommandLineW(), arguments, capacity);
}

const char *host_variable(const char *name, char *buffer, size_t capacity) {
    DWORD length = GetEnvironmentVariableA(name, buffer, (DWORD)capacity);
    if (length >= capacity) { // Too long for any use: make it one that is refused.
        memset(buffer, '?', capacity - 1);
        buffer[capacity - 1] = '\0';
    }
    return length ? buffer : NULL;
}

struct name_service host_name_service(void) {
    return (struct name_service){.find = socket_find_addresses, .release = freeaddrinfo};
}

void host_complain(const char *text, const char *reason) {
    const char *const parts[] = {text, ": ", reason, "\r\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), parts[i], (DWORD)strlen(parts[i]), &(DWORD){0},
                  NULL);
}
