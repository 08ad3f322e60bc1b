// The functions of libc that are one system call each. Unlike libc's, none is a cancellation point.
#include "wire/linux/call.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

// The kernel's mask is the first word of libc's.
enum { SIGNAL_MASK_BYTES = 8 };

static long with_errno(long result) {
    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

#define CALL(name, ...) with_errno(SYSCALL(SYS_##name, __VA_ARGS__))

pid_t getpid(void) {
    return (pid_t)CALL(getpid, 0);
}

uid_t geteuid(void) {
    return (uid_t)CALL(geteuid, 0);
}

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit) {
    return (int)CALL(getrlimit, resource, (long)limit);
}

char *getcwd(char *path, size_t capacity) {
    return CALL(getcwd, (long)path, (long)capacity) > 0 && *path == '/' ? path : NULL;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return (int)CALL(openat, AT_FDCWD, (long)path, flags, mode);
}

int close(int fd) {
    return (int)CALL(close, fd);
}

ssize_t read(int fd, void *bytes, size_t size) {
    return CALL(read, fd, (long)bytes, (long)size);
}

ssize_t pread(int fd, void *bytes, size_t size, off_t offset) {
    return CALL(pread64, fd, (long)bytes, (long)size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size) {
    return CALL(write, fd, (long)bytes, (long)size);
}

int flock(int fd, int operation) {
    return (int)CALL(flock, fd, operation);
}

int ftruncate(int fd, off_t size) {
    return (int)CALL(ftruncate, fd, size);
}

ssize_t readlink(const char *restrict path, char *restrict target, size_t capacity) {
    return CALL(readlinkat, AT_FDCWD, (long)path, (long)target, (long)capacity);
}

int unlink(const char *path) {
    return (int)CALL(unlinkat, AT_FDCWD, (long)path);
}

int poll(struct pollfd *files, nfds_t count, int milliseconds) {
    struct timespec timeout = {.tv_sec = milliseconds / 1000,
                               .tv_nsec = milliseconds % 1000 * 1000000L};
    return (int)CALL(ppoll, (long)files, (long)count, milliseconds < 0 ? 0 : (long)&timeout);
}

int socket(int family, int type, int protocol) {
    return (int)CALL(socket, family, type, protocol);
}

int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return (int)CALL(bind, fd, (long)address.__sockaddr__, size);
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    return (int)CALL(connect, fd, (long)address.__sockaddr__, size);
}

int listen(int fd, int backlog) {
    return (int)CALL(listen, fd, backlog);
}

int accept4(int fd, __SOCKADDR_ARG address, socklen_t *restrict size, int flags) {
    return (int)CALL(accept4, fd, (long)address.__sockaddr__, (long)size, flags);
}

ssize_t send(int fd, const void *bytes, size_t size, int flags) {
    return CALL(sendto, fd, (long)bytes, (long)size, flags);
}

ssize_t recv(int fd, void *bytes, size_t size, int flags) {
    return CALL(recvfrom, fd, (long)bytes, (long)size, flags);
}

int shutdown(int fd, int how) {
    return (int)CALL(shutdown, fd, how);
}

int getsockopt(int fd, int level, int name, void *restrict value, socklen_t *restrict size) {
    return (int)CALL(getsockopt, fd, level, name, (long)value, (long)size);
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size) {
    return (int)CALL(setsockopt, fd, level, name, (long)value, size);
}

int raise(int number) {
    return (int)CALL(tgkill, getpid(), CALL(gettid, 0), number);
}

int sigpending(sigset_t *signals) {
    return (int)CALL(rt_sigpending, (long)signals, SIGNAL_MASK_BYTES);
}

int sigtimedwait(const sigset_t *restrict signals, siginfo_t *restrict cause,
                 const struct timespec *restrict timeout) {
    return (int)CALL(rt_sigtimedwait, (long)signals, (long)cause, (long)timeout, SIGNAL_MASK_BYTES);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
