// Prints things that must be the same with and without memtrace.
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static void *print_layout(void *unused) {
    char *first = malloc(1);
    uint64_t random = 1;
    for (int i = 0; i < 200; i++) {
        char *block = i % 5 ? malloc(next_random(&random) % 3000) : calloc(i, 3);
        block = i % 7 ? block : realloc(block, 5000);
        say("%td %zu", block - first, malloc_usable_size(block));
        if (i % 3 == 0)
            free(block);
    }
    say("%zu into its page", (size_t)first % 4096);
    return NULL;
}

static void heap_layout(void) {
    print_layout(NULL);
    run_threads(print_layout, 1);
    run_threads(print_layout, 1);
    print_layout(NULL);
#ifdef __GLIBC__
    malloc_stats();
#endif
}

// Enough calls to fill many buffers, and to wait for room in a small ring.
static void *check_errno(void *unused) {
    for (int i = 1; i < 50000; i++) {
        errno = i;
        free(keep(realloc(keep(malloc(10)), 20)));
        CHECK(*(volatile int *)&errno == i);
    }
    return NULL;
}

static int errno_at_start;

static void errno_values(void) {
    say("%d", errno_at_start);
    check_errno(NULL);
    run_threads(check_errno, 2);
}

static void environment(void) {
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
}

// In the exit status, since the standard streams may be closed.
static void standard_streams(void) {
    int open_streams = 0;
    for (int fd = 0; fd < 3; fd++)
        open_streams |= (fcntl(fd, F_GETFD) >= 0) << fd;
    keep(malloc(1234));
    exit(open_streams);
}

static void descriptors(void) {
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            say("%d %d %d", fd, fcntl(fd, F_GETFD), fcntl(fd, F_GETFL));
}

static void signals(void) {
    sigset_t blocked;
    keep(malloc(1));
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        say("%d %d %p", number, sigismember(&blocked, number), (void *)action.sa_handler);
    }
}

static void limits(void) {
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        say("%lu %lu", limit.rlim_cur, limit.rlim_max);
    }
}

static void threads_and_children(void) {
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strstr(line, "Threads:"))
            fputs(line, stdout);
    CHECK(wait(NULL) < 0 && errno == ECHILD);
}

int main(int argc, char **argv) {
    errno_at_start = errno;
    SCENARIO(heap_layout)
    SCENARIO(errno_values)
    SCENARIO(environment)
    SCENARIO(standard_streams)
    SCENARIO(descriptors)
    SCENARIO(signals)
    SCENARIO(limits)
    SCENARIO(threads_and_children)
    return NO_SUCH_SCENARIO;
}
