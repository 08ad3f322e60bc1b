// A descriptor of the runtime's inside someone else's process. The program may close it, and open
// a file of its own under the same number, so it is checked before each use.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A zeroed one is closed.
struct own_file {
    bool is_open;
    int fd;
    uint64_t device, inode;
};

// Moves the descriptor, which may be -1, to a number that the program is unlikely to get to.
bool own_file_adopt(struct own_file *file, int fd);

// The descriptor, or -1 once it is no longer ours.
int own_file_fd(struct own_file *file);

// The same, but opens the path again if need be.
int own_file_reopen(struct own_file *file, const char *path, int flags);
