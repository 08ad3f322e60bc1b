// Drives a thread that the calling thread of ours traces, and that has no signal handlers yet.
// Functions that return false have found it ended, or have been refused by the kernel.
#pragma once

#include "base/common.h"

#include <sys/ptrace.h>
#include <sys/types.h>
#include <sys/user.h>

// Gives it what it stopped for, such as a signal, and lets it go on by `how`.
void tracee_pass_on(pid_t tid, int stop_status, enum __ptrace_request how);

// Runs it until it has come back from its next system call, and gives its registers there.
bool tracee_run_past_call(pid_t tid, struct user_regs_struct *registers);
bool tracee_step(pid_t tid);

struct tracee_call {
    long number;
    uint64_t arguments[6];
};

// Has it make a system call, by the instruction at `instruction_addr`, and leaves its registers as
// they were. Returns the result, or -errno.
int64_t tracee_call(pid_t tid, uint64_t instruction_addr, struct tracee_call call);

uint64_t tracee_read_word(pid_t tid, uint64_t address);
// The size is a multiple of a word's.
bool tracee_write(pid_t tid, uint64_t address, const void *bytes, size_t size_bytes);
