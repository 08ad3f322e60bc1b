// A process that is waiting for its pool: who it is, and how the pool gets to it.
#pragma once

#include "base/containers/array.h"
#include "base/containers/string_table.h"

#include <sys/types.h>

struct attachment;

struct connection {
    pid_t pid;
    int socket;                    // Or -1 for...
    struct attachment *attachment; // ...one that knows nothing of us yet. Borrowed.
    char *program;
    bool may_be_wrapper;   // It is one of the programs of wrappers.h, or a script that one runs.
    struct strings words;  // Holds the arguments' texts.
    text_array arguments;  // Ends with NULL.
    uint32_t parent_image; // With the next, 0 unless it was forked.
    uint64_t fork_number;
};

// With no socket yet. The arguments are read from /proc unless they are given.
struct connection connection_create(pid_t pid, const char *program, char *const *arguments);
// A process that is still waiting is told no.
void connection_free(struct connection *connection);

// Answers a hello, closes the socket and sets it to -1. `pool_fd` may be -1.
bool connection_reply(int *socket_fd, bool agrees, int pool_fd);
