// A thread of ours traces every thread of the process, and passes on all that stops them but one
// thing: the stop that the kernel makes as a thread exits, before it lets go of its memory.
// exit_group() brings all threads to that stop. A watch ends with its thread, since the kernel then
// lets go of the process without interrupting any of its system calls.
#include "record/linux/snapshot/exit/exit_watch.h"

#include "base/os/clock.h"
#include "record/linux/child_change.h"
#include "record/linux/snapshot/exit/raw_exit.h"
#include "record/linux/snapshot/process/stopped_threads.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, POLL_MICROSECONDS = 100 };
enum { OPTIONS = PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC };
// It ends the watch's wait. The kernel never sends it, and programs have no use for it.
enum { WAKE_SIGNAL = SIGSTKFLT };

static const uint64_t TIME_TO_EXEC_NS = 200 * NS_PER_MILLISECOND;

struct watcher {
    pid_t pid;
    struct stopped_threads held;
    uint64_t deadline_ns; // For the other threads to come, once one is held.
    bool has_given_up;
};

static void do_nothing(int signal_number) {
    (void)signal_number;
}

static void allow_waking(void) {
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &wake, NULL);
}

// Until no more are found, since one that is not yet traced can start another.
static bool seize_all(pid_t pid) {
    bool has_any = false;
    for (bool has_new = true; has_new;) {
        CLEANUP(array_cleanup) u32_array tids = {0};
        proc_list_threads(pid, &tids);
        has_new = false;
        array_each (tid, &tids)
            has_new |= ptrace(PTRACE_SEIZE, (pid_t)*tid, NULL, (long)OPTIONS) == 0;
        has_any |= has_new;
    }
    return has_any;
}

static bool is_held(const struct watcher *watcher, pid_t tid) {
    array_each (thread, &watcher->held.all)
        if (thread->tid == tid)
            return true;
    return false;
}

static bool is_in_exec(pid_t pid, pid_t tid) {
    char text[32];
    proc_read_text(pid, tid, "syscall", text, sizeof text);
    long call = strtol(text, NULL, 10);
    return call == SYS_execve || call == SYS_execveat;
}

// Also gives up when the held threads were ended by an exec, which waits for them to go.
static bool are_all_held(struct watcher *watcher) {
    CLEANUP(array_cleanup) u32_array tids = {0};
    proc_list_threads(watcher->pid, &tids);
    bool are_all = true;
    array_each (tid, &tids) {
        if (is_held(watcher, (pid_t)*tid) || proc_thread_has_ended(watcher->pid, (pid_t)*tid))
            continue;
        are_all = false;
        watcher->has_given_up |= is_in_exec(watcher->pid, (pid_t)*tid);
    }
    return are_all;
}

static bool is_last_thread(pid_t pid, pid_t last_tid) {
    CLEANUP(array_cleanup) u32_array tids = {0};
    proc_list_threads(pid, &tids);
    array_each (tid, &tids)
        if ((pid_t)*tid != last_tid && !proc_thread_has_ended(pid, (pid_t)*tid))
            return false;
    return true;
}

static void take_exit(struct watcher *watcher, pid_t tid) {
    struct stopped_thread thread = {.tid = tid, .state = THREAD_STOPPED};
    unsigned long status = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &status);
    if (ptrace(PTRACE_GETREGS, tid, NULL, &thread.registers) != 0)
        return;
    if (!WIFEXITED((int)status)) {
        watcher->has_given_up = true;
    } else if (thread.registers.orig_rax == SYS_exit && !is_last_thread(watcher->pid, tid)) {
        // Not PTRACE_CONT, which would leave us its zombie to reap.
        ptrace(PTRACE_DETACH, tid, NULL, NULL);
    } else {
        if (!watcher->held.all.count)
            watcher->deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
        array_push(&watcher->held.all, thread);
        // So that this stop is not reported again.
        child_change_wait(P_PID, tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
    }
}

static void take_stop(struct watcher *watcher, pid_t tid, int status) {
    int signal_number = status & 0xff;
    switch (status >> 8) {
    case 0:
        // The kernel tells a tracer even of a signal that the program ignores.
        stopped_thread_restart_call(tid);
        ptrace(PTRACE_CONT, tid, NULL, (long)signal_number);
        break;
    case PTRACE_EVENT_STOP:
        if (proc_thread_has_ended(watcher->pid, tid)) // clone() made a process, not a thread.
            ptrace(PTRACE_DETACH, tid, NULL, NULL);
        else if (signal_number == SIGTRAP)
            ptrace(PTRACE_CONT, tid, NULL, NULL);
        else // Job control has stopped it, until a SIGCONT.
            ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        break;
    case PTRACE_EVENT_EXIT:
        take_exit(watcher, tid);
        break;
    case PTRACE_EVENT_EXEC:
        watcher->has_given_up = true;
        break;
    default:
        ptrace(PTRACE_CONT, tid, NULL, NULL);
    }
}

// Returns whether anything had happened. Nothing is consumed by looking: a signal is then still
// delivered if the watch ends, and the program's status is left for the recorder.
static bool take_change(struct watcher *watcher, int wait_flags) {
    siginfo_t change = {0};
    int flags = WSTOPPED | WEXITED | WNOWAIT | __WALL | __WNOTHREAD | wait_flags;
    if (child_change_wait(P_ALL, 0, &change, flags) != 0)
        watcher->has_given_up |= errno != EINTR;
    if (!change.si_pid)
        return false;
    if (change.si_code == CLD_TRAPPED)
        take_stop(watcher, change.si_pid, change.si_status);
    else if (change.si_pid == watcher->pid)
        watcher->has_given_up = true;
    else
        waitpid(change.si_pid, NULL, __WALL);
    return true;
}

// Returns whether the process has come to a clean end, and is held there.
static bool follow(struct watcher *watcher, const atomic_bool *must_stop) {
    while (!watcher->has_given_up && !atomic_load(must_stop)) {
        if (!watcher->held.all.count) {
            take_change(watcher, 0);
        } else if (!take_change(watcher, WNOHANG)) {
            if (are_all_held(watcher))
                return true;
            watcher->has_given_up |= clock_ns(CLOCK_MONOTONIC) > watcher->deadline_ns;
            usleep(POLL_MICROSECONDS);
        }
    }
    return false;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *run(void *argument) {
    struct exit_watch *watch = argument;
    struct watcher watcher = {.pid = watch->pid, .held = {.pid = watch->pid, .are_exiting = true}};
    watch->tid = (pid_t)syscall(SYS_gettid);
    allow_waking();
    watcher.has_given_up = !seize_all(watch->pid);
    sem_post(&watch->has_begun);
    if (follow(&watcher, &watch->must_stop)) {
        atomic_store(&watch->is_holding, true);
        wait_for(&watch->has_orders);
        if (watch->job)
            watch->job(watch->context, &watcher.held);
    }
    stopped_threads_free(&watcher.held);
    atomic_store(&watch->is_over, true);
    return NULL;
}

// Guards the list, and each watch's `has_thread` with all that depends on it.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, exit_watch) running = LIST_HEAD_INITIALIZER(running);

static void start(struct exit_watch *watch) {
    atomic_store(&watch->must_stop, false);
    atomic_store(&watch->is_over, false);
    sem_init(&watch->has_begun, 0, 0);
    sem_init(&watch->has_orders, 0, 0);
    if (pthread_create(&watch->thread, NULL, run, watch) != 0)
        return;
    watch->has_thread = true;
    LIST_INSERT_HEAD(&running, watch, link);
    wait_for(&watch->has_begun);
}

void exit_watch_resume(struct exit_watch *watch) {
    if (!watch->is_needed)
        return;
    pthread_mutex_lock(&mutex);
    if (!watch->has_thread && clock_ns(CLOCK_MONOTONIC) >= watch->not_before_ns)
        start(watch);
    pthread_mutex_unlock(&mutex);
}

void exit_watch_consider(struct exit_watch *watch, pid_t pid) {
    if (watch->is_needed)
        return;
    watch->pid = pid;
    watch->is_needed = raw_exit_needs_watch(pid);
    exit_watch_resume(watch);
}

static void join(struct exit_watch *watch) {
    pthread_join(watch->thread, NULL);
    // The kernel lets go of the process a moment after that.
    while (syscall(SYS_tgkill, getpid(), watch->tid, 0) == 0)
        usleep(POLL_MICROSECONDS);
    sem_destroy(&watch->has_begun);
    sem_destroy(&watch->has_orders);
    atomic_store(&watch->is_holding, false);
}

static void unlist(struct exit_watch *watch) {
    LIST_REMOVE(watch, link);
    watch->has_thread = false;
}

static void stop(struct exit_watch *watch) {
    unlist(watch);
    atomic_store(&watch->must_stop, true);
    sem_post(&watch->has_orders);
    // Again and again, since a signal that comes just before the wait does not end it.
    for (; !atomic_load(&watch->is_over); usleep(POLL_MICROSECONDS))
        pthread_kill(watch->thread, WAKE_SIGNAL);
    join(watch);
}

void exit_watch_stop(struct exit_watch *watch) {
    pthread_mutex_lock(&mutex);
    if (watch->has_thread)
        stop(watch);
    pthread_mutex_unlock(&mutex);
}

void exit_watch_before_exec(pid_t pid) {
    pthread_mutex_lock(&mutex);
    for (struct exit_watch *watch = LIST_FIRST(&running), *next; watch; watch = next) {
        next = LIST_NEXT(watch, link);
        if (watch->pid != pid)
            continue;
        stop(watch);
        watch->not_before_ns = clock_ns(CLOCK_MONOTONIC) + TIME_TO_EXEC_NS;
    }
    pthread_mutex_unlock(&mutex);
}

bool exit_watch_finish(struct exit_watch *watch, exit_watch_job *job, void *context) {
    pthread_mutex_lock(&mutex);
    bool is_holding = watch->has_thread && exit_watch_is_holding(watch);
    if (is_holding)
        unlist(watch);
    pthread_mutex_unlock(&mutex);
    if (!is_holding)
        return false;
    watch->is_needed = false;
    watch->job = job;
    watch->context = context;
    sem_post(&watch->has_orders);
    join(watch);
    return true;
}
