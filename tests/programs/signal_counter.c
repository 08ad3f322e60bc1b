// Says the number of each signal that it gets, until SIGWINCH. With an argument, it first leaves
// the recorder's process group.
#include "common.h"

#include <signal.h>
#ifdef RECORDS_ITSELF
#include <memtrace/memtrace.h>
#endif

int main(int argc, char **argv) {
#ifdef RECORDS_ITSELF
    CHECK(memtrace_start_file(getenv("RECORD_TO"), 0) == 0);
#endif
    if (argc > 1)
        setpgid(0, 0);
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    say("ready");
    for (int number; sigwait(&signals, &number) == 0 && number != SIGWINCH;)
        say("%d", number);
    keep(malloc(4321));
    say("done");
    return 0;
}
