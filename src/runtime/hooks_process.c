// Calls that change what a thread is called, or which program the process runs.
#include "runtime/hooks.h"

#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// glibc before 2.34 lacks it, so this hook makes the system call itself.
EXPORTED int execveat(int directory_fd, const char *path, char *const arguments[],
                      char *const environment[], int flags);

static struct {
    int (*prctl)(int, ...);
    int (*pthread_setname_np)(pthread_t, const char *);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
} next;

void hooks_process_start(void) {
    FIND_NEXT(prctl);
    FIND_NEXT(pthread_setname_np);
    FIND_NEXT(execve);
    FIND_NEXT(execvpe);
    FIND_NEXT(fexecve);
    // Before glibc 2.34 it is in libpthread, which may come later or never.
    if (!next.pthread_setname_np)
        loader_withdraw("pthread_setname_np");
}

EXPORTED int prctl(int option, ...) {
    unsigned long argument[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < 4; i++)
        argument[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    int result = NEXT(prctl)(option, argument[0], argument[1], argument[2], argument[3]);
    if (option == PR_SET_NAME && result == 0 && session_is_own_process())
        events_thread_renamed(os_thread_id(), (const char *)argument[0]);
    return result;
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name) {
    session_start();
    uint32_t tid = session_is_recording() ? session_libc_tid((uintptr_t)thread) : 0;
    int failure = next.pthread_setname_np ? next.pthread_setname_np(thread, name) : ENOSYS;
    if (!failure)
        events_thread_renamed(tid, name);
    return failure;
}

// A successful exec never returns, so the recorder is told beforehand.
static void before_exec(const char *path) {
    session_start();
    if (!session_is_own_process())
        return;
    size_t length = path ? strnlen(path, sizeof session.pool->exec_path - 1) : 0;
    memcpy(session.pool->exec_path, path ? path : "", length);
    session.pool->exec_path[length] = '\0';
    atomic_fetch_add(&session.pool->execs_under_way, 1);
}

static int after_failed_exec(int result) {
    if (session_is_own_process())
        atomic_fetch_sub(&session.pool->execs_under_way, 1);
    return result;
}

static int exec_path(const char *path, char *const arguments[], char *const environment[]) {
    before_exec(path);
    return after_failed_exec(next.execve(path, arguments, environment));
}

static int exec_search(const char *file, char *const arguments[], char *const environment[]) {
    before_exec(file);
    return after_failed_exec(next.execvpe(file, arguments, environment));
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[]) {
    return exec_path(path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[]) {
    return exec_path(path, arguments, environ);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return exec_search(file, arguments, environment);
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
    return exec_search(file, arguments, environ);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[]) {
    before_exec(arguments[0]);
    return after_failed_exec(next.fexecve(fd, arguments, environment));
}

int execveat(int directory_fd, const char *path, char *const arguments[], char *const environment[],
             int flags) {
    before_exec(*path ? path : arguments[0]);
    return after_failed_exec(
        (int)syscall(SYS_execveat, directory_fd, path, arguments, environment, flags));
}

typedef int exec_function(const char *, char *const[], char *const[]);

static int exec_list(exec_function *exec, const char *path, const char *first, va_list rest,
                     bool ends_with_environment) {
    size_t count = 1;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; count++)
        argument = va_arg(counting, const char *);
    va_end(counting);

    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(path, arguments, ends_with_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, ends_with_environment)                                        \
    EXPORTED int name(const char *path, const char *first, ...) {                                  \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, path, first, rest, ends_with_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_search, false)
