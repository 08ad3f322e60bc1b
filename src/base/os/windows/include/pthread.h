// winpthreads, and the one call that it lacks.
#pragma once

#include_next <pthread.h>

// Its own waits end at a time of the wall clock.
static inline int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                         clockid_t clock, const struct timespec *deadline) {
    const int64_t ns_per_second = 1000000000;
    struct timespec now, until;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &until);
    int64_t until_ns = (until.tv_sec + deadline->tv_sec - now.tv_sec) * ns_per_second +
                       until.tv_nsec + deadline->tv_nsec - now.tv_nsec;
    until = (struct timespec){.tv_sec = until_ns / ns_per_second,
                              .tv_nsec = (long)(until_ns % ns_per_second)};
    return pthread_cond_timedwait(condition, mutex, &until);
}
