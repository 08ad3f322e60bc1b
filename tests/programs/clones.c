// Starts children past fork(), and in new namespaces. As in children.c, the parent makes a block of
// 1111 bytes first, and each child frees it and makes 2000 of 3333 bytes.
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { CALL_CLONE3 = 435, STACK_BYTES = 256 << 10 };

static char *child_arguments[] = {NULL, "be_child", NULL};
static void *inherited;

static int work_as_child(void *unused) {
    free(inherited);
    for (int i = 0; i < 2000; i++)
        free(keep(malloc(3333)));
    int lowest = open("/", O_RDONLY);
    say("child sees %s", getenv("LD_PRELOAD") || lowest != 3 ? "us" : "nothing");
    return 0;
}

static void be_child(void) {
    exit(work_as_child(NULL));
}

static int exec_child(void *unused) {
    execv(child_arguments[0], child_arguments);
    _exit(1);
}

static void wait_for(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void part_ways(pid_t child) {
    if (child == 0)
        be_child();
    wait_for(child);
}

static void clone_with(int (*function)(void *), int flags) {
    static _Alignas(16) char stack[STACK_BYTES];
    wait_for(clone(function, stack + sizeof stack, flags | SIGCHLD, NULL));
}

static void by_posix_spawn(void) {
    pid_t child;
    CHECK(posix_spawn(&child, child_arguments[0], NULL, NULL, child_arguments, environ) == 0);
    wait_for(child);
}

static void by_fork(void) {
    part_ways(fork());
}

static void by_Fork(void) {
#if __GLIBC_PREREQ(2, 34)
    part_ways(_Fork());
#endif
}

static void by_pidfd_spawn(void) {
#if __GLIBC_PREREQ(2, 39)
    int fd;
    CHECK(pidfd_spawn(&fd, child_arguments[0], NULL, NULL, child_arguments, environ) == 0);
    CHECK(waitid(P_PIDFD, fd, &(siginfo_t){0}, WEXITED) == 0);
#endif
}

static void by_clone(void) {
    clone_with(work_as_child, 0);
}

static void by_clone_and_exec(void) {
    clone_with(exec_child, CLONE_VM | CLONE_VFORK);
}

static void by_syscall_clone(void) {
    part_ways(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

// Containers often refuse clone3, and programs then fall back.
static void by_syscall_clone3(void) {
    uint64_t request[8] = {[4] = SIGCHLD};
    CHECK(syscall(CALL_CLONE3, 1, sizeof request) < 0);
    pid_t child = syscall(CALL_CLONE3, request, sizeof request);
    part_ways(child < 0 && errno == ENOSYS ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : child);
}

// A seventh word for syscall() would lie where this keeps its array.
static void with_a_full_frame(void) {
    volatile long kept[2] = {1, 2};
    CHECK(syscall(SYS_unshare, 0, 0, 0, 0, 0) == 0 && kept[0] == 1 && kept[1] == 2);
    // A call that has that word gets it.
    int zeros = open("/dev/zero", O_RDONLY);
    CHECK(syscall(SYS_mmap, 0L, 4096L, PROT_READ, MAP_PRIVATE, zeros, 1L) < 0 && errno == EINVAL);
    CHECK(syscall(SYS_mmap, 0L, 4096L, PROT_READ, MAP_PRIVATE, zeros, 0L) > 0);
}

static void after_failed_clone(void) {
    CHECK(syscall(SYS_clone, CLONE_SIGHAND | SIGCHLD, 0, 0, 0, 0) < 0 && errno == EINVAL);
    by_syscall_clone();
}

static void by_syscall_execve(void) {
    CHECK(syscall(SYS_execve, "/no/such/program", child_arguments, environ) < 0 && errno == ENOENT);
    pid_t child = fork();
    if (child == 0)
        syscall(SYS_execve, child_arguments[0], child_arguments, environ);
    wait_for(child);
}

static void by_vfork_with_no_exec(void) {
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    wait_for(child);
}

static void cloned_into_network(void) {
    clone_with(work_as_child, CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWPID | CLONE_NEWNS);
}

static void cloned_into_network_and_exec(void) {
    clone_with(exec_child, CLONE_NEWUSER | CLONE_NEWNET | CLONE_VM | CLONE_VFORK);
}

static void forked_into_network(void) {
    part_ways(syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNET | SIGCHLD, 0, 0, 0, 0));
}

static void spawned_after_unshare(void) {
    CHECK(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0);
    by_posix_spawn();
}

static void forked_after_setns(void) {
    CHECK(syscall(SYS_unshare, CLONE_NEWUSER | CLONE_NEWNET) == 0);
    int first = open("/proc/self/ns/net", O_RDONLY);
    CHECK(unshare(CLONE_NEWNET) == 0 && setns(first, 0) == 0 && close(first) == 0);
    by_fork();
}

// Goes on after a child has come and gone in a network namespace of its own.
static void outlives_a_network(void) {
    forked_into_network();
    wait_for_line();
}

static void when_told(void) {
    say("ready");
    wait_for_line();
    by_fork();
    by_posix_spawn();
    say("done");
    wait_for_line();
}

#ifdef __x86_64__
// As Go makes them.
static long raw_call(long number, long first, long second, long third) {
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return result;
}

static void by_raw_exec(void) {
    char *arguments[] = {"/bin/true", NULL};
    raw_call(SYS_execve, (long)arguments[0], (long)arguments, (long)environ);
}

static void by_raw_exec_that_stays(void) {
    char *arguments[] = {"/bin/cat", NULL};
    raw_call(SYS_execve, (long)arguments[0], (long)arguments, (long)environ);
}

static void by_raw_fork(void) {
    part_ways(raw_call(SYS_fork, 0, 0, 0));
}

// The recorder gives a child a second to join.
static void by_raw_fork_among_others(void) {
    by_fork();
    pid_t child = raw_call(SYS_fork, 0, 0, 0);
    if (child == 0)
        _exit((int)sleep(4));
    wait_for(child);
}
#endif

int main(int argc, char **argv) {
    child_arguments[0] = argv[0];
    inherited = keep(malloc(1111));
    SCENARIO(be_child)
    SCENARIO(by_Fork)
    SCENARIO(by_pidfd_spawn)
    SCENARIO(by_clone)
    SCENARIO(by_clone_and_exec)
    SCENARIO(by_syscall_clone)
    SCENARIO(by_syscall_clone3)
    SCENARIO(with_a_full_frame)
    SCENARIO(after_failed_clone)
    SCENARIO(by_syscall_execve)
    SCENARIO(by_vfork_with_no_exec)
    SCENARIO(cloned_into_network)
    SCENARIO(cloned_into_network_and_exec)
    SCENARIO(forked_into_network)
    SCENARIO(spawned_after_unshare)
    SCENARIO(forked_after_setns)
    SCENARIO(outlives_a_network)
    SCENARIO(when_told)
#ifdef __x86_64__
    SCENARIO(by_raw_exec)
    SCENARIO(by_raw_exec_that_stays)
    SCENARIO(by_raw_fork)
    SCENARIO(by_raw_fork_among_others)
#endif
    return NO_SUCH_SCENARIO;
}
