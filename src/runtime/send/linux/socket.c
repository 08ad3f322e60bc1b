#include "runtime/send/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>

enum { DEAD_PEER_MILLISECONDS = 120000 };

int socket_start_connecting(struct own_file *own, const union socket_address *address) {
    sa_family_t family = address->any.sa_family;
    if (!own_file_adopt(own, socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)))
        return errno;
    setsockopt(own->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(own->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){DEAD_PEER_MILLISECONDS}, sizeof(int));
    socklen_t size = family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    return connect(own->fd, &address->any, size) == 0 || errno == EINPROGRESS ? 0 : errno;
}

bool socket_is_ours(struct own_file *own) {
    return own_file_fd(own) >= 0;
}

bool socket_wait(const struct own_file *own, unsigned events, int milliseconds) {
    struct pollfd ready = {.fd = own->fd,
                           .events = (short)((events & SOCKET_READABLE ? POLLIN : 0) |
                                             (events & SOCKET_WRITABLE ? POLLOUT : 0))};
    return poll(&ready, 1, milliseconds) == 1;
}

static ptrdiff_t outcome(ssize_t count) {
    return count >= 0 ? count : errno == EINTR ? -EAGAIN : -errno;
}

ptrdiff_t socket_send(const struct own_file *own, const void *bytes, size_t size_bytes) {
    return outcome(send(own->fd, bytes, size_bytes, MSG_NOSIGNAL));
}

ptrdiff_t socket_receive(const struct own_file *own, void *bytes, size_t size_bytes) {
    return outcome(recv(own->fd, bytes, size_bytes, 0));
}

void socket_end_sending(const struct own_file *own) {
    shutdown(own->fd, SHUT_WR);
}

void socket_close(struct own_file *own) {
    own_file_close(own);
}
