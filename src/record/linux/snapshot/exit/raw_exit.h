// Looks in a process's code for an exit that no hook can see: the system call exit_group, made
// without libc. Every Go program ends that way.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Whether it has one, and does not also use ptrace on itself, which a watch would prevent. From any
// thread; each file is read only once.
bool raw_exit_needs_watch(pid_t pid);
