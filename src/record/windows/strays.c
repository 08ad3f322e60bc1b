#include "record/windows/strays.h"

#include "base/path.h"
#include "record/windows/program.h"

bool stray_watch_start(struct stray_watch *watch, HANDLE process, struct error *err) {
    watch->job = CreateJobObjectW(NULL, NULL);
    watch->port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
    JOBOBJECT_ASSOCIATE_COMPLETION_PORT reports = {.CompletionPort = watch->port};
    // Without this, CreateProcess() would fail for a program that asks to leave the job.
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    if (watch->job && watch->port &&
        SetInformationJobObject(watch->job, JobObjectAssociateCompletionPortInformation, &reports,
                                sizeof reports) &&
        SetInformationJobObject(watch->job, JobObjectExtendedLimitInformation, &limits,
                                sizeof limits) &&
        AssignProcessToJobObject(watch->job, process))
        return true;
    error_from_windows(err, "a child that is started past memtrace's hooks would go unnoticed");
    return error_add_hint(err, "leave children out with --only first");
}

void stray_watch_free(struct stray_watch *watch) {
    win32_handle_cleanup(&watch->job);
    win32_handle_cleanup(&watch->port);
    array_each (stray, &watch->unmet)
        free(stray->path);
    array_free(&watch->unmet);
}

// The system starts these for a new console, and after a crash.
static bool is_systems_helper(const char *path) {
    return path && (strcasecmp(path_last_element(path), "conhost.exe") == 0 ||
                    strcasecmp(path_last_element(path), "WerFault.exe") == 0);
}

void stray_watch_look(struct stray_watch *watch) {
    DWORD message;
    ULONG_PTR unused;
    OVERLAPPED *subject;
    while (watch->port && GetQueuedCompletionStatus(watch->port, &message, &unused, &subject, 0)) {
        if (message != JOB_OBJECT_MSG_NEW_PROCESS)
            continue;
        DWORD pid = (DWORD)(uintptr_t)subject;
        CLEANUP(win32_handle_cleanup)
        HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
        CLEANUP(memory_cleanup) char *path = process ? program_path_of(process) : NULL;
        if (!is_systems_helper(path))
            array_push(&watch->unmet, (struct stray){.pid = (pid_t)pid, .path = TAKE(path)});
    }
}

void stray_watch_meet(struct stray_watch *watch, pid_t pid) {
    stray_watch_look(watch);
    // An earlier process may have had the same id.
    for (size_t i = watch->unmet.count; i--;) {
        struct stray *stray = &watch->unmet.items[i];
        if (stray->pid != pid)
            continue;
        free(stray->path);
        memmove(stray, stray + 1, (--watch->unmet.count - i) * sizeof *stray);
        return;
    }
}

void stray_watch_report(struct stray_watch *watch, struct run_messages *messages) {
    stray_watch_look(watch);
    array_each (stray, &watch->unmet) {
        struct error cause;
        error_set(&cause,
                  "%s was not recorded: it was started past memtrace's hooks, as by WinExec(), "
                  "CreateProcessAsUser() or a process that is not followed",
                  stray->path ? path_last_element(stray->path) : "a child");
        error_add_hint(&cause,
                       "record that program by itself, or leave children out with --only first");
        run_messages_note_unrecorded(messages, &cause);
    }
}
