#include "base/os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BACKGROUND_NICENESS = 15 };

// Returns 0, or an errno.
static int spawn(const char *flag, int socket, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    // In a group of its own, all its threads can be given one priority.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    char *words[] = {"memtrace", (char *)flag, NULL};
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(struct child *child, const char *flag) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid;
    int failure = spawn(flag, ends[1], &pid);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return false;
    }
    *child = (struct child){.id = pid, .socket = ends[0]};
    return true;
}

struct child_ending child_end(struct child *child) {
    if (!child->id)
        return (struct child_ending){0};
    kill((pid_t)child->id, SIGKILL);
    close(child->socket);
    int status = 0;
    while (waitpid((pid_t)child->id, &status, 0) < 0 && errno == EINTR)
        continue;
    child->id = 0;
    return (struct child_ending){
        .is_by_signal = WIFSIGNALED(status),
        .code = (uint32_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status))};
}

void child_yield(const struct child *child) {
    setpriority(PRIO_PGRP, (id_t)child->id, BACKGROUND_NICENESS);
}

int child_join_parent(void) {
    return STDIN_FILENO;
}

union control_buffer {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(MESSAGE_MOST_FDS * sizeof(int))];
};

static void attach_fds(struct msghdr *message, union control_buffer *control, const int *fds,
                       size_t fd_count) {
    size_t bytes = fd_count * sizeof *fds;
    message->msg_control = control->bytes;
    message->msg_controllen = CMSG_SPACE(bytes);
    control->alignment.cmsg_level = SOL_SOCKET;
    control->alignment.cmsg_type = SCM_RIGHTS;
    control->alignment.cmsg_len = CMSG_LEN(bytes);
    memcpy(control->bytes + CMSG_LEN(0), fds, bytes);
}

bool message_send(int socket, const void *data, size_t size, const int *fds, size_t fd_count) {
    for (size_t sent = 0; sent < size;) {
        struct iovec rest = {.iov_base = (char *)data + sent, .iov_len = size - sent};
        struct msghdr message = {.msg_iov = &rest, .msg_iovlen = 1};
        union control_buffer control = {.bytes = {0}};
        // The descriptors travel with the first byte.
        if (sent == 0 && fd_count)
            attach_fds(&message, &control, fds, fd_count);
        ssize_t count = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            sent += (size_t)count;
    }
    return true;
}

// Returns false if there were more than a message holds; the rest are then closed.
static bool take_fds(struct msghdr *message, int fds[MESSAGE_MOST_FDS], size_t *fd_count) {
    bool is_within_limit = !(message->msg_flags & MSG_CTRUNC);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS)
        return is_within_limit;
    size_t count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(rights) + i * sizeof fd, sizeof fd);
        if (*fd_count < MESSAGE_MOST_FDS) {
            fds[(*fd_count)++] = fd;
        } else {
            close(fd);
            is_within_limit = false;
        }
    }
    return is_within_limit;
}

bool message_receive_start(int socket, void *data, size_t size, int fds[MESSAGE_MOST_FDS],
                           size_t *fd_count) {
    *fd_count = 0;
    union control_buffer control;
    struct iovec start = {.iov_base = data, .iov_len = size};
    struct msghdr message = {.msg_iov = &start,
                             .msg_iovlen = 1,
                             .msg_control = control.bytes,
                             .msg_controllen = sizeof control.bytes};
    ssize_t count;
    do
        count = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    while (count < 0 && errno == EINTR);
    return count > 0 && take_fds(&message, fds, fd_count) &&
           message_receive_rest(socket, (char *)data + count, size - (size_t)count);
}
