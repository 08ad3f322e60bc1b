// What the runtime does when the process forks or exits.
#pragma once

// For a recording that the program starts. One thread at a time.
void process_watch_quick_exit(void);
