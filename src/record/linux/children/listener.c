#include "record/linux/children/listener.h"

#include "base/os/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// Anyone may connect, so those who stay silent must not use up our descriptors.
enum { MOST_SILENT = 512 };

static bool make_random_hex(char text[POOL_SECRET_BYTES + 1]) {
    unsigned char bytes[POOL_SECRET_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        text[i] = "0123456789abcdef"[bytes[i] % 16];
    text[sizeof bytes] = '\0';
    return true;
}

static bool watch(const struct pool_listener *listener, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

// The abstract namespace leaves no file behind. Its names start with a NUL.
static bool bind_abstract(int fd, const char *name, size_t length) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, length);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return bind(fd, (struct sockaddr *)&address, (socklen_t)size) == 0;
}

bool pool_listener_open(struct pool_listener *listener, struct error *err) {
    char name[POOL_SECRET_BYTES + 1], secret[POOL_SECRET_BYTES + 1];
    listener->listening_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    listener->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (listener->listening_fd < 0 || !make_random_hex(name) || !make_random_hex(secret))
        return error_from_errno(err, "cannot listen for the program");
    snprintf(listener->address, sizeof listener->address, "memtrace-%s:%s", name, secret);
    if (!bind_abstract(listener->listening_fd, listener->address,
                       strcspn(listener->address, ":")) ||
        listen(listener->listening_fd, SOMAXCONN) != 0 || !watch(listener, listener->listening_fd))
        return error_from_errno(err, "cannot listen for the program");
    return true;
}

void pool_listener_close(struct pool_listener *listener) {
    array_each (fd, &listener->silent_fds)
        close((int)*fd);
    array_free(&listener->silent_fds);
    fd_cleanup(&listener->listening_fd);
    fd_cleanup(&listener->epoll_fd);
}

static void stop_watching(struct pool_listener *listener, int fd) {
    size_t kept = 0;
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    array_each (other, &listener->silent_fds)
        if (*other != (uint32_t)fd)
            listener->silent_fds.items[kept++] = *other;
    listener->silent_fds.count = kept;
}

static bool accept_silent_peer(struct pool_listener *listener) {
    int fd = accept4(listener->listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    if (listener->silent_fds.count == MOST_SILENT) {
        int oldest = (int)listener->silent_fds.items[0];
        stop_watching(listener, oldest);
        close(oldest);
    }
    watch(listener, fd);
    array_push(&listener->silent_fds, (uint32_t)fd);
    return true;
}

static bool receive_hello(const struct pool_listener *listener, struct peer *peer) {
    struct pool_hello *hello = &peer->hello;
    size_t before_path = offsetof(struct pool_hello, path);
    struct ucred sender;
    socklen_t size = sizeof sender;
    // The path's last byte stays a NUL.
    if (getsockopt(peer->fd, SOL_SOCKET, SO_PEERCRED, &sender, &size) != 0 ||
        recv(peer->fd, hello, before_path + sizeof hello->path - 1, 0) <= (ssize_t)before_path)
        return false;
    // gVisor answers with the asker's own id.
    peer->pid = sender.pid == getpid() ? (pid_t)hello->pid : sender.pid;
    const char *secret = strchr(listener->address, ':') + 1;
    return hello->version == POOL_VERSION && memcmp(hello->secret, secret, POOL_SECRET_BYTES) == 0;
}

bool pool_listener_accept(struct pool_listener *listener, struct peer *peer) {
    struct epoll_event ready;
    while (epoll_wait(listener->epoll_fd, &ready, 1, 0) == 1) {
        if (ready.data.fd == listener->listening_fd) {
            if (!accept_silent_peer(listener))
                return false;
            continue;
        }
        *peer = (struct peer){.fd = ready.data.fd};
        stop_watching(listener, peer->fd);
        if (receive_hello(listener, peer))
            return true;
        close(peer->fd);
    }
    return false;
}
