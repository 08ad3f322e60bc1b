#include "record/linux/children/listener.h"

#include "base/os/file.h"
#include "record/linux/image/connection.h"
#include "record/linux/proc_files.h"

#include <fcntl.h>
#include <sched.h>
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

// What epoll tells us of a descriptor.
struct watched {
    int32_t fd;
    int32_t listening_fd; // At which a peer connected. A listening socket has its own.
};

static bool watch(const struct pool_listener *listener, struct watched watched) {
    struct epoll_event event = {.events = EPOLLIN};
    memcpy(&event.data, &watched, sizeof watched);
    return epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, watched.fd, &event) == 0;
}

static bool start_listening(const struct pool_listener *listener, int fd) {
    return fcntl(fd, F_SETFL, O_NONBLOCK) == 0 && listen(fd, SOMAXCONN) == 0 &&
           watch(listener, (struct watched){.fd = fd, .listening_fd = fd});
}

static int make_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

// The abstract namespace leaves no file behind. Its names start with a NUL.
static bool bind_abstract(const struct pool_listener *listener, int fd) {
    size_t length = strcspn(listener->address, ":");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, listener->address, length);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    return bind(fd, (struct sockaddr *)&address, (socklen_t)size) == 0;
}

bool pool_listener_open(struct pool_listener *listener, struct error *err) {
    char name[POOL_SECRET_BYTES + 1], secret[POOL_SECRET_BYTES + 1];
    listener->listening_fd = make_socket();
    listener->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (listener->listening_fd < 0 || !make_random_hex(name) || !make_random_hex(secret))
        return error_from_errno(err, "cannot listen for the program");
    snprintf(listener->address, sizeof listener->address, "memtrace-%s:%s", name, secret);
    if (!bind_abstract(listener, listener->listening_fd) ||
        !start_listening(listener, listener->listening_fd))
        return error_from_errno(err, "cannot listen for the program");
    return true;
}

void pool_listener_close(struct pool_listener *listener) {
    array_each (fd, &listener->silent_fds)
        close((int)*fd);
    array_free(&listener->silent_fds);
    networks_close_all(&listener->networks);
    fd_cleanup(&listener->listening_fd);
    fd_cleanup(&listener->epoll_fd);
}

// Takes over the socket, which has our name.
static bool add_network(struct pool_listener *listener, int fd) {
    if (fd < 0 || !start_listening(listener, fd)) {
        fd_cleanup(&fd);
        return false;
    }
    networks_add(&listener->networks, fd);
    return true;
}

void pool_listener_add_network_of(struct pool_listener *listener, pid_t pid) {
    CLEANUP(fd_cleanup) int ours = proc_open(getpid(), "ns/net");
    CLEANUP(fd_cleanup) int theirs = proc_open(pid, "ns/net");
    // Going where we are shows that we may come back.
    if (setns(ours, CLONE_NEWNET) != 0 || setns(theirs, CLONE_NEWNET) != 0)
        return;
    int fd = make_socket();
    setns(ours, CLONE_NEWNET);
    if (!bind_abstract(listener, fd))
        fd_cleanup(&fd);
    else if (add_network(listener, fd))
        networks_note_hello(&listener->networks, fd, pid);
}

static void stop_watching(struct pool_listener *listener, int fd) {
    size_t kept = 0;
    epoll_ctl(listener->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    array_each (other, &listener->silent_fds)
        if (*other != (uint32_t)fd)
            listener->silent_fds.items[kept++] = *other;
    listener->silent_fds.count = kept;
}

static bool accept_silent_peer(struct pool_listener *listener, int listening_fd) {
    int fd = accept4(listening_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    if (listener->silent_fds.count == MOST_SILENT) {
        int oldest = (int)listener->silent_fds.items[0];
        stop_watching(listener, oldest);
        close(oldest);
    }
    watch(listener, (struct watched){.fd = fd, .listening_fd = listening_fd});
    array_push(&listener->silent_fds, (uint32_t)fd);
    return true;
}

// `sent_fd` gets any descriptor that comes with it.
static bool receive_hello(const struct pool_listener *listener, struct peer *peer, int *sent_fd) {
    struct pool_hello *hello = &peer->hello;
    size_t before_path = offsetof(struct pool_hello, path);
    // The path's last byte stays a NUL.
    struct iovec data = {.iov_base = hello, .iov_len = before_path + sizeof hello->path - 1};
    // With no room for a second descriptor.
    _Alignas(struct cmsghdr) char control[CMSG_LEN(sizeof *sent_fd)] = {0};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t size_bytes = recvmsg(peer->fd, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size_bytes >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(sent_fd, CMSG_DATA(rights), sizeof *sent_fd);
    struct ucred sender;
    socklen_t size = sizeof sender;
    if (size_bytes <= (ssize_t)before_path ||
        getsockopt(peer->fd, SOL_SOCKET, SO_PEERCRED, &sender, &size) != 0)
        return false;
    // gVisor answers with the asker's own id.
    peer->pid = sender.pid == getpid() ? (pid_t)hello->pid : sender.pid;
    const char *secret = strchr(listener->address, ':') + 1;
    return hello->version == POOL_VERSION && memcmp(hello->secret, secret, POOL_SECRET_BYTES) == 0;
}

// False unless the hello is for the caller to answer.
static bool take_hello(struct pool_listener *listener, struct watched watched, struct peer *peer) {
    *peer = (struct peer){.fd = watched.fd};
    stop_watching(listener, peer->fd);
    CLEANUP(fd_cleanup) int sent_fd = -1;
    if (!receive_hello(listener, peer, &sent_fd)) {
        close(peer->fd);
        return false;
    }
    if (peer->hello.request == POOL_SENDS_SOCKET) {
        connection_reply(&peer->fd, add_network(listener, sent_fd), -1);
        sent_fd = -1;
        return false;
    }
    networks_note_hello(&listener->networks, watched.listening_fd, peer->pid);
    if (peer->hello.request == POOL_HAS_MOVED) {
        connection_reply(&peer->fd, true, -1);
        return false;
    }
    return true;
}

bool pool_listener_accept(struct pool_listener *listener, struct peer *peer) {
    struct epoll_event ready;
    while (epoll_wait(listener->epoll_fd, &ready, 1, 0) == 1) {
        struct watched watched;
        memcpy(&watched, &ready.data, sizeof watched);
        if (watched.fd != watched.listening_fd) {
            if (take_hello(listener, watched, peer))
                return true;
        } else if (!accept_silent_peer(listener, watched.fd)) {
            return false;
        }
    }
    return false;
}
