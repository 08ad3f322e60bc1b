// Hides the handlers of a crash from the program, which must see the default that it would have
// without us: it may install its own only then, or pass crashes on to whatever it finds.
#include "runtime/hooks/linux/hooks.h"
#include "runtime/linux/process/crash_watch.h"

#include <signal.h>

typedef sighandler_t signal_function(int number, sighandler_t handler);

static struct {
    sigaction_function *sigaction;
    signal_function *signal, *bsd_signal, *ssignal, *sysv_signal, *__sysv_signal, *sigset;
} next;

DEFINE_HOOK(int, sigaction, int number, const struct sigaction *action, struct sigaction *old) {
    int result = NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        crash_watch_disguise(number, old);
    if (result == 0 && action)
        crash_watch_follow_change(number);
    return result;
}

static sighandler_t after_setting(int number, sighandler_t old_handler) {
    struct sigaction old = {.sa_handler = old_handler};
    crash_watch_disguise(number, &old);
    crash_watch_follow_change(number);
    return old.sa_handler;
}

// Each of these sets a handler and returns the old one, and none goes through the hook above.
#define DEFINE_SIGNAL(name)                                                                        \
    DEFINE_HOOK(sighandler_t, name, int number, sighandler_t handler) {                            \
        return after_setting(number, NEXT(name)(number, handler));                                 \
    }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

DEFINE_SIGNAL(signal)
DEFINE_SIGNAL(bsd_signal)
DEFINE_SIGNAL(ssignal)
DEFINE_SIGNAL(sysv_signal)
DEFINE_SIGNAL(__sysv_signal) // What signal() is in strict ISO C.
DEFINE_SIGNAL(sigset)

void hooks_signals_start(void) {
    crash_watch_use(FIND_NEXT(sigaction));
    FIND_NEXT(signal);
    FIND_NEXT(bsd_signal);
    FIND_NEXT(ssignal);
    FIND_NEXT(sysv_signal);
    FIND_NEXT(__sysv_signal);
    FIND_NEXT(sigset);
}
