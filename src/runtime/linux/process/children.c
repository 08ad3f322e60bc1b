#include "runtime/linux/process/children.h"

#include "runtime/cpu.h"
#include "runtime/linux/os.h"
#include "runtime/linux/process/connect.h"
#include "runtime/linux/process/descriptors.h"
#include "runtime/linux/side_stack.h"
#include "runtime/tracer/tracer.h"

#include <alloca.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_STACK_BYTES = 16 << 10, MOST_COMMAND_BYTES = 128 << 10 };

static const char PRELOAD_PREFIX[] = "LD_PRELOAD=";
static const char RECORDER_PREFIX[] = POOL_ENVIRONMENT_NAME "=";
static const char SHELL[] = "/bin/sh";
// The runtime's path, before a descriptor's number, where its file cannot be read. The loader knows
// a library by its path, so this is spelled as no program would spell that of a library of its own.
static const char BY_DESCRIPTOR[] = "/proc/self/./fd/";

enum { DESCRIPTOR_PATH_BYTES = sizeof BY_DESCRIPTOR + sizeof "2147483647" };

static char recorder_entry[sizeof RECORDER_PREFIX + POOL_ADDRESS_BYTES]; // "" while there is none.
static char runtime[POOL_PATH_BYTES]; // "" if it came by a descriptor.
static long first_seccomp_mode;

// Cuts what does not fit. Returns the new end.
static char *append(char *end, const char *limit, const char *text, size_t length) {
    length = strnlen(text, length < (size_t)(limit - end) ? length : (size_t)(limit - end) - 1);
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}

static void write_descriptor_path(char path[DESCRIPTOR_PATH_BYTES], int fd) {
    char *digit = append(path, path + DESCRIPTOR_PATH_BYTES, BY_DESCRIPTOR, SIZE_MAX);
    for (int place = 1000000000; place; place /= 10)
        if (fd >= place || place == 1)
            *digit++ = (char)('0' + fd / place % 10);
    *digit = '\0';
}

static const char *recorder_address(void) {
    return recorder_entry + strlen(RECORDER_PREFIX);
}

static struct recorder_answer tell(struct pool_hello *hello) {
    return connect_to_recorder(recorder_address(), hello);
}

// A snapshot takes ptrace, which Yama allows only on descendants, and a daemon is the recorder's no
// longer. To adopt orphans instead would change what their getppid() returns.
static void allow_ptrace(int32_t recorder_pid) {
    if (recorder_pid && recorder_pid != SYSCALL(SYS_getppid, 0))
        SYSCALL(SYS_prctl, PR_SET_PTRACER, recorder_pid);
}

struct pool_question {
    enum pool_request request;
    uint32_t parent_image;
    uint64_t fork_number;
    struct pool_view *answer;
};

static void ask_for_pool(void *context) {
    struct pool_question *question = context;
    struct pool_hello hello = {.request = question->request,
                               .parent_image = question->parent_image,
                               .fork_number = question->fork_number};
    const char *program = (const char *)os_auxiliary_value(AT_EXECFN);
    append(hello.path, hello.path + sizeof hello.path, program ? program : "", SIZE_MAX);
    struct recorder_answer answer = tell(&hello);
    question->answer = answer.fd >= 0 ? connect_map_pool(answer.fd) : NULL;
    if (question->answer && question->answer->pool->settings.takes_snapshots)
        allow_ptrace(answer.pid);
}

void children_set_recorder(const char *recorder, const char *runtime_path) {
    const char *limit = recorder_entry + sizeof recorder_entry;
    *recorder_entry = '\0';
    append(runtime, runtime + sizeof runtime, runtime_path, SIZE_MAX);
    first_seccomp_mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);
    if (*recorder)
        append(append(recorder_entry, limit, RECORDER_PREFIX, SIZE_MAX), limit, recorder, SIZE_MAX);
}

struct pool_view *children_connect(const char *recorder, const char *runtime_path) {
    if (strncmp(runtime_path, BY_DESCRIPTOR, strlen(BY_DESCRIPTOR)) == 0) {
        SYSCALL(SYS_close, strtol(runtime_path + strlen(BY_DESCRIPTOR), NULL, 10));
        runtime_path = "";
    }
    children_set_recorder(recorder, runtime_path);
    struct pool_question question = {.request = POOL_JOINS};
    ask_for_pool(&question);
    return question.answer;
}

struct pool_view *children_connect_after_fork(uint32_t parent_image, uint64_t fork_number) {
    struct pool_question question = {
        .request = POOL_JOINS_AFTER_FORK, .parent_image = parent_image, .fork_number = fork_number};
    side_stack_call(ask_for_pool, &question);
    return question.answer;
}

static void tell_of_failed_fork(void *context) {
    const struct pool_question *question = context;
    tell(&(struct pool_hello){.request = POOL_DID_NOT_FORK,
                              .parent_image = question->parent_image,
                              .fork_number = question->fork_number});
}

void children_cancel_fork(uint32_t parent_image, uint64_t fork_number) {
    struct pool_question question = {.parent_image = parent_image, .fork_number = fork_number};
    side_stack_call(tell_of_failed_fork, &question);
}

void children_note_start(void) {
    if (tracer_is_recording())
        atomic_store(&tracer.pool->has_started_child, 1);
}

static bool give_up(enum pool_unfollowed reason) {
    if (tracer_is_recording())
        atomic_fetch_or(&tracer.pool->unfollowed, 1u << reason);
    return false;
}

// A filter of the program's own may punish a call of socket() with death.
static bool has_own_filter(void) {
    long mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);
    return mode > 0 && (mode != first_seccomp_mode || atomic_load(&tracer.is_sandboxed));
}

bool children_can_follow(void) {
    if (!*recorder_entry)
        return give_up(POOL_UNFOLLOWED_ATTACHED);
    if (has_own_filter())
        return give_up(POOL_UNFOLLOWED_SANDBOX);
    return descriptors_suffice() || give_up(POOL_UNFOLLOWED_NO_DESCRIPTORS);
}

int children_before_new_network(void) {
    return *recorder_entry && !has_own_filter() ? connect_before_new_network(recorder_address())
                                                : -1;
}

static void enter_network(void *connection) {
    connect_in_new_network(recorder_address(), *(int *)connection);
}

void children_after_new_network(int connection, bool has_entered) {
    if (connection < 0)
        return;
    if (has_entered)
        side_stack_call(enter_network, &connection);
    SYSCALL(SYS_close, connection);
}

static char *const *find_entry(char *const *environment, const char *prefix) {
    for (; environment && *environment; environment++)
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            return environment;
    return NULL;
}

static bool is_runnable(const char *path) {
    struct stat status = {0};
    return SYSCALL(SYS_newfstatat, AT_FDCWD, (long)path, (long)&status) == 0 &&
           S_ISREG(status.st_mode) && SYSCALL(SYS_faccessat, AT_FDCWD, (long)path, X_OK) == 0;
}

// Leaves the directory's absolute path, and returns its end.
static char *write_directory(char path[POOL_PATH_BYTES], int directory_fd) {
    char link[DESCRIPTOR_PATH_BYTES];
    write_descriptor_path(link, directory_fd);
    long length = directory_fd == AT_FDCWD ? SYSCALL(SYS_getcwd, (long)path, POOL_PATH_BYTES) - 1
                                           : SYSCALL(SYS_readlinkat, AT_FDCWD, (long)link,
                                                     (long)path, POOL_PATH_BYTES - 1);
    path[length > 0 ? length : 0] = '\0';
    return path + strlen(path);
}

static bool try_path(char path[POOL_PATH_BYTES], const struct program_start *start,
                     const char *directory, size_t length) {
    const char *limit = path + POOL_PATH_BYTES;
    char *end = path;
    if (*(length ? directory : start->path) != '/')
        end = append(write_directory(path, start->directory_fd), limit, "/", *start->path != '\0');
    if (length)
        end = append(append(end, limit, directory, length), limit, "/", 1);
    append(end, limit, start->path, SIZE_MAX);
    return is_runnable(path);
}

static bool find_program(char path[POOL_PATH_BYTES], const struct program_start *start) {
    if (!start->searches_path || strchr(start->path, '/'))
        return try_path(path, start, "", 0);
    char *const *entry = find_entry(environ, "PATH=");
    for (const char *list = entry ? *entry + strlen("PATH=") : "/bin:/usr/bin";; list++) {
        size_t length = strcspn(list, ":");
        if (try_path(path, start, list, length))
            return true;
        if (!*(list += length))
            return false;
    }
}

// As `ldd` has it do. The program does not run then, and the list must not have the runtime in it.
static bool loader_only_lists(char *const *environment) {
    return find_entry(environment, "LD_TRACE_LOADED_OBJECTS=") != NULL;
}

// The same by `ld.so --list PROGRAM`.
static bool is_loader_that_lists(const struct program_start *start) {
    const char *slash = strrchr(start->path, '/'), *name = slash ? slash + 1 : start->path;
    if (!start->arguments || (strcmp(name, "ld.so") != 0 && strncmp(name, "ld-", 3) != 0))
        return false;
    for (char *const *argument = start->arguments; *argument; argument++)
        if (strcmp(*argument, "--list") == 0)
            return true;
    return false;
}

// An environment that has our variable already is that of another `memtrace record`.
static bool may_follow(char *const *environment) {
    return !find_entry(environment, RECORDER_PREFIX) && !loader_only_lists(environment) &&
           children_can_follow();
}

struct start_question {
    const struct program_start *start;
    bool is_found, is_wanted;
    int runtime_fd; // For the program to inherit, or -1.
    char descriptor_path[DESCRIPTOR_PATH_BYTES];
};

static const char *runtime_for(const struct start_question *question) {
    return question->runtime_fd >= 0 ? question->descriptor_path : runtime;
}

static void close_runtime(int fd) {
    if (fd >= 0)
        SYSCALL(SYS_close, fd);
}

// To one that an exec leaves open, and that is no standard stream.
static void move_runtime(struct start_question *question, int fd) {
    long moved = SYSCALL(SYS_fcntl, fd, F_DUPFD, STDERR_FILENO + 1);
    close_runtime(fd);
    if (moved < 0) {
        tell(&(struct pool_hello){.request = POOL_DID_NOT_START});
        question->is_wanted = give_up(POOL_UNFOLLOWED_NO_RUNTIME);
        return;
    }
    question->runtime_fd = (int)moved;
    write_descriptor_path(question->descriptor_path, question->runtime_fd);
}

// The loader would print an error for a runtime that it cannot read, as in another mount namespace
// or after a change of user. It can then still open a descriptor, if /proc is there.
static void ask_about_start(void *context) {
    struct start_question *question = context;
    struct pool_hello hello = {.request = POOL_WILL_START,
                               .wants_runtime =
                                   SYSCALL(SYS_faccessat, AT_FDCWD, (long)runtime, R_OK) != 0};
    if (hello.wants_runtime && (question->start->may_close_descriptors ||
                                SYSCALL(SYS_faccessat, AT_FDCWD, (long)BY_DESCRIPTOR, X_OK) != 0)) {
        give_up(POOL_UNFOLLOWED_NO_RUNTIME);
        return;
    }
    question->is_found = find_program(hello.path, question->start);
    if (!question->is_found) {
        // It will most likely not start, but posix_spawn() may change directory first.
        question->is_wanted = !hello.wants_runtime;
        return;
    }
    struct recorder_answer answer = tell(&hello);
    if (answer.reply == RECORDER_IS_ABSENT)
        give_up(POOL_UNFOLLOWED_NO_WAY);
    question->is_wanted = answer.reply == RECORDER_AGREES;
    if (question->is_wanted && hello.wants_runtime)
        move_runtime(question, answer.fd);
}

static void tell_of_failed_start(void *unused) {
    (void)unused;
    tell(&(struct pool_hello){.request = POOL_DID_NOT_START});
}

static int run_with_runtime(const struct program_start *start, const char *runtime_path) {
    size_t count = 0;
    while (start->environment && start->environment[count])
        count++;
    char *const *old = find_entry(start->environment, PRELOAD_PREFIX);
    size_t size = (count + 3) * sizeof(char *) + sizeof PRELOAD_PREFIX + strlen(runtime_path) +
                  (old ? strlen(*old) : 0);
    // A mapping that a child of vfork() makes before its exec stays in the parent.
    bool prefers_stack = size <= MOST_STACK_BYTES && os_process_id() != tracer.pid;
    char **mapped = prefers_stack ? NULL : system_map(size);
    char **entries = mapped || size > MOST_STACK_BYTES ? mapped : alloca(size);
    if (!entries)
        return start->run(start, start->environment);
    char *preload = (char *)(entries + count + 3), *limit = (char *)entries + size;
    char *end =
        append(append(preload, limit, PRELOAD_PREFIX, SIZE_MAX), limit, runtime_path, SIZE_MAX);
    if (old)
        append(append(end, limit, ":", 1), limit, *old + strlen(PRELOAD_PREFIX), SIZE_MAX);
    for (size_t i = 0; i < count; i++)
        entries[i] = start->environment + i == old ? preload : start->environment[i];
    entries[count] = recorder_entry;
    entries[count + 1] = old ? NULL : preload;
    entries[count + 2] = NULL;
    int result = start->run(start, entries);
    if (mapped)
        system_unmap(mapped, size);
    return result;
}

int children_start(const struct program_start *start) {
    children_note_start();
    if (!start->path || is_loader_that_lists(start) || !may_follow(start->environment))
        return start->run(start, start->environment);
    struct start_question question = {.start = start, .runtime_fd = -1};
    side_stack_call(ask_about_start, &question);
    if (!question.is_wanted)
        return start->run(start, start->environment);
    int result = run_with_runtime(start, runtime_for(&question));
    close_runtime(question.runtime_fd);
    if (result != 0 && question.is_found)
        side_stack_call(tell_of_failed_start, NULL);
    return result;
}

static char *append_quoted(char *end, const char *limit, const char *text) {
    end = append(end, limit, "'", 1);
    for (; *text; text++)
        end = *text == '\'' ? append(end, limit, "'\\''", SIZE_MAX) : append(end, limit, text, 1);
    return append(end, limit, "'", 1);
}

// libc starts these shells past every hook. So that shell replaces itself with one that we follow.
struct wrapped_command children_wrap_command(const char *command) {
    children_note_start();
    struct start_question question = {.start = &(struct program_start){.path = SHELL},
                                      .runtime_fd = -1};
    if (command && may_follow(environ))
        side_stack_call(ask_about_start, &question);
    struct wrapped_command wrapped = {.runtime_fd = question.runtime_fd};
    char *text = question.is_wanted ? system_map(MOST_COMMAND_BYTES) : NULL;
    if (!text)
        return wrapped;
    const char *limit = text + MOST_COMMAND_BYTES;
    char *end = append(text, limit, PRELOAD_PREFIX, SIZE_MAX);
    end = append_quoted(end, limit, runtime_for(&question));
    end = append(end, limit, "\"${LD_PRELOAD+:$LD_PRELOAD}\" ", SIZE_MAX);
    end = append(append(end, limit, recorder_entry, SIZE_MAX), limit, " exec ", SIZE_MAX);
    end = append(append(end, limit, SHELL, SIZE_MAX), limit, " -c -- ", SIZE_MAX);
    end = append(append_quoted(end, limit, command), limit, " sh", SIZE_MAX);
    if (end + 1 < limit) {
        wrapped.text = text;
        return wrapped;
    }
    system_unmap(text, MOST_COMMAND_BYTES);
    close_runtime(wrapped.runtime_fd);
    side_stack_call(tell_of_failed_start, NULL);
    give_up(POOL_UNFOLLOWED_LONG_COMMAND);
    return (struct wrapped_command){.runtime_fd = -1};
}

void children_free_command(struct wrapped_command wrapped) {
    if (wrapped.text)
        system_unmap(wrapped.text, MOST_COMMAND_BYTES);
    close_runtime(wrapped.runtime_fd);
}
