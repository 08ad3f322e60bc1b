// The socket at which the processes of a run ask for a pool, or about a program that they will
// start.
#pragma once

#include "base/containers/array.h"
#include "base/error.h"
#include "record/linux/children/networks.h"
#include "wire/pool.h"

#include <sys/types.h>

struct pool_listener {
    int epoll_fd; // Of the listening socket, and of the peers that have yet to say hello.
    int listening_fd;
    network_array networks;
    u32_array silent_fds;             // Of those peers, oldest first.
    char address[POOL_ADDRESS_BYTES]; // For POOL_ENVIRONMENT_NAME.
};

// A process that has said hello, and waits for the answer.
struct peer {
    int fd;
    pid_t pid;
    struct pool_hello hello;
};

bool pool_listener_open(struct pool_listener *listener, struct error *err);
// Also for one that is not open, if its descriptors are -1.
void pool_listener_close(struct pool_listener *listener);

// For attaching: listens in that process's network namespace too, if it has another and we may.
void pool_listener_add_network_of(struct pool_listener *listener, pid_t pid);

// Never waits. False when nobody who has the secret is there. It answers the hellos about network
// namespaces itself.
bool pool_listener_accept(struct pool_listener *listener, struct peer *peer);
