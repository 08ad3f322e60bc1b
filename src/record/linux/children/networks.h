// The listener's sockets in other network namespaces. An abstract socket's name is known in one
// namespace only, so a process that enters another binds the same name there, and sends us that
// socket. It keeps the namespace and its devices alive, so it is closed when no process needs it.
#pragma once

#include "base/containers/array.h"

#include <sys/types.h>

struct network {
    int listening_fd;
    u32_array pids; // Of the processes whose latest hello came this way.
    uint64_t kept_until_ns;
};

typedef ARRAY(struct network) network_array;

// Takes over the socket.
void networks_add(network_array *networks, int listening_fd);
// A process has said hello at that socket, which need not be one of these.
void networks_note_hello(network_array *networks, int listening_fd, pid_t pid);
void networks_close_unused(network_array *networks);
void networks_close_all(network_array *networks);
