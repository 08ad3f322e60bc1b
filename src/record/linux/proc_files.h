// A process's files in /proc.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// False when /proc is missing, or is another PID namespace's, which has other processes under the
// same numbers.
bool proc_is_usable(void);
// For reading. -1 if the file cannot be opened, or /proc is not usable.
int proc_open(pid_t pid, const char *name);
// 0 if it is not known.
pid_t proc_parent(pid_t pid);
// The path of its executable, which for a script is the interpreter. The caller frees it. It is ""
// if it is not known.
char *proc_executable(pid_t pid);
// Its short name, as `ps` shows it, or "". The caller frees it.
char *proc_name(pid_t pid);
