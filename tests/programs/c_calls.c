// Calls each function of the C allocator, and announces the blocks in the order they are made.
#include "common.h"

#include <errno.h>
#include <malloc.h>
#include <time.h>

FRAME static void every_function(void) {
    free(announce(malloc(11), 11));
    free(announce(calloc(3, 7), 21));
    void *block = announce(realloc(keep(NULL), 31), 31);
    block = announce(realloc(block, 200000), 200000);
    block = announce(realloc(block, 41), 41);
    free(announce(reallocarray(block, 5, 13), 65));
    free(announce(reallocarray(keep(NULL), 3, 17), 51));
    free(announce(memalign(64, 71), 71));
    free(announce(aligned_alloc(128, 256), 256));
    free(announce(aligned_alloc(128, 81), 81));
    CHECK(posix_memalign(&block, 256, 91) == 0);
    free(announce(block, 91));
    free(announce(valloc(101), 101));
    free(announce(malloc(0), 0));
    free(announce(calloc(0, 9), 0));
    keep(NULL);
}

FRAME static void glibc_only(void) {
#ifdef __GLIBC__
    free(announce(pvalloc(111), 111));
#endif
    CHECK(!realloc(announce(malloc(121), 121), 0));
}

FRAME static void failures(void) {
    size_t too_much = opaque(SIZE_MAX / 2);
    void *survivor = announce(malloc(131), 131);
    free(keep(NULL));
    errno = 0;
    CHECK(!keep(malloc(too_much)) && errno == ENOMEM);
    errno = 0;
    CHECK(!keep(calloc(too_much, 4)) && errno == ENOMEM);
    errno = 0;
    CHECK(!keep(realloc(keep(survivor), too_much)) && errno == ENOMEM);
    errno = 0;
    CHECK(!keep(reallocarray(keep(survivor), too_much + 2, 2)) && errno == ENOMEM);
    CHECK(!keep(memalign(64, too_much)));
    CHECK(posix_memalign(&survivor, 3, 8) == EINVAL);
}

static void *stay_idle(void *unused) {
    pause();
    return unused;
}

// A realloc takes another path once there is a second thread.
FRAME static void failures_with_a_thread(void) {
    start_thread(stay_idle, 0);
    failures();
}

FRAME static void five_gibibytes(void) {
    void *block = malloc((size_t)5 << 30);
    if (block)
        free(announce(block, (size_t)5 << 30));
    keep(NULL);
}

FRAME static void temporaries(void) {
    for (int i = 0; i < 100; i++)
        free(keep(malloc(10)));
    void *outer = keep(malloc(2000));
    free(keep(malloc(300)));
    free(outer);
    keep(malloc(40000));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

// Says between which two readings of the clock each block was made.
FRAME static void timed(void) {
    for (int i = 0; i < 20; i++) {
        double before = now();
        keep(malloc(1));
        say("%.9f %.9f", before, now());
        usleep(i * 1000); // Spreads the blocks over several of the recorder's rounds.
    }
}

int main(int argc, char **argv) {
    SCENARIO(every_function)
    SCENARIO(glibc_only)
    SCENARIO(failures)
    SCENARIO(failures_with_a_thread)
    SCENARIO(five_gibibytes)
    SCENARIO(temporaries)
    SCENARIO(timed)
    return NO_SUCH_SCENARIO;
}
