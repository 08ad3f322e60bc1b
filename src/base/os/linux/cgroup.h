// A process's memory cgroup, of either version, and those above it.
#pragma once

#include "base/common.h"

struct cgroup {
    char *directory; // NULL if there is none.
    bool is_version_1;
};

// Reads and closes `fd`, which is a /proc/PID/cgroup, or -1.
struct cgroup cgroup_find(int fd);
void cgroup_free(struct cgroup *cgroup);

// False at the root.
bool cgroup_go_to_parent(struct cgroup *cgroup);
// Of this one alone. False if it has none.
bool cgroup_read_limit(const struct cgroup *cgroup, uint64_t *limit_bytes);

// The number after `line_start` in a small file of the kernel's. That begins with a newline, which
// stands for the start of the file too.
bool kernel_file_read_number(const char *directory, const char *file, const char *line_start,
                             uint64_t *number);
