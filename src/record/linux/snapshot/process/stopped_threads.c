#include "record/linux/snapshot/process/stopped_threads.h"

#include "base/containers/map.h"
#include "base/os/clock.h"
#include "record/linux/child_change.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, POLL_MICROSECONDS = 20, XSAVE_WORDS = 2048 };
// The kernel's own: start the call again, unless a signal handler runs first.
enum { RESTART_UNLESS_HANDLED = 514, FIRST_RESTART = 512, LAST_RESTART = 516 };

// Sets `*has_found` if it was running.
static bool interrupt(struct stopped_threads *threads, pid_t tid, bool *has_found,
                      struct error *err) {
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        array_push(&threads->all, (struct stopped_thread){.tid = tid, .state = THREAD_STOPPING});
        *has_found = true;
        return true;
    }
    int cause = errno;
    // The first thread stays listed after its end. Any other may have just started one more.
    *has_found |= tid != threads->pid && cause == ESRCH;
    if (proc_thread_has_ended(threads->pid, tid))
        return true;
    errno = cause;
    return proc_explain_refusal(threads->pid, tid, err);
}

static bool interrupt_others(struct stopped_threads *threads, bool *has_found, struct error *err) {
    CLEANUP(map_free) struct map known = {0};
    CLEANUP(array_cleanup) u32_array tids = {0};
    array_each (thread, &threads->all)
        map_put(&known, (uint64_t)thread->tid, 1);
    proc_list_threads(threads->pid, &tids);
    array_each (tid, &tids)
        if (!map_get(&known, *tid) && !interrupt(threads, (pid_t)*tid, has_found, err))
            return false;
    return true;
}

static bool fails_at_a_stop(unsigned long long call) {
    enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441 };
    static const unsigned calls[] = {
        SYS_epoll_wait, SYS_epoll_pwait, EPOLL_PWAIT2, SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_accept,      SYS_accept4,  SYS_connect,         SYS_recvfrom,
        SYS_recvmsg,    SYS_recvmmsg,    SYS_sendto,   SYS_sendmsg,         SYS_sendmmsg,
        SYS_read,       SYS_readv,       SYS_write,    SYS_writev,          SYS_io_getevents,
        IO_URING_ENTER};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == call)
            return true;
    return false;
}

void stopped_thread_restart_call(pid_t tid) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0 && (long long)registers.rax == -EINTR &&
        fails_at_a_stop(registers.orig_rax))
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax),
               -(long)RESTART_UNLESS_HANDLED);
}

static void take_stop(struct stopped_thread *thread, int status) {
    bool is_event = status >> 8 == PTRACE_EVENT_STOP;
    thread->signal_number = is_event ? 0 : status;
    stopped_thread_restart_call(thread->tid);
    bool is_alive = ptrace(PTRACE_GETREGS, thread->tid, NULL, &thread->registers) == 0;
    thread->state = is_alive ? THREAD_STOPPED : THREAD_GONE;
}

bool stopped_thread_is_blocked(const struct stopped_thread *thread) {
    long long cause = -(long long)thread->registers.rax;
    return stopped_thread_is_in_system_call(thread) && cause >= FIRST_RESTART &&
           cause <= LAST_RESTART;
}

static bool await_stop(pid_t pid, struct stopped_thread *thread, uint64_t deadline_ns,
                       struct error *err) {
    while (thread->state == THREAD_STOPPING) {
        // Nothing is reaped here: the recorder needs the program's status.
        siginfo_t change = {0};
        int flags = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;
        bool is_known = child_change_wait(P_PID, thread->tid, &change, flags) == 0;
        if (change.si_pid && change.si_code == CLD_TRAPPED) {
            take_stop(thread, change.si_status);
        } else if (!is_known || proc_thread_has_ended(pid, thread->tid)) {
            thread->state = THREAD_GONE;
        } else if (clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
            usleep(POLL_MICROSECONDS);
        } else {
            error_set(err, "thread %d did not stop within %d s", thread->tid, PATIENCE_SECONDS);
            return error_add_hint(err, "it may be waiting for a disk or in vfork; try again");
        }
    }
    return true;
}

static void drop_gone(struct stopped_threads *threads) {
    size_t kept = 0;
    array_each (thread, &threads->all)
        if (thread->state != THREAD_GONE)
            threads->all.items[kept++] = *thread;
    threads->all.count = kept;
}

bool stopped_threads_stop(struct stopped_threads *threads, struct error *err) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    // Until none is found running, since one that has not yet stopped can start another.
    for (bool has_found = true; has_found;) {
        drop_gone(threads);
        has_found = false;
        bool is_allowed = interrupt_others(threads, &has_found, err);
        array_each (thread, &threads->all)
            if (!await_stop(threads->pid, thread, deadline_ns, err))
                return false;
        if (!is_allowed)
            return false;
    }
    return threads->all.count || error_set(err, "the program has ended");
}

bool stopped_threads_stop_one(struct stopped_threads *threads, pid_t tid, struct error *err) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    bool has_found = false;
    bool is_done = interrupt(threads, tid, &has_found, err);
    if (is_done && threads->all.count)
        is_done = await_stop(threads->pid, array_last(&threads->all), deadline_ns, err);
    drop_gone(threads);
    return is_done;
}

void stopped_thread_release(struct stopped_thread *thread) {
    if (thread->state == THREAD_STOPPED)
        ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal_number);
    thread->state = THREAD_GONE;
}

void stopped_threads_free(struct stopped_threads *threads) {
    array_each (thread, &threads->all)
        stopped_thread_release(thread);
    array_free(&threads->all);
}

void stopped_threads_reap(pid_t pid) {
    CLEANUP(array_cleanup) u32_array tids = {0};
    proc_list_threads(pid, &tids);
    array_each (tid, &tids)
        if ((pid_t)*tid != pid && proc_thread_has_ended(pid, (pid_t)*tid))
            waitpid((pid_t)*tid, NULL, WNOHANG | __WALL);
}

bool stopped_thread_is_alive(const struct stopped_thread *thread) {
    return ptrace(PTRACE_GETREGS, thread->tid, NULL, &(struct user_regs_struct){0}) == 0;
}

void stopped_thread_read_vectors(const struct stopped_thread *thread, u64_array *words) {
    array_reserve(words, words->count + XSAVE_WORDS);
    struct iovec area = {.iov_base = words->items + words->count,
                         .iov_len = XSAVE_WORDS * sizeof *words->items};
    if (ptrace(PTRACE_GETREGSET, thread->tid, NT_X86_XSTATE, &area) == 0 ||
        ptrace(PTRACE_GETREGSET, thread->tid, NT_PRFPREG, &area) == 0)
        words->count += area.iov_len / sizeof *words->items;
}
