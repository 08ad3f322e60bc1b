// A recording that the program starts itself: one thread reads the rings in the recorder's place.
// Failures are errno values. Nothing here changes errno.
#pragma once

#include "wire/records.h"

#include <stdbool.h>

// As the public functions.
int sender_start_file(const char *path, unsigned flags);
int sender_start_socket(const char *host, int port, unsigned flags);
int sender_flush(void);
int sender_shutdown(void);

// As MEMTRACE_CONNECT says, if it is set. A failure is told on stderr.
void sender_start_from_environment(void);

// In this process, not in one that it was forked from. The next two do nothing unless it is.
bool sender_is_running(void);

int sender_stop(enum ending ending, int status);
// For an ending that is about to come, and that may still not. A signal handler may call it.
void sender_flush_ending(enum ending ending, int status);

void sender_after_fork(void);
