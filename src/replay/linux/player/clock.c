#include "replay/linux/player/clock.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_SECOND = 1000000000 };
// To an allocator, a time of 0 may mean "never".
enum { SECONDS_AT_START = 1000 };

// An allocator may have threads of its own.
static _Atomic uint64_t recorded_ns;

void player_clock_set(uint64_t time_ns) {
    atomic_store(&recorded_ns, time_ns);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID)
        return (int)syscall(SYS_clock_gettime, clock, time);
    uint64_t now_ns = atomic_load(&recorded_ns);
    time->tv_sec = SECONDS_AT_START + (time_t)(now_ns / NS_PER_SECOND);
    time->tv_nsec = (long)(now_ns % NS_PER_SECOND);
    return 0;
}

uint64_t player_clock_thread_cpu_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
