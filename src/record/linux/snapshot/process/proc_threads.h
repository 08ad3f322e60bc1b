// What /proc says about the threads of another process.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"

#include <sys/types.h>

// One of a thread's files, for reading. -1 and errno if that fails.
int proc_open_of_thread(pid_t pid, pid_t tid, const char *name);
// The start of such a file, or "".
void proc_read_text(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity);

void proc_list_threads(pid_t pid, u32_array *tids);
// Its id in its own PID namespace.
uint32_t proc_inner_thread_id(pid_t pid, pid_t tid);
// Also while it is still listed, as a zombie.
bool proc_thread_has_ended(pid_t pid, pid_t tid);

// After ptrace, or a file of /proc, has set errno: names the setting that is in the way.
bool proc_explain_refusal(pid_t pid, pid_t tid, struct error *err);
