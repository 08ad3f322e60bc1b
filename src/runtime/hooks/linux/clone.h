// For the hook of syscall(): the system calls that start a process or a program, or that change
// its namespaces.
#pragma once

#include "wire/linux/call.h"

#include <stdbool.h>

// syscall() takes up to six words after the number.
typedef long system_call_function(long number, long a, long b, long c, long d, long e, long f);

enum { CALL_CLONE3 = 435 };

#ifdef SYS_fork
enum { CALL_FORK = SYS_fork };
#else
enum { CALL_FORK = SYS_clone };
#endif

ALWAYS_INLINE bool clone_handles_system_call(long number) {
    return number == CALL_FORK || number == SYS_clone || number == CALL_CLONE3 ||
           number == SYS_execve || number == SYS_execveat || number == SYS_unshare ||
           number == SYS_setns;
}

struct system_call {
    system_call_function *make; // libc's syscall().
    long number, arguments[6];
};

// Makes one of those.
long clone_system_call(const struct system_call *call);
