// What the runtime does when the process forks or exits.
#pragma once

#include <stdbool.h>

// For a recording that the program starts. One thread at a time.
void process_watch_quick_exit(void);

// Around a call that forks, and then ends the parent with status 0 where no hook sees it.
void process_set_exits_after_fork(bool exits);
