#include "runtime/linux/library/signals.h"

#include "runtime/hooks/linux/hooks.h"
#include "runtime/linux/process/crash_flush.h"

#include <signal.h>

static struct {
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t);
    sighandler_t (*sysv_signal)(int, sighandler_t);
} next;

static sighandler_t as_seen(sighandler_t handler) {
    return crash_flush_is_ours(handler) ? SIG_DFL : handler;
}

DEFINE_HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old) {
    int result = next.sigaction(number, action, old);
    if (result == 0 && old && crash_flush_is_ours(old->sa_handler))
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

DEFINE_HOOK(sighandler_t, signal, int number, sighandler_t handler) {
    return as_seen(next.signal(number, handler));
}

// What signal() is in strict ISO C.
DEFINE_HOOK(sighandler_t, sysv_signal, int number, sighandler_t handler) {
    return as_seen(next.sysv_signal(number, handler));
}

void hooks_signals_start(void) {
    FIND_NEXT(sigaction);
    FIND_NEXT(signal);
    next.sysv_signal = variant_find_next("__sysv_signal", HOOK(sysv_signal)).address;
}
