#include "runtime/linux/process/children.h"

#include "runtime/cpu.h"
#include "runtime/linux/os.h"
#include "runtime/linux/process/connect.h"
#include "runtime/linux/process/descriptors.h"
#include "runtime/linux/side_stack.h"
#include "runtime/tracer/tracer.h"

#include <alloca.h>
#include <fcntl.h>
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

static char recorder_entry[sizeof RECORDER_PREFIX + POOL_ADDRESS_BYTES]; // "" while there is none.
static char runtime[POOL_PATH_BYTES];
static long first_seccomp_mode;

// Cuts what does not fit. Returns the new end.
static char *append(char *end, const char *limit, const char *text, size_t length) {
    length = strnlen(text, length < (size_t)(limit - end) ? length : (size_t)(limit - end) - 1);
    memcpy(end, text, length);
    end[length] = '\0';
    return end + length;
}

static enum recorder_reply tell(struct pool_hello *hello, struct pool_view **pool) {
    return connect_to_recorder(recorder_entry + strlen(RECORDER_PREFIX), hello, pool);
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
    tell(&hello, &question->answer);
}

struct pool_view *children_connect(const char *recorder, const char *runtime_path) {
    const char *limit = recorder_entry + sizeof recorder_entry;
    append(append(recorder_entry, limit, RECORDER_PREFIX, SIZE_MAX), limit, recorder, SIZE_MAX);
    append(runtime, runtime + sizeof runtime, runtime_path, SIZE_MAX);
    first_seccomp_mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);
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

static bool give_up(enum pool_unfollowed reason) {
    if (tracer_is_recording())
        atomic_fetch_or(&tracer.pool->unfollowed, 1u << reason);
    return false;
}

// A filter of the program's own may punish a call of socket() with death.
bool children_can_follow(void) {
    if (!*recorder_entry)
        return give_up(POOL_UNFOLLOWED_ATTACHED);
    long mode = SYSCALL(SYS_prctl, PR_GET_SECCOMP);
    if (mode > 0 && (mode != first_seccomp_mode || atomic_load(&tracer.is_sandboxed)))
        return give_up(POOL_UNFOLLOWED_SANDBOX);
    return descriptors_suffice() || give_up(POOL_UNFOLLOWED_NO_DESCRIPTORS);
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
    char link[32] = "/proc/self/fd/", *digit = link + strlen(link);
    for (int place = 1000000000; place; place /= 10)
        if (directory_fd >= place || place == 1)
            *digit++ = (char)('0' + directory_fd / place % 10);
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

// The loader would print an error for a runtime that it cannot read, as after a chroot. An
// environment that has our variable already is that of another `memtrace record`.
static bool may_follow(char *const *environment) {
    return !find_entry(environment, RECORDER_PREFIX) && !loader_only_lists(environment) &&
           children_can_follow() &&
           (SYSCALL(SYS_faccessat, AT_FDCWD, (long)runtime, R_OK) == 0 ||
            give_up(POOL_UNFOLLOWED_NO_RUNTIME));
}

struct start_question {
    const struct program_start *start;
    bool is_found, is_wanted;
};

// One that is not found will most likely not start, but posix_spawn() may change directory first.
static void ask_about_start(void *context) {
    struct start_question *question = context;
    struct pool_hello hello = {.request = POOL_WILL_START};
    question->is_found = find_program(hello.path, question->start);
    enum recorder_reply reply = question->is_found ? tell(&hello, NULL) : RECORDER_AGREES;
    if (reply == RECORDER_IS_ABSENT)
        give_up(POOL_UNFOLLOWED_NO_WAY);
    question->is_wanted = reply == RECORDER_AGREES;
}

static void tell_of_failed_start(void *unused) {
    (void)unused;
    tell(&(struct pool_hello){.request = POOL_DID_NOT_START}, NULL);
}

static int run_with_runtime(const struct program_start *start) {
    size_t count = 0;
    while (start->environment && start->environment[count])
        count++;
    char *const *old = find_entry(start->environment, PRELOAD_PREFIX);
    size_t size = (count + 3) * sizeof(char *) + sizeof PRELOAD_PREFIX + strlen(runtime) +
                  (old ? strlen(*old) : 0);
    // A mapping that a child of vfork() makes before its exec stays in the parent.
    bool prefers_stack = size <= MOST_STACK_BYTES && os_process_id() != tracer.pid;
    char **mapped = prefers_stack ? NULL : system_map(size);
    char **entries = mapped || size > MOST_STACK_BYTES ? mapped : alloca(size);
    if (!entries)
        return start->run(start, start->environment);
    char *preload = (char *)(entries + count + 3), *limit = (char *)entries + size;
    char *end = append(append(preload, limit, PRELOAD_PREFIX, SIZE_MAX), limit, runtime, SIZE_MAX);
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
    if (!start->path || is_loader_that_lists(start) || !may_follow(start->environment))
        return start->run(start, start->environment);
    struct start_question question = {.start = start};
    side_stack_call(ask_about_start, &question);
    if (!question.is_wanted)
        return start->run(start, start->environment);
    int result = run_with_runtime(start);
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
char *children_wrap_command(const char *command) {

    char *wrapped = command && may_follow(environ) ? system_map(MOST_COMMAND_BYTES) : NULL;
    if (!wrapped)
        return NULL;
    const char *limit = wrapped + MOST_COMMAND_BYTES;
    char *end = append_quoted(append(wrapped, limit, PRELOAD_PREFIX, SIZE_MAX), limit, runtime);
    end = append(end, limit, "\"${LD_PRELOAD+:$LD_PRELOAD}\" ", SIZE_MAX);
    end = append(append(end, limit, recorder_entry, SIZE_MAX), limit, " exec ", SIZE_MAX);
    end = append(append(end, limit, SHELL, SIZE_MAX), limit, " -c -- ", SIZE_MAX);
    end = append(append_quoted(end, limit, command), limit, " sh", SIZE_MAX);
    struct start_question question = {.start = &(struct program_start){.path = SHELL}};
    if (end + 1 < limit)
        side_stack_call(ask_about_start, &question);
    if (question.is_wanted)
        return wrapped;
    children_free_command(wrapped);
    return NULL;
}

void children_free_command(char *wrapped) {
    if (wrapped)
        system_unmap(wrapped, MOST_COMMAND_BYTES);
}
