#include "server/child.h"

#include "base/file.h"
#include "import/import.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 8, TURN_POLL_MILLISECONDS = 10, MOST_MESSAGE_BYTES = 1 << 16, USAGE = 2 };

enum { BACKGROUND_NICENESS = 15 };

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

static pid_t spawn(const struct child *child, int messages_fd) {
    CLEANUP(array_cleanup) text_array words = {0};
    array_push(&words, "memtrace");
    array_each (word, &child->arguments)
        array_push(&words, *word);
    array_push(&words, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    if (child->input_fd >= 0)
        posix_spawn_file_actions_adddup2(&actions, child->input_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages_fd, STDERR_FILENO);
    if (child->other_name)
        posix_spawn_file_actions_adddup2(&actions, child->other_fd, OTHER_INPUT_FD);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes,
                              (char *const *)words.items, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure && child->is_background)
        setpriority(PRIO_PROCESS, (id_t)pid, BACKGROUND_NICENESS);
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

// Returns its wait status.
static int see_through(struct child *child, pid_t pid, int messages_fd) {
    struct pollfd sources[] = {{messages_fd, POLLIN, 0}, {child->watched_fd, POLLRDHUP, 0}};
    for (ssize_t got = 1; got != 0;) {
        if (poll(sources, COUNT_OF(sources), -1) <= 0)
            continue;
        if (sources[1].revents) {
            kill(pid, SIGKILL);
            break;
        }
        char text[4096];
        if ((got = read(messages_fd, text, sizeof text)) > 0)
            take_messages(child, text, (size_t)got);
    }
    array_push(&child->messages, 0);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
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
    int ends[2] = {-1, -1};
    if ((child->output_fd = file_create_temporary(err)) < 0)
        return OUTCOME_FAILED;
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? spawn(child, ends[1]) : -1;
    if (pid < 0)
        error_from_errno(err, "cannot start the query");
    CLEANUP(fd_cleanup) int messages_fd = ends[0];
    fd_cleanup(&ends[1]);
    if (pid < 0)
        return OUTCOME_FAILED;
    int status = see_through(child, pid, messages_fd);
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
