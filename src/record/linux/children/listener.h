// The socket at which the processes of a run ask for a pool, or about a program that they will
// start.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "wire/pool.h"

#include <sys/types.h>

struct doorway {
    int fd; // An epoll set of the listening socket, and of those who have yet to say hello.
    int listening_fd;
    u32_array silent;                 // Their descriptors, oldest first.
    char address[POOL_ADDRESS_BYTES]; // For POOL_ENVIRONMENT_NAME.
};

struct visitor {
    int fd;
    pid_t pid;
    struct pool_hello hello;
};

bool doorway_open(struct doorway *doorway, struct error *err);

void doorway_close(struct doorway *doorway);

// Never waits. False when nobody who has the secret is there.
bool doorway_admit(struct doorway *doorway, struct visitor *visitor);

// Closes the visitor's socket. `pool_fd` may be -1.
bool doorway_reply(int *visitor_fd, bool agrees, int pool_fd);
