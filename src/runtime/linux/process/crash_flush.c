#include "runtime/linux/process/crash_flush.h"

#include "runtime/api/sender.h"

#include <signal.h>
#include <stddef.h>

static const int CRASHES[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE};

static const struct sigaction DEFAULT = {.sa_handler = SIG_DFL};

static void on_crash(int number, siginfo_t *cause, void *context) {
    (void)context;
    sender_flush_ending(ENDING_SIGNAL, number);
    sigaction(number, &DEFAULT, NULL);
    // A fault happens again on return, with all its details for the core dump.
    if (!cause || cause->si_code <= 0 || cause->si_code == SI_KERNEL ||
        (number == SIGBUS && cause->si_code == BUS_MCEERR_AO))
        raise(number);
}

static const struct sigaction OURS = {.sa_sigaction = on_crash,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK};

bool crash_flush_is_ours(void (*handler)(int)) {
    return handler == OURS.sa_handler;
}

// A hook may show ours as the default.
static void set_unless_handled(const struct sigaction *action) {
    for (size_t i = 0; i < sizeof CRASHES / sizeof *CRASHES; i++) {
        struct sigaction old;
        if (sigaction(CRASHES[i], NULL, &old) == 0 &&
            (old.sa_handler == SIG_DFL || crash_flush_is_ours(old.sa_handler)))
            sigaction(CRASHES[i], action, NULL);
    }
}

void crash_flush_install(void) {
    set_unless_handled(&OURS);
}

void crash_flush_remove(void) {
    set_unless_handled(&DEFAULT);
}
