// Notices the processes of a run that were started past the hooks, as by WinExec() or
// CreateProcessAsUser(). They cannot be recorded, so the trace must say that it lacks them.
//
// The first process is put into a job with no limits, which then reports each of its descendants.
// One thread makes all the calls.
#pragma once

#include "base/os/windows/win32.h"
#include "record/run_messages.h"

struct stray {
    pid_t pid;
    char *path; // NULL if it had ended before we could look.
};

// A zeroed one notices nothing.
struct stray_watch {
    HANDLE job, port;
    ARRAY(struct stray) unmet;
};

// Before the process runs.
bool stray_watch_start(struct stray_watch *watch, HANDLE process, struct error *err);
void stray_watch_free(struct stray_watch *watch);

// As often as is convenient.
void stray_watch_look(struct stray_watch *watch);
// That process is no stray.
void stray_watch_meet(struct stray_watch *watch, pid_t pid);
// At the end of the run: notes each one as a lack.
void stray_watch_report(struct stray_watch *watch, struct run_messages *messages);
