// A program to attach to. It checks that its registers, errno, signals and waits are left alone.
// For each line of input it frees one block from before, and makes one of 1000 bytes more than the
// last.
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

// A recorder that is killed as it attaches can put neither errno nor an interrupted wait right.
static bool may_be_interrupted;
static atomic_bool is_over;
static atomic_int signals_handled;

FRAME static void *after_line(size_t size) {
    return keep(malloc(size));
}

// Not of files on disk, which the loader has open now and then.
static int count_descriptors(void) {
    int count = 0;
    struct stat status;
    for (int fd = 0; fd < 256; fd++)
        count += fstat(fd, &status) == 0 && !(S_ISREG(status.st_mode) && status.st_nlink);
    return count;
}

static void follow_input(void) {
    void *older[64];
    for (size_t i = 0; i < COUNT_OF(older); i++)
        older[i] = keep(malloc(77));
    int poller = epoll_create1(0), descriptors = count_descriptors();
    struct epoll_event event = {EPOLLIN};
    void *first_malloc = dlsym(RTLD_DEFAULT, "malloc");
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    say("ready");
    for (size_t line = 0; line < COUNT_OF(older); line++) {
        errno = EDOM;
        CHECK((epoll_wait(poller, &event, 1, -1) == 1 && errno == EDOM) || may_be_interrupted);
        if (!wait_for_line())
            break;
        free(older[line]);
        after_line(1000 * (line + 1));
        say("%s %d", dlsym(RTLD_DEFAULT, "malloc") == first_malloc ? "plain" : "hooked",
            count_descriptors() - descriptors);
    }
    atomic_store(&is_over, true);
}

static void count_signal(int number) {
    (void)number;
    atomic_fetch_add(&signals_handled, 1);
}

static void *allocate_and_load(void *seed) {
    uint64_t state = (uintptr_t)seed;
    while (!atomic_load(&is_over)) {
        void *block = keep(malloc(next_random(&state) % 900));
        free(keep(realloc(block, 1 + next_random(&state) % 900)));
        if (next_random(&state) % 1000 == 0)
            dlclose(dlopen("libm.so.6", RTLD_NOW));
    }
    return NULL;
}

static void *follow_input_on_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    follow_input();
    return unused;
}

// The first thread is the first to be tried, and it never waits.
static void compute(void) {
    typedef double lanes __attribute__((vector_size(32)));
    signal(SIGURG, count_signal);
    pthread_t threads[] = {start_thread(follow_input_on_thread, 0),
                           start_thread(allocate_and_load, 1)};
    for (int sent = 1; !atomic_load(&is_over); sent++) {
        lanes sum = {0}, step = {1, 2, 3, (double)opaque(4)};
        errno = sent;
        for (int i = 0; i < 1000000; i++)
            sum += step;
        CHECK(sum[0] == 1e6 && sum[3] == 4e6 &&
              (*(volatile int *)&errno == sent || may_be_interrupted));
        raise(SIGURG);
        CHECK(atomic_load(&signals_handled) == sent);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

// Nearly always inside malloc or the loader, on the thread that is tried first.
static void allocate(void) {
    pthread_t thread = start_thread(follow_input_on_thread, 0);
    allocate_and_load((void *)2);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    may_be_interrupted = getenv("MAY_BE_INTERRUPTED");
    SCENARIO(follow_input)
    SCENARIO(compute)
    SCENARIO(allocate)
    return NO_SUCH_SCENARIO;
}
