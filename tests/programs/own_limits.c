// Sets limits for itself, and prints what it can do under them.
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef USES_API
#include "api.h"
#endif

enum { MIB = 1 << 20, SMALL_STACK_BYTES = 64 << 10, NOBODY = 65534 };

static size_t status_bytes(const char *field) {
    static char status[8192];
    int fd = open("/proc/self/status", O_RDONLY);
    ssize_t length = read(fd, status, sizeof status - 1);
    CHECK(length > 0 && close(fd) == 0);
    status[length] = '\0';
    return strtoul(strstr(status, field) + strlen(field), NULL, 10) * 1024;
}

static size_t number_from(const char *variable) {
    return strtoul(getenv(variable), NULL, 10);
}

static void set_limit(int resource, rlim_t soft, rlim_t hard) {
    CHECK(setrlimit(resource, &(struct rlimit){.rlim_cur = soft, .rlim_max = hard}) == 0);
}

FRAME static void churn(void) {
    for (int i = 0; i < 200000; i++)
        free(keep(malloc(77)));
}

static pthread_barrier_t all_there;

static void *allocate_and_wait(void *unused) {
    keep(malloc(55));
    pthread_barrier_wait(&all_there);
    pthread_barrier_wait(&all_there);
    return NULL;
}

// Returns the process's size while they all run.
static size_t with_small_threads(unsigned count) {
    static pthread_t threads[1000];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    pthread_barrier_init(&all_there, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, allocate_and_wait, NULL) == 0);
    pthread_barrier_wait(&all_there);
    size_t size = status_bytes("VmSize:");
    pthread_barrier_wait(&all_there);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return size;
}

static void sizes(void) {
    keep(malloc(1));
    say("%zu", status_bytes("VmSize:"));
    say("%zu", with_small_threads(600));
}

static void little_address_space(void) {
    set_limit(RLIMIT_AS, 256 * MIB, 256 * MIB);
    churn();
    with_small_threads(100);
    say("%s", malloc(200 * MIB) ? "there is room" : "there is no room");
}

static void no_address_space(void) {
    keep(malloc(1));
    set_limit(RLIMIT_AS, 0, 0);
    churn();
    say("%s", keep(malloc(MIB)) ? "there is room" : "there is no room");
}

// Root may lock any amount.
static void limit_locking(void) {
    set_limit(RLIMIT_MEMLOCK, number_from("LOCK_LIMIT"), number_from("LOCK_LIMIT"));
    CHECK(geteuid() != 0 || setuid(NOBODY) == 0);
}

static void locks(void) {
    keep(malloc(1));
    limit_locking();
    errno = 0;
    int result = mlockall(MCL_CURRENT | MCL_FUTURE);
    say("%d %d", result, errno);
    churn();
    say("%zu", status_bytes("VmLck:"));
    size_t room = 0;
    while (result == 0 &&
           mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        room += 4096;
    say("%zu", room);
}

FRAME static void recurse(int depth) {
    keep(malloc(depth ? 8 : 6001));
    if (depth)
        recurse(depth - 1);
    keep(NULL);
}

// A deeper stack needs larger tables than the allowance has room for.
static void deep_under_locks(void) {
    keep(malloc(1));
    limit_locking();
    CHECK(mlockall(MCL_FUTURE) == 0);
    recurse(3000);
}

static void start_children(void) {
    pid_t child = fork();
    if (child == 0) {
        struct rlimit limit;
        getrlimit(RLIMIT_NOFILE, &limit);
        say("%ju %d", (uintmax_t)limit.rlim_cur, dup(0));
        keep(malloc(6002));
        exit(0);
    }
    waitpid(child, NULL, 0);
}

static void low_soft_limit_of_descriptors(void) {
    set_limit(RLIMIT_NOFILE, 3, 100);
    start_children();
}

static void low_hard_limit_of_descriptors(void) {
    set_limit(RLIMIT_NOFILE, 3, 3);
    start_children();
}

static void forbids_mremap(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mremap, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog program = {.len = COUNT_OF(filter), .filter = filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    with_small_threads(200);
    for (int i = 0; i < 5; i++)
        churn();
}

FRAME static void descend(int depth) {
    if (depth)
        descend(depth - 1);
    free(keep(malloc(88)));
}

// All that the runtime has yet to learn and to grow, it must do with no system call.
static void forbids_all_but_exit(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    struct sock_fprog program = {.len = COUNT_OF(filter), .filter = filter};
    free(keep(malloc(1)));
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    descend(1999);
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void handlers(void) {
    struct sigaction old;
    CHECK(sigaction(SIGSEGV, NULL, &old) == 0);
    say("%d %x", old.sa_handler == SIG_DFL, old.sa_flags);
    say("%d", signal(SIGSEGV, SIG_IGN) == SIG_DFL);
    say("%d", sysv_signal(SIGBUS, SIG_IGN) == SIG_DFL);
    say("%d", ssignal(SIGILL, SIG_IGN) == SIG_DFL);
    say("%d", sigset(SIGFPE, SIG_IGN) == SIG_DFL);
    say("%d", __sysv_signal(SIGABRT, SIG_IGN) == SIG_DFL);
}

static void becomes_daemon(void) {
    keep(malloc(6003));
    CHECK(daemon(1, 1) == 0);
}

int main(int argc, char **argv) {
#ifdef USES_API
    start_if_asked();
#endif
    SCENARIO(sizes)
    SCENARIO(little_address_space)
    SCENARIO(no_address_space)
    SCENARIO(locks)
    SCENARIO(deep_under_locks)
    SCENARIO(low_soft_limit_of_descriptors)
    SCENARIO(low_hard_limit_of_descriptors)
    SCENARIO(forbids_mremap)
    SCENARIO(forbids_all_but_exit)
    SCENARIO(handlers)
    SCENARIO(becomes_daemon)
    return NO_SUCH_SCENARIO;
}
