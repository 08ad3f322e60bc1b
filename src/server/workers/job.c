#include "server/workers/child.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "ingest/import.h"
#include "server/workers/residents.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 8, TURN_POLL_MILLISECONDS = 10, MOST_MESSAGE_BYTES = 1 << 16, USAGE = 2 };

enum { NO_STATUS = -1 };
// A query that takes longer than this then yields to those that follow the cursor.
enum { FOREGROUND_MILLISECONDS = 400, BACKGROUND_NICENESS = 15 };
// A resident whose client has hung up is killed only once its query is this old: what it has learnt
// serves the next.
enum { RESIDENT_GRACE_MILLISECONDS = 500 };

_Static_assert((int)RESIDENT_FD == (int)OTHER_INPUT_FD, "spawn() sets up both alike");

static atomic_uint running;

void child_free(struct child *child) {
    array_free(&child->arguments);
    array_free(&child->messages);
    fd_cleanup(&child->output_fd);
}

static bool await_turn(const struct child *child) {
    while (atomic_fetch_add(&running, 1) >= MOST_AT_ONCE) {
        atomic_fetch_sub(&running, 1);
        if (poll(&(struct pollfd){child->watched_fd, POLLRDHUP, 0}, 1, TURN_POLL_MILLISECONDS) > 0)
            return false;
    }
    return true;
}

// `fds` become its descriptors from 0 to 3, but for those that are -1.
static pid_t spawn(const text_array *arguments, const int fds[OTHER_INPUT_FD + 1]) {
    CLEANUP(array_cleanup) text_array words = {0};
    array_push(&words, "memtrace");
    array_each (word, arguments)
        array_push(&words, *word);
    array_push(&words, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    for (int fd = 0; fd <= OTHER_INPUT_FD; fd++)
        if (fds[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    posix_spawnattr_setsigmask(&attributes, &none);
    // In a group of its own, all its threads can be given one priority.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    pid_t pid;
    int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes,
                              (char *const *)words.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? -1 : pid;
}

// Lines of progress are passed on as they come, and not kept.
static void take_messages(struct child *child, const char *text, size_t size) {
    static const char label[] = "progress: ";
    for (size_t length; size; text += length, size -= length) {
        const char *end = memchr(text, '\n', size);
        length = end ? (size_t)(end + 1 - text) : size;
        if (child->progress_to && end && strncmp(text, label, strlen(label)) == 0) {
            char *slash;
            struct naming_progress progress = {true, strtoull(text + strlen(label), &slash, 10)};
            progress.total = *slash == '/' ? strtoull(slash + 1, NULL, 10) : 0;
            library_report_resolving(child->progress_to, child->name, progress);
        } else if (child->messages.count < MOST_MESSAGE_BYTES) {
            bytes_append(&child->messages, text, length);
        }
    }
}

// Until they end. Returns false if first the watched socket closes or the time is up, where not -1.
static bool read_messages(struct child *child, int messages_fd, int watched_fd, int milliseconds) {
    struct pollfd sources[] = {{messages_fd, POLLIN, 0}, {watched_fd, POLLRDHUP, 0}};
    for (ssize_t got = 1; got != 0;) {
        int ready = poll(sources, COUNT_OF(sources), milliseconds);
        if (ready == 0 || (ready > 0 && sources[1].revents))
            return false;
        char text[4096];
        if (ready > 0 && (got = read(messages_fd, text, sizeof text)) > 0)
            take_messages(child, text, (size_t)got);
    }
    return true;
}

// These take over the writing end of `messages`, and return a wait status or NO_STATUS.
typedef int runner(struct child *child, const int messages[2]);

static int run_alone(struct child *child, const int messages[2]) {
    pid_t pid = spawn(&child->arguments, (int[]){child->input_fd, child->output_fd, messages[1],
                                                 child->other_name ? child->other_fd : -1});
    close(messages[1]);
    if (pid < 0)
        return NO_STATUS;
    if (!read_messages(child, messages[0], child->watched_fd, FOREGROUND_MILLISECONDS))
        setpriority(PRIO_PGRP, (id_t)pid, BACKGROUND_NICENESS);
    if (!read_messages(child, messages[0], child->watched_fd, -1))
        kill(pid, SIGKILL);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static bool start_resident(struct resident *resident) {
    int ends[2];
    CLEANUP(fd_cleanup) int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = spawn(&(text_array){(const char *[]){"open", RESIDENT_PATH}, 2},
                      (int[]){nowhere, nowhere, nowhere, ends[1]});
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    resident->pid = pid;
    resident->socket = ends[0];
    return true;
}

static int await_resident(struct child *child, struct resident *resident, int messages_fd) {
    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
    if (!read_messages(child, messages_fd, child->watched_fd, -1)) {
        resident_abandon(resident);
        uint64_t spent = min_u64((clock_ns(CLOCK_MONOTONIC) - started_ns) / 1000000,
                                 RESIDENT_GRACE_MILLISECONDS);
        if (!read_messages(child, messages_fd, -1, RESIDENT_GRACE_MILLISECONDS - (int)spent))
            return SIGKILL;
    }
    unsigned char status;
    return recv(resident->socket, &status, 1, 0) == 1 ? W_EXITCODE(status, 0) : NO_STATUS;
}

static int run_in_resident(struct child *child, const int messages[2]) {
    struct resident *resident = residents_take(child->name, child->arguments.items[0]);
    bool is_sent = resident && (resident->pid || start_resident(resident)) &&
                   resident_send(resident, &child->arguments,
                                 (int[]){child->input_fd, child->output_fd, messages[1]});
    close(messages[1]);
    int status = is_sent ? await_resident(child, resident, messages[0]) : NO_STATUS;
    if (resident && (status == NO_STATUS || !WIFEXITED(status)))
        resident_end(resident);
    if (resident)
        resident_give_back(resident);
    return status;
}

static int run_with(runner *way, struct child *child, struct error *err) {
    int messages[2];
    fd_cleanup(&child->output_fd);
    child->messages.count = 0;
    if ((child->output_fd = file_create_temporary(err)) < 0)
        return NO_STATUS;
    if (pipe2(messages, O_CLOEXEC) != 0) {
        error_from_errno(err, "cannot start the query");
        return NO_STATUS;
    }
    lseek(child->input_fd, 0, SEEK_SET);
    int status = way(child, messages);
    if (status == NO_STATUS)
        error_from_errno(err, "cannot start the query");
    close(messages[0]);
    array_push(&child->messages, 0);
    return status;
}

// The rest of the line that starts with the label, after `from`, with the inputs' own names in it.
static const char *copy_line(const struct child *child, const char *from, const char *label,
                             char *out, size_t capacity) {
    while (*from && strncmp(from, label, strlen(label)) != 0)
        from = strchrnul(from, '\n'), from += *from != '\0';
    const char *start = from + (*from ? strlen(label) : 0), *end = strchrnul(start, '\n');
    const char *const names[][2] = {{INPUT_STANDARD_NAME, child->name},
                                    {OTHER_INPUT_PATH, child->other_name}};
    CLEANUP(array_cleanup) byte_array line = {0};
    while (start < end) {
        size_t i = 0;
        while (i < COUNT_OF(names) &&
               !(names[i][1] && strncmp(start, names[i][0], strlen(names[i][0])) == 0))
            i++;
        bool is_name = i < COUNT_OF(names);
        bytes_append(&line, is_name ? names[i][1] : start, is_name ? strlen(names[i][1]) : 1);
        start += is_name ? strlen(names[i][0]) : 1;
    }
    array_push(&line, 0);
    snprintf(out, capacity, "%s", (const char *)line.items);
    return end;
}

static enum outcome run(struct child *child, struct error *err) {
    // A resident may have ended meanwhile, or all may be busy.
    int status = child->is_repeated ? run_with(run_in_resident, child, err) : NO_STATUS;
    if (status == NO_STATUS && (status = run_with(run_alone, child, err)) == NO_STATUS)
        return OUTCOME_FAILED;
    lseek(child->output_fd, 0, SEEK_SET);
    if (status == 0)
        return OUTCOME_DONE;
    error_set(err, "the query was ended by signal %d", WTERMSIG(status));
    if (WIFEXITED(status)) {
        const char *messages = (const char *)child->messages.items;
        const char *rest = copy_line(child, messages, "error: ", err->message, sizeof err->message);
        copy_line(child, rest, "hint: ", err->hint, sizeof err->hint);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == USAGE ? OUTCOME_MALFORMED : OUTCOME_FAILED;
}

enum outcome child_run(struct child *child, struct error *err) {
    if (!await_turn(child)) {
        error_set(err, "the request was abandoned");
        return OUTCOME_FAILED;
    }
    enum outcome outcome = run(child, err);
    atomic_fetch_sub(&running, 1);
    return outcome;
}
