// Calls that change what a thread is called or which program the process runs, or that end it.
#include "runtime/hooks.h"
#include "runtime/notices.h"
#include "runtime/sender/sender.h"

#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct {
    int (*prctl)(int, ...);
    int (*pthread_setname_np)(pthread_t, const char *);
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    void (*_exit)(int);
    int (*daemon)(int, int);
} next;

DEFINE_HOOK(int, prctl, int option, ...) {
    unsigned long argument[4];
    va_list arguments;
    va_start(arguments, option);
    for (size_t i = 0; i < 4; i++)
        argument[i] = va_arg(arguments, unsigned long);
    va_end(arguments);
    int result = NEXT(prctl)(option, argument[0], argument[1], argument[2], argument[3]);
    if (option == PR_SET_NAME && result == 0 && session_is_own_process())
        notice_thread_renamed(os_thread_id(), (const char *)argument[0]);
    return result;
}

DEFINE_HOOK(int, pthread_setname_np, pthread_t thread, const char *name) {
    variant_start();
    uint32_t tid = session_is_recording() ? session_libc_tid((uintptr_t)thread) : 0;
    int failure = next.pthread_setname_np ? next.pthread_setname_np(thread, name) : ENOSYS;
    if (!failure)
        notice_thread_renamed(tid, name);
    return failure;
}

// A successful exec never returns, so the recorder is told beforehand.
static void before_exec(const char *path) {
    variant_start();
    if (!session_is_own_process())
        return;
    size_t length = path ? strnlen(path, sizeof session.pool->exec_path - 1) : 0;
    memcpy(session.pool->exec_path, path ? path : "", length);
    session.pool->exec_path[length] = '\0';
    atomic_fetch_add(&session.pool->execs_under_way, 1);
    sender_flush_ending(WIRE_ENDING_EXEC, 0);
}

static int after_failed_exec(int result) {
    if (session_is_own_process()) {
        atomic_fetch_sub(&session.pool->execs_under_way, 1);
        sender_flush_ending(WIRE_ENDING_NONE, 0);
    }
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

DEFINE_HOOK(int, execve, const char *path, char *const arguments[], char *const environment[]) {
    return exec_path(path, arguments, environment);
}

DEFINE_HOOK(int, execv, const char *path, char *const arguments[]) {
    return exec_path(path, arguments, environ);
}

DEFINE_HOOK(int, execvpe, const char *file, char *const arguments[], char *const environment[]) {
    return exec_search(file, arguments, environment);
}

DEFINE_HOOK(int, execvp, const char *file, char *const arguments[]) {
    return exec_search(file, arguments, environ);
}

DEFINE_HOOK(int, fexecve, int fd, char *const arguments[], char *const environment[]) {
    before_exec(arguments[0]);
    return after_failed_exec(next.fexecve(fd, arguments, environment));
}

// glibc before 2.34 lacks it, so this hook makes the system call itself.
DEFINE_HOOK(int, execveat, int directory_fd, const char *path, char *const arguments[],
            char *const environment[], int flags) {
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
    DEFINE_HOOK(int, name, const char *path, const char *first, ...) {                             \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(exec, path, first, rest, ends_with_environment);                    \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_EXEC_LIST(execl, exec_path, false)
DEFINE_EXEC_LIST(execle, exec_path, true)
DEFINE_EXEC_LIST(execlp, exec_search, false)

__attribute__((noreturn)) static void exit_at_once(int status) {
    if (session_is_own_process()) {
        session_sample_last();
        session_snapshot_last();
        sender_flush_ending(WIRE_ENDING_ABRUPT_EXIT, status & 0xff);
    }
    NEXT(_exit)(status);
    __builtin_unreachable();
}

DEFINE_HOOK(void, _exit, int status) {
    exit_at_once(status);
}

DEFINE_HOOK(void, _Exit, int status) {
    exit_at_once(status);
}

// Its parent ends inside libc, past the hooks above.
DEFINE_HOOK(int, daemon, int keeps_directory, int keeps_streams) {
    sender_flush_ending(WIRE_ENDING_ABRUPT_EXIT, 0);
    int result = NEXT(daemon)(keeps_directory, keeps_streams);
    sender_flush_ending(WIRE_ENDING_NONE, 0);
    return result;
}

void hooks_process_start(void) {
    FIND_NEXT(prctl);
    FIND_NEXT(pthread_setname_np);
    FIND_NEXT(execve);
    FIND_NEXT(execvpe);
    FIND_NEXT(fexecve);
    FIND_NEXT(_exit);
    FIND_NEXT(daemon);
    LIST_HOOK(execv);
    LIST_HOOK(execvp);
    LIST_HOOK(execveat);
    LIST_HOOK(execl);
    LIST_HOOK(execle);
    LIST_HOOK(execlp);
    LIST_HOOK(_Exit);
    // Before glibc 2.34 it is in libpthread, which may come later or never.
    if (!next.pthread_setname_np)
        variant_withdraw("pthread_setname_np");
}
