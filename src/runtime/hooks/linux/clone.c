// The calls that make a process without running fork()'s handlers, and those that enter another
// network namespace, where the recorder's socket has no name.
#include "runtime/hooks/linux/clone.h"

#include "runtime/hooks/linux/hooks.h"
#include "runtime/linux/process/children.h"
#include "runtime/linux/process/process.h"
#include "runtime/tracer/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>

static struct {
    pid_t (*_Fork)(void);
    int (*clone)(int (*)(void *), void *, int, void *, ...);
    int (*unshare)(int);
    int (*setns)(int, int);
} next;

// What a new process needs to know of the call that makes it.
struct birth {
    uint64_t flags;
    bool is_fork;         // It gets a copy of our memory, and a trace of its own.
    uint64_t fork_number; // 0 if it is not followed.
    int connection;       // To the recorder, if it starts in a new network namespace; else -1.
};

// `runs_our_code` is whether the child passes through after_birth_in_child().
static struct birth before_birth(uint64_t flags, bool runs_our_code) {
    struct birth birth = {.flags = flags, .connection = -1};
    // One that shares our memory is followed at its exec, as after vfork().
    if (flags & CLONE_VM)
        children_note_start();
    children_warn_if_own_recording();
    birth.is_fork = runs_our_code && tracer.is_joined && !(flags & CLONE_VM);
    if (birth.is_fork)
        birth.fork_number = process_before_fork();
    if (runs_our_code && flags & CLONE_NEWNET)
        birth.connection = children_before_new_network();
    return birth;
}

static void after_birth_in_child(const struct birth *birth) {
    children_after_new_network(birth->connection, true);
    if (birth->is_fork)
        process_after_fork_in_child();
}

static void after_birth_in_parent(const struct birth *birth, bool has_child) {
    // A child that shares our descriptors closes it.
    if (!has_child || !(birth->flags & CLONE_FILES))
        children_after_new_network(birth->connection, false);
    if (birth->is_fork)
        process_after_fork_in_parent();
    if (!has_child && birth->fork_number)
        children_cancel_fork(tracer.pool->settings.image, birth->fork_number);
}

// For a call that returns in both processes.
static long after_birth(const struct birth *birth, long result) {
    if (result == 0)
        after_birth_in_child(birth);
    else
        after_birth_in_parent(birth, result > 0);
    return result;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
DEFINE_HOOK(pid_t, _Fork, void) {
    if (!NEXT(_Fork)) {
        errno = ENOSYS;
        return -1;
    }
    struct birth birth = before_birth(0, true);
    return (pid_t)after_birth(&birth, next._Fork());
}

// The runtime cannot run in a child that has another thread pointer.
static bool can_run_in_child(uint64_t flags) {
    return !(flags & (CLONE_THREAD | CLONE_SETTLS));
}

struct clone_call {
    struct birth birth;
    int (*function)(void *);
    void *argument;
};

// libc ends the process after this, past every hook.
static int run_cloned(void *context) {
    const struct clone_call *call = context;
    after_birth_in_child(&call->birth);
    int status = call->function(call->argument);
    if (tracer_is_own_process()) {
        atomic_store(&tracer.pool->has_begun_exit, 1);
        tracer_read_last_rss();
        tracer_note_exit(status);
    }
    return status;
}

DEFINE_HOOK(int, clone, int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *thread_pointer = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    variant_start();
    if (flags & CLONE_THREAD)
        return next.clone(function, stack, flags, argument, parent_tid, thread_pointer, child_tid);

    // The child reads `call`, so it must have a copy of this frame, or else we must wait for it.
    bool is_wrapped = function && can_run_in_child((unsigned)flags) &&
                      (!(flags & CLONE_VM) || (flags & CLONE_VFORK && flags & CLONE_NEWNET));
    struct clone_call call = {.birth = before_birth((unsigned)flags, is_wrapped),
                              .function = function,
                              .argument = argument};
    int child = next.clone(is_wrapped ? run_cloned : function, stack, flags,
                           is_wrapped ? &call : argument, parent_tid, thread_pointer, child_tid);
    after_birth_in_parent(&call.birth, child > 0);
    return child;
}

DEFINE_HOOK(int, unshare, int flags) {
    variant_start();
    int connection = flags & CLONE_NEWNET ? children_before_new_network() : -1;
    int result = next.unshare(flags);
    children_after_new_network(connection, result == 0);
    return result;
}

// Kinds of 0 allow any.
static bool may_enter_network(long kinds) {
    return kinds == 0 || kinds & CLONE_NEWNET;
}

DEFINE_HOOK(int, setns, int fd, int kinds) {
    variant_start();
    int connection = may_enter_network(kinds) ? children_before_new_network() : -1;
    int result = next.setns(fd, kinds);
    children_after_new_network(connection, result == 0);
    return result;
}

static long make_call(const struct system_call *call) {
    const long *given = call->arguments;
    return call->make(call->number, given[0], given[1], given[2], given[3], given[4], given[5]);
}

// A child with a stack of its own, or with ours, cannot return through this function.
static long make_clone_call(const struct system_call *call, uint64_t flags, bool has_own_stack) {
    if (has_own_stack || flags & CLONE_VM || !can_run_in_child(flags))
        return make_call(call);
    struct birth birth = before_birth(flags, true);
    return after_birth(&birth, make_call(call));
}

static long make_clone3_call(const struct system_call *call) {
    // The start of the kernel's struct clone_args.
    const struct {
        uint64_t flags, pid_fd, child_tid, parent_tid, exit_signal, stack, stack_bytes, tls;
    } *request = (const void *)call->arguments[0];
    // Programs ask whether the call exists by making it with nonsense.
    if ((size_t)call->arguments[1] < sizeof *request || !os_is_readable((uintptr_t)request))
        return make_call(call);
    return make_clone_call(call, request->flags, request->stack != 0);
}

static long make_network_call(const struct system_call *call, bool may_enter) {
    int connection = may_enter ? children_before_new_network() : -1;
    long result = make_call(call);
    children_after_new_network(connection, result == 0);
    return result;
}

long clone_system_call(const struct system_call *call) {
    const long *given = call->arguments;
    variant_start();
    switch (call->number) {
    case SYS_execve:
        return hooks_exec_at(AT_FDCWD, (const char *)given[0], (char *const *)given[1],
                             (char *const *)given[2], 0);
    case SYS_execveat:
        return hooks_exec_at((int)given[0], (const char *)given[1], (char *const *)given[2],
                             (char *const *)given[3], (int)given[4]);
    case SYS_unshare:
        return make_network_call(call, given[0] & CLONE_NEWNET);
    case SYS_setns:
        return make_network_call(call, may_enter_network((int)given[1]));
    case SYS_clone:
        return make_clone_call(call, (uint32_t)given[0], given[1] != 0);
    case CALL_CLONE3:
        return make_clone3_call(call);
    default:
        return make_clone_call(call, SIGCHLD, false);
    }
}

void hooks_clone_start(void) {
    FIND_NEXT(clone);
    FIND_NEXT(unshare);
    FIND_NEXT(setns);
    // glibc has it from 2.34 on.
    if (!FIND_NEXT(_Fork))
        variant_withdraw("_Fork");
}
