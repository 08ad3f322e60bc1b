#include "record/linux/inject/tracee.h"

#include "record/linux/child_change.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

// With PTRACE_O_TRACESYSGOOD.
enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

void tracee_pass_on(pid_t tid, int stop_status, enum __ptrace_request how) {
    int event = stop_status >> 8, signal_number = stop_status & 0xff;
    if (event == PTRACE_EVENT_STOP && signal_number != SIGTRAP)
        ptrace(PTRACE_LISTEN, tid, NULL, NULL); // Job control has stopped it, until a SIGCONT.
    else
        ptrace(how, tid, NULL, event ? 0L : (long)signal_number);
}

// Its end is not consumed: that is for its parent.
static bool run_until(pid_t tid, enum __ptrace_request how, int wanted_status) {
    if (ptrace(how, tid, NULL, NULL) != 0)
        return false;
    for (;;) {
        siginfo_t change = {0};
        int result = child_change_wait(P_PID, tid, &change, WSTOPPED | WEXITED | WNOWAIT | __WALL);
        if (result != 0 && errno == EINTR)
            continue;
        if (result != 0 || change.si_code != CLD_TRAPPED)
            return false;
        if (change.si_status == wanted_status)
            return true;
        tracee_pass_on(tid, change.si_status, how);
    }
}

bool tracee_run_past_call(pid_t tid, struct user_regs_struct *registers) {
    // It stops as it enters a call, with this in the place of the result, and again as it leaves.
    do {
        if (!run_until(tid, PTRACE_SYSCALL, SYSTEM_CALL_STOP) ||
            ptrace(PTRACE_GETREGS, tid, NULL, registers) != 0)
            return false;
    } while ((int64_t)registers->rax == -ENOSYS);
    return true;
}

bool tracee_step(pid_t tid) {
    return run_until(tid, PTRACE_SINGLESTEP, SIGTRAP);
}

int64_t tracee_call(pid_t tid, uint64_t instruction_addr, struct tracee_call call) {
    struct user_regs_struct saved, registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) != 0)
        return -ESRCH;
    registers = saved;
    registers.rip = instruction_addr;
    registers.rax = (uint64_t)call.number;
    registers.rdi = call.arguments[0];
    registers.rsi = call.arguments[1];
    registers.rdx = call.arguments[2];
    registers.r10 = call.arguments[3];
    registers.r8 = call.arguments[4];
    registers.r9 = call.arguments[5];
    bool is_done =
        ptrace(PTRACE_SETREGS, tid, NULL, &registers) == 0 && tracee_run_past_call(tid, &registers);
    return ptrace(PTRACE_SETREGS, tid, NULL, &saved) == 0 && is_done ? (int64_t)registers.rax
                                                                     : -ESRCH;
}

uint64_t tracee_read_word(pid_t tid, uint64_t address) {
    errno = 0;
    long word = ptrace(PTRACE_PEEKDATA, tid, address, NULL);
    return errno ? 0 : (uint64_t)word;
}

bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t size_bytes) {
    for (size_t done = 0; done < size_bytes; done += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + done, sizeof word);
        if (ptrace(PTRACE_POKEDATA, tid, address + done, word) != 0)
            return false;
    }
    return true;
}
