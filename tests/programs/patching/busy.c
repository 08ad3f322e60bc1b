// Threads that allocate, check and free without a pause, under a fast timer. After each line of
// input it makes a block of 7,777 bytes and one in its pool, and says whether its code is patched.
#include "../common.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

enum { THREADS = 3, BLOCKS = 64 };

static atomic_bool is_ending;

// Most of its time goes by in its first five bytes, where a thread must then be moved from. It
// returns its second argument.
void *slow_start(size_t size, void *block);
__asm__(".pushsection .text\n.balign 16\n.globl slow_start\n.type slow_start, @function\n"
        "slow_start: .cfi_startproc; pause; pause; pause; mov %rsi, %rax; ret; .cfi_endproc\n"
        ".size slow_start, . - slow_start\n.popsection");

FRAME void slow_end(void *block) {
    keep(block);
    memset(block, 0, sizeof(long));
}

static void *churn(void *index) {
    uint64_t random = (uintptr_t)index;
    size_t *blocks[BLOCKS] = {0};
    long own;
    while (!is_ending) {
        size_t **place = &blocks[next_random(&random) % BLOCKS];
        size_t size = sizeof(size_t) + next_random(&random) % 1000;
        CHECK(!*place || **place == (size_t)place);
        if (size % 3 == 0) {
            *place = realloc(*place, size);
        } else {
            free(*place);
            *place = size % 3 == 1 ? malloc(size) : calloc(1, size);
        }
        **place = (size_t)place;
        CHECK(slow_start(sizeof own, &own) == &own);
        slow_end(&own);
    }
    return NULL;
}

static void on_tick(int number) {
    (void)number;
}

FRAME static void after_line(void) {
    long own;
    free(keep(malloc(7777)));
    slow_end(slow_start(7, &own));
    bool is_patched = *(volatile uint8_t *)slow_start == 0xe9;
    CHECK(is_patched == (*(volatile uint8_t *)keep(malloc) == 0xe9));
    say(is_patched ? "patched" : "plain");
}

static void follow_input(void) {
    pthread_t threads[THREADS];
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(churn, i);
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    struct timeval period = {.tv_usec = 1000};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval = period, .it_value = period}, NULL);
    say("ready");
    while (wait_for_line())
        after_line();
    is_ending = true;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

// No thread ever waits.
static void never_wait(void) {
    say("ready");
    churn(NULL);
}

int main(int argc, char **argv) {
    SCENARIO(follow_input)
    SCENARIO(never_wait)
    return NO_SUCH_SCENARIO;
}
