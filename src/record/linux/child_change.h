// Waits for a child, or a thread that we trace, to stop or end.
#pragma once

#include <sys/wait.h>

// As waitid(), and with the same answer under gVisor as on Linux. The status of a stop for ptrace
// is right only on the thread that traces.
int child_change_wait(idtype_t kind, pid_t id, siginfo_t *change, int flags);
