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

static bool append_random_hex(char *text, size_t digits) {
    unsigned char bytes[POOL_SECRET_BYTES];
    if (getrandom(bytes, digits, 0) != (ssize_t)digits)
        return false;
    text += strlen(text);
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[bytes[i] % 16];
    text[digits] = '\0';
    return true;
}

static bool watch(const struct doorway *doorway, int fd) {
    return epoll_ctl(doorway->fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) ==
           0;
}

bool doorway_open(struct doorway *doorway, struct error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1; // The abstract namespace leaves no file behind.
    memcpy(name, "memtrace-", sizeof "memtrace-");
    doorway->listening_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    doorway->fd = epoll_create1(EPOLL_CLOEXEC);
    if (doorway->listening_fd < 0 || !append_random_hex(name, POOL_SECRET_BYTES))
        return error_from_errno(err, "cannot listen for the program");
    snprintf(doorway->address, sizeof doorway->address, "%.*s:", POOL_ADDRESS_BYTES / 2 + 2, name);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    return (append_random_hex(doorway->address, POOL_SECRET_BYTES) &&
            bind(doorway->listening_fd, (struct sockaddr *)&address, (socklen_t)size) == 0 &&
            listen(doorway->listening_fd, SOMAXCONN) == 0 &&
            watch(doorway, doorway->listening_fd)) ||
           error_from_errno(err, "cannot listen for the program");
}

void doorway_close(struct doorway *doorway) {
    array_each (fd, &doorway->silent)
        close((int)*fd);
    array_free(&doorway->silent);
    fd_cleanup(&doorway->listening_fd);
    fd_cleanup(&doorway->fd);
}

static void forget(struct doorway *doorway, int fd) {
    size_t kept = 0;
    epoll_ctl(doorway->fd, EPOLL_CTL_DEL, fd, NULL);
    array_each (other, &doorway->silent)
        if (*other != (uint32_t)fd)
            doorway->silent.items[kept++] = *other;
    doorway->silent.count = kept;
}

static bool let_in(struct doorway *doorway) {
    int fd = accept4(doorway->listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    if (doorway->silent.count == MOST_SILENT) {
        int oldest = (int)doorway->silent.items[0];
        forget(doorway, oldest);
        close(oldest);
    }
    watch(doorway, fd);
    array_push(&doorway->silent, (uint32_t)fd);
    return true;
}

static bool hear(const struct doorway *doorway, struct visitor *visitor) {
    struct pool_hello *hello = &visitor->hello;
    struct ucred peer;
    if (getsockopt(visitor->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        recv(visitor->fd, hello, offsetof(struct pool_hello, path) + sizeof hello->path - 1, 0) <=
            (ssize_t)offsetof(struct pool_hello, path))
        return false;
    visitor->pid = peer.pid;
    return hello->version == POOL_VERSION &&
           memcmp(hello->secret, strchr(doorway->address, ':') + 1, POOL_SECRET_BYTES) == 0;
}

bool doorway_admit(struct doorway *doorway, struct visitor *visitor) {
    for (struct epoll_event ready; epoll_wait(doorway->fd, &ready, 1, 0) == 1;) {
        if (ready.data.fd == doorway->listening_fd) {
            if (!let_in(doorway))
                return false;
            continue;
        }
        *visitor = (struct visitor){ready.data.fd};
        forget(doorway, visitor->fd);
        if (hear(doorway, visitor))
            return true;
        close(visitor->fd);
    }
    return false;
}

bool doorway_reply(int *visitor_fd, bool agrees, int pool_fd) {
    CLEANUP(fd_cleanup) int fd = *visitor_fd;
    *visitor_fd = -1;
    char byte = agrees ? 1 : 0;
    struct iovec data = {&byte, 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof pool_fd)] = {0};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof pool_fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &pool_fd, sizeof pool_fd);
    message.msg_controllen = pool_fd >= 0 ? sizeof control : 0;
    return sendmsg(fd, &message, MSG_NOSIGNAL) == 1;
}
