#include "record/linux/snapshot/stopped_threads.h"

#include "base/containers/map.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5, POLL_MICROSECONDS = 20, XSAVE_WORDS = 2048 };
// The kernel's own: start the call again, unless a signal handler runs first.
enum { RESTART_UNLESS_HANDLED = 514, FIRST_RESTART = 512, LAST_RESTART = 516 };

static void read_text(const char *path, char *text, size_t capacity) {
    CLEANUP(fd_cleanup) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd >= 0 ? read(fd, text, capacity - 1) : 0;
    text[got > 0 ? got : 0] = '\0';
}

void proc_read_text(pid_t pid, pid_t tid, const char *name, char *text, size_t capacity) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/task/%d/%s", pid, tid, name);
    read_text(path, text, capacity);
}

static bool has_ended(pid_t pid, pid_t tid) {
    char line[256];
    proc_read_text(pid, tid, "stat", line, sizeof line);
    const char *state = strrchr(line, ')');
    return !state || strncmp(state, ") Z", 3) == 0 || strncmp(state, ") X", 3) == 0;
}

void proc_list_threads(pid_t pid, u32_array *tids) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/task", pid);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (*entry->d_name != '.')
            array_push(tids, (uint32_t)strtoul(entry->d_name, NULL, 10));
    if (listing)
        closedir(listing);
}

bool proc_explain_refusal(pid_t pid, pid_t tid, struct error *err) {
    static const char field[] = "TracerPid:";
    char status[1024], scope[8];
    error_from_errno(err, "the system forbids ptrace");
    proc_read_text(pid, tid, "status", status, sizeof status);
    read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    const char *tracer = strstr(status, field);
    long debugger = tracer ? strtol(tracer + strlen(field), NULL, 10) : 0;
    if (debugger)
        return error_add_hint(err, "process %ld is tracing it; detach that first", debugger);
    const char *user = strstr(status, "Uid:"), *parent = strstr(status, "PPid:");
    bool is_ours = parent && strtol(parent + strlen("PPid:"), NULL, 10) == getpid();
    if (user && geteuid() && strtoul(user + strlen("Uid:"), NULL, 10) != geteuid())
        return error_add_hint(err, "it is another user's; run this as that user, or as root");
    if (*scope == '3' || (geteuid() && *scope > (is_ours ? '1' : '0')))
        return error_add_hint(err, "kernel.yama.ptrace_scope is %c; lower it with sysctl%s", *scope,
                              *scope == '3' ? " at boot" : ", or run this as root");
    return error_add_hint(err, "allow ptrace in the seccomp filter (in Docker, with --cap-add "
                               "SYS_PTRACE), and keep the program from clearing PR_SET_DUMPABLE");
}

// Sets `*has_found` if it was running.
static bool interrupt(struct stopped_threads *threads, pid_t tid, bool *has_found,
                      struct error *err) {
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        array_push(&threads->all, (struct stopped_thread){tid, THREAD_STOPPING});
        return *has_found = true;
    }
    int cause = errno;
    // The first thread stays listed after its end. Any other may have just started one more.
    *has_found |= tid != threads->pid && cause == ESRCH;
    if (has_ended(threads->pid, tid))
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

// A stop makes these fail with EINTR although no handler ran, which few programs expect.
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

static void take_stop(struct stopped_thread *thread, int status) {
    struct user_regs_struct *registers = &thread->registers;
    bool is_event = status >> 8 == PTRACE_EVENT_STOP;
    thread->signal_number = is_event ? 0 : status;
    thread->state =
        ptrace(PTRACE_GETREGS, thread->tid, NULL, registers) == 0 ? THREAD_STOPPED : THREAD_GONE;
    if ((long long)registers->rax == -EINTR && fails_at_a_stop(registers->orig_rax)) {
        registers->rax = (unsigned long long)-RESTART_UNLESS_HANDLED;
        ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user, regs.rax), registers->rax);
    }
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
        bool is_known = waitid(P_PID, (id_t)thread->tid, &change, flags) == 0;
        if (change.si_pid && change.si_code == CLD_TRAPPED) {
            take_stop(thread, change.si_status);
        } else if (!is_known || has_ended(pid, thread->tid)) {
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
    bool is_done = interrupt(threads, tid, &has_found, err) &&
                   (!threads->all.count ||
                    await_stop(threads->pid, array_last(&threads->all), deadline_ns, err));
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
        if ((pid_t)*tid != pid && has_ended(pid, (pid_t)*tid))
            waitpid((pid_t)*tid, NULL, WNOHANG | __WALL);
}

bool stopped_thread_is_alive(const struct stopped_thread *thread) {
    return ptrace(PTRACE_GETREGS, thread->tid, NULL, &(struct user_regs_struct){0}) == 0;
}

void stopped_thread_read_vectors(const struct stopped_thread *thread, u64_array *words) {
    array_reserve(words, words->count + XSAVE_WORDS);
    struct iovec area = {words->items + words->count, XSAVE_WORDS * sizeof *words->items};
    if (ptrace(PTRACE_GETREGSET, thread->tid, NT_X86_XSTATE, &area) == 0 ||
        ptrace(PTRACE_GETREGSET, thread->tid, NT_PRFPREG, &area) == 0)
        words->count += area.iov_len / sizeof *words->items;
}
