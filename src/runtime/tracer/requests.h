// What the program asks of the recorder and then waits for: readings of resident memory, and
// snapshots.
#pragma once

#include "runtime/tracer/tracer.h"

// Has resident memory measured, and waits for that up to `wait_ns`.
void tracer_read_rss(uint64_t wait_ns);
// The same, for as long as a mark may wait.
void tracer_read_rss_for_mark(void);
// The process is about to end.
void tracer_read_last_rss(void);

// Waits for the recorder to take one. Returns 0, or an errno value.
int tracer_snapshot(void);
// If one is wanted. Only in our own process, which is about to end.
void tracer_take_exit_snapshot(void);
// The last thing before the process ends: tells its status, and takes that snapshot.
void tracer_note_exit(int status);
