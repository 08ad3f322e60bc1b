// POSIX's sockets and poll(). A socket is a descriptor, which read() and close() take too.
#pragma once

#ifdef _WIN32

#include "base/os/windows/posix/sockets.h"

#else

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

// Between our descriptor and the system's own socket, which is what libraries take and give.
static inline int socket_to_native(int fd) {
    return fd;
}

static inline int socket_from_native(int native) {
    return native;
}

#endif
