// For threads that Python has left in native code, and for signals that come at any instruction.
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

static atomic_int churners;

void churn_for_ever(void) {
    for (int is_first = 1;; is_first = 0, sched_yield()) {
        void *volatile block = malloc(40);
        free(block);
        churners += is_first;
    }
}

void wait_for_churners(int count) {
    while (churners < count)
        sched_yield();
}

static atomic_int signal_count;

// It maps, since malloc() may be what the signal has interrupted.
static void map_in_handler(int number) {
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    signal_count += number == SIGALRM;
}

void set_timer(int microseconds) {
    struct timeval interval = {.tv_usec = microseconds};
    signal(SIGALRM, map_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval = interval, .it_value = interval},
              NULL);
}

int count_signals(void) {
    return signal_count;
}
