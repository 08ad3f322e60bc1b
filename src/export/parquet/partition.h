// The directory of one run, DIR/run=NAME. It is filled elsewhere, and takes the place of an earlier
// one in a single step, so that a reader sees all of one export or all of the other.
#pragma once

#include "base/error.h"

// It starts as zeros.
struct partition {
    char *path;
    char *staging; // A hidden directory, which is locked.
    char *draft;   // In it: the directory that is being filled.
    int lock_fd;
    bool has_replaced;
};

// Waits for any other export of the same run. Call partition_free() whatever this returns.
bool partition_begin(struct partition *partition, const char *directory, const char *run,
                     struct error *err);
bool partition_commit(struct partition *partition, struct error *err);
void partition_free(struct partition *partition);
