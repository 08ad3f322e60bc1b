#include "record/linux/launch/launch.h"

#include "base/containers/array.h"
#include "base/os/file.h"
#include "base/os/linux/installed.h"
#include "wire/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// LD_PRELOAD is split at spaces and colons, and has no way to quote them.
static char *preloadable_name(const char *path, struct error *err) {
    if (!strpbrk(path, " :$"))
        return memory_copy_text(path);
    int fd = open(path, O_RDONLY | O_CLOEXEC); // Stays open, to keep the name valid.
    CLEANUP(memory_cleanup) char *own_directory = realpath("/proc/self", NULL);
    if (fd >= 0 && own_directory)
        return memory_format("%s/fd/%d", own_directory, fd);
    error_from_errno(err, "cannot open %s", path);
    return NULL;
}

char *launch_find_runtime(struct error *err) {
    CLEANUP(memory_cleanup)
    char *path = installed_file_find("libmemtrace-preload.so", err);
    return path ? preloadable_name(path, err) : NULL;
}

char *launch_find_library(struct error *err) {
    return installed_file_find("libmemtrace-attach.so", err);
}

// In the child, which has one thread.
__attribute__((noreturn)) static void become_program(const struct launch *launch, int report_fd) {
    char go;
    if (launch->before_exec && read(report_fd, &go, sizeof go) != sizeof go)
        _exit(EXIT_FAILURE);
    const char *preloaded = getenv("LD_PRELOAD");
    char *preload = preloaded ? memory_format("%s:%s", launch->runtime_path, preloaded)
                              : memory_copy_text(launch->runtime_path);
    if (setenv("LD_PRELOAD", preload, 1) == 0 &&
        setenv(POOL_ENVIRONMENT_NAME, launch->recorder_address, 1) == 0) {
        sigaction(SIGCHLD, &launch->signals->on_child, NULL);
        sigprocmask(SIG_SETMASK, &launch->signals->mask, NULL);
        execvp(launch->path, launch->arguments);
    }
    int cause = errno;
    file_write_all(report_fd, &cause, sizeof cause);
    _exit(EXIT_FAILURE);
}

static bool release(const struct launch *launch, pid_t pid, int socket, struct error *err) {
    if (launch->before_exec(launch->context, pid, err)) {
        send(socket, "", 1, MSG_NOSIGNAL);
        return true;
    }
    shutdown(socket, SHUT_WR);
    waitpid(pid, NULL, 0);
    return false;
}

pid_t launch_program(const struct launch *launch, struct error *err) {
    int report[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) != 0) {
        error_from_errno(err, "cannot start %s", launch->path);
        return -1;
    }
    CLEANUP(fd_cleanup) int own_end = report[0];
    pid_t pid = fork();
    if (pid == 0) {
        close(own_end);
        become_program(launch, report[1]);
    }
    int cause = errno;
    close(report[1]);
    if (pid > 0 && launch->before_exec && !release(launch, pid, own_end, err)) {
        errno = ECANCELED;
        return -1;
    }
    // A successful exec closes the socket with nothing in it.
    if (pid > 0 && read(own_end, &cause, sizeof cause) != sizeof cause)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    errno = cause;
    error_from_errno(err, "cannot run %s", launch->path);
    if (cause == ENOENT)
        error_add_hint(err, "its loader is missing; `readelf -l` names the one that it asks for");
    return -1;
}
