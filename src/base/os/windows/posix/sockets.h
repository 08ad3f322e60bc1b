// socket.h over Winsock. These set errno, and no socket is inherited.
#pragma once

#include <stdbool.h>
#include <winsock2.h>
#include <ws2tcpip.h>

// A socket's descriptor is its handle with this bit, which neither a handle nor a file's descriptor
// ever has.
enum { SOCKET_BIT = 1 << 30 };

static inline bool is_socket(int fd) {
    return fd >= SOCKET_BIT;
}

static inline SOCKET socket_to_native(int fd) {
    return is_socket(fd) ? (SOCKET)(fd - SOCKET_BIT) : INVALID_SOCKET;
}

static inline int socket_from_native(SOCKET native) {
    return native == INVALID_SOCKET ? -1 : (int)native + SOCKET_BIT;
}

#define SOCK_CLOEXEC 0
#define SOCK_NONBLOCK 0x800
#define MSG_NOSIGNAL 0
#define MSG_DONTWAIT 0 // It is given only for sockets that do not block anyway.
#define SHUT_WR SD_SEND
#define SHUT_RDWR SD_BOTH
#define IN_LOOPBACKNET 127
#define POLLRDHUP POLLHUP
#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE 3
#define TCP_KEEPINTVL 17
#endif

// Winsock's own are still there as (name)(...).
#define socket(...) posix_socket(__VA_ARGS__)
#define bind(...) posix_bind(__VA_ARGS__)
#define listen(...) posix_listen(__VA_ARGS__)
#define connect(...) posix_connect(__VA_ARGS__)
#define shutdown(...) posix_shutdown(__VA_ARGS__)
#define send(...) posix_send(__VA_ARGS__)
#define recv(...) posix_recv(__VA_ARGS__)
#define setsockopt(...) posix_setsockopt(__VA_ARGS__)
#define getsockname(...) posix_getsockname(__VA_ARGS__)
#define getpeername(...) posix_getpeername(__VA_ARGS__)
#define pollfd posix_pollfd

struct pollfd {
    int fd;
    short events, revents;
};

int socket(int family, int type, int protocol);
// Two connected sockets that block.
bool socket_create_pair(int ends[2]);
int bind(int fd, const struct sockaddr *address, socklen_t size);
int listen(int fd, int backlog);
int accept4(int fd, struct sockaddr *address, socklen_t *size, int flags);
int connect(int fd, const struct sockaddr *address, socklen_t size);
int shutdown(int fd, int how);
ssize_t send(int fd, const void *data, size_t size, int flags);
ssize_t recv(int fd, void *data, size_t size, int flags);
int setsockopt(int fd, int level, int name, const void *value, socklen_t size);
int getsockname(int fd, struct sockaddr *address, socklen_t *size);
int getpeername(int fd, struct sockaddr *address, socklen_t *size);
// Only for FIONREAD.
int ioctl(int fd, unsigned long request, int *count);
// For POLLIN and POLLRDHUP, on up to 8 sockets, pipes and serial ports.
int poll(struct pollfd *sources, size_t count, int milliseconds);
