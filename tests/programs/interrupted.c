// A fast timer's handler interrupts the hooks. Link it with bump_allocator.c, which allows that.
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { SIGNALS = 1000, MAX_STEPS = 1000000 };

static volatile sig_atomic_t signal_count;
static sigjmp_buf escape;

// Each handler winds it again, so the loop gets its turn on a slow machine too.
static void wind_timer(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
}

static void set_timer(void (*handler)(int), int flags) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    wind_timer();
}

static void stop_timer(void) {
    signal(SIGALRM, SIG_IGN);
}

FRAME static void in_loop(void) {
    free(keep(malloc(3)));
    keep(NULL);
}

FRAME static void in_handler(int number) {
    free(keep(malloc(5)));
    signal_count++;
    wind_timer();
}

// Says how many blocks the loop made, and how many the handler.
FRAME static void loop_under_timer(int flags) {
    int steps = 0;
    set_timer(in_handler, flags);
    for (; signal_count < SIGNALS && steps < MAX_STEPS; steps++)
        in_loop();
    stop_timer();
    say("%d %d", steps, signal_count);
}

static void same_stack(void) {
    loop_under_timer(0);
}

static void alternate_stack(void) {
    static char stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    loop_under_timer(SA_ONSTACK);
}

static void jump_out(int number) {
    signal_count++;
    wind_timer();
    siglongjmp(escape, 1);
}

FRAME static void afterwards(void) {
    keep(malloc(7));
}

FRAME static void jumping_out(void) {
    static volatile int steps;
    if (!sigsetjmp(escape, true))
        set_timer(jump_out, 0);
    for (; signal_count < SIGNALS && steps < MAX_STEPS; steps++)
        in_loop();
    stop_timer();
    for (int i = 0; i < 100; i++)
        afterwards();
}

int main(int argc, char **argv) {
    SCENARIO(same_stack)
    SCENARIO(alternate_stack)
    SCENARIO(jumping_out)
    return NO_SUCH_SCENARIO;
}
