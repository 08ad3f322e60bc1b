#include "replay/linux/player_process.h"

#include "base/os/file.h"
#include "base/os/linux/installed.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Returns 0, or an errno.
static int spawn(pid_t *pid, const char *path, const struct replay_plan *plan, int socket,
                 char **variables) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    CLEANUP(memory_cleanup) char *slots = memory_format("%" PRIu64, script_slot_count(plan));
    CLEANUP(memory_cleanup) char *threads = memory_format("%" PRIu64, script_thread_count(plan));
    char *words[] = {"memtrace-player", slots, threads, NULL};
    int failure = posix_spawn(pid, path, &actions, NULL, words, variables);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int open_proc_file(pid_t pid, const char *name, int flags) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/%s", (int)pid, name);
    return open(path, flags | O_CLOEXEC);
}

// Should the machine run out of memory after all, the kernel ends the player before any other.
static void offer_to_oom_killer(pid_t pid) {
    static const char most_willing[] = "1000";
    CLEANUP(fd_cleanup) int fd = open_proc_file(pid, "oom_score_adj", O_WRONLY);
    file_write_all(fd, most_willing, sizeof most_willing - 1);
}

// It gets no variable but these, so that its figures are those of the line that we suggest. The
// greeting stays empty if it ends before that.
static bool start_with(struct player_process *process, const struct replay_plan *plan,
                       char **variables, struct player_greeting *greeting, struct error *err) {
    CLEANUP(memory_cleanup) char *path = installed_file_find("memtrace-player", err);
    int ends[2];
    if (!path)
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_errno(err, "cannot start %s", path);
    pid_t pid;
    int failure = spawn(&pid, path, plan, ends[1], variables);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return error_from_errno(err, "cannot start %s", path);
    }
    *process = (struct player_process){
        .pid = pid, .socket = ends[0], .statm_fd = open_proc_file(pid, "statm", O_RDONLY)};
    offer_to_oom_killer(pid);
    if (recv(process->socket, greeting, sizeof *greeting, MSG_WAITALL) != sizeof *greeting)
        greeting->library_path[0] = '\0';
    greeting->library_path[sizeof greeting->library_path - 1] = '\0';
    return true;
}

static bool start_on_glibc(struct player_process *process, const struct replay_plan *plan,
                           const struct allocator *allocator, struct error *err) {
    struct player_greeting greeting;
    char *variables[] = {(char *)allocator->setting, NULL};
    if (!start_with(process, plan, variables, &greeting, err))
        return false;
    if (strcmp(path_base_name(greeting.library_path), "libc.so.6") == 0)
        return true;
    return error_set(err, "the player's malloc is not glibc's, but that of \"%s\"",
                     greeting.library_path);
}

// The loader searches the system's directories for a bare name, and passes over one that it lacks.
static bool start_on_installed(struct player_process *process, const struct replay_plan *plan,
                               const struct allocator *allocator, struct replay_run *run,
                               struct error *err) {
    for (size_t i = 0; i < MOST_SONAMES && allocator->sonames[i]; i++) {
        struct player_greeting greeting;
        CLEANUP(memory_cleanup)
        char *preload = memory_format("LD_PRELOAD=%s", allocator->sonames[i]);
        if (!start_with(process, plan, (char *[]){preload, NULL}, &greeting, err))
            return false;
        if (strcmp(path_base_name(greeting.library_path), allocator->sonames[i]) == 0) {
            run->library_path = memory_copy_text(greeting.library_path);
            return true;
        }
        player_process_end(process);
    }
    run->is_missing = true;
    error_set(err, "%s is not installed: the loader finds no %s that replaces malloc",
              allocator->name, allocator->sonames[0]);
    return error_add_hint(err, "install the system's package of it, or give a library's path");
}

static bool start_on_path(struct player_process *process, const struct replay_plan *plan,
                          const char *given, struct replay_run *run, struct error *err) {
    run->is_missing = true;
    CLEANUP(memory_cleanup) char *path = realpath(given, NULL);
    if (!path) {
        error_from_errno(err, "cannot open %s", given);
        return error_add_hint(err, "give the path of a shared library that replaces malloc");
    }
    if (strpbrk(path, " :$")) {
        error_set(err, "LD_PRELOAD cannot take %s, which has a space, a colon or a $", path);
        return error_add_hint(err, "copy the library to another place");
    }
    // A library that the user names may need others that only the user's search path finds.
    const char *search = getenv("LD_LIBRARY_PATH");
    CLEANUP(memory_cleanup)
    char *searched = search ? memory_format("LD_LIBRARY_PATH=%s", search) : NULL;
    CLEANUP(memory_cleanup) char *preload = memory_format("LD_PRELOAD=%s", path);
    struct player_greeting greeting;
    if (!start_with(process, plan, (char *[]){preload, searched, NULL}, &greeting, err))
        return false;
    if (strcmp(greeting.library_path, path) != 0) {
        error_set(err, "%s cannot be loaded, or does not replace malloc", given);
        return error_add_hint(err, "it must be a shared library for this machine; `env "
                                   "LD_PRELOAD=PATH true` shows what the loader says");
    }
    run->is_missing = false;
    run->library_path = TAKE(path);
    return true;
}

bool player_process_start(struct player_process *process, const struct replay_plan *plan,
                          const struct allocator *allocator, struct replay_run *run,
                          struct error *err) {
    if (allocator->path)
        return start_on_path(process, plan, allocator->path, run, err);
    return allocator->sonames[0] ? start_on_installed(process, plan, allocator, run, err)
                                 : start_on_glibc(process, plan, allocator, err);
}

int player_process_end(struct player_process *process) {
    int status = 0;
    if (!process->pid)
        return status;
    // One that is already exiting keeps its own status.
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    fd_cleanup(&process->socket);
    fd_cleanup(&process->statm_fd);
    process->pid = 0;
    return status;
}

uint64_t player_process_anonymous_bytes(const struct player_process *process) {
    char text[256];
    ssize_t size = pread(process->statm_fd, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    char *after_total = text + strcspn(text, " "), *after_resident;
    uint64_t resident_pages = strtoull(after_total, &after_resident, 10);
    uint64_t shared_pages = strtoull(after_resident, NULL, 10);
    return (resident_pages - min_u64(shared_pages, resident_pages)) * (uint64_t)getpagesize();
}
