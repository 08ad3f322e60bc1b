#include "runtime/held_signals.h"

#include "runtime/os.h"

#include <errno.h>

struct held_signals held_signals_begin(void) {
    struct held_signals held = {os_block_signals()};
    sigpending(&held.pending_before);
    return held;
}

void held_signals_end(const struct held_signals *held, int failure) {
    int number = failure == EFBIG ? SIGXFSZ : failure == EPIPE ? SIGPIPE : 0;
    if (number && !sigismember(&held->pending_before, number)) {
        sigset_t raised;
        sigemptyset(&raised);
        sigaddset(&raised, number);
        sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    os_restore_signals(held->mask);
}
