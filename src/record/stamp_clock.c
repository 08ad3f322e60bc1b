#include "record/stamp_clock.h"

#include "base/clock.h"
#include "base/file.h"
#include "wire/counter.h"

#include <fcntl.h>
#include <string.h>

enum { PAIRING_ATTEMPTS = 4, CLOSE_PAIR_NS = 1000 };

bool stamp_clock_counters_agree(void) {
    char source[4];
    CLEANUP(fd_cleanup)
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    return fd >= 0 && file_read_at(fd, source, sizeof source, 0) &&
           memcmp(source, "tsc\n", sizeof source) == 0;
}

// A stamp and the time, read close together.
static uint64_t read_pair(struct pool *shared, uint64_t *time_ns) {
    if (shared) {
        *time_ns = clock_ns(CLOCK_MONOTONIC);
        return pool_shared_stamp(shared, *time_ns);
    }
    for (int attempt = 1;; attempt++) {
        *time_ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t stamp = counter_read_ordered();
        counter_fence();
        if (clock_ns(CLOCK_MONOTONIC) - *time_ns < CLOSE_PAIR_NS || attempt == PAIRING_ATTEMPTS)
            return stamp;
    }
}

void stamp_clock_start(struct stamp_clock *clock, struct pool *shared) {
    *clock = (struct stamp_clock){.shared = shared, .ns_per_stamp = 1};
    clock->stamp = clock->start_stamp = read_pair(shared, &clock->start_ns);
}

void stamp_clock_read(struct stamp_clock *clock) {
    uint64_t time_ns;
    clock->stamp = read_pair(clock->shared, &time_ns);
    clock->elapsed_ns = time_ns - clock->start_ns;
    if (!clock->shared && clock->stamp > clock->start_stamp)
        clock->ns_per_stamp =
            (double)clock->elapsed_ns / (double)(clock->stamp - clock->start_stamp);
}
