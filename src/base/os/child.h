// A child process that runs this same executable, and the stream socket between the two, which
// carries messages with open files. The child's output goes nowhere, and Ctrl-C does not reach it.
#pragma once

#include "base/common.h"

struct child {
    intptr_t id; // 0 when there is none.
    int socket;
};

struct child_ending {
    bool is_by_signal;
    uint32_t code; // The signal, or else the exit status.
};

// With `flag` as its one argument. Sets errno on failure.
bool child_start(struct child *child, const char *flag);
// Kills it, if there is one.
struct child_ending child_end(struct child *child);
// Lowers the priority of all its threads.
void child_yield(const struct child *child);

// In the child, once: its end of the socket.
int child_join_parent(void);

enum { MESSAGE_MOST_FDS = 3 };

// These three block until all the bytes have passed, and allocate nothing.

// Only the parent sends descriptors, and keeps them open until the child has replied or ended.
bool message_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count);
// A message's first bytes, and its descriptors, which are the caller's to close whatever it
// returns.
bool message_receive_start(int socket, void *data, size_t size, int fds[MESSAGE_MOST_FDS],
                           size_t *fd_count);
bool message_receive_rest(int socket, void *data, size_t size);
