#include "record/linux/child_change.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/ptrace.h>

// gVisor reports a stop for ptrace as a death by this signal, which does not exist.
enum { GVISOR_STOP = 0x7f };
enum { SIGNAL_BITS = 0x7f };

// A stop for an event or a system call has its whole status in the code of its signal.
static int status_of_stop(pid_t tid) {
    siginfo_t cause = {0};
    ptrace(PTRACE_GETSIGINFO, tid, NULL, &cause);
    bool is_event = cause.si_code > SI_KERNEL && (cause.si_code & SIGNAL_BITS) == cause.si_signo;
    return is_event ? cause.si_code : cause.si_signo;
}

int child_change_wait(idtype_t kind, pid_t id, siginfo_t *change, int flags) {
    int result = waitid(kind, (id_t)id, change, flags);
    if (result == 0 && change->si_pid && change->si_code == CLD_KILLED &&
        change->si_status == GVISOR_STOP) {
        change->si_code = CLD_TRAPPED;
        change->si_status = status_of_stop(change->si_pid);
    }
    return result;
}
