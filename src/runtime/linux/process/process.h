// What the runtime does when the process forks or exits.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// fork()'s handlers, for the calls that run none. The first returns the number of the fork, or 0 if
// its child is not followed.
uint64_t process_before_fork(void);
void process_after_fork_in_parent(void);
void process_after_fork_in_child(void);

// For a recording that the program starts. One thread at a time.
void process_watch_quick_exit(void);

// Around a call that forks, and then ends the parent with status 0 where no hook sees it.
void process_set_exits_after_fork(bool exits);
