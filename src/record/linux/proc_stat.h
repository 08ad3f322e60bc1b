// What /proc/PID/stat says of a process. It can be read until the process is reaped.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { PROC_NAME_BYTES = 16 };

struct proc_stat {
    char name[PROC_NAME_BYTES]; // Of its first thread.
    bool is_zombie;             // All its threads have ended...
    int exit_status;            // ...with this status, as wait() gives it.
    uint64_t age_ns;
    uint64_t child_faults; // The page faults of the children that it has waited for.
};

bool proc_stat_read(pid_t pid, struct proc_stat *stat);
