#include "server/workers/process.h"

#include "server/workers/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BACKGROUND_NICENESS = 15 };

// Returns 0, or an errno.
static int spawn(int socket, pid_t *pid) {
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
    char *words[] = {"memtrace", WORKER_FLAG, NULL};
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool worker_process_start(struct worker_process *process, struct error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, "cannot start the query");
    pid_t pid;
    int failure = spawn(ends[1], &pid);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return error_from_errno(err, "cannot start the query");
    }
    *process = (struct worker_process){.pid = pid, .socket = ends[0]};
    return true;
}

int worker_process_end(struct worker_process *process) {
    int status = 0;
    if (!process->pid)
        return status;
    kill(process->pid, SIGKILL);
    close(process->socket);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    process->pid = 0;
    return status;
}

void worker_process_yield(const struct worker_process *process) {
    setpriority(PRIO_PGRP, (id_t)process->pid, BACKGROUND_NICENESS);
}
