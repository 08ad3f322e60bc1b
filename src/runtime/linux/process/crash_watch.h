// Catches the signals of a crash, to record it, to take any snapshot that is wanted, and to get a
// recording's last events out. Each then ends the process as it would have, with the same status
// and the same core dump.
//
// Our handler takes the place of the default action, whenever that is the program's. A handler of
// the program's stays in place: it mostly ends by restoring the default, and then ours comes back.
// Only where the kernel or abort() would restore the default unseen does ours run first.
#pragma once

#include <signal.h>

void crash_watch_start(void);
void crash_watch_stop(void);

// The rest is for the hooks of the functions that set an action, which hide ours from the program.

typedef int sigaction_function(int number, const struct sigaction *action, struct sigaction *old);

// The function that the hook stands in front of, or NULL. Before the watch starts.
void crash_watch_use(sigaction_function *unhooked);
// If the action is ours, makes it the one that the program believes in.
void crash_watch_disguise(int number, struct sigaction *action);
// After the program has set the signal's action.
void crash_watch_follow_change(int number);
